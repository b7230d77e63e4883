"""The forward pass and the backward pass over one batch."""

import numpy as np

from nudgenet.engine.activations import IDENTITY, activate
from nudgenet.engine.compiling import helper, inlined
from nudgenet.engine.dropout import Masks
from nudgenet.engine.layout import Inputs, Workspace
from nudgenet.engine.lookups import Lookups, apply_lookups, find_lookups
from nudgenet.engine.losses import to_predictions
from nudgenet.engine.tile import ALONE, PLUS_ROW, TIMES_MATRIX, Matrix, multiply, transpose
from nudgenet.engine.vectors import Pointer, at, lanes, load, spread, store


@inlined
def lookups_in(work: Workspace) -> Lookups:
    stride = len(work.indices) // work.capacity - 1
    return Lookups(
        at(work.indices, 0), at(work.indices, work.capacity), at(work.values, work.shares), stride
    )


@helper
def take_rows(inputs: Inputs, rows: Pointer, n_rows: int, masks: Masks, work: Workspace) -> None:
    """Bring the chosen rows into the workspace."""
    first = work.layers[0]
    n_numbers, n_curves, n_slots = first.n_inputs, inputs.positions.shape[1], inputs.codes.shape[1]
    lookups = lookups_in(work)
    for row in range(n_rows):
        source = at(inputs.numbers, rows[row] * n_numbers)
        copy = at(work.values, first.inputs + row * first.input_stride)
        for column in range(n_numbers):
            copy[column] = source[column]
    for row in range(n_rows if lookups.stride else 0):
        positions = at(inputs.positions, rows[row] * n_curves)
        codes = at(inputs.codes, rows[row] * n_slots)
        find_lookups(work.curves, positions, codes, n_slots, masks, row, lookups)


@helper
def forward(
    parameters: np.ndarray, n_rows: int, masks: Masks, learning: bool, work: Workspace
) -> None:
    """Each neuron in turn: weights, sum, bias, activation. Then outputs become predictions."""
    values, last = at(work.values, 0), work.layers[-1]
    lookups = lookups_in(work)
    for index in range(len(work.layers)):
        layer = work.layers[index]
        inputs = Matrix(at(values, layer.inputs), layer.input_stride)
        weights = Matrix(at(parameters, layer.weights), layer.weight_stride)
        sums = Matrix(at(values, layer.sums), layer.stride)
        shape = (n_rows, layer.n_inputs, layer.n_units)
        multiply(inputs, False, weights, sums, shape, PLUS_ROW, at(parameters, layer.bias))
        if index == 0 and lookups.stride:
            table = Matrix(at(parameters, 0), layer.weight_stride)
            apply_lookups(table, lookups, sums, n_rows, layer.n_units, False)
        is_hidden = index < len(work.layers) - 1
        if is_hidden or layer.activation != IDENTITY or layer.outputs != layer.sums:
            activate(
                layer.activation,
                sums.data,
                (n_rows, layer.n_units, layer.stride),
                Masks(masks.pool, masks.seed * 64 + index),
                learning,
                at(values, layer.outputs),
                at(values, layer.slopes),
            )
    outputs = Matrix(at(values, last.outputs), last.stride)
    to_predictions(
        work.heads, outputs, n_rows, at(values, work.spare), at(values, work.predictions)
    )


@inlined
def _sum_rows(matrix: Matrix, n_rows: int, n_columns: int, sums_out: Pointer) -> None:
    """Four rows at a time, so that no addition waits for the one before."""
    stride = matrix.stride
    for column in range(0, n_columns, lanes(sums_out)):
        sums = spread(0, sums_out)
        for row in range(0, n_rows - 3, 4):
            first = at(matrix.data, row * stride + column)
            upper = load(first, 0) + load(first, stride)
            sums = sums + (upper + (load(first, 2 * stride) + load(first, 3 * stride)))
        for row in range(n_rows & ~3, n_rows):
            sums = sums + load(matrix.data, row * stride + column)
        store(sums_out, column, sums)


@helper
def backward(
    parameters: np.ndarray, n_rows: int, work: Workspace, gradients_out: np.ndarray
) -> None:
    """From the last layer's deltas, find every other delta and the nudge to every weight.

    The nudges to looked-up rows are added to `gradients_out`; the others overwrite it.
    """
    values, last = at(work.values, 0), work.layers[-1]
    if last.activation != IDENTITY:
        for cell in range(0, n_rows * last.stride, lanes(values)):
            sloped = load(values, last.deltas + cell) * load(values, last.slopes + cell)
            store(values, last.deltas + cell, sloped)
    for index in range(len(work.layers) - 1, -1, -1):
        layer = work.layers[index]
        deltas = Matrix(at(values, layer.deltas), layer.stride)

        # A weight's nudge is its input times its neuron's delta; a bias's input is 1.
        inputs = Matrix(at(values, layer.inputs), layer.input_stride)
        nudges = Matrix(at(gradients_out, layer.weights), layer.weight_stride)
        multiply(
            inputs, True, deltas, nudges, (layer.n_inputs, n_rows, layer.n_units), ALONE, values
        )
        _sum_rows(deltas, n_rows, layer.n_units, at(gradients_out, layer.bias))

        if index > 0:
            # A neuron's delta is the sum of what those that it feeds pass back, times its slope.
            below = work.layers[index - 1]
            weights = Matrix(at(parameters, layer.weights), layer.weight_stride)
            flipped = Matrix(at(values, work.spare), below.stride)
            transpose(weights, layer.n_inputs, layer.n_units, flipped)
            passed = Matrix(at(values, below.deltas), below.stride)
            shape = (n_rows, layer.n_units, layer.n_inputs)
            multiply(deltas, False, flipped, passed, shape, TIMES_MATRIX, at(values, below.slopes))
        elif lookups_in(work).stride:
            table = Matrix(at(gradients_out, 0), layer.weight_stride)
            apply_lookups(table, lookups_in(work), deltas, n_rows, layer.n_units, True)
