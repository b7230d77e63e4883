"""`compare_losses`: MSE, MAE and Huber, trained on the same splits and judged by each other."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nudgenet.data.dataset import Dataset
from nudgenet.data.preparation import prepare
from nudgenet.errors import NudgeError
from nudgenet.insight.names import Names
from nudgenet.io.tables import open_table
from nudgenet.model.display import SCORE_NAMES
from nudgenet.runtime.runner import ProgressCallback, Runner
from nudgenet.settings import ReadOptions, Settings, split_options
from nudgenet.targets import Target
from nudgenet.targets.significance import paired_gain
from nudgenet.training.ensemble import fit_ensemble
from nudgenet.training.job import plan_and_splits
from nudgenet.training.plan import LARGE, Plan
from nudgenet.workers import Workers, workers_for

LOSSES = ("mse", "mae", "huber")
_WORST = 0.01
_N_FOLDS = 5
_CLEARLY = 2.5  # Standard errors.
_SMALLEST_GAIN = 0.03  # A smaller one could be the luck of the starting weights.


@dataclass(frozen=True)
class WorstRow:
    row: int  # From 1.
    name: str
    actual: float
    predictions: dict[str, float]  # By loss.


@dataclass(frozen=True)
class LossComparison:
    """Everything is measured on rows held out from the networks that predict them."""

    target: str
    n_rows: int
    delta: float  # Huber's, in the target's units.
    scores: dict[str, dict[str, float]]  # By the loss trained with, then by the measure.
    worst_share: float  # Of the MSE networks' squared error, from their worst 1% of rows.
    worst_rows: list[WorstRow]
    best: str | None  # None when the difference is within noise, or the default does better.
    verdict: str


def _number_target(dataset: Dataset) -> Target:
    if "loss" not in (target := dataset.targets[0]).options:
        raise NudgeError(
            f"{target.name!r} is a {target.kind}, and these losses are for numbers.",
            "If it holds numbers, set its kind to 'number'.",
            options={"kinds": {target.name: "number"}},
            column=target.name,
        )
    return target


def _held_out_predictions(
    dataset: Dataset, settings: Settings, workers: Workers, progress: ProgressCallback | None
) -> np.ndarray:
    """A prediction for each row, or NaN for one that no network held out.

    One recipe is cross-validated, so that the loss is all that differs and no wild row is missed.
    """
    plan, splits = plan_and_splits([dataset], settings, ReadOptions())
    n_folds = _N_FOLDS if dataset.n_rows <= LARGE else 1
    plan = Plan(((plan.single,),), plan.validation, n_folds, 0, True, None, plan.single)
    ensemble = fit_ensemble(plan, splits, settings.seed, Runner(workers, progress))
    predictions = np.full(dataset.n_rows, np.nan)
    predictions[ensemble.held_out_rows] = dataset.targets[0].decode(ensemble.held_out_outputs)
    return predictions


def _clear_gain(ours: np.ndarray, theirs: np.ndarray, weights: np.ndarray, power: int) -> float:
    """The share by which our errors beat theirs, in MAE or RMSE, or zero if that could be luck."""
    own, other = weights * np.abs(ours) ** power, weights * np.abs(theirs) ** power
    if abs(lead := paired_gain(own, other)) <= _CLEARLY:
        return 0.0
    gain = 1 - (min(own.sum(), other.sum()) / max(own.sum(), other.sum())) ** (1 / power)
    return float(np.copysign(gain, lead)) if gain >= _SMALLEST_GAIN else 0.0


def _gains(ours: np.ndarray, theirs: np.ndarray, weights: np.ndarray) -> dict[str, float]:
    """By measure, on the rows where both have an error."""
    both = ~np.isnan(ours + theirs)
    return {
        name: _clear_gain(ours[both], theirs[both], weights[both], power)
        for name, power in (("average error", 1), ("RMSE", 2))
    }


def _cuts(gains: dict[str, float], sign: int = 1) -> str:
    return " and ".join(
        f"the {name} by {abs(gain):.0%}" for name, gain in gains.items() if sign * gain > 0
    )


def _verdict(robust: str, gains: dict[str, float], worst_share: float) -> tuple[str | None, str]:
    """`gains` are those of the `robust` loss over MSE, by measure."""
    worst = f"the worst 1% of rows make {worst_share:.0%} of the squared error"
    if not any(gains.values()):
        return None, f"The difference between the losses is within noise, and {worst}."
    sign = 1 if sum(gains.values()) > 0 else -1
    best, other = (robust, "mse")[::sign]
    lost = [name for name, gain in gains.items() if sign * gain < 0]
    if best == "mse":
        why, matters = f"{worst}, and discounting them does not pay", "the typical rows"
    else:
        why, matters = f"{worst}, and MSE bends to fit them", "totals or the largest misses"
    verdict = (
        f"{SCORE_NAMES[best]} suits this table: {why}. Against {SCORE_NAMES[other]}, "
        f"it cuts {_cuts(gains, sign)}."
    )
    caveat = f" But if {matters} matter most, {SCORE_NAMES[other]} has the lower {''.join(lost)}."
    return best, verdict + caveat * bool(lost)


def _part_of(
    progress: ProgressCallback | None, index: int, n_parts: int
) -> ProgressCallback | None:
    return progress and (lambda own: progress(own._replace(done=(index + own.done) / n_parts)))


def compare_losses(
    table: Any,
    target: str | None = None,
    *,
    title: str | None = None,
    progress: ProgressCallback | None = None,
    **options: Any,
) -> LossComparison:
    """Train with MSE, MAE and Huber, and say which suits the table.

    `title` is a column to name the worst rows by. `options` are `train`'s.
    """
    settings, reading = split_options({"target": target, **options})
    settings.refuse("compare_losses", "start_from", "time_limit", "checkpoint")
    if len(settings.target) > 1:
        raise NudgeError("Losses are compared for one target at a time.", "Ignore the others.")
    if settings.loss:
        raise NudgeError(
            "No loss can be chosen: all three are tried.",
            "Leave loss unset.",
            options={"loss": None},
        )
    if settings.validation_table is not None:
        raise NudgeError("Losses are compared by cross-validation, so validation must be a share.")
    if settings.validation == 0:
        raise NudgeError(
            "Losses are compared on held-out rows.",
            "Set validation above 0, or leave it unset.",
            options={"validation": None},
        )
    opened, by_row = open_table(table, reading), {}
    title = title and opened.find(title)  # A slip in it should not cost the training.
    # The default is tried too, so that no advice is worse than taking none.
    default = _number_target(prepare(opened, settings)).options["loss"]
    tried = LOSSES if default in LOSSES else (default, *LOSSES)
    with workers_for(settings.client, settings.threads) as workers:
        for index, loss in enumerate(tried):
            own = replace(settings, loss=loss if loss in LOSSES else None)
            dataset = prepare(opened, own)
            by_row[loss] = np.full(opened.n_rows, np.nan)
            by_row[loss][dataset.rows] = _held_out_predictions(
                dataset, own, workers, _part_of(progress, index, len(tried))
            )

    learned, predictions = dataset.targets[0], {loss: by_row[loss][dataset.rows] for loss in LOSSES}
    rows = np.flatnonzero(~np.isnan(sum(predictions.values())))
    actual, weights = dataset.actual[rows, 0], dataset.examples.weights[rows, 0]
    errors = {loss: own[rows] - actual for loss, own in predictions.items()}
    scores = {loss: learned.score(own[rows], actual, weights) for loss, own in predictions.items()}

    squares = weights * errors["mse"] ** 2
    worst = np.argsort(-squares)[: int(np.ceil(_WORST * len(rows)))]
    worst_share = float(squares[worst].sum() / (squares.sum() or 1))
    names = Names.for_analyst(opened, dataset.encoder, dataset.schema.left_out, title)
    robust = min(("huber", "mae"), key=lambda loss: scores[loss]["mae"] * scores[loss]["rmse"])
    best, verdict = _verdict(robust, _gains(errors[robust], errors["mse"], weights), worst_share)
    if best and default not in LOSSES:
        gains = _gains(by_row[default][dataset.rows[rows]] - actual, errors[best], weights)
        if sum(gains.values()) > 0:
            verdict = (
                f"The default loss, {default.title()}, suits this table. Against "
                f"{SCORE_NAMES[best]}, the best of these three, it cuts {_cuts(gains)}."
            )
            best = None
    return LossComparison(
        learned.name,
        len(rows),
        learned.options["delta"],
        {loss: {name: own[name] for name in ("rmse", *LOSSES)} for loss, own in scores.items()},
        worst_share,
        [
            WorstRow(
                int(dataset.rows[row]) + 1,
                names[dataset.rows[row]],
                float(dataset.actual[row, 0]),
                {loss: float(own[row]) for loss, own in predictions.items()},
            )
            for row in rows[worst]
        ],
        best,
        verdict,
    )
