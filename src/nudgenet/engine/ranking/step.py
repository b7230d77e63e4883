"""A training step of the ranking network: show part of a history, and predict the rest.

vectors = embeddings + features @ feature_embeddings      a row for each item
hidden  = history @ vectors
logits  = hidden @ vectors.T + history @ companions + priors

A step scores only the hidden items and a sample of the others, so its cost does not grow with the
catalogue. `net` scores them all.
"""

from typing import Any, NamedTuple

import numpy as np

from nudgenet.engine.cpu.compiling import expanded, helper, kernel
from nudgenet.engine.cpu.matrix import (
    add_row,
    as_matrix,
    columns_of,
    dot_row,
    fill,
    prefetch_row,
    rows_of,
    view,
)
from nudgenet.engine.cpu.memory import PAD, REGION, Arena, aligned_zeros
from nudgenet.engine.cpu.products import matmul, matmul_plus, transpose
from nudgenet.engine.cpu.selection import EXCLUDED
from nudgenet.engine.cpu.sparse import Ragged, add_product, add_transposed_product, entries
from nudgenet.engine.cpu.vectors import at
from nudgenet.engine.layers import activations, companions, embedding
from nudgenet.engine.layers.dropout import Masks
from nudgenet.engine.optimizers import rowwise
from nudgenet.engine.ranking.batch import (
    Batch,
    Choices,
    draw,
    forget_column,
    slot_for,
    sparse,
    uniform,
)
from nudgenet.engine.ranking.loss import sampled_softmax

_AHEAD = 6  # Rows of the table that are fetched before they are needed.


class Parameters(NamedTuple):
    """`table` has a row for each item, then one for each feature. `priors` are not trained."""

    table: np.ndarray
    companions: Ragged
    priors: np.ndarray


class Options(NamedTuple):
    """
    hiding: the share of a history that is hidden
    embedding_dropout: how often an item with features goes without its own embedding, as new
        items must
    companion_rate: a factor on the learning rate
    """

    hiding: float
    decay: float
    embedding_dropout: float
    companion_rate: float
    seed: int


class Values(NamedTuple):
    """The regions of a step's working memory. Those of `vectors` and its gradient are by slot."""

    vectors: Any
    grad_vectors: Any
    sampled: Any  # The sampled items' vectors, transposed.
    priors: Any
    hidden: Any
    slopes: Any
    grad_hidden: Any
    logits: Any  # The sampled items', then the user's own hidden items'.


def new_workspace(
    batch: Batch, n_slots: int, n_sampled: int, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """The memory for a step, and the regions in it of each of `Values`."""
    arena, n_users = Arena(), len(batch.users)
    regions = Values(
        vectors=arena.weights(n_slots, width),
        grad_vectors=arena.weights(n_slots, width),
        sampled=arena.weights(width, n_sampled),
        priors=arena.table(1, n_sampled),
        hidden=arena.batch(n_users, width),
        slopes=arena.batch(n_users, width),
        grad_hidden=arena.batch(n_users, width),
        logits=arena.batch(n_users, len(batch.multiplicities)),
    )
    return aligned_zeros(arena.size, np.float32), np.array([*regions], REGION)


@kernel
def train_steps(
    choices: Choices,
    rates: np.ndarray,
    steps_before: int,
    options: Options,
    unit_masks: np.ndarray,
    batch: Batch,
    memory: np.ndarray,
    regions: np.ndarray,
    optimizer: np.ndarray,
    parameters: Parameters,
) -> float:
    """One step for each learning rate. Returns the sum of the users' losses."""
    work, loss = _values_in(memory, regions), 0.0
    for index in range(len(rates)):
        step, rate = steps_before + index, rates[index]
        draw(choices, work.sampled.n_columns, options.hiding, options.seed, step, batch)
        n_items = batch.sizes[1]
        loss += _gradients(choices, rate, step, options, unit_masks, batch, work, parameters)
        for slot in range(batch.sizes[1]):
            prefetch_row(parameters.table, batch.rows[min(slot + _AHEAD, batch.sizes[1] - 1)])
            row, gradient = batch.rows[slot], rows_of(work.grad_vectors, slot, 1)
            if slot >= n_items or _is_embedded(choices, options, step, row):
                state, weights = as_matrix(optimizer)[row], as_matrix(parameters.table)[row]
                rowwise.update(rate, options.decay, gradient, state, weights)
            fill(0, gradient)
    return loss


@kernel
def find_gradients(
    choices: Choices,
    rate: float,
    step: int,
    options: Options,
    unit_masks: np.ndarray,
    batch: Batch,
    memory: np.ndarray,
    regions: np.ndarray,
    parameters: Parameters,
) -> float:
    """For a batch that is drawn already. Only the companions are updated."""
    work = _values_in(memory, regions)
    return _gradients(choices, rate, step, options, unit_masks, batch, work, parameters)


@expanded
def _gradients(
    choices: Choices,
    rate: float,
    step: int,
    options: Options,
    unit_masks: np.ndarray,
    batch: Batch,
    work: Values,
    parameters: Parameters,
) -> float:
    """Predict, loss, backpropagate."""
    _item_vectors(choices, parameters, options, step, batch, work)
    _forward(parameters, Masks(unit_masks, step), batch, work)
    loss = 0.0
    for row in range(len(batch.users)):
        loss += _compare(choices, parameters, rate * options.companion_rate, row, batch, work)
    _backward(choices.features, batch, work)
    return loss


@expanded
def _values_in(memory: np.ndarray, regions: np.ndarray) -> Values:
    return Values(
        view(memory, regions[0]),
        view(memory, regions[1]),
        view(memory, regions[2]),
        view(memory, regions[3]),
        view(memory, regions[4]),
        view(memory, regions[5]),
        view(memory, regions[6]),
        view(memory, regions[7]),
    )


@expanded
def _is_embedded(choices: Choices, options: Options, step: int, item: int) -> bool:
    dropout = options.embedding_dropout * (choices.features.counts[item] > 0)
    return choices.has_embedding[item] & (uniform(~options.seed - step, ~item) >= dropout)


@helper
def _item_vectors(
    choices: Choices,
    parameters: Parameters,
    options: Options,
    step: int,
    batch: Batch,
    work: Values,
) -> None:
    table, features = as_matrix(parameters.table), choices.features
    for slot in range(batch.sizes[1]):
        item, vector = batch.rows[slot], work.vectors[slot]
        prefetch_row(parameters.table, batch.rows[min(slot + _AHEAD, batch.sizes[1] - 1)])
        fill(0, rows_of(work.vectors, slot, 1))
        if _is_embedded(choices, options, step, item):
            add_row(table, item, 1.0, vector)
        for entry in entries(features, item):
            row = len(features.counts) + features.columns[entry]
            add_row(table, row, features.values[entry], vector)


@helper
def _forward(parameters: Parameters, masks: Masks, batch: Batch, work: Values) -> None:
    """As far as the logits of the sampled items, which all users share, without the companions."""
    n_sampled = work.sampled.n_columns
    fill(0, work.hidden)
    embedding.forward(work.vectors, sparse(batch.shown), work.hidden)
    activations.forward(activations.IDENTITY, work.hidden, masks, True, work.hidden, work.slopes)
    fill(EXCLUDED, work.priors)
    for slot in range(batch.sizes[0]):
        work.priors[0][slot] = parameters.priors[batch.rows[slot]]
    transpose(rows_of(work.vectors, 0, n_sampled), work.sampled)
    matmul_plus(work.hidden, work.sampled, work.priors, columns_of(work.logits, 0, n_sampled))


@helper
def _compare(
    choices: Choices, parameters: Parameters, rate: float, row: int, batch: Batch, work: Values
) -> float:
    """Finish one user's logits, and replace them with their gradient. Returns the loss.

    The companions learn here, since `column_of` is this user's. The gradient of the hidden items'
    logits is left in `batch.hidden`.
    """
    shown, hidden, histories = sparse(batch.shown), sparse(batch.hidden), choices.histories
    logits, first, n_hidden = work.logits[row], work.sampled.n_columns, hidden.counts[row]
    own_logits = columns_of(rows_of(work.logits, row, 1), first, work.logits.n_columns - first)
    if not n_hidden:
        fill(0, rows_of(work.logits, row, 1))
        return 0.0

    fill(EXCLUDED, own_logits)
    for entry in entries(histories, batch.users[row]):  # Nothing liked is a wrong answer.
        if histories.values[entry] > 0:
            logits[batch.column_of[histories.columns[entry]]] = EXCLUDED
    for index in range(n_hidden):
        slot = hidden.columns[row][index]
        item, affinity = batch.rows[slot], dot_row(work.vectors, slot, work.hidden[row])
        logits[first + index] = affinity + parameters.priors[item]
        batch.column_of[item] = first + index
    for index in range(shown.counts[row]):
        item, value = batch.rows[shown.columns[row][index]], shown.values[row][index]
        companions.forward(parameters.companions, item, value, batch.column_of, logits)

    multiplicities, n_logits = at(batch.multiplicities, 0), work.logits.n_columns - PAD
    loss = sampled_softmax(logits, multiplicities, n_logits, first, hidden.values[row], n_hidden)
    fill(0, columns_of(rows_of(work.logits, row, 1), n_logits, PAD))

    for index in range(shown.counts[row]):
        item, value = batch.rows[shown.columns[row][index]], shown.values[row][index]
        layer = parameters.companions
        companions.backward_and_update(layer, item, value, batch.column_of, logits, rate)
    for index in range(n_hidden):
        slot, hidden.values[row][index] = hidden.columns[row][index], logits[first + index]
        forget_column(batch, batch.rows[slot])
        if slot < batch.sizes[0]:
            batch.column_of[batch.rows[slot]] = slot
    return loss


@helper
def _backward(features: Ragged, batch: Batch, work: Values) -> None:
    """A vector is both an input's weights and an output's, so it has a gradient from each."""
    n_sampled, hidden = work.sampled.n_columns, sparse(batch.hidden)
    grad_logits = columns_of(work.logits, 0, n_sampled)
    matmul(grad_logits.T, work.hidden, rows_of(work.grad_vectors, 0, n_sampled))
    add_transposed_product(hidden, work.hidden, work.grad_vectors)

    matmul(grad_logits, rows_of(work.vectors, 0, n_sampled), work.grad_hidden)
    add_product(hidden, work.vectors, work.grad_hidden)
    activations.backward(work.grad_hidden, work.slopes, work.grad_hidden)
    embedding.backward(sparse(batch.shown), work.grad_hidden, work.grad_vectors)

    for slot in range(batch.sizes[1]):  # The features' slots come after these.
        for entry in entries(features, batch.rows[slot]):
            own = slot_for(batch, len(features.counts) + features.columns[entry])
            add_row(work.grad_vectors, slot, features.values[entry], work.grad_vectors[own])
