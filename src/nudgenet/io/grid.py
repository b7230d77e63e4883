"""Finding the table among a sheet's titles, units, totals, notes and empty cells."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import polars as pl

from nudgenet.errors import NudgeError, warn
from nudgenet.parsing.cells import trimmed
from nudgenet.parsing.markers import GAPS_AMONG_VALUES, folded
from nudgenet.parsing.numbers import is_number
from nudgenet.phrasing import count_of

MAX_COLUMNS = 50_000
MAX_CELL_LENGTH = 1_000_000
MAX_ABSENT_CELLS = 50_000_000
HEAD_ROWS, TAIL_ROWS = 100, 20  # How far to look for the header, and for notes.

Row: TypeAlias = Sequence[str]

_YEAR = re.compile(r"(19|20)\d\d")
_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|totale|totaal):?", re.IGNORECASE)

logger = logging.getLogger(__name__)


def check_width(n_columns: int, source: str) -> None:
    if n_columns > MAX_COLUMNS:
        raise NudgeError(f"{source} has more than {MAX_COLUMNS:,} columns, the limit. Keep fewer.")


def check_absent(n_cells: int, source: str, remedy: str) -> None:
    """A cell that a file leaves out costs it nothing, but costs its reader memory."""
    if n_cells > MAX_ABSENT_CELLS:
        raise NudgeError(
            f"{source} leaves out more than {MAX_ABSENT_CELLS:,} cells, the limit. {remedy}"
        )


def long_cell_error(place: str) -> NudgeError:
    return NudgeError(
        f"{place} holds a cell longer than the limit of {MAX_CELL_LENGTH:,} characters. "
        "Shorten it, or look for a quote that is never closed."
    )


def check_cells(frame: pl.DataFrame, source: str) -> None:
    longest = frame.select(pl.col(pl.String).str.len_bytes().max())
    for name, n_bytes in (longest.row(0, named=True) if longest.width else {}).items():
        if (n_bytes or 0) > MAX_CELL_LENGTH:
            too_long = frame.get_column(name).str.len_chars() > MAX_CELL_LENGTH
            if too_long.any():
                raise long_cell_error(f"{source}, row {too_long.arg_true()[0] + 1:,} of {name!r},")


def distinct_names(names: Iterable[str]) -> list[str]:
    """A name that comes again is numbered: `a`, `a_2`."""
    listed = list(names)
    taken, numbers = set(listed), dict.fromkeys(listed, 0)
    if len(taken) == len(listed):
        return listed
    distinct = []
    for name in listed:
        numbers[name] += 1
        while numbers[name] > 1 and f"{name}_{numbers[name]}" in taken:
            numbers[name] += 1
        distinct.append(name if numbers[name] == 1 else f"{name}_{numbers[name]}")
        taken.add(distinct[-1])
    renamed = [(old, new) for old, new in zip(listed, distinct, strict=True) if old != new]
    warn(
        f"Renamed {count_of(len(renamed), 'column')} whose name was already taken: "
        f"the second {renamed[0][0]!r} is now {renamed[0][1]!r}."
    )
    return distinct


def filled(row: Row) -> list[str]:
    return [text for cell in row if (text := cell.strip())]


def could_be_names(row: Row) -> bool:
    """Names are words, or a run of years."""
    numbers = [cell for cell in filled(row) if is_number(cell)]
    return len(numbers) != 1 and all(map(_YEAR.fullmatch, numbers))


def _header_index(rows: Sequence[Row]) -> int:
    """Titles and export details fill far fewer cells than the header below them."""
    counts = [len(filled(row)) for row in rows]
    header = next(index for index, count in enumerate(counts) if count)
    for index in range(header + 1, len(rows)):
        above, count = max(counts[:index]), counts[index]
        if count <= above:
            continue
        if count == above + 1 and not rows[header][0].strip() and rows[index][0].strip():
            break  # Only the column of row labels has no name.
        is_sparse = 2 * above <= count
        below = filled(rows[index + 1]) if index + 1 < len(rows) else []
        is_set_off = above == 2 and (not counts[index - 1] or any(map(is_number, below)))
        is_title = above == 1 and count > 2
        if is_title or ((is_sparse or is_set_off) and could_be_names(rows[index])):
            header = index
    return header


def _without_comments(rows: Sequence[Row]) -> Sequence[Row]:
    """Blank the first lines if they start with #, unless the last of them has the names."""
    is_comment = [not filled(row) or row[0].startswith("#") for row in rows]
    start = is_comment.index(False) if False in is_comment[:-1] else 0
    if start and not any(map(is_number, rows[start])):
        pairs = zip(rows[start], rows[start + 1], strict=False)
        if any(folded(name) not in GAPS_AMONG_VALUES and is_number(cell) for name, cell in pairs):
            return [[]] * start + list(rows[start:])
    return rows


def _is_units(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row is all dashes, or has only words such as kg above columns of numbers."""
    if len(row) > 1 and set("".join(filled(row))) == {"-"}:
        return True
    if len(below) < 3 or any(map(is_number, row)):
        return False
    over_numbers = []
    for index, cell in enumerate(row):
        if folded(cell) not in GAPS_AMONG_VALUES:
            column = filled([each[index] for each in below if index < len(each)])
            over_numbers.append(len(column) >= 3 and all(map(is_number, column)))
    return sum(over_numbers) >= 2 or over_numbers == [True]


def _looks_like_data(names: Row) -> bool:
    """Numbers make names too, such as years and wavelengths, but those come in order."""
    numbers = [float(name) for name in names if re.fullmatch(r"-?\d+(\.\d+)?", name)]
    steps = np.diff(numbers)
    return 2 * len(numbers) >= len(names) and not (np.all(steps > 0) or np.all(steps < 0))


@dataclass(frozen=True)
class Header:
    names: list[str]
    unnamed: list[str]  # Names made up for columns that seem to be empty.
    n_rows: int  # How many of the sheet's rows come before the data.


def find_header(rows: Sequence[Row], source: str) -> Header:
    """From the first rows of a sheet."""
    if not any(map(filled, rows)):
        raise NudgeError(f"{source} is empty. A table needs a row of column names, then data.")
    index = _header_index(_without_comments(rows))
    typed, below = [trimmed(cell) for cell in rows[index]], rows[index + 1 :]
    check_width(len(typed), source)
    if any(map(filled, rows[:index])):
        logger.info(f"{source}: skipped {count_of(index, 'row')} above the column names.")
    if _looks_like_data(typed):
        warn(
            f"{source} starts with numbers, which were taken for column names. Add a row of names."
        )
    if below and _is_units(below[0], below[1:TAIL_ROWS]):
        warn(f"{source}: left out the row under the column names, which holds units or labels.")
        index, below = index + 1, below[1:]
    names = distinct_names(name or f"column_{place}" for place, name in enumerate(typed, 1))
    unnamed = [
        name
        for place, name in enumerate(names)
        if not typed[place] and not any(filled(row[place : place + 1]) for row in below)
    ]
    return Header(names, unnamed, index + 1)


def count_footer(rows: Sequence[Row], header: Header, source: str) -> int:
    """How many of a sheet's last rows are empty, or hold notes or totals."""
    if len(header.names) == 1:
        return 0
    cells = [filled(row) for row in rows]
    end = len(cells)
    for index in reversed(range(len(cells))):
        if len(cells[index]) > 1:
            break
        if not cells[index] or cells[index] == ["```"]:
            end = index
    if end and cells[end - 1]:
        label, *totals = cells[end - 1]
        numbers = [cell for cell in totals if folded(cell) not in GAPS_AMONG_VALUES]
        if _TOTAL.fullmatch(label) and numbers and all(map(is_number, numbers)):
            end -= 1
    if left_out := [row for row in cells[end:] if row]:
        warn(
            f"{source}: left out {count_of(len(left_out), 'row')} of totals or notes below the "
            f"data, starting with {left_out[0][0][:40]!r}."
        )
    return len(cells) - end


def _is_blank(series: pl.Series) -> pl.Series:
    if series.dtype == pl.String:
        return series.str.strip_chars().fill_null("") == ""
    return series.is_null()


def without_empty_columns(body: pl.DataFrame, header: Header) -> pl.DataFrame:
    """One that has a name stays."""
    empty = {name for name in header.unnamed if name in body and _is_blank(body[name]).all()}
    return pl.DataFrame([series for series in body if series.name not in empty])


def without_empty_rows(body: pl.DataFrame, source: str, keeps_inner: bool) -> pl.DataFrame:
    if body.width < 2:
        return body  # In a single column, an empty row is a gap.
    first = body.to_series(0)
    # Text that starts with a space sorts before "!", which is far quicker to test than to strip.
    blank = (
        (first < "!").fill_null(True) if first.dtype == pl.String else first.is_null()
    ).arg_true()
    for series in body:
        if blank.is_empty():
            return body
        blank = blank.filter(_is_blank(series.gather(blank)))
    is_kept = np.ones(body.height, bool)
    is_kept[blank.to_numpy()] = False
    to_last_filled = np.trim_zeros(is_kept, "b")
    if keeps_inner:
        return body.head(len(to_last_filled))
    if (inside := np.flatnonzero(~to_last_filled)).size:
        warn(
            f"{source}: left out {count_of(inside.size, 'empty row')} among the data, "
            f"starting at row {inside[0] + 1:,}."
        )
    return body.filter(pl.Series(is_kept))
