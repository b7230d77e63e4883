"""One sheet of an xlsx workbook, with numbers and dates as the sheet holds them."""

import io
import logging
import re
import zipfile
import zlib

import fastexcel
import polars as pl

from nudgenet.errors import NudgeError
from nudgenet.io import grid
from nudgenet.phrasing import did_you_mean

MAX_UNPACKED_BYTES = 2 * 10**9

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^>]*?\br=["']([A-Za-z]+)(\d+)["'][^>/]*>""")

logger = logging.getLogger(__name__)
# It reports every empty column, which would otherwise be printed.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


def _count_empty_cells(part: io.BufferedIOBase) -> int:
    """The reader sets aside memory for every cell up to the last row and column in use."""
    columns: set[bytes] = set()
    n_rows = n_filled = 0
    rest = b""
    while block := part.read(2**22):
        whole, _, rest = (rest[-1000:] + block).rpartition(b">")
        if cells := _FILLED_CELL.findall(whole + b">"):
            letters, rows = zip(*cells, strict=True)
            columns.update(letters)
            n_rows, n_filled = max(n_rows, *map(int, set(rows))), n_filled + len(cells)
    places = (
        sum((letter - 64) * 26**power for power, letter in enumerate(name.upper()[::-1]))
        for name in columns
    )
    return n_rows * max(places, default=0) - n_filled


def _check_size(data: bytes, source: str) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise NudgeError(f"{source} is an archive, but no xlsx workbook. Unpack or convert it.")
        size = sum(part.file_size for part in archive.infolist())
        if size > MAX_UNPACKED_BYTES:
            raise NudgeError(
                f"{source} unpacks to {size / 1e9:.1f} GB; the limit is "
                f"{MAX_UNPACKED_BYTES / 1e9:g} GB. Save the sheet as CSV."
            )
        # Reading each part also proves that it is no larger than it says.
        for part in archive.infolist():
            with archive.open(part) as opened:
                n_empty = _count_empty_cells(opened)  # type: ignore[arg-type]
            grid.check_absent(n_empty, source, "Delete the stray cells far from the table.")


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
        raise NudgeError(
            f"{source} has no sheet {wanted!r}, only {listed}.{did_you_mean(str(wanted), names)}"
        )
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


def _rows(text: pl.DataFrame) -> list[grid.Row]:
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
    header = grid.find_header(_rows(text.head(grid.HEAD_ROWS)), source)
    text = text[header.n_rows :]
    n_rows = text.height - grid.count_footer(_rows(text.tail(grid.TAIL_ROWS)), header, source)
    if not n_rows:
        return grid.without_empty_columns(pl.DataFrame(schema=header.names), header)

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
    return grid.without_empty_columns(pl.DataFrame(columns), header)


def read_workbook(data: bytes, sheet: str | None, source: str) -> pl.DataFrame:
    try:
        _check_size(data, source)
        return _read_sheet(fastexcel.read_excel(data), sheet, source)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, fastexcel.FastExcelError) as error:
        reason = str(error).partition("\n")[0]
        raise NudgeError(f"Cannot read {source} as a workbook: {reason}. Save it again.") from error
