"""Cutting a table in two by time, so that nothing about the later rows reaches the earlier."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nudgenet.data.assembly import assemble, cells_of
from nudgenet.data.controls import roles_in, with_roles
from nudgenet.data.dataset import Backtest, Dataset, Schema
from nudgenet.data.patterns.survey import Patterns, find_patterns
from nudgenet.features.encoder import Encoder
from nudgenet.parsing.cells import Cells

_LATER_SHARE = 0.2
_FEWEST_EARLIER, _FEWEST_LATER, _MOST_ROWS = 12, 3, 200_000
_IMPUTER_ROWS = 1000


def _first_later_time(times: np.ndarray, share: float) -> float:
    """At least two times are left before it, so that they have a trend."""
    ordered = np.sort(times[~np.isnan(times)])
    third = np.unique(ordered)[:3][-1]
    return max(ordered[min(int((1 - share) * len(ordered)), len(ordered) - 1)], third)


def split_by_time(
    schema: Schema, cells: Sequence[Cells], actual: np.ndarray, weights: np.ndarray
) -> Backtest | None:
    """None for a table with no time, or with too few rows to spare any."""
    settings, trend = schema.settings, schema.encoder.extrapolation.trend
    if not trend or settings.validation_share == 0:
        return None
    rng = np.random.default_rng(settings.seed)
    times = schema.encoder.columns[trend.column].as_numbers(cells[trend.column])
    share = settings.validation_share if settings.time else None
    is_later = times >= _first_later_time(times, share or _LATER_SHARE)
    is_kept = rng.random(len(times)) < _MOST_ROWS / len(times)
    earlier, later = np.flatnonzero(is_kept & ~is_later), np.flatnonzero(is_kept & is_later)
    if len(earlier) < _FEWEST_EARLIER or len(later) < _FEWEST_LATER:
        return None

    own_cells = cells_of(cells, earlier)
    pairs = zip(schema.encoder.columns, own_cells, strict=True)
    encoder = Encoder(tuple(type(each).fit(each.name, own, each.format) for each, own in pairs))
    encoder = with_roles(encoder, roles_in(schema.encoder))
    encoder, _, patterns = find_patterns(
        encoder, own_cells, schema.targets, actual[earlier], trend.column, settings.seed
    )
    if not encoder.extrapolation.trend:
        return None
    few = rng.permutation(len(earlier))[:_IMPUTER_ROWS]
    encoder = encoder.with_imputer([own[few] for own in own_cells])

    def dataset_of(rows: np.ndarray) -> Dataset:
        inputs = encoder.encode_cells(cells_of(cells, rows), len(rows), settings.threads)
        return assemble(
            replace(schema, encoder=encoder, patterns=patterns), inputs, actual, weights, rows
        )

    return Backtest(dataset_of(earlier), dataset_of(later))


def detrended_as(earlier: Schema, whole: Schema) -> list[Patterns]:
    """Where the latest rows are held out, the line that networks train on must not see them."""
    before, after = (each.encoder.extrapolation.trend for each in (earlier, whole))
    assert before
    assert after
    pairs = zip(whole.patterns, earlier.patterns, strict=True)
    return [
        replace(own, detrending=old.detrending * after.span / before.span) for own, old in pairs
    ]
