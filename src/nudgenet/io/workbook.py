"""One sheet of a workbook (xlsx, xls, ods), with numbers and dates as the sheet holds them."""

import io
import logging
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any
from xml.etree import ElementTree

import fastexcel
import polars as pl
from xlsxwriter.utility import xl_cell_to_rowcol

from nudgenet.errors import NudgeError
from nudgenet.io import footer, grid
from nudgenet.io.header import HEAD_ROWS, Row, find_header
from nudgenet.phrasing import did_you_mean

MAX_UNPACKED_BYTES = 2 * 10**9

logger = logging.getLogger(__name__)
# It reports every empty column, which would otherwise be printed.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


def _may_be_vast(sheet: IO[bytes]) -> bool:
    """Whether it names far cells. Its declared dimension may be false, and parsing it is slow."""
    corners, last = [(0.0, 0)], b""
    while block := sheet.read(2**22):
        text, last = pl.Series([(last + block).decode("latin-1")]), block[-200:]
        places = text.str.extract_all(r"""\sr\s*=\s*["'][A-Za-z]*\d+""")[0]
        rows: Any = places.str.extract(r"(\d+)").cast(pl.Float64).max()
        letters = places.str.extract(r"""["']([A-Za-z]{2,})""").drop_nulls().unique()
        corners += [(rows or 0, xl_cell_to_rowcol(f"{x.upper()}1")[1]) for x in ["Z", *letters]]
    return math.prod(map(max, zip(*corners, strict=True))) > grid.MAX_ABSENT_CELLS


def _count_empty_cells(sheet: IO[bytes]) -> int:
    """fastexcel sets aside memory for all cells up to the last in use, and aborts if it cannot."""
    n_rows = n_columns = n_filled = 0
    for _, element in ElementTree.iterparse(sheet):
        tag = element.tag.rpartition("}")[2]
        if tag == "c" and len(element):  # The others have only formatting.
            row, column = xl_cell_to_rowcol(element.get("r", "A1").upper())
            n_rows, n_columns = max(n_rows, row + 1), max(n_columns, column + 1)
            n_filled += 1
        elif tag == "row":
            element.clear()
    return n_rows * n_columns - n_filled


def _check_size(archive: zipfile.ZipFile, source: str) -> None:
    if (size := sum(part.file_size for part in archive.infolist())) > MAX_UNPACKED_BYTES:
        limit = f"the limit is {MAX_UNPACKED_BYTES / 1e9:g} GB"
        problem = f"{source} unpacks to {size / 1e9:.1f} GB; {limit}."
        raise NudgeError(problem, "Save the sheet as CSV.", cause="large workbook")
    for name in archive.namelist():
        if name.startswith("xl/worksheets/") and _may_be_vast(archive.open(name)):
            n_empty = _count_empty_cells(archive.open(name))
            grid.check_absent(n_empty, source, "Delete the stray cells far from the table.")


@contextmanager
def _opened(data: bytes, source: str) -> Iterator[fastexcel.ExcelReader]:
    try:
        if data.startswith(b"PK"):
            _check_size(zipfile.ZipFile(io.BytesIO(data)), source)
        yield fastexcel.read_excel(data)
    except (ElementTree.ParseError, RuntimeError, fastexcel.FastExcelError) as error:
        reason = str(error).partition("\n")[0]
        problem = f"Cannot read {source} as a workbook: {reason}."
        raise NudgeError(problem, "Save it again, with no password.", cause="unreadable") from error


def _as_text(book: fastexcel.ExcelReader, name: str) -> tuple[pl.DataFrame, bool]:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
    return pl.DataFrame(sheet) if sheet.width else pl.DataFrame(), sheet.visible == "visible"


def _choose_sheet(
    book: fastexcel.ExcelReader, wanted: str | None, source: str
) -> tuple[str, pl.DataFrame]:
    """The one named, or else the first that shows a table."""
    names = book.sheet_names
    listed = ", ".join(map(repr, names))
    if wanted is not None:
        for name in names:
            if name.strip().casefold() == str(wanted).strip().casefold():
                return name, _as_text(book, name)[0]
        problem = f"{source} has no sheet {wanted!r}, only {listed}."
        remedy = did_you_mean(str(wanted), names).strip()
        raise NudgeError(problem, remedy, options={"sheet": None}, cause="no such sheet")
    found = []
    for name in names:
        text, is_visible = _as_text(book, name)
        found.append((name, text))
        if is_visible and text.width > 1 and text.height > 1:
            break
    else:
        name, text = max(found, key=lambda each: each[1].height)
    if len(names) > 1:
        logger.info(f"{source}: read the sheet {name!r}. The option sheet chooses among {listed}.")
    return name, text


def _rows(text: pl.DataFrame) -> list[Row]:
    return [[(cell or "").removesuffix(" 00:00:00") for cell in row] for row in text.iter_rows()]


def _narrowed(series: pl.Series) -> pl.Series:
    """A sheet knows only floats and moments. Give back whole numbers, days and times of day."""
    if series.dtype == pl.Float64 and ((series % 1 == 0) & (series.abs() < 2**53)).all():
        return series.cast(pl.Int64)
    if series.dtype == pl.Datetime and (series.dt.year() < 1900).all():
        return series.dt.time()
    if series.dtype == pl.Datetime and (series.dt.truncate("1d") == series).all():
        return series.dt.date()
    return series


def _read_sheet(book: fastexcel.ExcelReader, wanted: str | None, source: str) -> pl.DataFrame:
    name, text = _choose_sheet(book, wanted, source)
    header = find_header(_rows(text.head(HEAD_ROWS)), source)
    text = text[header.n_rows :]
    n_rows = text.height - footer.count_notes(_rows(text.tail(footer.TAIL_ROWS)), header, source)
    if not n_rows:
        return footer.without_empty_columns(pl.DataFrame(schema=header.names), header)

    def load(dtypes: fastexcel.DType | None) -> pl.DataFrame:
        rows = {"skip_rows": header.n_rows, "n_rows": n_rows, "schema_sample_rows": None}
        return pl.DataFrame(book.load_sheet(name, header_row=None, dtypes=dtypes, **rows))  # type: ignore[call-overload]

    columns, numbers = [], None
    for index, (series, typed) in enumerate(zip(load(None), text.head(n_rows), strict=True)):
        if series.dtype in (pl.String, pl.Null) or series.null_count() > typed.null_count():
            series, rounded = typed, typed.cast(pl.Float64, strict=False)
            # Among text, a number comes rounded to 9 places.
            if rounded.null_count() < n_rows:
                numbers = load("float") if numbers is None else numbers
                exact = numbers.to_series(index)
                series = exact.cast(pl.String).zip_with((exact != rounded).fill_null(False), typed)
        columns.append(_narrowed(series).alias(header.names[index]))
    return footer.without_empty_columns(pl.DataFrame(columns), header)


def read_workbook(data: bytes, sheet: str | None, source: str) -> pl.DataFrame:
    with _opened(data, source) as book:
        return _read_sheet(book, sheet, source)


def sheets_in(data: bytes, source: str) -> list[str]:
    with _opened(data, source) as book:
        return book.sheet_names
