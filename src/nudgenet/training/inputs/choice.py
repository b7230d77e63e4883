"""What a network takes, chosen from the rows that it trains on and never from held-out ones.

Columns are screened before any training. A first, short network then shows what is still missed.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from nudgenet.data.controls import roles_in
from nudgenet.data.dataset import Schema
from nudgenet.data.folds import Fold
from nudgenet.engine import Net
from nudgenet.features.encoder import Encoder
from nudgenet.targets import heads_of
from nudgenet.training.inputs.cells import Cells, sides_of
from nudgenet.training.inputs.pairs import Pair, find_pairs, finer, strongest_pairs
from nudgenet.training.inputs.sample import constant_outputs, residuals_of, sample_of
from nudgenet.training.inputs.screening import Evidence, evidence_for
from nudgenet.training.recipe import Recipe

_FEWEST_ROWS, _FEWEST_ROWS_FOR_PAIRS = 50, 600
_MANY_VALUES = 32
_SLOWEST = 0.1
_MOST_TAKEN_OUT = 24  # Columns.
_SURELY = 0.01  # The chance of luck that a many-valued category must beat.


@dataclass(frozen=True)
class InputChoice:
    """Columns are given by their index in the encoder."""

    unused: frozenset[int] = frozenset()  # Their weights stay at zero.
    rates: Mapping[int, float] = field(default_factory=dict)  # Factors, for many-valued categories.
    pairs: tuple[Pair, ...] = ()

    def with_pairs(self, pairs: tuple[Pair, ...]) -> "InputChoice":
        paired = {side.column for pair in pairs for side in (pair.down, pair.across)}
        return InputChoice(self.unused - paired, self.rates, pairs)

    def for_recipe(self, recipe: Recipe) -> "InputChoice":
        unused = self.unused if recipe.screens else frozenset()
        return InputChoice(unused, self.rates, self.pairs if recipe.has_grids else ())

    def for_encoder(self, own: Encoder, other: Encoder) -> "InputChoice":
        """Without the pairs that another encoder of the same columns has no curves for."""

        def suits(pair: Pair) -> bool:
            return all(
                series is None
                or (
                    own.columns[at].series_names[: series + 1]
                    == other.columns[at].series_names[: series + 1]
                    and other.columns[at].scales[series].has_curve
                )
                for at, series, _ in (pair.down, pair.across)
            )

        return replace(self, pairs=tuple(filter(suits, self.pairs)))


EVERY_COLUMN = InputChoice()


def agreed(choices: Sequence[InputChoice]) -> InputChoice:
    """For all the rows, from the choices of their folds."""
    unused = [column for each in choices for column in each.unused]
    mostly = frozenset(column for column in set(unused) if 2 * unused.count(column) > len(choices))
    return replace(choices[0], unused=mostly)


def _constrained(schema: Schema) -> set[int]:
    names = roles_in(schema.encoder)
    return {at for at, column in enumerate(schema.encoder.columns) if column.name in names}


def _optional(schema: Schema) -> list[int]:
    """Text has too many words to test, and the time matters beyond the rows that show it."""
    encoder, needed = schema.encoder, _constrained(schema)
    if trend := encoder.extrapolation.trend:
        needed |= {trend.column, *(own.column for own in trend.groups)}
    return [
        at
        for at, column in enumerate(encoder.columns)
        if at not in needed and (column.scales or column.unknown_code is not None)
    ]


class InputSurvey:
    """The evidence in one fold's training rows."""

    def __init__(self, schema: Schema, fold: Fold) -> None:
        self._schema, self._sample = schema, sample_of(fold)
        self._heads, self._optional = heads_of(schema.targets), _optional(schema)
        self._is_value = np.repeat(
            [head.loss != "spread" for head in self._heads], [head.width for head in self._heads]
        )
        self._fineness = min(fold.n_training_rows / len(self._sample.targets), 16) ** 0.25
        self._scores: dict[int, float] = {}

    def _evidence(self, columns: Sequence[int], residuals: np.ndarray) -> Evidence:
        return evidence_for(self._schema.encoder, columns, self._sample.inputs, residuals)

    def _residuals_of(self, net: Net) -> np.ndarray:
        return residuals_of(self._heads, net.predict(self._sample.inputs), self._sample)

    def _cells(self, residuals: np.ndarray) -> Cells:
        return Cells(self._schema.encoder, self._sample.inputs, residuals[self._is_value])

    def _strongest_first(self, columns: set[int]) -> list[int]:
        return sorted(sorted(columns), key=lambda at: -self._scores.get(at, np.inf))

    def _rates(self, many_valued: set[int], others: set[int], cells: Cells) -> dict[int, float]:
        """By what each adds to the other columns, against the noise that its values could hold."""
        encoder, rates = self._schema.encoder, {}
        for column in self._strongest_first(others)[:_MOST_TAKEN_OUT]:
            for side in sides_of(encoder, column, _MANY_VALUES):
                cells.take_out(side)
        for column in sorted(many_valued):
            [side] = sides_of(encoder, column, len(encoder.indices[column].codes))
            noise = min(side.n_bins / cells.n_rows, 0.05)
            rates[column] = float(np.clip(max(cells.gain(side) / noise, 0) ** 0.5, _SLOWEST, 1))
        return rates

    def screened(self) -> InputChoice:
        encoder, sample, columns = self._schema.encoder, self._sample, np.array(self._optional, int)
        if len(sample.targets) < _FEWEST_ROWS or not len(columns):
            return EVERY_COLUMN
        guesses = constant_outputs(self._heads, sample.targets, sample.weights)
        residuals = residuals_of(self._heads, guesses, sample)
        scores, chances = evidence = self._evidence(self._optional, residuals)
        self._scores = dict(zip(self._optional, scores.tolist(), strict=True))
        has_many = np.array([len(encoder.indices[at].codes) > _MANY_VALUES for at in columns])
        is_unused = chances > np.where(has_many, _SURELY, evidence.threshold)
        if chances.min() > _SURELY / len(columns) and len(columns) == len(encoder.columns):
            return EVERY_COLUMN  # If anything matters here, these tests cannot see it.
        unused, many_valued = set(columns[is_unused].tolist()), set(columns[has_many].tolist())
        others = set(range(len(encoder.columns))) - unused - many_valued
        rates = self._rates(many_valued, others, self._cells(residuals)) if many_valued else {}
        return InputChoice(frozenset(unused), rates)

    def revised(self, choice: InputChoice, net: Net, seeks_pairs: bool) -> InputChoice:
        """With the columns, and the pairs, that explain what a trained network still gets wrong."""
        sample, unused = self._sample, sorted(choice.unused)
        seeks_pairs = seeks_pairs and len(sample.targets) >= _FEWEST_ROWS_FOR_PAIRS
        if not (unused or seeks_pairs):
            return choice
        residuals, pairs = self._residuals_of(net), choice.pairs
        chances = self._evidence(unused, residuals).chances if unused else np.empty(0)
        missed = {
            at for at, own in zip(unused, chances, strict=True) if own < 0.2 / (len(unused) + 20)
        }
        if seeks_pairs:
            free = set(range(len(self._schema.encoder.columns))) - _constrained(self._schema)
            pairs = find_pairs(self._cells(residuals), self._strongest_first(free))
            pairs = tuple(finer(self._schema.encoder, each, self._fineness) for each in pairs)
        return replace(choice, unused=choice.unused - missed).with_pairs(pairs)

    def still_missed(self, pairs: tuple[Pair, ...], net: Net) -> tuple[Pair, ...]:
        """Those that a better network, with no grids, has not learned by itself."""
        if not pairs:
            return pairs
        return strongest_pairs(self._cells(self._residuals_of(net)), pairs)
