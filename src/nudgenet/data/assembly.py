"""Putting encoded inputs, targets and weights together as a dataset."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nudgenet.data.dataset import Dataset, Schema
from nudgenet.data.roles import split_keys
from nudgenet.engine import Examples, Inputs
from nudgenet.io.tables import Table
from nudgenet.parsing.cells import Cells
from nudgenet.targets import check_class_options


def cells_of(cells: Sequence[Cells], rows: np.ndarray) -> list[Cells]:
    """Those of the chosen rows, which are in order. Choosing all copies nothing."""
    return [own if len(own) == len(rows) else own[rows] for own in cells]


def assemble(
    schema: Schema, inputs: Inputs, actual: np.ndarray, weights: np.ndarray, rows: np.ndarray
) -> Dataset:
    """`inputs` are those of the labelled `rows`. `actual` and `weights` cover the whole table."""
    settings, actual = schema.settings, actual[rows]
    check_class_options(schema.targets, settings)
    is_known = ~np.isnan(actual)
    encoded, weights = np.zeros(actual.shape, np.float32), is_known * weights[rows, None]
    for index, (target, known) in enumerate(zip(schema.targets, is_known.T, strict=True)):
        encoded[known, index] = np.clip(target.encode(actual[known, index]), -1e15, 1e15)
        if settings.class_weight:
            weights[known, index] *= target.class_weights(
                actual[known, index], settings.class_weight
            )
    if (means := schema.mean_weights) is None:
        means = np.where(is_known.any(axis=0), weights.sum(axis=0), 1) / is_known.sum(axis=0).clip(
            1
        )
    examples = Examples(inputs, encoded, (weights / means).astype(np.float32))
    return Dataset(replace(schema, mean_weights=means), examples, actual, rows)


def with_split_keys(dataset: Dataset, table: Table) -> Dataset:
    schema = dataset.schema
    by_row = split_keys(table, schema.settings, schema.formats)
    keys = {name: own[dataset.rows] for name, own in by_row.items()}
    if schema.hasher:
        keys["digest"] = schema.hasher.digests(dataset.examples.inputs)
    return replace(dataset, keys=keys)
