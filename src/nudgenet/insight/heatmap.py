"""A pair's effect, laid out to be drawn. The report and the terminal both paint it."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from nudgenet.insight.effects import Effects
from nudgenet.insight.outcomes import Outcome
from nudgenet.insight.pair_effects import PairEffect
from nudgenet.insight.rows import written
from nudgenet.phrasing import count_of

_HEMISPHERES = {"latitude": "NS", "longitude": "EW"}
_CYCLE_FORMATS = {"hour": "%H:%M", "weekday": "%a"}
_HEAD, _TAIL = 12, 8  # The letters that are kept of a long label.
_EXTREMES = 0.02  # The share of cells at each end that may not stretch the scale.


class Side(NamedTuple):
    column: str
    labels: list[str]  # One for each cell.
    is_ordered: bool
    note: str


class Heatmap(NamedTuple):
    outcome: Outcome
    x: Side
    y: Side  # From the top down.
    predictions: np.ndarray  # (y, x), with NaN where there was no row.
    is_map: bool

    @property
    def title(self) -> str:
        return f"{self.y.column} by {self.x.column}"

    @property
    def usual_range(self) -> tuple[float, float]:
        low, high = np.nanquantile(self.predictions, [_EXTREMES, 1 - _EXTREMES], method="nearest")
        return float(low), float(high)

    @property
    def notes(self) -> list[str]:
        blank = "Blank where this table has no rows." * bool(np.isnan(self.predictions).any())
        return [note for note in dict.fromkeys((blank, self.y.note, self.x.note)) if note]

    @property
    def extremes(self) -> str:
        """Where it is lowest and highest, in words."""
        ends = []
        for word, find in (("Lowest", np.nanargmin), ("highest", np.nanargmax)):
            y, x = np.unravel_index(find(self.predictions), self.predictions.shape)
            amount = self.outcome.amount(self.predictions[y, x])
            where = [
                f"{side.column} " * (not self.is_map) + side.labels[place]
                for side, place in ((self.y, y), (self.x, x))
            ]
            ends.append(f"{word} {amount}, at {' and '.join(where)}")
        return "; ".join(ends) + "."


def _clipped(label: str) -> str:
    """In the middle, since long labels often begin alike."""
    return label if len(label) <= _HEAD + _TAIL + 3 else f"{label[:_HEAD]}...{label[-_TAIL:]}"


def _labels(kind: str, values: list[Any]) -> list[str]:
    if kind in _HEMISPHERES:
        decimals = max(int(np.ceil(-np.log10(2 * abs(values[1] - values[0])))), 0)
        return [f"{abs(own):.{decimals}f}°{_HEMISPHERES[kind][own < 0]}" for own in values]
    if kind in _CYCLE_FORMATS:
        return [datetime.fromisoformat(own).strftime(_CYCLE_FORMATS[kind]) for own in values]
    if kind == "date":
        days = [own[:10] for own in values]
        return days if len(set(days)) == len(days) else [own.replace("T", " ") for own in values]
    return [_clipped(written(own)) for own in values]


def _side(effect: PairEffect, axis: int, order: np.ndarray) -> Side:
    column, kind, values = effect.columns[axis], effect.kinds[axis], effect.values[axis]
    labels, n_labels, note = _labels(kind, values), effect.n_labels[axis], ""
    if len(values) < n_labels:
        noun = "term" if kind == "text" else "value"
        note = f"{column}: the {len(values)} commonest of {count_of(n_labels, noun)}."
    elif kind == "number" and len(steps := np.diff(values)) and steps.max() > 2 * steps.min():
        note = "Steps are uneven, and closer where rows are many."
    elif kind in _CYCLE_FORMATS:
        note = f"{column}: each {kind}, from {values[0][:10]}."
    elif kind == "date" and len(values) > 2:
        times = {datetime.fromisoformat(own).strftime("%A at %H:%M") for own in values}
        if len(times) == 1:
            note = f"Each {column} is a {times.pop().removesuffix(' at 00:00')}."
    return Side(column, [labels[place] for place in order], not n_labels, note)


def _upright_axis(effect: PairEffect) -> int:
    """North is up. Labels are easier to read down the side, and a long side fits better across."""
    if "latitude" in effect.kinds:
        return effect.kinds.index("latitude")
    sizes = [len(own) for own in effect.values]
    if any(effect.n_labels):
        return max((0, 1), key=lambda axis: sizes[axis] * bool(effect.n_labels[axis]))
    return min((0, 1), key=lambda axis: (effect.kinds[axis] == "date", sizes[axis]))


def _order(effect: PairEffect, axis: int) -> np.ndarray:
    """From low to high: of its values or, for labels that have rows, of their predictions."""
    if not effect.n_labels[axis]:
        return np.arange(len(effect.values[axis]))
    grid = np.ma.masked_invalid(np.moveaxis(np.array(effect.predictions), axis, 0))
    # Less the other column's part, for a rare label meets only some of that column's values.
    levels = (grid - grid.mean(axis=0)).mean(axis=1)
    return levels.argsort()[: levels.count()]


def _laid_out(outcome: Outcome, effect: PairEffect) -> Heatmap:
    up = _upright_axis(effect)
    downwards, across = _order(effect, up)[::-1], _order(effect, 1 - up)
    predictions = np.moveaxis(np.array(effect.predictions), up, 0)[np.ix_(downwards, across)]
    x, y = _side(effect, 1 - up, across), _side(effect, up, downwards)
    return Heatmap(outcome, x, y, predictions, "latitude" in effect.kinds)


def heatmaps(found: Mapping[str, Effects], outcomes: Sequence[Outcome]) -> Iterator[Heatmap]:
    """Each pair that has any rows, for the one of a target's classes that it moves most."""
    for pair in found[outcomes[0].name].pairs:
        effects = [found[outcome.name].pairs[pair] for outcome in outcomes]
        grids = [np.ma.masked_invalid(effect.predictions) for effect in effects]
        if grids[0].count():
            chosen = int(np.argmax([grid.ptp() for grid in grids]))
            yield _laid_out(outcomes[chosen], effects[chosen])
