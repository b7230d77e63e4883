"""A table's labelled rows as arrays, with the schema that encoded them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from nudgenet.data.hashing import Hasher
from nudgenet.data.patterns.survey import Patterns
from nudgenet.engine import Examples, Inputs
from nudgenet.features.encoder import Encoder
from nudgenet.io.columns import ColumnFormat
from nudgenet.parsing.cells import Cells
from nudgenet.settings import Settings
from nudgenet.targets import Target


@dataclass(frozen=True)
class Schema:
    """All that it takes to encode more rows in the same way."""

    settings: Settings  # With columns spelled as the table spells them.
    encoder: Encoder
    targets: list[Target]
    left_out: dict[str, str]  # Column, and why.
    formats: dict[str, ColumnFormat]  # Of the columns that `weight`, `group` and `time` name.
    mean_weights: np.ndarray | None = None  # For each target, what its weights are divided by.
    hasher: Hasher | None = None  # None where rows repeat by nature.
    patterns: Sequence[Patterns] = ()  # By target.
    sample: Sequence[Cells] = ()  # Of each input, in random order.
    backtest: "Backtest | None" = None

    def __getstate__(self) -> dict[str, Any]:
        """Workers need neither of these, and they are large."""
        return vars(self) | {"sample": (), "backtest": None}


@dataclass(frozen=True)
class Dataset:
    """Only the rows that have at least one target.

    actual : (n_rows, n_targets), in the targets' units, with NaN where unknown
    rows : each one's index in its table
    keys : what splitting goes by, where there is any: `group`, `time` and `digest`
    """

    schema: Schema
    examples: Examples
    actual: np.ndarray
    rows: np.ndarray
    keys: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def encoder(self) -> Encoder:
        return self.schema.encoder

    @property
    def targets(self) -> list[Target]:
        return self.schema.targets

    @property
    def n_rows(self) -> int:
        return len(self.actual)

    @property
    def strata(self) -> np.ndarray:
        """What splits keep in proportion: the first class target, or else the first target."""
        return self.actual[:, np.argmax([bool(target.labels) for target in self.targets])]

    @property
    def arrays(self) -> list[np.ndarray]:
        """Everything that has an entry for each row."""
        inputs, targets, weights = self.examples
        return [targets, weights, self.actual, self.rows, *self.keys.values(), *inputs]

    def with_arrays(self, arrays: Iterable[np.ndarray]) -> "Dataset":
        targets, weights, actual, rows, *rest = arrays
        keys, inputs = dict(zip(self.keys, rest, strict=False)), Inputs(*rest[len(self.keys) :])
        examples = Examples(inputs, targets, weights)
        return replace(self, examples=examples, actual=actual, rows=rows, keys=keys)

    def take(self, rows: np.ndarray) -> "Dataset":
        return self.with_arrays(array.take(rows, axis=0) for array in self.arrays)


class Backtest(NamedTuple):
    """A table cut in two by time, with a schema that was fitted to the earlier rows alone."""

    earlier: Dataset
    later: Dataset


def concatenate(datasets: Sequence[Dataset]) -> Dataset:
    arrays = zip(*(each.arrays for each in datasets), strict=True)
    return datasets[0].with_arrays(map(np.concatenate, arrays))
