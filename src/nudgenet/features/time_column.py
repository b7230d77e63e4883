"""Which column, if any, says when each row happened."""

import re
from collections.abc import Sequence

import numpy as np

from nudgenet.features.columns import Column
from nudgenet.features.identifiers import plain_name
from nudgenet.parsing.cells import Cells, is_dates

# These date a person or a thing, which may be of any age when its row is written.
_DATES_A_THING = re.compile(
    r"birth|born|\bdob\b|\byob\b|built|\bblt\b|build|construct|reno|remod|found|establish|model"
    r"|manufact|vintage|graduat|expir|death|died|geb(urt|oren)|bau|naissance|nacimiento|nascita"
)
_YEAR = re.compile(r"\b(year|yr|fy|season|\w*jahr|ann[eé]e|a[nñ]o|anno|jaar|[aå]r|rok)\b")
_THE_EVENT = re.compile(r"^(date|datetime|time|timestamp|day|month|year|ds)$|sale|sold|order|trans")
# Each is a time only if it counts on past the point where a clock or a calendar starts again.
_COUNTERS = {
    "t": 0,
    "period": 0,
    "time": 24,
    "step": 0,
    "day": 31,
    "week": 53,
    "month": 12,
    "quarter": 4,
}
_FEWEST_TIMES = 3


def _is_time(name: str, values: np.ndarray) -> bool:
    if is_dates(values):
        return True
    low, high = np.nanmin(values), np.nanmax(values)
    if _YEAR.search(name) and (1800 <= low < high <= 2200 or name == "year"):
        return True
    is_in_order = bool(np.all(values[1:] >= values[:-1]))
    return name in _COUNTERS and is_in_order and high > _COUNTERS[name]


def time_column(columns: Sequence[Column], cells: Sequence[Cells], named: str | None) -> int | None:
    """The index of the column that is `named`, or else of an evident one: dates before years."""
    ranked = []
    for index, (column, values) in enumerate(zip(columns, cells, strict=True)):
        if not (column.scales and isinstance(values, np.ndarray)) or column.gap_share == 1:
            continue
        name = plain_name(column.name)
        if named:
            is_time = column.name == named
        else:
            is_time = (
                column.gap_share < 0.5
                and not _DATES_A_THING.search(name)
                and _is_time(name, values)
            )
        if is_time and len(np.unique(values[~np.isnan(values)])) >= _FEWEST_TIMES:
            ranked.append((not is_dates(values), not _THE_EVENT.search(name), index))
    return min(ranked)[-1] if ranked else None
