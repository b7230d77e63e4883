"""A row's inputs as fields of a form, and a field's value as a cell again."""

import math
from typing import Any

import polars as pl

from nudgenet.parsing.cells import key_of
from nudgenet.playground.messages import Answer

_MOST_CHOICES = 1000
_SLIDER_STEPS = 100


def _slider(quantiles: tuple[float, ...]) -> Answer:
    low, high = quantiles[0], quantiles[-1]
    step = 10.0 ** math.floor(math.log10((high - low or 1) / _SLIDER_STEPS))
    if all(float(each).is_integer() for each in quantiles):
        step = 1.0
    return {"min": round(math.floor(low / step) * step, 12), "max": high, "step": step}


def field_for(column: Any, value: Any) -> Answer:
    """Values are as the model reads them, so that no decimal mark or date's order is in doubt."""
    field = {"name": column.name, "kind": column.kind, "value": value}
    if column.kind == "number":
        return field | {"slider": _slider(column.quantiles)}
    if column.kind == "category":
        choices = sorted(column.values) if len(column.values) <= _MOST_CHOICES else None
        return field | {"value": value if value is None else key_of(value), "choices": choices}
    return field


def typed(column: Any, value: float | str | None) -> pl.Series:
    series = pl.Series(column.name, [value], pl.Float64 if isinstance(value, float) else pl.String)
    if column.kind == "date":
        return series.cast(pl.String).str.to_datetime("%Y-%m-%dT%H:%M", strict=False)
    return series
