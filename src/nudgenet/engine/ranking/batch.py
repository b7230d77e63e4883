"""Drawing a batch: some users, what is shown and hidden of each, and items to compare with.

Every draw is a hash of the seed and the step, so training can be cut anywhere and carried on.
Each row of the table that the batch uses gets a slot, the sampled items first.
"""

from typing import NamedTuple

import numpy as np

from nudgenet.engine.cpu.compiling import helper, inlined
from nudgenet.engine.cpu.matrix import as_matrix
from nudgenet.engine.cpu.memory import PAD
from nudgenet.engine.cpu.sparse import Ragged, Sparse
from nudgenet.engine.cpu.vectors import at

_GOLDEN = 0.6180339887498949  # Its multiples spread evenly, so users take turns.
_SAMPLING_POWER = 0.75  # Of an item's popularity.


class Choices(NamedTuple):
    """What a ranking network learns from.

    histories: a row for each user, in order. Values have a length of 1, and a dislike is negative.
    features: a row for each item, of its own columns
    has_embedding: for each item, whether it has weights of its own
    user_shares: the running sum of each user's chance of being drawn
    by_popularity, chances, chance_sums: the items, and the chance of each being in a sample
    """

    histories: Ragged
    features: Ragged
    has_embedding: np.ndarray
    user_shares: np.ndarray
    by_popularity: np.ndarray
    chances: np.ndarray
    chance_sums: np.ndarray

    @classmethod
    def new(
        cls, histories: Ragged, features: Ragged, has_embedding: np.ndarray, n_sampled: int
    ) -> "Choices":
        """Long histories are drawn more often, and popular items."""
        lengths = np.sqrt(histories.counts) * (histories.counts > 1)
        counts = np.bincount(histories.columns, minlength=features.n_rows)
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        sizes, chances = counts[order] ** _SAMPLING_POWER, np.ones(len(order))
        if len(order) > n_sampled:
            # The most popular are in every sample, and the others share the places that are left.
            scales = (n_sampled - np.arange(n_sampled)) / np.cumsum(sizes[::-1])[::-1][:n_sampled]
            chances = np.minimum(sizes * scales[np.argmax(sizes[:n_sampled] * scales < 1)], 1)
        shares = np.cumsum(lengths) / max(lengths.sum(), 1)
        return cls(histories, features, has_embedding, shares, order, chances, np.cumsum(chances))


class Entries(NamedTuple):
    """The arrays of a `Sparse`, whose columns are slots."""

    counts: np.ndarray
    slots: np.ndarray
    values: np.ndarray


class Batch(NamedTuple):
    """
    slot_of, rows: from a row of the table to its slot or -1, and back
    sizes: how many slots are sampled items, and how many are in use
    column_of: where each item's logit is. Items that have none share the last `PAD` columns.
    multiplicities: for each logit, how many items of the catalogue it stands for
    """

    users: np.ndarray
    shown: Entries
    hidden: Entries
    slot_of: np.ndarray
    rows: np.ndarray
    sizes: np.ndarray
    column_of: np.ndarray
    multiplicities: np.ndarray

    @classmethod
    def new(cls, n_users: int, n_rows: int, n_sampled: int, window: int) -> "Batch":
        size = n_users, window
        shown, hidden = (
            Entries(np.zeros(n_users, "i4"), np.zeros(size, "i4"), np.zeros(size, "f4"))
            for _ in range(2)
        )
        slot_of, rows = np.full(n_rows, -1, np.int32), np.zeros(n_rows, np.int32)
        column_of = (n_sampled + window + np.arange(n_rows) % PAD).astype(np.int32)
        users, sizes = np.zeros(n_users, np.int64), np.zeros(2, np.int64)
        multiplicities = np.zeros(n_sampled + window + PAD, np.float32)
        return cls(users, shown, hidden, slot_of, rows, sizes, column_of, multiplicities)


@inlined
def sparse(entries: Entries) -> Sparse:
    return Sparse(at(entries.counts, 0), as_matrix(entries.slots), as_matrix(entries.values))


@inlined
def uniform(seed: int, index: int) -> float:
    mixed = (seed * 0x1E3779B97F4A7C15 + index) * 0x2545F4914F6CDD1D
    mixed = (mixed ^ ((mixed >> 32) & 0xFFFFFFFF)) * 0x5851F42D4C957F2D
    return ((mixed >> 40) & 0xFFFFFF) / 2**24


@inlined
def _first_above(sums: np.ndarray, point: float) -> int:
    low, high = 0, len(sums) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if sums[middle] > point else (middle + 1, high)
    return low


@inlined
def slot_for(batch: Batch, row: int) -> int:
    if batch.slot_of[row] < 0:
        batch.slot_of[row], batch.rows[batch.sizes[1]] = batch.sizes[1], row
        batch.sizes[1] += 1
    return batch.slot_of[row]


@inlined
def forget_column(batch: Batch, item: int) -> None:
    batch.column_of[item] = len(batch.multiplicities) - PAD + item % PAD


@inlined
def _sample_items(choices: Choices, n_sampled: int, seed: int, batch: Batch) -> None:
    """One from each stratum of popularity. A catalogue no larger than the sample is all there."""
    for column in range(len(batch.multiplicities)):
        batch.multiplicities[column] = column >= n_sampled
    for stratum in range(min(n_sampled, len(choices.chances))):
        rank = _first_above(choices.chance_sums, stratum + uniform(seed, -1 - stratum))
        item = choices.by_popularity[rank]
        batch.column_of[item] = slot_for(batch, item)
        batch.multiplicities[batch.column_of[item]] += 1 / choices.chances[rank]
    batch.sizes[0] = batch.sizes[1]


@inlined
def _split_history(histories: Ragged, row: int, hiding: float, seed: int, batch: Batch) -> None:
    """Of a window on the history, hide some likes. What is shown is scaled up to stand for all."""
    user, shown, hidden = batch.users[row], sparse(batch.shown), sparse(batch.hidden)
    length, n_shown, n_hidden = histories.counts[user], 0, 0
    window = min(length, shown.values.n_columns)
    first = histories.starts[user] + int(uniform(seed, -1) * (length + window)) - window
    first = min(max(first, histories.starts[user]), histories.starts[user + 1] - window)
    for entry in range(first, first + window):
        slot, value = slot_for(batch, histories.columns[entry]), histories.values[entry]
        is_hidden = uniform(seed, entry) < hiding
        hidden.columns[row][n_hidden], hidden.values[row][n_hidden] = slot, value
        shown.columns[row][n_shown], shown.values[row][n_shown] = slot, value
        n_hidden, n_shown = n_hidden + (is_hidden & (value > 0)), n_shown + (not is_hidden)
    for index in range(n_shown):
        shown.values[row][index] *= length / n_shown
    shown.counts[row], hidden.counts[row] = n_shown, n_hidden


@helper
def draw(
    choices: Choices, n_sampled: int, hiding: float, seed: int, step: int, batch: Batch
) -> None:
    for slot in range(batch.sizes[1]):
        batch.slot_of[batch.rows[slot]] = -1
    for slot in range(batch.sizes[0]):
        forget_column(batch, batch.rows[slot])
    batch.sizes[1] = 0
    _sample_items(choices, n_sampled, seed + step, batch)
    for row in range(len(batch.users)):
        turn = seed + step * len(batch.users) + row
        batch.users[row] = _first_above(choices.user_shares, turn * _GOLDEN % 1)
        _split_history(choices.histories, row, hiding, -1 - turn, batch)
