"""A digest of each row that its copies share, even where they were rounded or stamped."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nudgenet.engine import Inputs
from nudgenet.features.encoder import Encoder

_SAMPLE_CELLS, _FEWEST_SAMPLED = 300_000, 1000
_BLOCK_ROWS, _COLUMN_GROUPS = 8192, 3
_ROUNDINGS = (2**-4, 2**-9)  # In interquartile ranges: for copies that were saved less exactly.
_CROWDED = 0.2  # Rows that fill this share of their columns' combinations repeat by chance.
FEW_COPIES = 4  # A larger set is one of copies only if its target never varies.
ALIKE = 0.01  # Of the target's standard deviation.
_ENOUGH_PAIRS, _WORTH_FINDING = 10, 0.02  # Near copies, as a count and as a share of the rows.


class Hasher(NamedTuple):
    """Of what the networks see of a row, so a column that was left out plays no part."""

    multipliers: np.ndarray  # One for each encoded number and code.
    step: float = 0.0  # If not 0, scaled numbers are first rounded to it.

    def _bits(self, inputs: Inputs) -> np.ndarray:
        numbers = (
            np.rint(inputs.numbers / self.step) + np.float32(0) if self.step else inputs.numbers
        )
        return np.hstack([numbers.view(np.uint32), inputs.codes.view(np.uint32)])

    def digests(self, inputs: Inputs) -> np.ndarray:
        starts = range(0, inputs.n_rows or 1, _BLOCK_ROWS)
        blocks = (self._bits(inputs.take(slice(at, at + _BLOCK_ROWS))) for at in starts)
        return np.concatenate([np.einsum("rc,c->r", own, self.multipliers) for own in blocks])

    def by_column(self, inputs: Inputs, cells: Sequence[list[int]]) -> np.ndarray:
        """Each column's part of the digests, which is that of its `cells`."""
        terms = (self._bits(inputs) * self.multipliers).T
        return np.array([terms[own].sum(axis=0) for own in cells])


def _n_distinct(hashes: np.ndarray) -> np.ndarray:
    ordered = np.sort(hashes)
    return 1 + np.count_nonzero(ordered[..., 1:] != ordered[..., :-1], axis=-1)


def _has_twin(hashes: np.ndarray) -> np.ndarray:
    order = np.argsort(hashes)
    is_repeat, has_twin = np.diff(hashes[order]) == 0, np.zeros(len(hashes), bool)
    has_twin[order[1:][is_repeat]] = has_twin[order[:-1][is_repeat]] = True
    return has_twin


def _is_crowded(by_column: np.ndarray) -> bool:
    """Whether the distinct rows take up much of what their columns could express."""
    order = np.argsort(whole := by_column.sum(axis=0))
    distinct, room = order[np.append(True, np.diff(whole[order]) != 0)], 1.0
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
    is_different = np.abs(np.diff(target)) > ALIKE * target.std()
    n_differing = int(is_different[is_pair].sum())
    by_chance = is_pair.sum() * is_different[loose[1:] != loose[:-1]].mean()
    return is_pair.sum() < FEW_COPIES * n_sets and by_chance >= _ENOUGH_PAIRS * max(n_differing, 1)


def _n_joined(whole: np.ndarray, some_columns: np.ndarray) -> np.ndarray:
    """For each of these columns, how many fewer distinct rows there are without it."""
    rows = np.flatnonzero(_has_twin(whole - some_columns.sum(axis=0)))  # No others can be joined.
    return _n_distinct(whole[rows]) - _n_distinct(whole[rows] - some_columns.take(rows, axis=1))


def _stamp_column(by_column: np.ndarray, target: np.ndarray, least: float) -> int | None:
    """A column in which alone copies differ, such as the time or the source of an export."""
    whole = by_column.sum(axis=0)
    parts = np.array_split(by_column, min(len(by_column), _COLUMN_GROUPS))
    n_joined = np.concatenate([_n_joined(whole, part) for part in parts])
    column = int(n_joined.argmax())
    if n_joined[column] < least or _is_crowded(np.delete(by_column, column, axis=0)):
        return None
    return column if _are_near_copies(whole - by_column[column], whole, target) else None


def fit_hasher(encoder: Encoder, inputs: Inputs, target: np.ndarray, seed: int) -> Hasher | None:
    """None where rows repeat by nature."""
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
    hasher, sample, target = Hasher(multipliers), inputs.take(rows), np.nan_to_num(target[rows])
    if _is_crowded(by_column := hasher.by_column(sample, cells)):
        return None
    least, exact = (
        max(_ENOUGH_PAIRS, _WORTH_FINDING * n_sampled**2 / inputs.n_rows),
        by_column.sum(axis=0),
    )
    n_exact = _n_distinct(exact)
    for rounding in (Hasher(multipliers, step) for step in _ROUNDINGS):
        if n_exact - _n_distinct(loose := rounding.digests(sample)) < least:
            break
        if _are_near_copies(loose, exact, target) and not _is_crowded(
            rounding.by_column(sample, cells)
        ):
            return rounding
    if (stamp := _stamp_column(by_column, target, least)) is not None:
        multipliers[cells[stamp]] = 0
    return hasher
