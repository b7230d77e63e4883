"""Target values so far beyond all the others that they must have been mistyped."""

from collections.abc import Sequence

import numpy as np

from nudgenet.errors import warn
from nudgenet.parsing.cells import Categorical, Cells, is_dates
from nudgenet.phrasing import readable
from nudgenet.settings import Settings
from nudgenet.targets import Target

_MOST_OUTLIERS = 3  # More of them are a feature of the table.
_LEAST_JUMP = 10.0  # Times as far from the median as the next value.
_FEWEST_VALUES, _TAIL = 20, 50
_FALSE_ALARMS = 0.003


def _beyond_the_tail(values: np.ndarray) -> np.ndarray:
    """The places of the few values that a tail as heavy as the others' would not reach.

    In a Pareto tail, i log(d_i / d_i+1) is exponential for the i-th largest distance d (Hill 1975).
    So claims, whose largest values all lie far apart, need a far larger jump than prices do.
    """
    distances = np.nan_to_num(np.abs(values - np.nanmedian(values)))
    if (n_values := int(np.count_nonzero(distances))) < _FEWEST_VALUES:
        return np.arange(0)
    n_largest = min(_TAIL, n_values // 2) + _MOST_OUTLIERS + 1
    largest = np.argpartition(-distances, n_largest - 1)[:n_largest]
    largest = largest[np.argsort(-distances[largest])]
    jumps = -np.diff(np.log(distances[largest]))
    for count in range(min(_MOST_OUTLIERS, 1 + n_values // 100), 0, -1):
        jump, rest = jumps[count - 1], jumps[count:]
        if jump > np.log(_LEAST_JUMP):
            tail = rest @ np.arange(1, len(rest) + 1)
            if (tail / (tail + jump)) ** len(rest) < _FALSE_ALARMS:
                return np.sort(largest[:count])
    return np.arange(0)


def _stands_out(cells: Cells, rows: np.ndarray) -> np.ndarray:
    """Whether this input sets each of these rows apart from all the others."""
    if isinstance(cells, Categorical):
        is_sorting = (
            len(cells.values) <= len(cells) / 10
        )  # In a column of names, every row differs.
        is_new = ~np.isin(cells.codes[rows], np.delete(cells.codes, rows))
        return is_sorting & is_new & (cells.codes[rows] >= 0)
    others = np.delete(cells, rows)
    if is_dates(cells) or np.isnan(others).all():
        return np.zeros(len(rows), bool)
    low, high = float(np.nanmin(others)), float(np.nanmax(others))
    return (cells[rows] < 2 * low - high) | (cells[rows] > 2 * high - low)


def mistyped_rows(
    target: Target, actual: np.ndarray, inputs: Sequence[Cells], settings: Settings
) -> np.ndarray:
    """The rows to fit the target without, of which it warns. Any loss that is named counts all."""
    is_named = settings.loss_of(target.name) or settings.exposure
    if is_named or "loss" not in target.options or np.isnan(actual).all():
        return np.arange(0)
    if len(rows := _beyond_the_tail(actual)):
        rows = rows[~np.any([_stands_out(cells, rows) for cells in inputs], axis=0)]
    if len(rows):
        found = " and ".join(f"{readable(float(actual[row]))} in row {row + 1:,}" for row in rows)
        others = np.delete(actual, rows)
        low, high = (readable(float(end(others))) for end in (np.nanmin, np.nanmax))
        warn(
            f"Left out the {target.name!r} of {found}, as mistyped: the others run from {low} to "
            f"{high}, and no input explains the difference.",
            "Mend it or, if it is right, set loss to 'mse' to count it in full.",
            options={"loss": {target.name: "mse"}},
            cause="outlier",
            column=target.name,
            counts_rows=True,
        )
    return rows
