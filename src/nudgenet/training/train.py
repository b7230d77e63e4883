"""`train`: a table in, a model out."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from nudgenet.data.preparation import prepare
from nudgenet.errors import warn
from nudgenet.model.file import to_bytes
from nudgenet.model.model import Model
from nudgenet.model.ranking import suggest_recommender
from nudgenet.runtime.runner import ProgressCallback
from nudgenet.settings import split_options
from nudgenet.training.averages import with_average_predictions
from nudgenet.training.ensemble import fit_ensemble
from nudgenet.training.finishing import finish
from nudgenet.training.job import checkpointed, open_job
from nudgenet.training.warm_start import prepare_further, starting_point, train_further


def train(
    table: Any,
    target: str | Sequence[str] | None = None,
    *,
    progress: ProgressCallback | None = None,
    **options: Any,
) -> Model:
    """Train a model to predict the `target` column, or columns, from the others.

    `options` are the fields of `Settings` and `ReadOptions`. `progress` is called now and then
    with the share done and the latest losses. If it raises StopIteration, training ends at once
    with the best model so far.
    """
    settings, reading = split_options({"target": target, **options})
    start = None
    if settings.start_from is not None:
        start, settings = starting_point(settings)
    preparing = partial(prepare_further, start) if start else prepare
    with (
        open_job(table, settings, reading, progress, preparing) as job,
        checkpointed(job, settings, to_bytes(start) if start and settings.checkpoint else b""),
    ):
        plan, splits, runner, provenance = job
        if not runner.has_time:
            warn("Reading the table used up time_limit, so the model is barely trained. Raise it.")
        if start:
            job = job._replace(provenance=provenance.after(start.summary.provenance))
            model = with_average_predictions(train_further(start, job, settings), splits)
        else:
            ensemble = fit_ensemble(plan, splits, settings.seed, runner)
            model = finish(ensemble, plan, splits, runner)
        model = job.recorded(model, settings)
    model.warn_if_guessing()
    model.warn_of_missed_classes()
    suggest_recommender([column.name for column in model.encoder.columns], model.targets)
    return model
