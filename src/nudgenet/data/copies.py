"""Rows that are copies of each other, which must never lie on both sides of a split.

Rows can also be alike by nature, as when the inputs are two yes-or-no columns. New rows will then
repeat old ones too, so those are split like any others.
"""

from collections.abc import Sequence

import numpy as np

from nudgenet.data.dataset import Dataset
from nudgenet.engine import Inputs
from nudgenet.features.encoder import Encoder

_SAMPLE_CELLS, _FEWEST_SAMPLED = 300_000, 1000
_CROWDED = 0.2  # Rows that fill this share of their columns' combinations repeat by chance.
_FEW_COPIES = 4  # A larger set is one of copies only if its target never varies.
_MANY_COPIES, _COMMON = 20, 0.02  # A set of more rows, and this share of all, is a usual case.
_ALIKE = 0.01  # Of the target's standard deviation.
_ENOUGH_PAIRS, _WORTH_FINDING = 10, 0.02  # Near copies, as a count and as a share of the rows.


def _bits(inputs: Inputs) -> np.ndarray:
    return np.hstack([inputs.numbers.view(np.uint32), inputs.codes.view(np.uint32)])


def digests(inputs: Inputs, multipliers: np.ndarray) -> np.ndarray:
    """A hash of what the networks see of each row, so a column that was left out plays no part."""
    blocks = (
        inputs.take(slice(start, start + 8192)) for start in range(0, inputs.n_rows or 1, 8192)
    )
    return np.concatenate([np.einsum("rc,c->r", _bits(each), multipliers) for each in blocks])


def _n_distinct(hashes: np.ndarray) -> np.ndarray:
    ordered = np.sort(hashes)
    return 1 + np.count_nonzero(ordered[..., 1:] != ordered[..., :-1], axis=-1)


def _is_crowded(by_column: np.ndarray) -> bool:
    """Whether the distinct rows take up much of what their columns could express."""
    _, distinct = np.unique(by_column.sum(axis=0), return_index=True)
    room = 1.0
    for hashes in by_column:
        counts = np.unique(hashes[distinct], return_counts=True)[1]
        room *= len(distinct) ** 2 / float(counts @ counts)
        if len(distinct) < _CROWDED * room:
            return False
    return True


def _are_near_copies(loose: np.ndarray, strict: np.ndarray, target: np.ndarray) -> bool:
    """Whether the rows that only `loose` joins come a few at a time, and agree on the target."""
    order = np.lexsort((strict, loose))
    loose, strict, target = loose[order], strict[order], target[order]
    is_pair = (loose[1:] == loose[:-1]) & (strict[1:] != strict[:-1])
    n_sets = len(np.unique(loose[1:][is_pair]))
    is_different = np.abs(np.diff(target)) > _ALIKE * target.std()
    n_differing = int(is_different[is_pair].sum())
    by_chance = is_pair.sum() * is_different[loose[1:] != loose[:-1]].mean()
    return is_pair.sum() < _FEW_COPIES * n_sets and by_chance >= _ENOUGH_PAIRS * max(n_differing, 1)


def _stamp_column(by_column: np.ndarray, target: np.ndarray, least: float) -> int | None:
    """A column in which alone copies differ, such as the time or the source of an export."""
    whole = by_column.sum(axis=0)
    n_joined = _n_distinct(whole) - _n_distinct(whole - by_column)
    column = int(n_joined.argmax())
    if n_joined[column] < least or _is_crowded(np.delete(by_column, column, axis=0)):
        return None
    return column if _are_near_copies(whole - by_column[column], whole, target) else None


def digest_multipliers(
    encoder: Encoder, inputs: Inputs, target: np.ndarray, seed: int
) -> np.ndarray | None:
    """One for each encoded number and code, or None where rows repeat by nature."""
    rng, n_numbers = np.random.default_rng(seed), inputs.numbers.shape[1]
    cells = [
        [*place.numbers, *(n_numbers + slot for slot in place.slots)] for place in encoder.indices
    ]
    multipliers = rng.integers(
        2**64, size=n_numbers + encoder.n_slots, dtype=np.uint64
    ) | np.uint64(1)
    multipliers[encoder.scaler.n_numbers : n_numbers] = 0  # They follow from the others.
    n_sampled = min(inputs.n_rows, max(_SAMPLE_CELLS // (len(multipliers) + 1), _FEWEST_SAMPLED))
    rows = np.sort(rng.choice(inputs.n_rows, n_sampled, replace=False))
    terms = (_bits(inputs.take(rows)) * multipliers).T
    by_column = np.array([terms[own].sum(axis=0) for own in cells])
    if _is_crowded(by_column):
        return None
    least = max(_ENOUGH_PAIRS, _WORTH_FINDING * n_sampled**2 / inputs.n_rows)
    if (stamp := _stamp_column(by_column, np.nan_to_num(target[rows]), least)) is not None:
        multipliers[cells[stamp]] = 0
    return multipliers


def _index_in(known: np.ndarray, block: Dataset) -> np.ndarray:
    """Each row's place among the `known` digests, which are in order, or -1."""
    if not len(known):
        return np.full(block.n_rows, -1)
    places = np.searchsorted(known, block.keys["digest"]).clip(max=len(known) - 1)
    return np.where(known[places] == block.keys["digest"], places, -1)


def _repeated_digests(blocks: Sequence[Dataset]) -> np.ndarray:
    if "digest" not in blocks[0].keys:
        return np.empty(0, np.uint64)
    ordered = np.concatenate([block.keys["digest"].copy() for block in blocks])
    ordered.sort()
    return np.unique(ordered[1:][ordered[1:] == ordered[:-1]])


class Copies:
    """The sets of copies among some blocks' rows. `strata` has the stratum of each set."""

    def __init__(self, blocks: Sequence[Dataset]) -> None:
        repeated = _repeated_digests(blocks)
        sizes, n_rows = np.zeros(len(repeated), int), 0
        lowest, highest = np.full((2, len(repeated)), [[np.inf], [-np.inf]])
        for block in blocks if len(repeated) else ():
            sets = _index_in(repeated, block)
            sets, strata = sets[sets >= 0], np.nan_to_num(block.strata[sets >= 0])
            np.add.at(sizes, sets, 1)
            np.minimum.at(lowest, sets, strata)
            np.maximum.at(highest, sets, strata)
            n_rows += block.n_rows
        is_unanimous = highest - lowest <= _ALIKE * np.nan_to_num(blocks[0].strata).std()
        is_usual_case = sizes > max(_MANY_COPIES, _COMMON * n_rows)
        are_copies = ((sizes <= _FEW_COPIES) | is_unanimous) & ~is_usual_case
        self._digests, self.strata = repeated[are_copies], lowest[are_copies]
        self.n_surplus = int((sizes[are_copies] - 1).sum())  # The rows that add nothing new.

    def set_of(self, block: Dataset) -> np.ndarray:
        """Each row's set, or -1 for a row with no copy."""
        return _index_in(self._digests, block)

    def sets_in(self, block: Dataset, rows: np.ndarray | slice) -> np.ndarray:
        """For each set, whether it has one of these rows. A last False stands for no set."""
        is_in = np.zeros(len(self._digests) + 1, bool)
        is_in[self.set_of(block)[rows]] = True
        is_in[-1] = False
        return is_in
