"""One side of the plot: where a column's values fall along it, from 0 to 1, and the reverse."""

from typing import Any

import numpy as np

from nudgenet.parsing.cells import Categorical, Cells, gaps_in, is_dates

_MAX_BANDS = 12
_MARGIN = 0.04


def _round_numbers(low: float, high: float) -> np.ndarray:
    """Three to six multiples of 1, 2 or 5 times a power of ten, from `low` to `high`."""
    steps = 10 ** np.floor(np.log10((high - low) / 6)) * np.array([1, 2, 5, 10])
    step = steps[np.argmax((high - low) / steps <= 6)]
    return np.arange(np.ceil(low / step), np.floor(high / step) + 1) * step


class NumberAxis:
    """For numbers, and for dates, which it counts in their own smallest unit."""

    def __init__(self, name: str, cells: np.ndarray) -> None:
        self.name, self._dates = name, cells.dtype if is_dates(cells) else None
        known = cells[np.isfinite(cells)].astype(np.float64)
        low, high = (known.min(), known.max()) if known.size else (0.0, 1.0)
        margin = _MARGIN * (high - low or abs(high) or 1)
        self._low, self._span = low - margin, high - low + 2 * margin

    def places(self, cells: Any) -> np.ndarray:
        return np.where(gaps_in(cells), np.nan, (cells.astype(np.float64) - self._low) / self._span)

    def cells_at(self, places: np.ndarray) -> Cells:
        return (self._low + places * self._span).astype(self._dates)

    def ticks(self) -> list[tuple[float, Any]]:
        if self._dates:
            days = np.datetime_as_string(np.asarray(self.cells_at(np.array([0.15, 0.85]))), "D")
            return list(zip((0.15, 0.85), days.tolist(), strict=True))
        values = _round_numbers(self._low, self._low + self._span)
        return list(zip(self.places(values).tolist(), values.tolist(), strict=True))


class BandAxis:
    """A band for each of the commonest values. Its points are scattered, so that all show."""

    def __init__(self, name: str, words: Categorical) -> None:
        counts = words.counts()
        commonest = np.argsort(-counts, kind="stable")[: min(_MAX_BANDS, np.count_nonzero(counts))]
        self.name, self._values = name, words.values
        self._codes = np.array(sorted(commonest, key=lambda code: str(words.values[code])))

    def places(self, words: Any) -> np.ndarray:
        bands = np.full(len(self._values) + 1, np.nan)
        bands[self._codes] = np.arange(len(self._codes))
        within = np.random.default_rng(list(self.name.encode())).uniform(0.15, 0.85, len(words))
        return (bands[words.codes] + within) / len(self._codes)

    def cells_at(self, places: np.ndarray) -> Cells:
        return Categorical(self._codes[(places * len(self._codes)).astype(int)], self._values)

    def ticks(self) -> list[tuple[float, Any]]:
        return [
            ((band + 0.5) / len(self._codes), str(self._values[code]))
            for band, code in enumerate(self._codes)
        ]


def axis_for(name: str, cells: Cells) -> NumberAxis | BandAxis:
    return BandAxis(name, cells) if isinstance(cells, Categorical) else NumberAxis(name, cells)


def is_coarse(cells: Cells) -> bool:
    """Whether its points would fall into a few stripes."""
    return isinstance(cells, Categorical) or len(np.unique(cells)) <= _MAX_BANDS


def typical_row(cells: Cells) -> int:
    """A row that holds the column's commonest word, or its median."""
    if isinstance(cells, Categorical):
        return int(np.argmax(cells.codes == cells.counts().argmax()))
    return int(np.argsort(cells)[np.count_nonzero(~gaps_in(cells)) // 2])
