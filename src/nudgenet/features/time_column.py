"""Which column, if any, says when each row happened."""

import re
from collections.abc import Sequence

import numpy as np

from nudgenet.errors import warn
from nudgenet.features.columns import Column
from nudgenet.features.identifiers import plain_name
from nudgenet.features.time_names import dates_a_thing, holds_years
from nudgenet.parsing.cells import Cells, is_dates
from nudgenet.phrasing import count_of

_THE_EVENT = re.compile(
    r"^(date|datetime|time|timestamp|day|month|year|ds)$|sale|sold|order|trans|invoice|purchase|visit|event|posted"
)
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
_MOST_STRAY, _FEWEST_OTHERS = 0.005, 20  # A share of the rows, and a count of the other times.


def _is_time(name: str, values: np.ndarray) -> bool:
    if is_dates(values):
        return True
    low, high = np.nanmin(values), np.nanmax(values)
    if holds_years(name, low, high):
        return True
    is_in_order = bool(np.all(values[1:] >= values[:-1]))
    return name in _COUNTERS and is_in_order and high > _COUNTERS[name]


def time_column(columns: Sequence[Column], cells: Sequence[Cells], named: str | None) -> int | None:
    """The index of the column that is `named`, or else of an evident one: dates before years."""
    ranked = []
    for index, (column, values) in enumerate(zip(columns, cells, strict=True)):
        if not (column.scales and isinstance(values, np.ndarray)) or column.gap_share == 1:
            continue
        if column.scales[0].role:  # A trend, and the level after it, could go either way.
            continue
        name = plain_name(column.name)
        if named:
            is_time = column.name == named
        else:
            is_time = column.gap_share < 0.5 and not dates_a_thing(name) and _is_time(name, values)
        if is_time and len(np.unique(values[~np.isnan(values)])) >= _FEWEST_TIMES:
            ranked.append((not is_dates(values), not _THE_EVENT.search(name), index))
    return min(ranked)[-1] if ranked else None


def without_stray_times(column: Column, cells: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """With gaps for the few times that lie farther from all the others than those span.

    One 1970 would otherwise flatten the trend. `rows` are the cells' own, for the warning.
    """
    times = column.as_numbers(cells)
    ordered = np.sort(times[~np.isnan(times)])
    most = 2 + int(_MOST_STRAY * len(ordered))
    if len(np.unique(usual := ordered[most:-most])) < _FEWEST_OTHERS:
        return cells
    breaks = np.flatnonzero(np.diff(ordered) > usual[-1] - usual[0])
    low = max(ordered[breaks[breaks < most] + 1], default=-np.inf)
    high = min(ordered[breaks[breaks >= most]], default=np.inf)
    if not (is_stray := (times < low) | (times > high)).any():
        return cells
    first = int(is_stray.argmax())
    example = cells[first].astype("datetime64[D]") if is_dates(cells) else f"{cells[first]:g}"
    warn(
        f"{column.name!r} has {count_of(int(is_stray.sum()), 'time')} far from all the others, "
        f"such as {example} in row {rows[first] + 1:,}. They count as gaps.",
        cause="stray time",
        column=column.name,
        counts_rows=True,
    )
    return np.where(is_stray, np.datetime64("NaT", "us") if is_dates(cells) else np.nan, cells)
