"""Ordering candidates by a prediction, without those already seen."""

import logging
import re
from collections.abc import Callable, Sequence
from numbers import Integral

import numpy as np

from nudgenet.engine import Inputs
from nudgenet.errors import NudgeError, warn
from nudgenet.features.columns.category import OTHER, CategoryColumn
from nudgenet.features.encoder import Encoder
from nudgenet.io.columns import ColumnFormat, read_as
from nudgenet.io.tables import Table
from nudgenet.parsing.cells import Categorical, as_categorical
from nudgenet.parsing.matching import UNKNOWN, Matcher
from nudgenet.phrasing import count_of
from nudgenet.settings import Rule
from nudgenet.targets import Target

TOP = Rule(lambda value: isinstance(value, Integral) and int(value) > 0, "a whole number from 1 up")

Predict = Callable[[Inputs], np.ndarray]

_N_SYNTHETIC, _N_TYPICAL, _CODES_AT_ONCE = 8, 200, 256
_SETTLING, _WELL_KNOWN = 5, 50  # Rows of a category: those that halve its variance, and plenty.
_USER, _ITEM, _RATING = (
    re.compile(rf"(?i)({words})s?[\W_]?(id)?")
    for words in (
        "user|customer|member|viewer|reader|listener|visitor|reviewer",
        "item|movie|film|product|book|song|track|artist|article|game|anime|isbn|asin|sku",
        "(book.)?rating|star|score|like|liked|play|watched",
    )
)


def criterion(targets: Sequence[Target], by: str | None) -> tuple[Target, str]:
    """The target that `by` names, alone or as `target=class`, and its column of predictions."""
    by = targets[0].name if by is None else by
    names = Matcher(target.name for target in targets)
    cuts = [len(by), *(place for place, letter in enumerate(by) if letter == "=")]
    cut = next((cut for cut in cuts if names.index_of(by[:cut]) != UNKNOWN), None)
    if cut is None:
        listed = ", ".join(repr(target.name) for target in targets)
        raise NudgeError(f"Cannot rank by {by!r}: the model predicts {listed}.")
    target = targets[names.index_of(by[:cut])]
    return target, target.ranking_column(by[cut + 1 :])


def _effects(encoder: Encoder, index: int, codes: np.ndarray, predict: Predict) -> np.ndarray:
    """The mean result of the same few synthetic rows, given each of these codes of one column."""
    rng, indices = np.random.default_rng(0), encoder.indices[index]
    cells = [column.sample(_N_SYNTHETIC, rng) for column in encoder.columns]
    synthetic, means = encoder.encode_cells(cells, _N_SYNTHETIC), []
    for some in np.array_split(codes, len(codes) // _CODES_AT_ONCE + 1):
        inputs = synthetic.take(np.tile(np.arange(_N_SYNTHETIC), len(some)))
        inputs.codes[:, indices.slots.start] = indices.codes.start + some.repeat(_N_SYNTHETIC)
        means.append(predict(inputs).reshape(-1, _N_SYNTHETIC).mean(axis=1))
    return np.concatenate(means)


def luck(encoder: Encoder, table: Table, predict: Predict) -> np.ndarray:
    """How much of each candidate's result could be luck, since its categories had so few rows.

    That is the unsettled share of a category's lead over a typical one, and a standard error more.
    The top of a long list is otherwise filled by whatever happened to do well twice.
    """
    margins = np.zeros(table.n_rows)
    for index, column in enumerate(encoder.columns):
        if not isinstance(column, CategoryColumn):
            continue
        counts = np.minimum(column.counts, _WELL_KNOWN)
        counts[OTHER] = 0
        unsettled = _SETTLING / (_SETTLING + counts) * (1 - counts / _WELL_KNOWN)
        cells = read_as(table, column.name, column.form, column.format)
        codes = np.asarray(column.encode(cells).codes)[:, 0]
        rare = np.flatnonzero(np.bincount(codes, minlength=len(counts)) * unsettled)
        if len(rare):
            shares = np.cumsum(column.counts) / sum(column.counts)
            typical = np.searchsorted(shares, (np.arange(_N_TYPICAL) + 0.5) / _N_TYPICAL)
            effects = _effects(encoder, index, np.append(typical, rare), predict)
            usual, leads = effects[:_N_TYPICAL], np.zeros(len(counts))
            leads[rare] = np.maximum(effects[_N_TYPICAL:] - usual.mean(), 0)
            margins += (unsettled * leads + np.sqrt(unsettled) * usual.std())[codes]
    if n_doubted := np.count_nonzero(margins):
        logging.getLogger("nudgenet").info(
            f"Marked down {count_of(int(n_doubted), 'candidate')} whose categories had under "
            f"{_WELL_KNOWN} rows in training, so the order is not that of the predictions alone."
        )
    return margins


def suggest_recommender(names: Sequence[str], targets: Sequence[Target]) -> None:
    """If the columns with these names look like who chose what."""
    user, item = (next((x for x in names if each.fullmatch(x)), None) for each in (_USER, _ITEM))
    if user and item:
        problem = (
            f"{user!r} and {item!r} look like users and items. Predicting a value for each pair "
            "makes poor lists of what to choose next."
        )
        remedy = (
            f"To recommend, use train_recommender(table, user={user!r}, item={item!r}), or "
            "nudgenet train-recommender."
        )
        if any(_RATING.fullmatch(target.name) for target in targets):
            warn(problem, remedy, cause="histories")
        else:
            logging.getLogger("nudgenet").info(f"{problem} {remedy}")


def _labels(table: Table, name: str) -> Categorical:
    return as_categorical(read_as(table, name, "words", ColumnFormat()))


def _numbered(labels: Categorical, matcher: Matcher) -> np.ndarray:
    """0 for a gap, a number from 1 for each known value, and UNKNOWN for any other."""
    found = map(matcher.index_of, labels.values)
    return labels.per_row([UNKNOWN if index == UNKNOWN else index + 1 for index in found], 0, int)


def unseen_rows(candidates: Table, seen: Table, key: Sequence[str]) -> np.ndarray:
    """The candidates whose key is not among those seen. A wholly blank key matches nothing."""
    keys = np.zeros(candidates.n_rows + seen.n_rows, np.int64)
    is_known, is_blank = np.ones(len(keys), bool), np.ones(len(keys), bool)
    for name in key:
        try:
            seen.find(name)
        except NudgeError as error:
            raise NudgeError(f"The rows to exclude need the key too. {error}") from None
        own = _labels(candidates, name)
        matcher, n_values = Matcher(own.values), len(own.values) + 1
        part = np.concatenate([_numbered(each, matcher) for each in (own, _labels(seen, name))])
        if keys.max(initial=0) > 2**62 // n_values:
            keys = np.unique(keys, return_inverse=True)[1]
        keys = keys * n_values + part
        is_known &= part != UNKNOWN
        is_blank &= part == 0
    offered, excluded = np.split(np.where(is_known & ~is_blank, keys, -1), [candidates.n_rows])
    is_seen = np.isin(offered, excluded[excluded >= 0])
    n_matched = np.count_nonzero(np.isin(excluded, offered[is_seen]))
    report = (
        f"{n_matched:,} of {count_of(seen.n_rows, 'row')} to exclude matched a candidate on "
        f"{' and '.join(map(repr, key))}"
    )
    if seen.n_rows and not n_matched:
        warn(f"{report}, so nothing was left out. Check that both tables write it the same way.")
    else:
        n_left_out = count_of(int(is_seen.sum()), "candidate")
        logging.getLogger("nudgenet").info(f"{report}: {n_left_out} left out.")
    return np.flatnonzero(~is_seen)


def full_key(key: str | Sequence[str], per: str | None, seen: Table) -> list[str]:
    """Where the rows seen say who saw them, each is excluded for that group alone."""
    names = [key] if isinstance(key, str) else list(key)
    if per is None or not seen.names_like(per):
        return names
    return list(dict.fromkeys([per, *names]))


def groups_of(table: Table, per: str) -> np.ndarray:
    labels = _labels(table, per)
    return _numbered(labels, Matcher(labels.values))


def best_first(scores: np.ndarray, groups: np.ndarray | None, top: int | None) -> np.ndarray:
    """The places of the `top` scores, in each group if there are groups. Ties keep their order."""
    order = np.argsort(-scores, kind="stable")
    if groups is None:
        return order[:top]
    # NumPy sorts small integers by radix, several times faster.
    narrow = groups.astype(np.min_scalar_type(groups.max(initial=0)))
    order = order[np.argsort(narrow[order], kind="stable")]
    if top is None:
        return order
    sizes = np.bincount(groups)
    return order[np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes) < top]
