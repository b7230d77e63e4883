"""The backtest: networks that saw only earlier rows predict the latest.

It shows how much of a trend to carry on, how fast errors grow, and what to expect on later rows.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nudgenet.data.dataset import Backtest, Dataset, Schema
from nudgenet.data.folds import Block, Fold
from nudgenet.data.patterns.survey import Patterns
from nudgenet.data.patterns.trends import TrackRecord
from nudgenet.engine import predict_together
from nudgenet.features.extrapolation import DISTANCE, IS_LATER, LOG_DISTANCE
from nudgenet.model.summary import Validation
from nudgenet.runtime.runner import Runner
from nudgenet.targets import Target, by_target
from nudgenet.training.calibration import validation_of
from nudgenet.training.direct import Outlook, with_outlooks
from nudgenet.training.ensemble import finished_net
from nudgenet.training.inputs.choice import InputChoice
from nudgenet.training.member import Member
from nudgenet.training.recipe import Recipe

_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0, 1.25)  # Of a slope, to carry on.
_GROUP_SHARES = (0.0, 0.4, 0.8, 1.2)
_TEMPERATURE = 0.25  # A choice's vote is its loss to the power of minus one over this.
_COVERAGE = 0.9  # The interval whose width is matched.
_SHRINKAGE = 0.85  # Of the backtest's widening: its networks are fewer, and saw fewer rows.
_FASTEST_GROWTH = 1.0  # In proportion to the distance.
_WANDER = 1.3  # On the track record's errors, which chose the slope and so flatter it.
_WIDEST = np.log(20)  # More means that the backtest met a new regime, not that errors grow so.
_MOST_SCORED = 5000


class _Choice(NamedTuple):
    """How much to carry on of the long slope, the recent one, and each group's own."""

    long: float
    recent: float
    group: float

    def slope(self, patterns: Patterns) -> float:
        return self.long * patterns.slopes.long + self.recent * patterns.slopes.recent


_UNTESTED = _Choice(0.25, 0.5, 0.5)


def untested_outlooks(schema: Schema) -> list[Outlook]:
    return [Outlook(_UNTESTED.slope(own), _UNTESTED.group, 0.2, 0.4) for own in schema.patterns]


def _choose(
    target: Target,
    outputs: np.ndarray,
    moves: np.ndarray,
    actual: np.ndarray,
    weights: np.ndarray,
    record: TrackRecord | None,
) -> _Choice:
    """The choices' average, by how well each did: so few stretches cannot single out the best.

    moves : (3, n_rows), what the whole of each part of a choice adds to the logit
    """
    mixes = [(share * own, share * (1 - own)) for share in _SHARES for own in (0, 0.5, 1)]
    choices = np.array([(*mix, group) for mix, group in itertools.product(mixes, _GROUP_SHARES)])
    rows = slice(None, None, 1 + len(actual) // _MOST_SCORED)
    shifts = np.einsum("cp,pn->cn", choices, moves[:, rows])
    errors = target.shifted(outputs[rows, 0], shifts) - target.encode(actual[rows])
    losses = [np.einsum("cn,n->c", errors**2, weights[rows])]
    losses += [record.losses(choices[:, :2])] if record else []
    behind = np.sum([np.log(own + 1e-300) for own in losses], axis=0)
    long, recent, group = np.average(choices, 0, np.exp((behind.min() - behind) / _TEMPERATURE))
    whole = max(long + recent, 1)  # A trend that has quickened is no likelier to quicken again.
    return _Choice(float(long / whole), float(recent / whole), float(min(group, 1)))


def _widening(
    ratios: np.ndarray, log_distances: np.ndarray, usual: float, least: np.ndarray
) -> tuple[float, float]:
    """The jump and growth that make the usual ratio of error to spread hold, near and far.

    `least` is the logarithm of the widening that each row needs for the trend's own wander.
    """
    halves = np.array_split(np.argsort(log_distances), 2)
    near, far = (log_distances[half].mean() for half in halves)
    shown = [np.log(np.quantile(ratios[half], _COVERAGE) / usual + 1e-100) for half in halves]
    at_near, at_far = (
        min(max(_SHRINKAGE * own, least[half].mean()), _WIDEST)
        for own, half in zip(shown, halves, strict=True)
    )
    middle = (at_near + at_far) / 2
    growth = (at_far - at_near) / (far - near) if far > near + 0.1 else 0
    # From half of the widening to all of it comes with distance.
    most = max(middle, 0.03) * 2 / (near + far)
    growth = min(np.clip(growth, most / 2, most), _FASTEST_GROWTH)
    return max(float(middle - growth * (near + far) / 2), 0.0), float(growth)


def _predict_later(
    backtest: Backtest,
    recipes: Sequence[Recipe],
    choice: InputChoice,
    seed: int,
    runner: Runner,
    part: float,
) -> np.ndarray | None:
    """With no trend carried on. None if there was no time to train."""
    earlier, schema = backtest.earlier, backtest.earlier.schema
    rows = np.arange(earlier.n_rows)
    fold = Fold([Block(earlier.examples, rows)], len(rows), Block(earlier.examples, rows[:0]))
    members = [
        Member(recipe, schema, len(rows), (seed, 4, index), choice=choice)
        for index, recipe in enumerate(recipes)
        if runner.has_time
    ]
    members = [
        each for each in runner.run(members, [fold] * len(members), part, True) if each.is_finished
    ]
    if not members:
        return None
    no_trend = [Outlook(0, 0, 0, 0)] * len(schema.targets)
    nets = [
        with_outlooks(finished_net(member, earlier), schema, no_trend, earlier.examples)
        for member in members
    ]
    return predict_together(nets, [1 / len(nets)] * len(nets), backtest.later.examples.inputs)


def _moves(later: Dataset, patterns: Patterns) -> np.ndarray:
    extra = later.examples.inputs.numbers[:, later.encoder.scaler.n_numbers :]
    moves = np.zeros((3, later.n_rows))
    moves[:2] = np.outer(patterns.slopes, extra[:, DISTANCE])
    if patterns.group is not None:
        moves[2] = extra[:, later.encoder.extrapolation.group_numbers[patterns.group]]
    return moves


def run_backtest(
    schema: Schema,
    targets: Sequence[Target],
    recipes: Sequence[Recipe],
    inputs: InputChoice,
    runner: Runner,
    part: float,
) -> tuple[list[Outlook], dict[str, Validation]]:
    """Each target's outlook, and its scores on later rows. `targets` have been calibrated."""
    outlooks, scores, backtest = untested_outlooks(schema), {}, schema.backtest
    if not (backtest and recipes):
        return outlooks, {}
    inputs = inputs.for_encoder(schema.encoder, backtest.earlier.encoder)
    predicted = _predict_later(backtest, recipes, inputs, schema.settings.seed, runner, part)
    if predicted is None:
        return outlooks, {}
    later = backtest.later
    extra = later.examples.inputs.numbers[:, later.encoder.scaler.n_numbers :]
    for index, (target, outputs) in enumerate(by_target(targets, predicted.astype(np.float64))):
        known = (later.examples.weights[:, index] > 0) & (extra[:, IS_LATER] > 0)
        if known.sum() < 2:
            continue
        outputs, moves = outputs[known], _moves(later, later.schema.patterns[index])[:, known]
        actual, weights = later.actual[known, index], later.examples.weights[known, index]
        patterns, choice, widening = schema.patterns[index], _UNTESTED, outlooks[index][2:]
        if moves.any() or any(patterns.slopes):
            choice = _choose(target, outputs, moves, actual, weights, patterns.record)
            outputs[:, 0] = target.shifted(outputs[:, 0], np.einsum("p,pn->n", choice, moves))
        outputs = target.calibrate(outputs)
        if measured := target.error_ratios_of(outputs, actual, _COVERAGE):
            wander = patterns.record.wander(np.array(choice[:2])) if patterns.record else 0.0
            wandered = outputs.copy()
            wandered[:, 0] = target.shifted(
                outputs[:, 0], _WANDER * wander * extra[known, DISTANCE]
            )
            least = np.log1p(target.squared_shifts(outputs, wandered)) / 2
            # A new category has a doubt of its own, and says nothing of the others' errors.
            is_new = later.encoder.extra.is_unknown(later.examples.inputs.codes[known]).any(axis=1)
            usual = ~is_new if 2 * is_new.sum() < len(is_new) - 2 else slice(None)
            ratios, log_distances = measured[0][usual], extra[known, LOG_DISTANCE][usual]
            widening = _widening(ratios, log_distances, measured[1], least[usual])
        outlooks[index] = Outlook(choice.slope(patterns), choice.group, *widening)
        scores[target.name] = validation_of(target, outputs, actual, weights)
    return outlooks, scores
