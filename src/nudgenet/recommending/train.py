"""`train_recommender`: histories in, a recommender out."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from nudgenet.data.roles import role_formats
from nudgenet.engine import Ragged, RankingStart
from nudgenet.errors import NudgeError, warn
from nudgenet.io.columns import ColumnFormat
from nudgenet.io.digest import digest_of
from nudgenet.io.tables import Table, open_table
from nudgenet.model.provenance import Provenance, provenance_of
from nudgenet.parsing.cells import Categorical
from nudgenet.recommending.catalog import Catalog, fit_catalog
from nudgenet.recommending.ensemble import fit_ensemble
from nudgenet.recommending.feedback import fit_feedback
from nudgenet.recommending.file import check_size
from nudgenet.recommending.histories import Histories, Roles, warn_of_blanks
from nudgenet.recommending.plan import Plan, make_plan
from nudgenet.recommending.recommender import Recommender
from nudgenet.recommending.selection import HeldOut, Tuning, hold_out, popularity_metrics
from nudgenet.recommending.state import Summary, Validation
from nudgenet.runtime.checkpoint import Checkpoint, fingerprint_of
from nudgenet.runtime.runner import ProgressCallback, Runner, now
from nudgenet.settings import ReadOptions, RecommenderSettings, Settings, split_recommender_options
from nudgenet.workers import workers_for

_SCORING_TIME = 0.1  # The share of a time limit that is kept for scoring.


class _Data(NamedTuple):
    roles: Roles
    catalog: Catalog
    features: Ragged
    histories: Histories


def train_recommender(
    history: Any,
    user: str | None = None,
    item: str | None = None,
    *,
    progress: ProgressCallback | None = None,
    **options: Any,
) -> Recommender:
    """Learn what people choose next, from a table with a row for each `item` that a `user` chose.

    `options` are the fields of `RecommenderSettings` and `ReadOptions`: `rating`, `time`, `items`,
    `effort` and so on. `progress` is as for `train`.
    """
    started = now()
    settings, reading = split_recommender_options({"user": user, "item": item, **options})
    rng = np.random.default_rng(settings.seed)
    data, provenance = _open(history, settings, reading, rng)
    strengths = data.histories.strengths
    plan = make_plan(settings.effort, strengths.counts, len(data.catalog.ids))
    rest, held_out = hold_out(data.histories, plan.n_held_out_users, rng)

    with workers_for(threads=settings.threads) as workers:
        runner = Runner(workers, progress, settings.time_limit, started)
        runner.seconds_reserved = _SCORING_TIME * (settings.time_limit or 0)
        if settings.checkpoint is not None:
            parts = [repr((plan, settings.seed)).encode(), *strengths, *data.features]
            checkpoint = Checkpoint(Path(settings.checkpoint).expanduser(), fingerprint_of(parts))
            runner.checkpoint = checkpoint
        start, whole = workers.map_together(partial(_start, plan), data, [rest, data.histories])
        if not runner.has_time:
            warn(
                "Reading the histories used up the time, so the recommender is barely trained.",
                "Raise time_limit.",
                options={"time_limit": None},
                cause="no time",
            )
        net, tuning = fit_ensemble(plan, start, whole, held_out, settings.seed, runner)
        if runner.is_cut_short or not runner.has_time:
            provenance = provenance.cut_short(settings.time_limit)
        elif runner.checkpoint:
            runner.checkpoint.remove()

    n_users, by_time = int(np.count_nonzero(strengths.counts)), data.histories.ages is not None
    validation = _validation(held_out, tuning, start)
    summary = Summary(n_users, len(strengths.values), by_time, validation, provenance)
    summary.warn_if_no_better_than_popularity()
    n_likes = whole.n_likes.astype(np.int32)
    return Recommender(data.roles, data.catalog, net, n_likes, tuning.recency, summary)


def _fit_roles(table: Table, settings: RecommenderSettings) -> Roles:
    if not (settings.user and settings.item):
        raise NudgeError(
            "A recommender needs to know which columns hold the user and the item.",
            f"Name both user and item, among {', '.join(map(repr, table.names[:20]))}.",
            options={"user": None, "item": None},
            cause="no roles",
        )
    given = settings.user, settings.item, settings.rating, settings.time
    names = [table.find(name) for name in given if name]
    if twice := [name for name in names if names.count(name) > 1]:
        raise NudgeError(
            f"{twice[0]!r} has two roles.",
            "Name a different column for each of user, item, rating and time.",
            cause="two roles",
            column=twice[0],
        )
    rating, time = (table.find(name) if name else None for name in given[2:])
    kind = (settings.kinds or {}).get(settings.rating or "")
    feedback = fit_feedback(table, rating, kind) if rating else None
    time_format = role_formats(table, Settings(time=time)).get("time", ColumnFormat())
    return Roles(names[0], names[1], feedback, time, time_format)


def _open(
    history: Any, settings: RecommenderSettings, reading: ReadOptions, rng: np.random.Generator
) -> tuple[_Data, Provenance]:
    table = open_table(history, reading)
    items = None if settings.items is None else open_table(settings.items)
    data, digest = _read(table, items, settings, rng), digest_of(history, table, settings.threads)
    of_items = digest_of(settings.items, items, settings.threads) if items else None
    return data, provenance_of(settings, reading, digest, items=of_items)


def _read(
    table: Table, items: Table | None, settings: RecommenderSettings, rng: np.random.Generator
) -> _Data:
    """The same histories give the same arrays, in whatever order and form their rows came."""
    roles = _fit_roles(table, settings)
    rows = roles.read(table)
    assert rows.users
    users, chosen = rows.users.keys, rows.items.keys
    if not np.any((users.codes >= 0) & (chosen.codes >= 0)):
        raise NudgeError(f"No row has both a {roles.user!r} and a {roles.item!r}.", cause="no rows")
    warn_of_blanks(roles.user, users)
    warn_of_blanks(roles.item, chosen)

    kinds = {name: kind for name, kind in (settings.kinds or {}).items() if name != settings.rating}
    if items is None and (unused := [*settings.ignore, *kinds]):
        raise NudgeError(
            f"{unused[0]!r} would be a column of the items, but there is no table of them.",
            "Give items, or leave it out of ignore and kinds.",
            options={"items": None},
            cause="no items",
        )
    catalog, features = fit_catalog(chosen.values, items, roles.item, settings.ignore, kinds)
    check_size(catalog)
    numbers = _numbered(users, sorted(users.values)), _numbered(chosen, catalog.ids)
    histories = roles.histories(rows, *numbers, len(users.values))
    if not np.any(histories.strengths.values > 0):
        problem = "Every choice is a dislike or a count of 0, so there is nothing to recommend."
        raise NudgeError(problem, cause="no likes", column=settings.rating)
    return _Data(roles, catalog, features, histories.shuffled(rng))


def _numbered(keys: Categorical, in_order: Sequence[str]) -> np.ndarray:
    numbers = {key: number for number, key in enumerate(in_order)}
    return keys.per_row([numbers[key] for key in keys.values], -1, np.int64)


def _start(plan: Plan, data: _Data, histories: Histories) -> RankingStart:
    features = data.features, data.catalog.n_features
    return RankingStart.of(histories.inputs(), *features, plan.reach, plan.n_sampled)


def _validation(held_out: HeldOut | None, tuning: Tuning, start: RankingStart) -> Validation | None:
    if held_out is None or tuning.metrics is None:
        return None
    popular, n_items = popularity_metrics(held_out, start.n_likes), len(start.n_likes)
    scores = tuning.metrics.scores(n_items), popular.scores(n_items)
    return Validation(len(popular.ndcg), *scores, tuning.metrics.clearly_beats(popular))
