"""A sparse layer from items straight to scores: each item has a weight for its few companions.

It holds the small niches that a narrow hidden layer has no room for. Its weights are positive, and
start from how often two items are chosen together. From zero, they would only memorise histories.
"""

import numpy as np

from nudgenet.engine.cpu.compiling import helper, kernel
from nudgenet.engine.cpu.matrix import as_matrix
from nudgenet.engine.cpu.selection import replace_worst
from nudgenet.engine.cpu.sparse import Ragged, entries
from nudgenet.engine.cpu.vectors import Row

N_COMPANIONS = 50
FEWEST_USERS = 2  # What one user alone chose would be that user's history.
_SOURCE_POWER, _TARGET_POWER = 0.7, 0.4  # Of the two items' popularities, which divide a weight.
_LARGEST_STEP = 0.5


@kernel
def _strongest(
    histories: Ragged,
    choices: Ragged,
    users: np.ndarray,
    reach: int,
    discounts: np.ndarray,
    tallies: np.ndarray,
    met: np.ndarray,
    weights_out: np.ndarray,
    companions_out: np.ndarray,
) -> None:
    """Row i of `choices` has the places in `histories` of item i, and what each counts for."""
    tally, weights, companions = (
        as_matrix(tallies),
        as_matrix(weights_out),
        as_matrix(companions_out),
    )
    for item in range(len(choices.counts)):
        n_met = 0
        for choice in entries(choices, item):
            place, share = choices.columns[choice], choices.values[choice]
            first = max(histories.starts[users[place]], place - reach)
            for near in range(first, min(histories.starts[users[place] + 1], place + reach + 1)):
                other = histories.columns[near]
                met[n_met] = other
                n_met += tally[other][0] == 0
                tally[other][0] += np.float32(1)
                tally[other][1] += share * histories.values[near]
        for index in range(n_met):
            other = met[index]
            weight = tally[other][1] * discounts[other] * (tally[other][0] >= FEWEST_USERS)
            if weight > weights[item][0] and other != item:
                replace_worst(weight, other, weights.n_columns, weights[item], companions[item])
            tally[other][0] = tally[other][1] = 0


def initialize(likes: Ragged, n_items: int, reach: int) -> Ragged:
    """Each item's likeliest companions. `likes` has a row for each user, of values above 0.

    Only items within `reach` places of each other in a history count as chosen together, so the
    work grows with the choices and not with their square.
    """
    users, n_choices = likes.rows, len(likes.columns)
    means = np.bincount(users, likes.values, likes.n_rows) / np.maximum(likes.counts, 1)
    likes = likes.with_values(likes.values / means[users])
    shares = likes.values / np.sqrt(likes.counts + 1)[users]
    choices = Ragged.of(np.ones(n_choices, int), likes.columns, shares).transposed(n_items)
    popularity = choices.counts + np.float32(1)
    weights = np.zeros((n_items, N_COMPANIONS), np.float32)
    companions = np.zeros(weights.shape, np.int32)
    tallies, met = np.zeros((n_items, 2), np.float32), np.zeros(n_items + 1, np.int32)
    discounts = popularity**-_TARGET_POWER
    _strongest(likes, choices, users, reach, discounts, tallies, met, weights, companions)
    weights *= popularity[:, None] ** -_SOURCE_POWER
    is_kept = weights > 0
    return Ragged.of(is_kept.sum(axis=1), companions[is_kept], weights[is_kept])


@helper
def forward(layer: Ragged, item: int, value: float, column_of: np.ndarray, logits_out: Row) -> None:
    """Add what one chosen item says. Item j's logit is at `column_of[j]`."""
    for entry in entries(layer, item):
        logits_out[column_of[layer.columns[entry]]] += layer.values[entry] * value


@helper
def backward_and_update(
    layer: Ragged, item: int, value: float, column_of: np.ndarray, grad_logits: Row, rate: float
) -> None:
    """Exponentiated gradient descent (Kivinen and Warmuth 1997), which keeps weights positive.

    A weight's gradient is its input times its logit's. It is used at once, so it is never stored.
    """
    factor, limit = np.float32(rate * value), np.float32(_LARGEST_STEP)
    for entry in entries(layer, item):
        step = factor * grad_logits[column_of[layer.columns[entry]]]
        layer.values[entry] -= layer.values[entry] * max(min(step, limit), -limit)
