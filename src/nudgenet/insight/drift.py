"""`drift`: whether new rows are still like those that a model learned from."""

import operator
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

from nudgenet.errors import NudgeError
from nudgenet.io.tables import Table
from nudgenet.model.drift import Batch, ColumnDrift
from nudgenet.model.model import Model
from nudgenet.recommending.frames import frame_of, is_pandas
from nudgenet.settings import read_options


def _batch(model: Model, table: Table) -> Batch:
    return Batch.of(model, model.encoder.read(table))


def drift_by_column(
    model: Model, table: Any, client: Any, options: Mapping[str, Any]
) -> list[ColumnDrift]:
    if not isinstance(model, Model):
        raise NudgeError(
            f"drift takes a Model, not a {type(model).__name__}.",
            "Pass what train returns, or an estimator's model_.",
            cause="not a model",
        )
    batches = model.map_parts(_batch, table, client, read_options(options))
    return reduce(operator.add, batches).drift(model)


def drift_frame(columns: list[ColumnDrift], as_pandas: bool = False) -> Any:
    names, distances, flags, _ = zip(*columns, strict=True)
    found = {"column": list(names), "distance": np.round(distances, 3), "drifted": np.array(flags)}
    return frame_of(found, as_pandas)


def drift(model: Model, table: Any, *, client: Any = None, **options: Any) -> Any:
    """A row for each of the model's inputs: `column`, `distance` and `drifted`.

    The distance, from 0 to 1, is the largest change in the share of the rows that some set of
    values holds. A column has drifted if that is over 0.1, and more than luck explains in so many
    rows. Times are expected to move on, and have no distance. The table needs no answers.
    """
    return drift_frame(drift_by_column(model, table, client, options), is_pandas(table))
