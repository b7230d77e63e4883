"""How far a column's distribution in a batch of rows lies from that in training.

A column reduces a batch to a `Profile`, and compares that with the summary that the model holds.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nudgenet.parsing.cells import Categorical, Cells

LEAST_DRIFT = 0.1  # With enough rows any difference is certain, so it must also be this large.
_FALSE_ALARMS = 0.001  # The most often that a random batch may be flagged, in any of its columns.
_MOST_COPIES = 10  # Or columns that go together by nature would pass for copies of a few rows.


def _pairs_alike(counts: np.ndarray, n_rows: int) -> float:
    """The share of all pairs of rows that lie within one set, for sets of these sizes."""
    return float(counts @ (counts - 1)) / max(n_rows * (n_rows - 1), 1)


def copy_rate(columns: Iterable[Cells]) -> float:
    """The share of pairs of rows that are alike in all these columns, beyond what chance gives."""
    arrays = [cells.codes if isinstance(cells, Categorical) else cells for cells in columns]
    if not arrays:
        return 0.0
    n_rows, by_chance = len(arrays[0]), 1.0
    rows, sets = np.arange(n_rows), np.zeros(n_rows, int)  # Those that are alike so far.
    for values in arrays:
        distinct, counts = np.unique(values, return_counts=True)
        by_chance *= _pairs_alike(counts, n_rows)
        sets = sets * len(distinct) + distinct.searchsorted(values[rows])
        sets = np.sort(sets).searchsorted(sets)
        sizes = np.bincount(sets)
        has_twin = sizes[sets] > 1
        rows, sets = rows[has_twin], sets[has_twin]
        if not len(rows):
            break
    return max(_pairs_alike(sizes, n_rows) - by_chance, 0.0)


def rows_per_case(n_rows: int, copy_rate: float) -> float:
    """Copies are no further evidence: this many rows say as much as one (Kish's design effect)."""
    return min(1 + max(n_rows - 1, 0) * copy_rate, _MOST_COPIES)


@dataclass(frozen=True)
class Profile:
    """Counts of one column's rows, which add up over the parts of a file."""

    n_rows: int
    n_gaps: int
    counts: np.ndarray  # Whichever its kind of column compares.

    def __add__(self, other: "Profile") -> "Profile":
        n_rows, n_gaps = self.n_rows + other.n_rows, self.n_gaps + other.n_gaps
        return Profile(n_rows, n_gaps, self.counts + other.counts)

    @property
    def n_values(self) -> int:
        return self.n_rows - self.n_gaps


class Difference(NamedTuple):
    """Of the sets of values that were compared, the one whose share of the rows changed most.

    values: that set, in words that follow "the rows", such as "are gaps"
    n_rows, training_part: the batch's rows, and the share of training's, that the shares are of
    n_sets: how many sets were compared, a set and its complement counting as two
    """

    values: str
    share: float
    training_share: float
    n_rows: int
    training_part: float = 1.0
    n_sets: int = 2

    @property
    def distance(self) -> float:
        return abs(self.share - self.training_share)

    def is_drift(self, rows_per_case: float, n_training_cases: float, n_comparisons: int) -> bool:
        """Whether it is large, and more than luck could make it in any of so many comparisons.

        Luck moves one set's share by d with a chance under exp(-2 n d²) (Hoeffding), and the same
        holds for all the sets "up to some value" together (Dvoretzky, Kiefer and Wolfowitz).
        """
        inverse_rows = rows_per_case / self.n_rows + 1 / max(
            n_training_cases * self.training_part, 1
        )
        luck = math.sqrt(math.log(self.n_sets * n_comparisons / _FALSE_ALARMS) * inverse_rows / 2)
        return self.distance > max(LEAST_DRIFT, luck)

    def describe(self, name: str) -> str:
        shares = f"{self.share:.0%} of {name!r} {self.values}"
        return f"{shares}, where training had {self.training_share:.0%}"
