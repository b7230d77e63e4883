"""A training step: predict, loss, backpropagate, update. And prediction, which is its first part.

Each loop runs many batches in one call from Python, without the GIL.
"""

import numpy as np

from nudgenet.engine.cpu.compiling import expanded, helper, kernel
from nudgenet.engine.cpu.matrix import as_matrix
from nudgenet.engine.cpu.vectors import at
from nudgenet.engine.heads import apply_links, loss_and_gradient
from nudgenet.engine.inputs import Examples, Inputs
from nudgenet.engine.layers import activations, curve, dense, direct, embedding, grid
from nudgenet.engine.layers.dropout import Masks
from nudgenet.engine.optimizers.projection import Projection, drop_blocked, project
from nudgenet.engine.optimizers.update import Optimizer, update
from nudgenet.engine.workspace import (
    Workspace,
    batch_in,
    dense_in,
    load_batch,
    neurons_in,
    prefetch_rows,
    tables_in,
)


@kernel
def train_steps(
    examples: Examples,
    order: np.ndarray,
    rates: np.ndarray,
    steps_before: int,
    masks: np.ndarray,
    work: Workspace,
    optimizer: Optimizer,
    projection: Projection,
    parameters: np.ndarray,
    losses_out: np.ndarray,
) -> None:
    """One step per learning rate, on the next batch of `order`. Adds up each target's loss."""
    size = work.capacity
    for step in range(len(rates)):
        count, rows = steps_before + step + 1, order[step * size : (step + 1) * size]
        load_batch(examples.inputs, rows, work)
        prefetch_rows(examples, order[(step + 1) * size : (step + 2) * size])

        forward(parameters, work, len(rows), Masks(masks, count), True)
        loss(examples, rows, work, losses_out)
        backward(parameters, work, len(rows), optimizer.gradients)
        drop_blocked(projection, parameters, optimizer.gradients)
        update(optimizer, count, rates[step], batch_in(work, 0).one_hot, len(rows), parameters)
        project(projection, parameters)


@helper
def forward(
    parameters: np.ndarray, work: Workspace, n_rows: int, masks: Masks, is_training: bool
) -> None:
    """Each layer in turn: sums, then activation. Then the links turn logits into predictions."""
    batch, tables = batch_in(work, n_rows), tables_in(work, parameters)
    for index in range(len(work.layers)):
        own = neurons_in(work, index, n_rows)
        dense.forward(dense_in(work, parameters, index), own.inputs, own.sums)
        if index == 0:
            if not is_training and curve.any_monotone(work.curves):
                curve.forward_monotone(tables.curves, batch.blends, own.sums)
            else:
                curve.forward(tables.curves, batch.blends, own.sums)
            embedding.forward(tables.embeddings, batch.one_hot, own.sums)
            grid.forward(tables.grids, batch.grid_blends, own.sums)
        if own.is_activated:
            mask = Masks(masks.pool, masks.seed * 64 + index)
            activations.forward(
                own.activation, own.sums, mask, is_training, own.outputs, own.slopes
            )
    if tables.direct.n_rows:
        last = neurons_in(work, -1, n_rows)
        direct.forward(tables.direct, batch.direct_inputs, last.outputs, batch.logits)
    apply_links(work.heads, batch.logits, batch.spare, batch.predictions)


@expanded
def loss(examples: Examples, rows: np.ndarray, work: Workspace, losses_out: np.ndarray) -> None:
    """Compare predictions with targets. The logits' gradient is that of a full batch's mean."""
    batch, share = batch_in(work, len(rows)), 1 / work.capacity
    targets, weights, totals = (
        as_matrix(examples.targets),
        as_matrix(examples.weights),
        at(losses_out, 0),
    )
    for row in range(len(rows)):
        predicted, grad_logits = batch.predictions[row], batch.grad_logits[row]
        target, weight = targets[rows[row]], weights[rows[row]]
        loss_and_gradient(work.heads, predicted, target, weight, share, totals, grad_logits)


@helper
def backward(
    parameters: np.ndarray, work: Workspace, n_rows: int, gradients_out: np.ndarray
) -> None:
    """From the logits' gradient, find that of every sum and parameter, the last layer first.

    Embeddings, curves and grids add to their gradients, which the update clears. Others overwrite.
    """
    batch, grad_tables = batch_in(work, n_rows), tables_in(work, gradients_out)
    own = neurons_in(work, -1, n_rows)
    if grad_tables.direct.n_rows:
        direct.backward(batch.direct_inputs, batch.grad_logits, grad_tables.direct)
    if own.is_activated:
        activations.backward(batch.grad_logits, own.slopes, own.grad_sums)
    for index in range(len(work.layers) - 1, -1, -1):
        dense.backward(own.inputs, own.grad_sums, dense_in(work, gradients_out, index))
        if index > 0:
            layer, below = dense_in(work, parameters, index), neurons_in(work, index - 1, n_rows)
            dense.backward_to_inputs(layer, own.grad_sums, below.slopes, own.spare, below.grad_sums)
            own = below
    curve.backward(batch.blends, own.grad_sums, grad_tables.curves)
    embedding.backward(batch.one_hot, own.grad_sums, grad_tables.embeddings)
    grid.backward(batch.grid_blends, own.grad_sums, grad_tables.grids)


@kernel
def add_predictions(
    inputs: Inputs,
    order: np.ndarray,
    share: float,
    all_kept: np.ndarray,
    work: Workspace,
    parameters: np.ndarray,
    predictions_out: np.ndarray,
) -> None:
    """Add `share` times the prediction for each row of `order` to (len(order), n_outputs)."""
    masks, together = Masks(all_kept, 0), as_matrix(predictions_out)
    for start in range(0, len(order), work.capacity):
        rows = order[start : start + work.capacity]
        load_batch(inputs, rows, work)
        forward(parameters, work, len(rows), masks, False)
        predictions = batch_in(work, len(rows)).predictions
        for row in range(len(rows)):
            for output in range(predictions.n_columns):
                together[start + row][output] += share * predictions[row][output]
