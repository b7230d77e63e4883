"""Room for one batch on its way through a network, and the views of it that a step uses."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from nudgenet.engine.cpu.compiling import helper, inlined
from nudgenet.engine.cpu.matrix import Matrix, as_matrix, gather_rows, prefetch_row, rows_of, view
from nudgenet.engine.cpu.memory import REGION, Arena, Region, aligned_zeros
from nudgenet.engine.cpu.sparse import Sparse
from nudgenet.engine.cpu.vectors import Row
from nudgenet.engine.heads import head_records
from nudgenet.engine.inputs import Examples, Inputs
from nudgenet.engine.layers import curve, direct, embedding, grid
from nudgenet.engine.layers.activations import ACTIVATIONS
from nudgenet.engine.layers.dense import Dense
from nudgenet.engine.shape import Shape

_SPARSE = np.dtype([(name, REGION) for name in Sparse._fields])
_LAYER = np.dtype(
    [
        *(("activation", "i8"), ("is_activated", "i8")),
        *((name, REGION) for name in Dense._fields),
        *((name, REGION) for name in ("inputs", "sums", "outputs", "slopes", "grad_sums", "spare")),
    ]
)
_ENDS = np.dtype(
    [
        *((name, REGION) for name in ("embeddings", "curves", "grids", "direct")),
        *((name, _SPARSE) for name in ("one_hot", "blends", "grid_blends")),
        *((name, REGION) for name in ("direct_inputs", "logits", "grad_logits", "predictions")),
        ("spare", REGION),
    ]
)


class Workspace(NamedTuple):
    """`layers`, and the one record of `ends`, hold regions of the parameters and of this memory."""

    layers: np.ndarray
    ends: np.ndarray
    curves: np.ndarray
    grids: np.ndarray
    direct_columns: np.ndarray
    heads: np.ndarray
    values: np.ndarray
    indices: np.ndarray
    capacity: int


def new_workspace(
    shape: Shape, capacity: int, dtype: DTypeLike, keep_all: bool = False
) -> Workspace:
    """Unless `keep_all`, outputs overwrite sums and gradients overwrite slopes, to save cache."""
    values, indices, layout = Arena(), Arena(), shape.layout

    def batch(width: int) -> Region:
        return values.batch(capacity, width)

    def sparse(width: int) -> tuple[Region, ...]:
        return indices.table(1, capacity), *(a.table(capacity, width) for a in (indices, values))

    layers: list[tuple[Any, ...]] = []
    inputs = batch(len(shape.number_rows))
    spares = values.shared([(units, below) for below, units in shape.layer_sizes[1:]])
    for dense, name, spare in zip(
        layout.dense, shape.activations, [Region(), *spares], strict=True
    ):
        width = dense.weights.n_columns
        sums, slopes = batch(width), batch(width)
        outputs, grad_sums = (batch(width), batch(width)) if keep_all else (sums, slopes)
        is_activated = keep_all or name != "identity" or dense is not layout.dense[-1]
        regions = *dense, inputs, sums, outputs, slopes, grad_sums, spare
        layers.append((ACTIVATIONS.index(name), is_activated, *regions))
        inputs = outputs
    n_direct = len(shape.direct.columns)
    ends = (
        *(layout.embeddings, layout.curves, layout.grids, layout.direct),
        *map(sparse, (shape.n_slots, 2 * len(shape.curves), grid.N_CORNERS * len(shape.grids))),
        values.table(capacity, n_direct),
        batch(width) if n_direct else outputs,
        batch(width) if is_activated else grad_sums,
        batch(width),
        values.table(1, width),
    )
    return Workspace(
        np.array(layers, _LAYER),
        np.array([ends], _ENDS),
        curve.records(shape.curves),
        grid.records(shape.grids),
        np.array(shape.direct.columns, np.int64),
        head_records(shape.heads),
        aligned_zeros(values.size, dtype),
        np.zeros(indices.size, np.int32),
        capacity,
    )


class Tables(NamedTuple):
    """The parameters of the layers that are not dense, or their gradients."""

    embeddings: Matrix
    curves: Matrix
    grids: Matrix
    direct: Matrix


class Batch(NamedTuple):
    """What goes into the network beside its first layer's numbers, and what comes out."""

    one_hot: Sparse
    blends: Sparse
    grid_blends: Sparse
    direct_inputs: Matrix
    logits: Matrix  # With no direct path, these are the last layer's outputs.
    grad_logits: Matrix
    predictions: Matrix
    spare: Row


class Neurons(NamedTuple):
    """One layer's values, with a row for each example."""

    activation: int
    is_activated: bool  # A linear last layer's outputs are just its sums.
    inputs: Matrix
    sums: Matrix
    outputs: Matrix
    slopes: Matrix
    grad_sums: Matrix
    spare: Matrix  # For its weights, transposed.


@inlined
def dense_in(work: Workspace, flat: np.ndarray, index: int) -> Dense:
    layer = work.layers[index]
    return Dense(view(flat, layer.weights), view(flat, layer.bias))


@inlined
def tables_in(work: Workspace, flat: np.ndarray) -> Tables:
    ends = work.ends[0]
    return Tables(
        view(flat, ends.embeddings),
        view(flat, ends.curves),
        view(flat, ends.grids),
        view(flat, ends.direct),
    )


@inlined
def _sparse_in(work: Workspace, regions: Any) -> Sparse:
    counts, columns = view(work.indices, regions.counts), view(work.indices, regions.columns)
    return Sparse(counts[0], columns, view(work.values, regions.values))


@inlined
def batch_in(work: Workspace, n_rows: int) -> Batch:
    ends, values = work.ends[0], work.values
    return Batch(
        _sparse_in(work, ends.one_hot),
        _sparse_in(work, ends.blends),
        _sparse_in(work, ends.grid_blends),
        rows_of(view(values, ends.direct_inputs), 0, n_rows),
        rows_of(view(values, ends.logits), 0, n_rows),
        rows_of(view(values, ends.grad_logits), 0, n_rows),
        rows_of(view(values, ends.predictions), 0, n_rows),
        view(values, ends.spare)[0],
    )


@inlined
def neurons_in(work: Workspace, index: int, n_rows: int) -> Neurons:
    layer, values = work.layers[index], work.values
    return Neurons(
        layer.activation,
        layer.is_activated != 0,
        rows_of(view(values, layer.inputs), 0, n_rows),
        rows_of(view(values, layer.sums), 0, n_rows),
        rows_of(view(values, layer.outputs), 0, n_rows),
        rows_of(view(values, layer.slopes), 0, n_rows),
        rows_of(view(values, layer.grad_sums), 0, n_rows),
        view(values, layer.spare),
    )


@helper
def load_batch(inputs: Inputs, rows: np.ndarray, work: Workspace) -> None:
    """Bring the chosen rows into the workspace, in the form that each layer takes."""
    batch, numbers = batch_in(work, len(rows)), as_matrix(inputs.numbers)
    gather_rows(numbers, rows, neurons_in(work, 0, len(rows)).inputs)
    positions, codes = as_matrix(inputs.positions), as_matrix(inputs.codes)
    curve.encode(work.curves, positions, rows, batch.blends)
    embedding.encode(codes, rows, batch.one_hot)
    if len(work.grids):
        grid.encode(work.grids, positions, codes, rows, batch.grid_blends)
    direct.select(work.direct_columns, numbers, rows, batch.direct_inputs)


@inlined
def prefetch_rows(examples: Examples, rows: np.ndarray) -> None:
    """Start to fetch the rows of a coming batch, since shuffled rows are seldom in the cache."""
    for row in rows:
        prefetch_row(examples.inputs.numbers, row)
        prefetch_row(examples.inputs.positions, row)
        prefetch_row(examples.inputs.codes, row)
        prefetch_row(examples.targets, row)
        prefetch_row(examples.weights, row)
