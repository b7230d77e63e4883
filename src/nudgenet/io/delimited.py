"""CSV in all its dialects. Every row must have as many fields as the others."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from nudgenet.errors import NudgeError, warn
from nudgenet.io import grid
from nudgenet.io.grid import Header, Row
from nudgenet.phrasing import count_of

HEAD_BYTES = 8 * 2**20
_SEPARATORS = "\t;,|"  # The first wins a tie: a comma is the likelier to be part of a value.
_BATCH_CELLS, _WIDE = 500_000, 100

csv.field_size_limit(max(csv.field_size_limit(), grid.MAX_CELL_LENGTH))


@dataclass(frozen=True)
class Dialect:
    """What the start of a file says about all of it."""

    source: str
    separator: str
    is_spaced: bool  # As in: 1, "a, b", 2
    has_bare_returns: bool  # Lines end as on old Macs.
    header: Header
    n_header_lines: int
    n_fields: int  # The header's, give or take separators at the ends of lines.


def not_text_error(source: str) -> NudgeError:
    return NudgeError(
        f"{source} is not text in UTF-8, UTF-16 or Windows-1252. If it is a table, "
        "name its encoding with the option encoding."
    )


def _lines(text: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(text), "utf-8", errors="replace", newline="")


def _first_rows(lines: Sequence[str], separator: str) -> tuple[list[Row], list[int]]:
    """Read leniently. Also returns the line on which each row ends."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows: list[Row] = []
    ends = []
    try:
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:
        pass  # A cell is too long, perhaps only with this separator. Reading the body will tell.
    return rows, ends


def _usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The commonest number of fields above 1, and how many rows have it."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return widths.most_common(1)[0] if widths else (1, 0)


def _choose_separator(lines: Sequence[str]) -> str:
    first = next((line for line in lines if line.strip()), "")
    if declared := re.fullmatch(r'"?sep=([\t;,|])"?\s*', first):
        return declared[1]

    def fit(separator: str) -> int:
        """How many rows it splits evenly. The header counts for more."""
        rows, _ = _first_rows(lines, separator)
        width, n_rows = _usual_width(rows)
        # A bar more often joins tags, so it must be in the very first line.
        if width == 1 or (separator == "|" and separator not in first):
            return 0
        start = next(row for row in rows if len(row) >= width)
        return n_rows + 2 * (separator in first or grid.could_be_names(start))

    best = max(_SEPARATORS, key=fit)
    if not fit(best):
        return ","
    # One name above 1,5 and 2,25 is a single column with decimal commas.
    cells = grid.filled(lines)[1:]
    is_lone_column = best not in first and all(re.fullmatch(r"-?\d+(,\d+)?", x) for x in cells)
    return ";" if is_lone_column else best


def find_dialect(text: bytes, source: str) -> Dialect:
    """From a file's first bytes, in UTF-8."""
    lines = list(itertools.islice(_lines(text[:HEAD_BYTES]), grid.HEAD_ROWS))
    if len(text) > HEAD_BYTES and 1 < len(lines) < grid.HEAD_ROWS:
        lines.pop()  # It was cut short.
    if lines and "\0" in lines[0]:
        raise not_text_error(source)
    separator = _choose_separator(lines)
    rows, ends = _first_rows(lines, separator)
    if lines and not rows:
        raise grid.long_cell_error(f"{source}, line 1,")
    grid.check_width(max(map(len, rows), default=0), source)
    header = grid.find_header(rows, source)
    names, body = header.names, [row for row in rows[header.n_rows :] if grid.filled(row)]
    n_fields = _usual_width(body)[0]
    is_consistent = all(len(row) != len(names) for row in body)
    if not (body and is_consistent and set(names[n_fields:]) <= set(header.unnamed)):
        n_fields = len(names)
    head = "".join(lines)
    return Dialect(
        source,
        separator,
        bool(re.search(re.escape(separator) + r' +"[^"\r\n' + re.escape(separator) + "]", head)),
        any(line.endswith("\r") for line in lines),
        header,
        ends[header.n_rows - 1],
        n_fields,
    )


def _without_footer(text: bytes, start: int, dialect: Dialect) -> int:
    """Where the data ends."""
    lines = text[max(start, len(text) - 2**18) :].splitlines(keepends=True)
    lines = lines[len(text) - 2**18 > start :][-grid.TAIL_ROWS :]
    # A line with an odd quote may be the end of a cell that spans lines.
    odd = [index for index, line in enumerate(lines) if line.count(b'"') % 2]
    lines = lines[odd[-1] + 1 if odd else 0 :]
    rows, _ = _first_rows([line.decode() for line in lines], dialect.separator)
    n_lines = grid.count_footer(rows, dialect.header, dialect.source)
    return len(text) - sum(map(len, lines[len(lines) - n_lines :]))


def _schema(width: int) -> dict[str, type[pl.DataType]]:
    return {str(index): pl.String for index in range(width)}


def _read_regular(text: bytes, n_skipped: int, dialect: Dialect) -> pl.DataFrame | None:
    """Polars' reading, or None unless it proves to be right. Polars pads short rows silently."""
    separator = dialect.separator
    try:
        frame = pl.read_csv(
            text,
            has_header=False,
            separator=separator,
            schema=_schema(dialect.n_fields),
            skip_lines=n_skipped,
        )
    except pl.exceptions.PolarsError:
        return None
    surplus = frame[:, len(dialect.header.names) :]
    if any(series.null_count() < frame.height for series in surplus):
        return None
    if not frame.to_series(-1).has_nulls():
        return frame
    n_separators = text.count(separator.encode(), _start_of_line(text, n_skipped))
    if b'"' in text:
        in_cells = pl.all().str.count_matches(separator, literal=True).sum()
        n_separators -= sum(frame.select(in_cells).row(0))
    return frame if n_separators == frame.height * (frame.width - 1) else None


def _numbered_rows(
    text: bytes, first_line: int, dialect: Dialect
) -> Iterator[tuple[int, list[str]]]:
    """Slower than Polars, but it takes stray quotes and knows the line on which a row starts."""
    latest = ""
    form: Any = {"delimiter": dialect.separator, "skipinitialspace": dialect.is_spaced}
    reader = csv.reader((latest := line for line in _lines(text)), strict=True, **form)
    while True:
        line = first_line + reader.line_num
        try:
            yield line, next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            place = f"{dialect.source}, line {line},"
            if "limit" in str(error):
                raise grid.long_cell_error(place) from None
            if first_line + reader.line_num > line + 1 or latest.count('"') % 2:
                raise NudgeError(
                    f'{place} opens a quote that is not properly closed. Write a " inside '
                    'quotes as "".'
                ) from None
            yield line, next(csv.reader([latest], **form))


def _uneven_row_error(line: int, row: Row, dialect: Dialect) -> NudgeError:
    return NudgeError(
        f"{dialect.source}, line {line}, has {count_of(len(row), 'field')} under "
        f"{count_of(len(dialect.header.names), 'column name')}. Mend the line, or put quotes "
        f"around a value that holds {dialect.separator!r}."
    )


def _check_short_rows(
    frame: pl.DataFrame, line: int, row: Row, count: int, dialect: Dialect
) -> None:
    """Spreadsheets leave off a row's last empty cells. Any other short row may be shifted."""
    n_filled = max(series.count() for series in frame[:, len(row) :])
    if not n_filled and (count > 1 or row[-1].strip()):
        return
    if count == 1 or 2 * n_filled > frame.height:
        raise _uneven_row_error(line, row, dialect)
    warn(
        f"{dialect.source}: {count:,} rows stop after {count_of(len(row), 'field')}, starting on "
        f"line {line}. Their last cells count as gaps."
    )


def _read_irregular(text: bytes, first_line: int, dialect: Dialect) -> pl.DataFrame:
    n_names = len(dialect.header.names)
    width = max(n_names, dialect.n_fields)
    first_short: dict[int, tuple[int, Row]] = {}
    n_short: Counter[int] = Counter()

    def even_rows() -> Iterator[Row]:
        for line, row in _numbered_rows(text, first_line, dialect):
            if len(row) == width == n_names:
                yield row
            elif not grid.filled(row):
                if width == 1 or len(row) > 1:  # Only in a single column is a blank line a row.
                    yield [""] * width
            elif len(row) > width or grid.filled(row[n_names:]):
                raise _uneven_row_error(line, row, dialect)
            else:
                if len(row) < width:
                    first_short.setdefault(len(row), (line, row))
                    n_short[len(row)] += 1
                yield row + [""] * (width - len(row))

    rows, schema = even_rows(), _schema(width)
    frames = [pl.DataFrame(schema=schema)]
    while batch := list(itertools.islice(rows, max(_BATCH_CELLS // width, 200))):
        frames.append(pl.DataFrame(list(zip(*batch, strict=True)), schema, orient="col"))
    frame = pl.concat(frames).select(pl.all().replace("", None))
    for length, (line, row) in first_short.items():
        _check_short_rows(frame, line, row, n_short[length], dialect)
    return frame


def _start_of_line(text: bytes, n_lines: int) -> int:
    return sum(len(line.encode()) for line in itertools.islice(_lines(text), n_lines))


def read_rows(
    text: bytes, dialect: Dialect, first_line: int = 1, is_last: bool = True
) -> pl.DataFrame:
    """Every cell as typed, from a whole file in UTF-8 or from a run of its whole rows."""
    n_skipped = dialect.n_header_lines if first_line == 1 else 0
    start = _start_of_line(text, n_skipped)
    if is_last:
        text = text[: _without_footer(text, start, dialect)]
    if len(dialect.header.names) > _WIDE:  # A narrow table cannot be padded to a vast size.
        n_cells = text.count(b"\n") * len(dialect.header.names)
        grid.check_absent(n_cells - len(text), dialect.source, "Mend its short or blank lines.")
    frame = None
    if start < len(text) and not (dialect.is_spaced or dialect.has_bare_returns):
        frame = _read_regular(text, n_skipped, dialect)
    if frame is None:
        frame = _read_irregular(text[start:], first_line + n_skipped, dialect)
    names = dialect.header.names
    body = pl.DataFrame([series.alias(name) for series, name in zip(frame, names, strict=False)])
    return grid.without_empty_columns(body, dialect.header)
