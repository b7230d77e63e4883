"""Judging a whole batch of rows by the distribution of each input."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nudgenet.errors import NudgeError, warn
from nudgenet.features.distribution import Profile, rows_per_case
from nudgenet.features.drift import listed
from nudgenet.features.identifiers import plain_name
from nudgenet.features.time_names import is_part_of_a_date
from nudgenet.model.state import ModelState
from nudgenet.parsing.cells import Cells
from nudgenet.phrasing import count_of

_COMPARISONS_PER_COLUMN = 2  # Its gaps, and its values.
_MOST_SEARCHED = 20_000  # Rows, for copies. Among more, luck is too small to matter.


class ColumnDrift(NamedTuple):
    column: str
    distance: float  # NaN for a time, which is expected to move on.
    drifted: bool
    change: str = ""  # In words.


@dataclass(frozen=True)
class Batch:
    """The inputs of some rows, as counts. Batches add up, in memory that does not grow."""

    profiles: Sequence[Profile]
    n_cases: float  # The rows, less what copies repeat.

    @classmethod
    def of(cls, model: ModelState, cells: Sequence[Cells]) -> "Batch":
        pairs = zip(model.encoder.columns, cells, strict=True)
        n_rows = len(cells[0])
        copy_rate = model.encoder.copy_rate_of(cells) if n_rows <= _MOST_SEARCHED else 0
        n_cases = n_rows / rows_per_case(n_rows, copy_rate)
        return cls([column.profile(own) for column, own in pairs], n_cases)

    def __add__(self, other: "Batch") -> "Batch":
        pairs = zip(self.profiles, other.profiles, strict=True)
        return Batch([own + others for own, others in pairs], self.n_cases + other.n_cases)

    def drift(self, model: ModelState) -> list[ColumnDrift]:
        """For each of the model's inputs, in its order."""
        if not self.n_cases:
            raise NudgeError("The table has no rows to compare.", cause="no rows")
        columns, found = model.encoder.columns, []
        n_before = model.summary.n_rows
        evidence = (
            self.profiles[0].n_rows / self.n_cases,
            n_before / rows_per_case(n_before, model.encoder.copy_rate),
            _COMPARISONS_PER_COLUMN * len(columns),
        )
        for column, profile in zip(columns, self.profiles, strict=True):
            if column.moves_with_time or is_part_of_a_date(plain_name(column.name)):
                found.append(ColumnDrift(column.name, np.nan, False))
                continue
            judged = [(each.is_drift(*evidence), each) for each in column.differences(profile)]
            drifted, most = max(judged, key=lambda pair: (pair[0], pair[1].distance))
            change = most.describe(column.name)
            found.append(ColumnDrift(column.name, most.distance, drifted, change))
        return found


def changes_in(columns: Sequence[ColumnDrift]) -> list[str]:
    """Of those that drifted, the largest first."""
    drifted = [each for each in columns if each.drifted]
    return [each.change for each in sorted(drifted, key=lambda each: -each.distance)]


def warn_of_batch_drift(columns: Sequence[ColumnDrift]) -> None:
    if changes := changes_in(columns):
        warn(
            f"As a whole, these rows differ from training's in {count_of(len(changes), 'column')}: "
            f"{listed(changes)}.",
            "If no unit or meaning has changed by mistake, train on rows like these.",
            cause="batch drift",
        )
