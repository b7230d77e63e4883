"""Finding the columns' names among a sheet's titles, comments, groups and units."""

import itertools
import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from nudgenet.errors import NudgeError, warn
from nudgenet.io.grid import check_width, distinct_names
from nudgenet.parsing.cells import trimmed
from nudgenet.parsing.markers import GAPS_AMONG_VALUES, folded
from nudgenet.parsing.numbers import is_number
from nudgenet.phrasing import count_of

HEAD_ROWS = 100  # How far to look.

Row: TypeAlias = Sequence[str]

_YEAR, _DIGITS = re.compile(r"(19|20)\d\d"), re.compile(r"-?\d[\d.,]*")
_PLAIN = re.compile(r"\d+(\.\d+)?")
_NAME_WORDS = re.compile(
    r"(?i)^(?:\w+ )?(?:name|id|title|text|label|type|class|category|description|city|country"
    r"|question|answer|source|target|input|output|word|english)s?$"
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Header:
    names: list[str]
    unnamed: list[str]  # Names made up for columns that seem to be empty.
    n_rows: int  # How many of the sheet's rows come before the data.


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


def _values_under(row: Row, below: Sequence[Row]) -> list[tuple[str, list[str]]]:
    """Each cell of a row that is no gap, with the like cells below it."""
    columns = itertools.zip_longest(*below, fillvalue="")
    return [
        (cell.strip(), [each.strip() for each in column if folded(each) not in GAPS_AMONG_VALUES])
        for cell, column in zip(row, columns, strict=False)
        if folded(cell) not in GAPS_AMONG_VALUES
    ]


def _is_second_header(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row is all dashes, or has only words above columns of numbers."""
    if len(row) > 1 and set("".join(filled(row))) in ({"-"}, {"-", ":"}):
        return True
    if any(map(is_number, row)):
        return False
    columns = [column for _, column in _values_under(row, below[:20])]
    over_numbers = [len(column) >= 3 and all(map(is_number, column)) for column in columns]
    return sum(over_numbers) >= 2 or over_numbers == [True]


def _names_under_groups(groups: Row, row: Row) -> list[str] | None:
    """A group is repeated over its columns, or merged. Names above their units are neither."""
    pairs = list(itertools.zip_longest(groups, map(trimmed, row), fillvalue=""))
    over = [group for group, name in pairs if name]
    is_grouped = len(set(filled(over))) < len(filled(over)) or "" in over[1:]
    if not is_grouped or not any(groups) or not any(map(str.isalpha, "".join(row))):
        return None
    counts = Counter(name for _, name in pairs)
    spread: Iterable[str] = itertools.accumulate(
        [group for group, _ in pairs], lambda left, own: own or left
    )
    return [
        f"{over} {name}".strip() if name and counts[name] > 1 else name or group
        for over, (group, name) in zip(spread, pairs, strict=True)
    ]


def _is_beyond(number: str, column: Row) -> bool:
    sizes = [float(cell) for cell in column if _PLAIN.fullmatch(cell)]
    return bool(sizes) and not min(sizes) / 3 <= float(number) <= 3 * max(sizes)


def _is_a_scale(row: Row, below: Sequence[Row]) -> bool:
    """Numbers make names too, such as years, places and wavelengths, but those come in order."""
    columns = [pair for pair in _values_under(row, below) if _PLAIN.fullmatch(pair[0])]
    cells = [cell for cell, _ in columns]
    if cells and all(map(_YEAR.fullmatch, cells)):
        return not all(_YEAR.fullmatch(each) for _, column in columns for each in column)
    steps = np.diff(list(map(float, cells)))
    is_odd = len(set(steps)) == 1 or 2 * sum(itertools.starmap(_is_beyond, columns)) > len(cells)
    is_ordered = bool(np.all(steps > 0) or np.all(steps < 0))
    is_places = bool(cells) and list(row[-len(cells) :]) == list(map(str, range(len(cells))))
    return is_places or (is_ordered and (len(cells) >= 5 or (len(cells) >= 3 and is_odd)))


def _cells_like_data(row: Row, below: Sequence[Row]) -> list[str]:
    """The cells that come again below, give or take their digits. None, if any must be a name."""
    if not below or _is_a_scale(row, below):
        return []
    alike = []
    for cell, column in _values_under(row, [each for each in below if filled(each) != filled(row)]):
        if column and not is_number(cell) and 2 * sum(map(is_number, column)) > len(column):
            return []
        if _DIGITS.sub("0", cell) in {_DIGITS.sub("0", each) for each in column}:
            alike.append(cell)
    return alike


def _shape(cell: str) -> tuple[int, str, frozenset[str]]:
    """Roughly how many words it has, their letter case, and the marks of an address or a code."""
    case = "upper" if cell.isupper() else "lower" if cell.islower() else "mixed"
    marks = frozenset(re.findall(r"[@_?0]|://", _DIGITS.sub("0", cell)))
    return min(len(cell.split()).bit_length(), 3), case, marks


def _is_text_like_data(row: Row, below: Sequence[Row]) -> bool:
    """Where no value comes twice, only its shape can tell a name from a value."""
    columns = _values_under(row, below)
    return len(columns) > 1 and not any(
        _NAME_WORDS.search(cell)
        or is_number(cell)
        or 2 * len(set(column)) <= len(column)
        or _shape(cell) not in set(map(_shape, column))
        for cell, column in columns
    )


def find_header(rows: Sequence[Row], source: str) -> Header:
    """From the first rows of a sheet."""
    if not any(map(filled, rows)):
        remedy = "A table needs a row of column names, then data."
        raise NudgeError(f"{source} is empty.", remedy, cause="empty")
    start = _header_index(_without_comments(rows))
    typed, below = [trimmed(cell) for cell in rows[start]], rows[start + 1 :]
    check_width(len(typed), source)
    if any(map(filled, rows[:start])):
        logger.info(f"{source}: skipped {count_of(start, 'row')} above the column names.")
    alike = _cells_like_data(typed, below)
    if len(alike) > 1 or any(cell[0].isdigit() or is_number(cell) for cell in alike):
        problem = f"{source} has no row of names, so its columns are column_1, column_2 and so on."
        warn(problem, "Add a row of names to choose others.", cause="no header")
        typed, below = [""] * len(typed), rows[start:]
    elif below and _is_second_header(below[0], below[1:]):
        if not (names := _names_under_groups(typed, below[0])):
            problem = "left out the row under the column names, which holds units or labels."
            warn(f"{source}: {problem}", cause="units row")
        typed, below = names or typed, below[1:]
    elif not all(name.isidentifier() and name.islower() for name in filled(typed)) and (
        alike or _is_text_like_data(typed, below)
    ):
        doubt = f"{alike[0]!r} is also a value" if alike else "it looks like the rows below"
        problem = f"{source}: took the first row for names, though {doubt}."
        warn(problem, "If that row is data, add a row of names above it.", cause="doubtful header")
    if len(set(filled(typed))) < len(filled(typed)) and start:
        typed = _names_under_groups(list(map(trimmed, rows[start - 1])), typed) or typed
    names = distinct_names(name or f"column_{place}" for place, name in enumerate(typed, 1))
    unnamed = [
        name
        for place, name in enumerate(names)
        if not typed[place] and not any(filled(row[place : place + 1]) for row in below)
    ]
    return Header(names, unnamed, len(rows) - len(below))
