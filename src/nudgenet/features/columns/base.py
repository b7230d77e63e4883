"""What every kind of input column remembers from training, and can do."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from msgspec import Struct, field

from nudgenet.engine import Scale
from nudgenet.features.distribution import Difference, Profile
from nudgenet.io.columns import ColumnFormat
from nudgenet.parsing.cells import Cells, gaps_in


class Encoded(NamedTuple):
    """A float64 series for each of the column's scales, and its codes, (n_rows, n_slots)."""

    series: list[np.ndarray]
    codes: np.ndarray | None = None


class Shortcut(NamedTuple):
    """How a Python value that needs no parsing becomes one number: the column's series or code.

    usual_range: of those numbers. Any other is drift, which the column is left to describe.
    lookup: like `dict.get`, from a value to its number. Without one, a value is its own number.
    expand: from those numbers to the column's series, if it has several.
    gap: the number that stands for a gap.
    """

    usual_range: tuple[float, float]
    lookup: Callable[[Any, float], float] | None = None
    expand: Callable[[Any], list[np.ndarray]] | None = None
    gap: float = np.nan


class BaseColumn(Struct, frozen=True, dict=True, tag_field="kind"):
    """A fitted encoder of one column. Its fields are what the model file holds.

    It gives the network series of numbers, each with a scale, or codes: rows of an embedding table.
    """

    name: str
    format: ColumnFormat = field(name="spelling")
    gap_share: float  # Of the training rows.
    scales: tuple[Scale, ...]

    kind: ClassVar[str]
    form: ClassVar[str]  # What its text is parsed into.
    unknown_code: ClassVar[int | None] = None  # That of a new value. With None, it is ignored.
    gap_code: ClassVar[int | None] = None

    @classmethod
    def suits(cls, name: str, cells: Cells) -> bool:
        """Whether to infer this kind, given that no earlier kind suits."""
        raise NotImplementedError

    @classmethod
    def fit(cls, name: str, cells: Cells, column_format: ColumnFormat) -> Self:
        raise NotImplementedError

    def extended(self, cells: Cells) -> Self:
        """Having seen more rows, for a warm start. Its scales, slots and old codes stay."""
        return self

    def pooled(self, cells: Cells, n_rows_before: int) -> Self:
        """After `extended`, for a summary that does not itself count the rows behind it."""
        return self

    def encode(self, cells: Cells) -> Encoded:
        raise NotImplementedError

    def shortcut(self) -> Shortcut | None:
        """With one, a short table's column is encoded together with the others."""
        return None

    def as_numbers(self, cells: Cells) -> np.ndarray:
        """For a column with scales: in the units of its first series, with NaN for a gap."""
        return np.asarray(cells, np.float64)

    def cycle_codes(self, times: np.ndarray) -> list[np.ndarray]:
        """For the table's time column: where each time falls in each of its cycles."""
        return []

    def drift(self, cells: Cells) -> Iterator[str]:
        """A phrase for each way in which these cells, one or more, are unlike training's."""
        raise NotImplementedError

    @property
    def moves_with_time(self) -> bool:
        """Whether later rows are bound to hold later values, which are then no drift."""
        return False

    def profile(self, cells: Cells) -> Profile:
        return Profile(len(cells), int(np.count_nonzero(gaps_in(cells))), self._counts(cells))

    def _counts(self, cells: Cells) -> np.ndarray:
        """Those that `_difference` needs."""
        raise NotImplementedError

    def differences(self, profile: Profile) -> Iterator[Difference]:
        """Between a batch of one row or more and training: in its gaps, and in its values."""
        yield Difference(
            "are gaps", profile.n_gaps / profile.n_rows, self.gap_share, profile.n_rows
        )
        if profile.n_values and self.gap_share < 1 and profile.counts.size:
            yield self._difference(profile)._replace(training_part=1 - self.gap_share)

    def _difference(self, profile: Profile) -> Difference:
        """Among the rows that have a value."""
        raise NotImplementedError

    def is_consistent(self) -> bool:
        """Whether its sizes agree, as those in a damaged file may not."""
        raise NotImplementedError

    def sample(self, n_rows: int, rng: np.random.Generator) -> Cells:
        """Synthetic cells, drawn from its summary."""
        raise NotImplementedError

    def grid(self, stride: int) -> Cells:
        """For a column with scales: where to draw its effect. A stride above 1 asks for fewer."""
        raise NotImplementedError

    def describe(self) -> str:
        """A few words on how it was read."""
        raise NotImplementedError

    def stored_values(self) -> str:
        """A few words on which of the training table's own values it holds. Empty if none."""
        raise NotImplementedError

    @property
    def series_names(self) -> list[str]:
        return [self.name] * len(self.scales)

    @property
    def has_learned_unknowns(self) -> bool:
        """Whether enough training rows had `unknown_code`."""
        return False

    @property
    def code_names(self) -> list[str]:
        return []

    @property
    def n_slots(self) -> int:
        """The most codes that one cell can have."""
        return 0


def gap_share_of(cells: Cells) -> float:
    return int(np.count_nonzero(gaps_in(cells))) / len(cells)


def recurring(counts: Counter[str]) -> list[str]:
    """Commonest first. What was seen only once could identify a row, and teaches nothing."""
    in_order = sorted(key for key, count in counts.items() if count > 1)
    return sorted(in_order, key=counts.__getitem__, reverse=True)
