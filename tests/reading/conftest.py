import pytest
import xlsxwriter

import nudgenet


@pytest.fixture
def save(tmp_path):
    """`save(text)` writes a file exactly as given, and returns its path."""

    def save_file(content, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return path

    return save_file


@pytest.fixture
def read_text(save):
    """`read_text(text)` is the file's typed columns, as lists."""
    return lambda text, **options: nudgenet.read(save(text), **options).to_dict(as_series=False)


@pytest.fixture
def workbook(tmp_path):
    """`workbook(Sheet1=rows)` writes an xlsx file, and returns its path."""

    def save_workbook(**sheets):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for index, row in enumerate(rows):
                    sheet.write_row(index, 0, row)
        return path

    return save_workbook
