"""The part of the first layer that looks weights up, where the rest multiplies.

A category or a word adds its own row of weights to the sums. A curve adds a blend of the two rows
either side of a number's position. So the cost does not grow with the categories or the bins.
"""

from typing import Any, NamedTuple

import numpy as np

from nudgenet.engine.compiling import helper, inlined
from nudgenet.engine.dropout import Masks, draw_mask
from nudgenet.engine.tile import Matrix
from nudgenet.engine.vectors import Pointer, at, lanes, loader, multiply_add, store


class Lookups(NamedTuple):
    """For each row of a batch: how many table rows it uses, which, and in what share."""

    counts: Pointer
    rows: Pointer
    shares: Pointer
    stride: int


@helper
def find_lookups(
    curves: np.ndarray,
    positions: Pointer,
    codes: Pointer,
    n_slots: int,
    masks: Masks,
    row: int,
    lookups_out: Lookups,
) -> None:
    start = row * lookups_out.stride
    rows, shares = at(lookups_out.rows, start), at(lookups_out.shares, start)
    kept = draw_mask(masks, row)
    count = 0
    for index in range(len(curves)):
        curve = curves[index]
        place = positions[index] * curve.stretch + curve.shift
        below = int(place)
        rows[count], shares[count] = curve.first + below, kept[index] * (below + 1 - place)
        rows[count + 1], shares[count + 1] = curve.first + below + 1, kept[index] * (place - below)
        count += 2 * (kept[index] > 0)
    for slot in range(n_slots):
        rows[count], shares[count] = codes[slot], kept[len(curves) + slot]
        count += (codes[slot] >= 0) & (shares[count] > 0)
    lookups_out.counts[row] = count


def _strip(n_vectors: int) -> Any:
    """Make the loop over one row's lookups, for a strip of units that stays in registers."""
    load = loader(n_vectors)

    @inlined
    def run(table: Matrix, lookups: Lookups, row: int, units: Pointer, backward: bool) -> int:
        strip = load(units, 0)
        first = row * lookups.stride
        if backward:
            for index in range(first, first + lookups.counts[row]):
                entry = at(table.data, lookups.rows[index] * table.stride)
                store(entry, 0, multiply_add(strip, lookups.shares[index], load(entry, 0)))
        else:
            for index in range(first, first + lookups.counts[row]):
                entry = at(table.data, lookups.rows[index] * table.stride)
                strip = multiply_add(load(entry, 0), lookups.shares[index], strip)
            store(units, 0, strip)
        return n_vectors * lanes(units)

    return run


_eight_vectors, _four_vectors, _one_vector = _strip(8), _strip(4), _strip(1)


@helper
def apply_lookups(
    table: Matrix, lookups: Lookups, units: Matrix, n_rows: int, n_units: int, backward: bool
) -> None:
    """Forward, add the table's rows to the units' sums.

    Backward, `units` holds deltas and `table` gradients: add each delta to the rows that it used.
    """
    unit = 0
    while unit < n_units:
        strip = Matrix(at(table.data, unit), table.stride)
        n_vectors = -((unit - n_units) // lanes(table.data))
        done = 0
        for row in range(n_rows):
            own = at(units.data, row * units.stride + unit)
            if n_vectors >= 8:
                done = _eight_vectors(strip, lookups, row, own, backward)
            elif n_vectors >= 4:
                done = _four_vectors(strip, lookups, row, own, backward)
            else:
                done = _one_vector(strip, lookups, row, own, backward)
        unit += done
