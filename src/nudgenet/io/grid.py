"""What every table must obey: limits on its size, and a name of its own for each column."""

from collections.abc import Iterable

import polars as pl

from nudgenet.errors import NudgeError, warn
from nudgenet.parsing.series import collected
from nudgenet.phrasing import count_of

MAX_COLUMNS = 50_000
MAX_CELL_LENGTH = 1_000_000
MAX_ABSENT_CELLS = 50_000_000


def check_width(n_columns: int, source: str) -> None:
    if n_columns > MAX_COLUMNS:
        problem = f"{source} has more than {MAX_COLUMNS:,} columns, the limit."
        raise NudgeError(problem, "Keep fewer.", cause="too many columns")


def check_absent(n_cells: int, source: str, remedy: str) -> None:
    """A cell that a file leaves out costs it nothing, but costs its reader memory."""
    if n_cells > MAX_ABSENT_CELLS:
        problem = f"{source} leaves out more than {MAX_ABSENT_CELLS:,} cells, the limit."
        raise NudgeError(problem, remedy, cause="too sparse")


def long_cell_error(place: str) -> NudgeError:
    problem = f"{place} holds a cell longer than the limit of {MAX_CELL_LENGTH:,} characters."
    remedy = "Shorten it, or look for a quote that is never closed."
    return NudgeError(problem, remedy, cause="long cell")


def check_cells(frame: pl.DataFrame, source: str) -> None:
    for longest in collected(
        frame.lazy().select(pl.col(pl.String).str.len_bytes().max()), len(frame)
    ):
        if (longest.item() or 0) > MAX_CELL_LENGTH:
            too_long = frame.get_column(longest.name).str.len_chars() > MAX_CELL_LENGTH
            if too_long.any():
                row = too_long.arg_true()[0] + 1
                raise long_cell_error(f"{source}, row {row:,} of {longest.name!r},")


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
        f"the second {renamed[0][0]!r} is now {renamed[0][1]!r}.",
        cause="repeated name",
    )
    return distinct
