"""The limits that a number's values crowd against, as scores out of 100 do."""

import numpy as np

_FULL_MARKS = (5, 7, 10, 100)
_FEWEST_AT_LIMIT, _PILE = 0.01, 3  # As a share of the rows, and as a multiple of a usual tie.
_NEAR, _CROWDED = 0.05, 0.08  # This share of the range holds at least that share of the rows.


def _upper_limit(ordered: np.ndarray, round_limits: tuple[int, ...]) -> float | None:
    highest, width = float(ordered[-1]), float(ordered[-1] - ordered[0])
    n_distinct = 1 + np.count_nonzero(ordered[1:] != ordered[:-1])
    n_highest = len(ordered) - np.searchsorted(ordered, highest)
    if n_distinct < 3:
        return None
    if n_highest >= max(_FEWEST_AT_LIMIT * len(ordered), _PILE * len(ordered) / n_distinct):
        return highest
    for limit in round_limits:
        is_crowded = np.mean(ordered >= limit - _NEAR * width) >= _CROWDED
        if highest <= limit and (
            is_crowded or (highest == limit and n_distinct <= limit + 1 <= 11)
        ):
            return float(limit)
    return None


def limits_of(values: np.ndarray) -> tuple[float | None, float | None]:
    ordered = np.sort(values)
    upper = _upper_limit(ordered, _FULL_MARKS if ordered[0] >= 0 else ())
    lower = _upper_limit(-ordered[::-1], (-1,) if upper in _FULL_MARKS else ())
    return (None if lower is None else 0 - lower), upper
