"""One history through the training step's own passes, with every item in the softmax."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nudgenet.engine.cpu.memory import Region, padded
from nudgenet.engine.cpu.sparse import Ragged
from nudgenet.engine.layers.dropout import mask_pool
from nudgenet.engine.ranking.batch import Batch, Choices
from nudgenet.engine.ranking.net import RankingNet
from nudgenet.engine.ranking.step import Options, Parameters, Values, find_gradients, new_workspace


class RankingStep(NamedTuple):
    """`deltas` are the gradient of each item's logit. `net` is as the step leaves it."""

    hidden: np.ndarray
    loss: float
    deltas: np.ndarray
    grad_hidden: np.ndarray
    grad_vectors: np.ndarray
    net: RankingNet


def trace_ranking_step(net: RankingNet, shown: Ragged, answer: int, rate: float) -> RankingStep:
    """One plain step of descent, on a copy. `shown` has one row, which lacks the `answer`."""
    n_items, n_shown = net.n_items, len(shown.columns)
    history = Ragged.of(
        np.array([n_shown + 1]), np.append(shown.columns, answer), np.append(shown.values, 1)
    )
    choices = Choices.new(history, Ragged.empty(n_items), np.ones(n_items, bool), 1)
    batch = Batch.new(1, n_items, padded(n_items), padded(n_shown + 1))
    batch.rows[:] = batch.slot_of[:] = batch.column_of[:] = np.arange(n_items)
    batch.sizes[:], batch.multiplicities[:] = n_items, 1
    batch.shown.slots[0, :n_shown], batch.shown.values[0, :n_shown] = shown.columns, shown.values
    batch.hidden.slots[0, 0], batch.hidden.values[0, 0] = answer, 1
    batch.shown.counts[0], batch.hidden.counts[0] = n_shown, 1

    memory, regions = new_workspace(batch, padded(n_items), padded(n_items), net.width)
    layer = net.companions.with_values(net.companions.values)
    masks = mask_pool(0, net.width, np.float32, np.random.default_rng(0))
    parameters, options = Parameters(net.vectors, layer, net.priors), Options(0.0, 0.0, 0.0, 1.0, 0)
    loss = find_gradients(choices, rate, 0, options, masks, batch, memory, regions, parameters)

    work = Values(*(Region(*region).of(memory) for region in regions.tolist()))
    deltas, grad_vectors = work.logits[0, :n_items], work.grad_vectors[:n_items]
    deltas[answer] = batch.hidden.values[0, 0]
    stepped = replace(net, vectors=net.vectors - np.float32(rate) * grad_vectors, companions=layer)
    return RankingStep(work.hidden[0], loss, deltas, work.grad_hidden[0], grad_vectors, stepped)
