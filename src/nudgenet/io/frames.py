"""The columns of Polars and pandas as cells, and back.

Narwhals would not shorten this: its `to_numpy` rounds long integers beside a gap, and it takes
longer to import than a small table takes to predict.
"""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import polars as pl

from nudgenet.errors import NudgeError
from nudgenet.parsing.cells import EXACT_UP_TO, Categorical, Cells, from_array, from_objects
from nudgenet.parsing.series import categorical_of
from nudgenet.parsing.zones import Offsets

_IMPORTED_BY = os.getpid()


def require_polars() -> None:
    """Polars' threads do not survive a fork, and it would wait for them for ever."""
    if os.getpid() != _IMPORTED_BY and multiprocessing.get_start_method(True) != "forkserver":
        raise NudgeError(
            "Files and Polars or Arrow frames cannot be read in a forked process.",
            "Start workers with multiprocessing.get_context('spawn'), or pass a dict, an array or "
            "a pandas frame.",
            cause="forked",
        )


def _exact(floats: np.ndarray, whole: Callable[[], list[Any]]) -> Cells:
    """Whole numbers with gaps. Those that a float would round, such as long ids, become labels."""
    if not np.any(np.abs(floats) >= EXACT_UP_TO):
        return floats
    return Categorical.of(value if isinstance(value, int) else None for value in whole())


def from_polars(series: pl.Series) -> Cells:
    dtype = series.dtype
    if dtype in (pl.String, pl.Categorical, pl.Enum, pl.Time):
        return categorical_of(series.cast(pl.String))
    if dtype == pl.Boolean:
        return Categorical(series.cast(pl.Int64).fill_null(-1).to_numpy(), [False, True])
    if dtype in (pl.Int128, pl.UInt128) or (dtype.is_integer() and series.has_nulls()):
        return _exact(series.cast(pl.Float64).to_numpy(), series.to_list)
    if dtype in (pl.Decimal, pl.Null):
        return series.cast(pl.Float64).to_numpy()
    if dtype.is_numeric() or dtype.is_temporal():
        return from_array(series.to_numpy())
    return from_objects(series.to_list())


def from_pandas(series: Any, rows: slice | None = None) -> Cells:
    """With NumPy alone, so it needs neither pyarrow nor Polars' threads."""
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return from_array(series.values[rows or slice(None)])
    if rows:
        series = series.iloc[rows]
    if dtype.kind in "iu" and not series.hasnans:
        return from_array(series.to_numpy(f"{dtype.kind}8"))
    if dtype.kind in "iuf":
        floats = series.to_numpy(np.float64, na_value=np.nan)
        return floats if dtype.kind == "f" else _exact(floats, series.tolist)
    if dtype.kind == "M" and getattr(dtype, "tz", None):
        return from_array(series.dt.tz_convert(None).to_numpy())
    try:
        codes, distinct = series.array.factorize()
    except (TypeError, NotImplementedError):  # Lists cannot be hashed.
        return from_objects(series.tolist())
    words = Categorical(codes, distinct.tolist())
    if set(map(type, words.values)) == {str}:
        return words
    values = from_objects(words.values)
    if isinstance(values, Categorical):
        return Categorical(words.per_row(values.codes, -1, np.int64), values.values)
    if dtype.name == "category" and values.dtype.kind != "M":
        return Categorical(codes, values.tolist())
    if codes.min(initial=0) >= 0:
        return values[codes]
    if values.dtype.kind == "M":
        return words.per_row(values, "NaT", values.dtype)
    return words.per_row(values, np.nan, np.float64)


def offsets_of_objects(values: Sequence[Any]) -> Offsets | None:
    zones = [getattr(value, "tzinfo", None) for value in values]
    if not (names := set(map(str, filter(None, zones)))):
        return None
    ahead = [zone and value.utcoffset() for value, zone in zip(values, zones, strict=True)]
    name = names.pop()  # A bare offset, as `fromisoformat` gives, does not say where it is.
    is_named = not names and not name.startswith("UTC")
    return Offsets(np.array(ahead, "m8[s]") / np.timedelta64(1, "m"), name if is_named else "")


def offsets_of_zoned(local: np.ndarray, in_utc: Any, zone: Any) -> Offsets:
    return Offsets((local - in_utc) / np.timedelta64(1, "m"), str(zone))


def series_of(name: str, cells: Cells) -> pl.Series:
    require_polars()
    if not isinstance(cells, Categorical):
        return pl.Series(name, cells, nan_to_null=True)
    values = cells.values
    if len(set(map(type, values))) != 1:
        values = list(map(str, values))
    return pl.Series(name, [*values, None], None if values else pl.String).gather(cells.codes)
