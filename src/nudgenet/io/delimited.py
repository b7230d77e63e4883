"""The rows of a delimited file, which Polars reads.

Polars takes only strict CSV, pads a short row in silence, and names no line when it fails. So
loose text is made strict for it, and the fields of each row are counted.
"""

import itertools
import re
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from nudgenet.errors import NudgeError, warn
from nudgenet.io import footer, grid
from nudgenet.io.dialects import Dialect, lines_of, rows_of
from nudgenet.phrasing import count_of

_WIDE = 100  # A narrower table cannot be padded to a vast size.
_QUOTED = rb'"(?:[^"]++|"")*+"'


def end_of_whole_rows(block: bytes, separator: str) -> int:
    """A line break inside quotes ends no row. A quote opens only at the start of a field."""
    if b'"' not in block:
        return block.rfind(b"\n") + 1
    row = rb'(?:[^"\n]++|(?<=[^%b\n])"|%b)*+\n' % (re.escape(separator).encode(), _QUOTED)
    match = re.match(rb"(?:%b)*+" % row, block)
    return match.end() if match else 0


def _end_of_data(text: bytes, start: int, dialect: Dialect) -> int:
    lines = text[max(start, len(text) - 2**18) :].splitlines(keepends=True)
    lines = lines[len(text) - 2**18 > start :][-footer.TAIL_ROWS :]
    # A line with an odd quote may be the end of a cell that spans lines.
    odd = [index for index, line in enumerate(lines) if line.count(b'"') % 2]
    lines = lines[odd[-1] + 1 if odd else 0 :]
    rows = list(rows_of([line.decode() for line in lines], dialect.separator).values())
    n_lines = footer.count_notes(rows, dialect.header, dialect.source)
    return len(text) - sum(map(len, lines[len(lines) - n_lines :]))


def _made_strict(text: bytes, first_line: int, dialect: Dialect) -> bytes:
    """With plain line ends, no padding around quotes, and stray quotes escaped."""
    text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n").removesuffix(b"\n") + b"\n"
    if dialect.separator == " ":
        text = re.sub(rb"(?m)(%b)|^ +| +(?![^ \n])" % _QUOTED, rb"\1", text)

    def strict(field: re.Match[bytes]) -> bytes:
        if field["escaped"]:
            return field["escaped"].replace(b'\\"', b'""')
        if field[0].startswith(b'"') and not field["quoted"] and field[0].count(b'"') % 2:
            line = first_line + text.count(b"\n", 0, field.start())
            problem = f"{dialect.source}, line {line}, opens a quote that is not properly closed."
            raise NudgeError(problem, 'Write a " inside quotes as "".', cause="open quote")
        return field["quoted"] or b'"%b"' % field[0].replace(b'"', b'""')

    # A whole field that holds a quote. Here `,` stands for the separator, and `_` for padding.
    field = (
        rb'(?<![^,\n])(?:_(?:(?P<quoted>%b)|(?P<escaped>"(?:[^"\\]++|\\.)*+"))_(?![^,\n])'
        rb'|[^,\n"]*+"[^,\n]*+)' % _QUOTED
    ).replace(b"_", b"" if dialect.separator == " " else b" *+")
    field = field.replace(b",", re.escape(dialect.separator).encode())
    return re.sub(field, strict, text) if b'"' in text else text


def _count_fields(text: bytes, separator: str) -> tuple[np.ndarray, np.ndarray]:
    """For each row of strict text, its number of fields, and the line breaks before it."""
    others = bytes(set(range(256)) - set(f'{separator}"\n'.encode()))
    marks = np.frombuffer(text.translate(None, others), np.uint8)
    is_quote = marks == ord('"')
    is_outside = ~(np.logical_xor.accumulate(is_quote) | is_quote)
    ends = np.flatnonzero(marks[is_outside] == ord("\n"))
    last_lines = np.flatnonzero(is_outside[marks == ord("\n")])
    return np.diff(ends, prepend=-1), np.r_[0, last_lines + 1][:-1]


def _read(text: bytes, width: int, separator: str, **options: Any) -> pl.DataFrame:
    schema = {str(index): pl.String for index in range(width)}
    options["quote_char"] = '"' if b'"' in text else None  # Looking out for quotes takes time.
    return pl.read_csv(text, has_header=False, separator=separator, schema=schema, **options)


def _is_even(frame: pl.DataFrame, text: bytes, start: int, dialect: Dialect) -> bool:
    if any(series.count() for series in frame[:, len(dialect.header.names) :]):
        return False
    if not frame.to_series(-1).has_nulls():
        return True
    n_separators = text.count(dialect.separator.encode(), start)
    if b'"' in text:
        in_cells = pl.all().str.count_matches(dialect.separator, literal=True).sum()
        n_separators -= sum(frame.select(in_cells).row(0))
    return n_separators == frame.height * (frame.width - 1)


def _uneven_row_error(line: int, n_fields: int, dialect: Dialect) -> NudgeError:
    return NudgeError(
        f"{dialect.source}, line {line}, has {count_of(n_fields, 'field')} under "
        f"{count_of(len(dialect.header.names), 'column name')}.",
        f"Mend the line, or put quotes around a value that holds {dialect.separator!r}.",
        cause="uneven row",
    )


def _read_uneven(text: bytes, first_line: int, dialect: Dialect) -> pl.DataFrame:
    """Blank lines are skipped, and rows may lack their last empty cells, as spreadsheets' do."""
    n_names, separator = len(dialect.header.names), dialect.separator
    width = max(n_names, dialect.n_fields)
    widths, lines = _count_fields(text, separator)
    lines += first_line
    model_row = separator.encode() * width + b"\n"  # Polars takes the width from the first row.
    frame = _read(model_row + text, width + 1, separator, truncate_ragged_lines=True)[1:]
    frame = frame.select(pl.all().replace("", None))
    is_filled = footer.is_filled(frame)
    is_long = (widths > width) | footer.is_filled(frame[:, n_names:])
    for row in np.flatnonzero(is_long & is_filled)[:1]:
        raise _uneven_row_error(lines[row], widths[row], dialect)
    short = np.flatnonzero((widths < n_names) & is_filled)
    lengths, firsts, counts = np.unique(widths[short], return_index=True, return_counts=True)
    for row, length, count in sorted(
        zip(short[firsts].tolist(), lengths.tolist(), counts, strict=True)
    ):
        n_filled = max(series.count() for series in frame[:, length:])
        if not n_filled and (count > 1 or frame.item(row, length - 1)):
            continue
        if count == 1 or 2 * n_filled > is_filled.sum():
            raise _uneven_row_error(lines[row], length, dialect)
        warn(
            f"{dialect.source}: {count:,} rows stop after {count_of(length, 'field')}, starting "
            f"on line {lines[row]}. Their last cells count as gaps.",
            cause="short rows",
        )
    # Only in a single column is a blank line a row.
    return frame.filter(pl.Series(is_filled | (widths > 1) | (width == 1)))


def read_rows(
    text: bytes, dialect: Dialect, first_line: int = 1, is_last: bool = True
) -> pl.DataFrame:
    """Every cell as typed, from a whole file in UTF-8 or from a run of its whole rows."""
    names, frame = dialect.header.names, None
    n_skipped = dialect.n_header_lines if first_line == 1 else 0
    start = sum(len(line.encode()) for line in itertools.islice(lines_of(text), n_skipped))
    if is_last:
        text = text[: _end_of_data(text, start, dialect)]
    if len(names) > _WIDE:
        n_absent = text.count(b"\n") * len(names) - len(text)
        grid.check_absent(n_absent, dialect.source, "Mend its short or blank lines.")
    if start >= len(text):
        frame = pl.DataFrame(schema=dict.fromkeys(names, pl.String))
    elif not dialect.is_loose:
        with suppress(pl.exceptions.PolarsError):
            read = _read(text, dialect.n_fields, dialect.separator, skip_lines=n_skipped)
            frame = read if _is_even(read, text, start, dialect) else None
    if frame is None:
        first_line += n_skipped
        frame = _read_uneven(_made_strict(text[start:], first_line, dialect), first_line, dialect)
    body = pl.DataFrame([series.alias(name) for series, name in zip(frame, names, strict=False)])
    return footer.without_empty_columns(body, dialect.header)
