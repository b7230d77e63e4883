"""Which rows set a target's level after the last time."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from nudgenet.features.encoder import Encoder
from nudgenet.features.extrapolation import Trend
from nudgenet.parsing.cells import Cells

_LEVEL_HALF_LIFE = 0.02  # In spans: of the rows that set the level after the last time.


def level_weights(trend: Trend, times: np.ndarray) -> np.ndarray:
    """How much each row counts in setting the level after the last time."""
    return 0.5 ** ((trend.last - times) / max(_LEVEL_HALF_LIFE * trend.span, trend.step / 4))


def with_lag(trend: Trend, times: np.ndarray) -> Trend:
    lag = np.average(trend.last - times, weights=level_weights(trend, times) + 1e-300)
    return replace(trend, lag=float(lag / trend.span))


def with_later_rows(encoder: Encoder, cells: Sequence[Cells]) -> Encoder:
    """For a warm start: the last time moves on to that of these rows."""
    if not (trend := encoder.extrapolation.trend):
        return encoder
    times = encoder.columns[trend.column].as_numbers(cells[trend.column])
    if not len(times := times[np.isfinite(times)]) or times.max() <= trend.last:
        return encoder
    history = trend.history + (times.max() - trend.last) / trend.span
    trend = with_lag(replace(trend, last=float(times.max()), history=float(history)), times)
    return replace(encoder, extrapolation=replace(encoder.extrapolation, trend=trend))
