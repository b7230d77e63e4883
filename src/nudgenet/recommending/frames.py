"""Lists as frames, of the kind that the caller uses."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from nudgenet.io.tables import Table
from nudgenet.parsing.cells import Categorical


def is_pandas(*tables: Any) -> bool:
    pandas = sys.modules.get("pandas")
    return bool(pandas) and any(
        isinstance(each, sys.modules["pandas"].DataFrame) for each in tables
    )


def own_columns(
    table: Table, rows: np.ndarray, item: str, taken: set[str]
) -> dict[str, np.ndarray]:
    """These rows of a table of items, without their ids. A name that is `taken` gets a prefix."""
    columns = {}
    for name in table.names:
        if name != table.find(item):
            cells = table.cells(name)[rows]
            while name in taken or name in columns:
                name = f"item_{name}"
            if isinstance(cells, Categorical):
                cells = cells.per_row(cells.values, None, object)
            columns[name] = cells
    return columns


def _series(name: str, values: Any) -> pl.Series:
    if isinstance(values, list) or values.dtype == object:
        return pl.Series(name, list(values), None if len(values) else pl.String, strict=False)
    return pl.Series(name, values, nan_to_null=True)


def frame_of(columns: Mapping[str, Any], as_pandas: bool) -> Any:
    """Each column is an array or a list."""
    if as_pandas:
        return sys.modules["pandas"].DataFrame(dict(columns))
    return pl.DataFrame([_series(name, values) for name, values in columns.items()])
