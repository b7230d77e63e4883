"""`hidden_units`: what the neurons between the inputs and the outputs learned to notice."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from nudgenet.engine import Inputs, Net
from nudgenet.errors import NudgeError
from nudgenet.insight.mixing import Mixer
from nudgenet.insight.names import Names
from nudgenet.insight.outcomes import Outcome, Outcomes
from nudgenet.insight.rows import (
    Rows,
    at_most,
    position_of,
    read_rows,
    shortened,
    value_at,
    written,
)
from nudgenet.insight.shifts import mean_shifts
from nudgenet.insight.slicing import above, member_index, up_to
from nudgenet.insight.tastes import tastes
from nudgenet.model.model import Model
from nudgenet.model.ranking import TOP
from nudgenet.parsing.cells import Categorical, gaps_in, is_dates
from nudgenet.recommending.recommender import Recommender
from nudgenet.settings import Settings, require
from nudgenet.targets import output_slices

_N_ROWS, _N_ROWS_TO_WEIGH = 4000, 500
_N_DRIVERS, _N_EXAMPLES = 3, 3
_EXCITED = 0.05  # The share of rows that count as exciting a unit.
_ALIKE = 0.85  # The correlation from which two units tell the same story.
_FAINT = 0.1  # The share of the top unit's weight below which a unit is not worth listing.
_DEAD = 1e-3  # The range of a dead unit's output.


@dataclass(frozen=True)
class Driver:
    column: str
    share: float  # Of all that moves the unit.
    excited_by: str  # The column's usual value in the rows that excite the unit.


@dataclass(frozen=True)
class ExcitingRow:
    row: int  # From 1.
    name: str
    activation: float
    values: dict[str, Any]  # Of the unit's drivers.

    @property
    def title(self) -> str:
        return f"{shortened(self.name, 40)} (row {self.row})" if self.name else f"row {self.row}"


@dataclass(frozen=True)
class Unit:
    unit: int  # From 1.
    n_alike: int  # Other units of the layer that rise and fall with it, or against it.
    drivers: list[Driver]
    rows: list[ExcitingRow]
    pulls: dict[str, float]  # By target, as in `explain`: the change from average to excited.

    def main_pulls(self, outcomes: Outcomes) -> list[tuple[Outcome, float]]:
        """For each target, the outcome that it raises most."""
        pairs = [(outcome, self.pulls[outcome.name]) for outcome in outcomes]
        by_target = groupby(pairs, lambda pair: pair[0].target.name)
        return [max(own, key=lambda pair: pair[1]) for _, own in by_target]


@dataclass(frozen=True)
class HiddenUnits:
    member: int  # From 1, like `layer`.
    layer: int
    width: int
    units: list[Unit]  # Those that matter most come first.
    n_units: int  # In every hidden layer of every member, like `n_dead`.
    n_dead: int
    n_lines: int = 0  # Straight lines, which go round the units.

    @property
    def summary(self) -> str:
        lines = " Straight lines take the direct path, and units learn what is left."
        return (
            f"The units that matter most, of {self.width} in layer {self.layer} of network "
            f"{self.member}. Dead units, which give the same output for every row: "
            f"{self.n_dead:,} of the model's {self.n_units:,}.{lines * bool(self.n_lines)}"
        )


def _commoner_label(rows: Rows, index: int, excited: np.ndarray) -> str:
    """The category or term that gains most ground among the excited rows."""
    column, place = rows.model.encoder.columns[index], rows.model.encoder.indices[index]
    codes = rows.inputs.codes[:, place.slots]
    among, overall = (
        np.bincount(own[own >= 0] - place.codes.start, minlength=len(place.codes)) / len(own)
        for own in (codes[excited], codes)
    )
    best = int((among - overall).argmax())
    return (
        f"{column.code_names[best].removeprefix(column.name).strip()} in {among[best]:.0%} of them"
    )


def _usual(rows: Rows, index: int, excited: np.ndarray) -> str:
    """A column's usual value in the excited rows, and how that compares with all rows."""
    if isinstance(cells := rows.cells[index], Categorical):
        return _commoner_label(rows, index, excited)
    known, everywhere = (np.sort(own[~gaps_in(own)]) for own in (cells[excited], cells))
    if len(known) <= len(excited) / 2:
        return "left blank"
    middle = len(known) // 2
    lean = (everywhere < known[middle]).mean() - (everywhere > known[middle]).mean()
    low, high = ("early", "late") if is_dates(known) else ("low", "high")
    level = high if lean > 0.3 else low if lean < -0.3 else "middling"
    return f"{level}, around {written(value_at(known, middle))}"


def _answering(model: Model, upper: Net, direct: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function from a hidden layer's outputs to the outcomes of rows with these direct inputs."""
    outcomes, slices = Outcomes(model), output_slices(model.targets)

    def answer(activations: np.ndarray) -> np.ndarray:
        outputs = upper.predict(Inputs.plain(np.hstack([activations, direct])))
        return outcomes.from_outputs([outputs[:, own] for own in slices])

    return answer


def _pinned(activations: np.ndarray, unit: int, level: float) -> np.ndarray:
    pinned = activations.copy()
    pinned[:, unit] = level
    return pinned


def _most_telling(activations: np.ndarray, weights: np.ndarray, top: int) -> dict[int, int]:
    """The weightiest live units, skipping those like one before. Gives each one's count of such."""
    live = [u for u in np.argsort(-weights).tolist() if np.ptp(activations[:, u]) >= _DEAD]
    centred = activations - activations.mean(axis=0)
    directions = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-30)
    chosen: dict[int, int] = {}
    while live and len(chosen) < top and weights[live[0]] >= _FAINT * weights.max():
        unit, *others = live
        likeness = np.abs(directions[:, unit] @ directions)
        live = [other for other in others if likeness[other] < _ALIKE]
        chosen[unit] = len(others) - len(live)
    return chosen


def _portrait(
    rows: Rows, names: Names, activations: np.ndarray, shifts: np.ndarray
) -> tuple[list[Driver], list[ExcitingRow]]:
    """One unit's drivers and rows, from its output for every row and each column's sway on it."""
    excited = np.argsort(-activations, kind="stable")[: int(_EXCITED * len(activations)) + 1]
    shares, columns = shifts / (shifts.sum() or 1), rows.model.encoder.columns
    drivers = [
        Driver(columns[index].name, float(shares[index]), _usual(rows, index, excited))
        for index in np.argsort(-shares)[:_N_DRIVERS]
        if shares[index] >= shares.max() / 5
    ]
    examples = [
        ExcitingRow(
            index + 1,
            names[index],
            float(activations[index]),
            rows.values(index, [driver.column for driver in drivers]),
        )
        for index in excited[:_N_EXAMPLES].tolist()
    ]
    return drivers, examples


def _describe(
    rows: Rows, names: Names, net: Net, layer: int, sample: Inputs, top: int
) -> list[Unit]:
    activations = up_to(net, layer).predict(sample)
    averages, excited = activations.mean(axis=0), np.quantile(activations, 1 - _EXCITED / 2, axis=0)
    spaced = slice(None, None, len(activations) // _N_ROWS_TO_WEIGH + 1)
    few, direct = activations[spaced], sample.numbers[spaced].take(net.shape.direct.columns, axis=1)
    answer = _answering(rows.model, above(net, layer), direct)
    answers = answer(few)
    # A unit matters as much as the answers move without it, each against its own spread.
    moves = [np.abs(answer(_pinned(few, *pin)) - answers).mean(0) for pin in enumerate(averages)]
    weights = np.array(moves) @ (1 / np.maximum(answers.std(axis=0), 1e-30))
    if not (chosen := _most_telling(activations, weights, top)):
        return []

    probe, mixer = up_to(net, layer, np.array(list(chosen))), Mixer(rows.model.encoder)
    rng = np.random.default_rng(0)
    shifted = sample.take(at_most(mixer.n_rows_to_shift, sample.n_rows, rng))
    shifts, everywhere = (
        mean_shifts(mixer, [probe], [1.0], shifted, rng),
        probe.predict(rows.inputs),
    )
    outcomes = [outcome.name for outcome in Outcomes(rows.model)]
    units = []
    for index, (unit, n_alike) in enumerate(chosen.items()):
        high, usual = (answer(_pinned(few, unit, level[unit])) for level in (excited, averages))
        pulls = dict(zip(outcomes, (high - usual).mean(axis=0).tolist(), strict=True))
        portrait = _portrait(rows, names, everywhere[:, index], shifts[:, index])
        units.append(Unit(unit + 1, n_alike, *portrait, pulls))
    return units


def _n_dead(layer: Net, sample: Inputs) -> int:
    """A glance at a few rows usually shows that every unit lives."""
    for rows in (sample.take(slice(100)), sample):
        if not (n_dead := int((np.ptp(layer.predict(rows), axis=0) < _DEAD).sum())):
            break
    return n_dead


def hidden_units(
    model: Model | Recommender,
    table: Any = None,
    *,
    top: int = 6,
    member: int | None = None,
    layer: int | None = None,
    title: str | None = None,
    seed: int = 0,
    **options: Any,
) -> Any:
    """The `top` units of one layer: what drives each, what excites it, and how it pulls.

    `member` and `layer` count from 1. By default they are the network with the largest share and
    its last hidden layer. `title` is a column to name the rows by.

    For a recommender, they are its tastes: the strongest, or those that a history excites most.
    """
    require("top", top, TOP)
    if isinstance(model, Recommender):
        if (member, layer, title) != (None, None, None):
            problem = "A recommender has one hidden layer, and names its own items."
            raise NudgeError(problem, "Leave out member, layer and title.")
        return tastes(model, table, top, **options)
    rows, chosen = read_rows(model, table, options), member_index(model, member)
    net = model.members[chosen]
    if not (depth := len(net.layers) - 1):
        raise NudgeError(
            "This network has no hidden layer.",
            "Train with hidden to give it one.",
            options={"hidden": None},
        )
    if rows.table.n_rows < 2:
        raise NudgeError("Hidden units show themselves across rows.", "Give a table of many.")
    index = position_of("layer", depth if layer is None else layer, depth, "its hidden layers")
    rng = np.random.default_rng(Settings(seed=seed).seed)
    sample = rows.inputs.take(at_most(_N_ROWS, rows.table.n_rows, rng))
    layers = [
        up_to(each, hidden) for each in model.members for hidden in range(len(each.layers) - 1)
    ]
    return HiddenUnits(
        chosen + 1,
        index + 1,
        net.shape.widths[index],
        _describe(rows, rows.names(title), net, index, sample, top),
        sum(own.shape.widths[-1] for own in layers),
        sum(_n_dead(own, sample) for own in layers),
        len(model.encoder.extrapolation.lines),
    )
