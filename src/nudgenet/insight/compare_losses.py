"""`compare_losses`: every loss that suits a target, trained on the same splits."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nudgenet.data.dataset import Dataset
from nudgenet.data.preparation import prepare
from nudgenet.errors import NudgeError
from nudgenet.insight.loss_advice import Contest
from nudgenet.insight.names import Names
from nudgenet.io.tables import open_table
from nudgenet.runtime.runner import ProgressCallback, Runner
from nudgenet.settings import ReadOptions, Settings, split_options
from nudgenet.targets import Target
from nudgenet.training.ensemble import fit_ensemble
from nudgenet.training.job import plan_and_splits
from nudgenet.training.plan import LARGE, Plan
from nudgenet.workers import Workers, workers_for

_MEASURES = ("rmse", "mse", "mae", "huber", "bias")
_WORST = 0.01
_N_FOLDS = 5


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
    worst_share: float  # Of the first loss's squared error, from its worst 1% of rows.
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


def _suitable(dataset: Dataset) -> list[str]:
    """Every loss that the target's values and the options allow, the default among them."""
    lowest, default = np.nanmin(dataset.actual), _number_target(dataset).options["loss"]
    losses = [] if dataset.schema.settings.exposure else ["mse", "mae", "huber"]
    if lowest >= 0 < np.nanmax(dataset.actual):
        losses += ["poisson", "gamma" if lowest > 0 else "tweedie"]
    return list(dict.fromkeys([*losses, default]))


def _with_loss(settings: Settings, loss: str | None) -> Settings:
    power = settings.tweedie_power if loss == "tweedie" else None
    return replace(settings, loss=loss, tweedie_power=power)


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
    """Train with every loss that the target allows, and say which suits the table.

    `title` is a column to name the worst rows by. `options` are `train`'s.
    """
    settings, reading = split_options({"target": target, **options})
    settings.refuse("compare_losses", "start_from", "time_limit", "checkpoint", "quantile")
    if len(settings.target) > 1:
        raise NudgeError("Losses are compared for one target at a time.", "Ignore the others.")
    if settings.loss:
        raise NudgeError(
            "No loss can be chosen: all that suit the target are tried.",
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
    usual = prepare(opened, settings)
    default, tried = _number_target(usual).options["loss"], _suitable(usual)
    dataset = prepare(opened, _with_loss(settings, tried[0]))
    # Left to itself it drops mistyped rows, and no advice may be worse than taking none.
    runs = [*tried, None] if default != "mse" and usual.n_rows < dataset.n_rows else tried
    with workers_for(settings.client, settings.threads) as workers:
        for index, loss in enumerate(runs):
            own = _with_loss(settings, loss)
            prepared = prepare(opened, own) if index else dataset
            by_row[loss] = np.full(opened.n_rows, np.nan)
            by_row[loss][prepared.rows] = _held_out_predictions(
                prepared, own, workers, _part_of(progress, index, len(runs))
            )

    learned, predictions = dataset.targets[0], {loss: by_row[loss][dataset.rows] for loss in tried}
    rows = np.flatnonzero(~np.isnan(sum(predictions.values())))
    actual, weights = dataset.actual[rows, 0], dataset.examples.weights[rows, 0]
    scores = {loss: learned.score(own[rows], actual, weights) for loss, own in predictions.items()}
    errors = {loss or default: own[dataset.rows[rows]] - actual for loss, own in by_row.items()}

    squares = weights * (predictions[tried[0]][rows] - actual) ** 2
    worst = np.argsort(-squares)[: int(np.ceil(_WORST * len(rows)))]
    worst_share = float(squares[worst].sum() / (squares.sum() or 1))
    names = Names.for_analyst(opened, dataset.encoder, dataset.schema.left_out, title)
    is_mostly_zero = bool(np.average(actual == 0, weights=weights) > 0.5)
    best, verdict = Contest(errors, weights, default, worst_share, is_mostly_zero).advice()
    return LossComparison(
        learned.name,
        len(rows),
        learned.options["delta"],
        {loss: {name: own[name] for name in _MEASURES} for loss, own in scores.items()},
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
