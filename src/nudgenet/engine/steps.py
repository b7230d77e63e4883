"""The two loops that Python calls: many training steps, or many predictions, without the GIL."""

import numpy as np

from nudgenet.engine.compiling import inlined, kernel
from nudgenet.engine.dropout import Masks
from nudgenet.engine.layout import Examples, Inputs, Workspace
from nudgenet.engine.losses import judge
from nudgenet.engine.optimizers import Optimizer, update
from nudgenet.engine.passes import backward, forward, lookups_in, take_rows
from nudgenet.engine.vectors import at, prefetch


@inlined
def _prefetch_row(array: np.ndarray, row: int) -> None:
    for column in range(0, array.shape[1], 16):
        prefetch(at(array, row * array.shape[1] + column))


@kernel
def train_steps(
    examples: Examples,
    order: np.ndarray,
    rates: np.ndarray,
    steps_before: int,
    unit_masks: np.ndarray,
    lookup_masks: np.ndarray,
    work: Workspace,
    optimizer: Optimizer,
    parameters: np.ndarray,
    losses_out: np.ndarray,
) -> None:
    """Predict, measure the loss, backpropagate and update, once per entry of `rates`.

    Batches of `work.capacity` rows are taken from `order`; the last may be short.
    Each target's weighted loss is added to `losses_out`.
    """
    last, n_targets = work.layers[-1], examples.targets.shape[1]
    for step in range(len(rates)):
        count, start = steps_before + step + 1, step * work.capacity
        rows, n_rows = at(order, start), min(work.capacity, len(order) - start)
        take_rows(examples.inputs, rows, n_rows, Masks(at(lookup_masks, 0), -count), work)
        forward(parameters, n_rows, Masks(at(unit_masks, 0), count), True, work)
        for row in range(n_rows):
            if start + n_rows + row < len(order):  # Shuffled rows are seldom in the cache.
                coming = rows[n_rows + row]
                _prefetch_row(examples.inputs.numbers, coming)
                _prefetch_row(examples.inputs.positions, coming)
                _prefetch_row(examples.inputs.codes, coming)
                prefetch(at(examples.targets, coming * n_targets))
                prefetch(at(examples.weights, coming * n_targets))
            judge(
                work.heads,
                at(work.values, work.predictions + row * last.stride),
                at(examples.targets, rows[row] * n_targets),
                at(examples.weights, rows[row] * n_targets),
                1 / work.capacity,
                at(losses_out, 0),
                at(work.values, last.deltas + row * last.stride),
            )
        backward(parameters, n_rows, work, optimizer.gradients)
        update(optimizer, count, rates[step], lookups_in(work), n_rows, parameters)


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
    last, masks = work.layers[-1], Masks(at(all_kept, 0), 0)
    for start in range(0, len(order), work.capacity):
        n_rows = min(work.capacity, len(order) - start)
        take_rows(inputs, at(order, start), n_rows, masks, work)
        forward(parameters, n_rows, masks, False, work)
        for row in range(n_rows):
            predicted = at(work.values, work.predictions + row * last.stride)
            added = at(predictions_out, (start + row) * last.n_units)
            for output in range(last.n_units):
                added[output] += share * predicted[output]
