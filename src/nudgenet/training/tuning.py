"""`tune`: the default selection, with as many more recipes as there is time for."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nudgenet.errors import NudgeError, warn
from nudgenet.model.model import Model
from nudgenet.runtime.runner import ProgressCallback
from nudgenet.settings import Settings, split_options
from nudgenet.targets.significance import paired_gain
from nudgenet.training.ensemble import refit, selection_folds
from nudgenet.training.finishing import finish
from nudgenet.training.job import Job, open_job
from nudgenet.training.plan import Plan
from nudgenet.training.recipe import Recipe
from nudgenet.training.rounds import select
from nudgenet.training.selection import Candidate, fit_candidates

_TIME_LIMIT = 60.0
_N_LEADERS = 3  # New trials vary these, and only these may join the model.
_ROUND = 4  # Trials, or more if there are more workers.
_MOST_CHANGES = 3
_MARGIN = 1.5  # On the time that the refits are expected to take.
_FALSE_ALARMS = 0.05  # The chance that any trial wins by luck alone.

_WIDTHS = (32, 64, 128, 256)
_CHOICES: dict[str, Sequence[Any]] = {
    "hidden": [(width,) * depth for width in _WIDTHS for depth in (1, 2, 3)],
    "activation": ("silu", "relu", "tanh"),
    "dropout": (0.0, 0.05, 0.15, 0.3),
    "bins": (0, 8, 32, 128),
    "smoothness": (0.05, 0.2, 0.5, 1.0),
}
# These are multiplied or divided by up to 3, between their bounds.
_RANGES = {
    "epochs": (1, 400),
    "batch_size": (16, 2048),
    "learning_rate": (0.001, 0.1),
    "weight_decay": (0.003, 2.0),
    "curve_rate": (0.05, 3.0),
    "code_rate": (0.05, 3.0),
}


class Tuning(NamedTuple):
    """`trials` has a row for each recipe that was tried, best first."""

    model: Model
    trials: pl.DataFrame


class _Trial(NamedTuple):
    recipe: Recipe
    loss: float
    gain: float  # Over the best default recipe, in standard errors.


def _varied(recipe: Recipe, settings: Settings, rng: np.random.Generator) -> Recipe:
    """What the user set stays as it is."""
    free = [name for name in (*_CHOICES, *_RANGES) if getattr(settings, name, None) is None]
    changes = {}
    for name in rng.choice(free, rng.integers(_MOST_CHANGES) + 1, replace=False).tolist():
        if name in _CHOICES:
            changes[name] = _CHOICES[name][int(rng.integers(len(_CHOICES[name])))]
        else:
            old = getattr(recipe, name)
            new = float(np.clip(old * 3 ** rng.uniform(-1, 1), *_RANGES[name]))
            changes[name] = round(new) if isinstance(old, int) else float(f"{new:.2g}")
    return replace(recipe, **changes)


def _leading(candidates: list[Candidate]) -> list[Candidate]:
    usual = (each for each in candidates if not each.recipe.fits_closely)
    return sorted(usual, key=lambda each: each.loss)[:_N_LEADERS]


def _plan_for(winners: list[Candidate], plan: Plan) -> Plan:
    """Refits take the places in the model that the default's fold members would have had."""
    n_vacant = plan.n_finalists - len(winners) if winners and plan.keeps_fold_members else 0
    return replace(plan, n_refits=max(plan.n_refits + n_vacant, 0))


def _work_of(candidates: list[Candidate]) -> list[float]:
    return [
        own.cost_per_row * own.schedule.rows_done for each in candidates for own in each.members
    ]


def _search(job: Job, settings: Settings) -> tuple[list[Candidate], list[Candidate], list[_Trial]]:
    """The default candidates, those of the trials that clearly beat them, and every trial."""
    plan, splits, runner, _ = job
    dataset = splits.dataset
    folds, rng = selection_folds(plan, splits), np.random.default_rng(settings.seed)
    started = time.monotonic()
    defaults = select(plan, folds, dataset, settings.seed, runner, 0)
    is_cut_short = runner.is_cut_short  # Trials always run until the time is up.
    seconds_per_work = (time.monotonic() - started) / sum(_work_of(defaults))
    n_workers = runner.workers.count
    standard = min(defaults, key=lambda each: each.loss)
    if not standard.losses.size:
        raise NudgeError("Trials are compared on held-out rows, and this table leaves none.")

    def trial_of(each: Candidate) -> _Trial:
        return _Trial(each.recipe, each.loss, paired_gain(each.losses, standard.losses))

    trials, leaders = list(map(trial_of, defaults)), _leading(defaults)
    choices = defaults[-1].choices
    n_varied = max(_ROUND, math.ceil(n_workers / len(folds)))
    while True:
        clearly = NormalDist().inv_cdf(1 - _FALSE_ALARMS / len(trials))
        winners = [each for each in leaders if trial_of(each).gain > clearly]
        n_refits = _plan_for(winners, plan).n_refits
        n_turns = math.ceil(n_refits / n_workers)
        per_turn = seconds_per_work * n_workers * max(_work_of(winners or defaults))
        runner.seconds_reserved = _MARGIN * n_turns * per_turn
        if not runner.has_time:
            break
        ranks = (len(leaders) * rng.random(n_varied) ** 2).astype(int)  # Mostly the best.
        varied = [_varied(leaders[rank].recipe, settings, rng) for rank in ranks]
        recipes = [each for each in varied if all(each != trial.recipe for trial in trials)]
        with suppress(NudgeError):  # A trial diverged, which costs only its round.
            seed = settings.seed, 3, len(trials)
            candidates = fit_candidates(
                recipes, choices, folds, dataset, seed, runner, 0, is_optional=True
            )
            trials += map(trial_of, candidates)
            leaders = _leading(leaders + candidates)
    runner.seconds_reserved, runner.is_cut_short = 0, is_cut_short
    if len(trials) == len(defaults):
        warn("There was no time for a trial beyond the defaults. Raise time_limit.")
    return defaults, winners, trials


def _table_of(trials: list[_Trial], n_defaults: int, kept: list[Recipe]) -> pl.DataFrame:
    rows = [
        {
            "trial": index + 1,
            "default": index < n_defaults,
            "kept": any(recipe is each for each in kept),
            "loss": loss,
            "gain": gain,
            **{name: asdict(recipe)[name] for name in (*_CHOICES, *_RANGES)},
            "hidden": ",".join(map(str, recipe.hidden)),
        }
        for index, (recipe, loss, gain) in enumerate(trials)
    ]
    return pl.DataFrame(rows, infer_schema_length=None).sort("loss", "trial")


def tune(
    table: Any,
    target: str | Sequence[str] | None = None,
    *,
    progress: ProgressCallback | None = None,
    **options: Any,
) -> Tuning:
    """Search for better settings until `time_limit`, 60 seconds unless given.

    Returns `model, trials`. The default stays unless a trial beats it by more than noise.
    `options` are those of `train`, and the search leaves alone any that are given.
    """
    settings, reading = split_options({"target": target, **options})
    settings.refuse("tune", "start_from", "checkpoint")
    if settings.validation_share == 0:
        raise NudgeError("Trials are compared on held-out rows, so validation must be above 0.")
    settings = replace(settings, time_limit=settings.time_limit or _TIME_LIMIT)
    with open_job(table, settings, reading, progress) as job:
        defaults, winners, trials = _search(job, settings)
        plan, splits, runner, _ = job
        plan = _plan_for(winners, plan)
        ensemble = refit(winners or defaults, plan, splits, settings.seed, runner)
        model = job.recorded(finish(ensemble, plan, splits, runner), settings, bool(winners))
    model.warn_if_guessing()
    model.warn_of_missed_classes()
    kept = [each.recipe for each in winners or defaults]
    return Tuning(model, _table_of(trials, len(defaults), kept))
