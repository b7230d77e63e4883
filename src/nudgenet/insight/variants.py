"""Predictions for rows that differ from known rows in a few columns, without reading the rest.

The first layer adds up a term for each column. On a wide table that is nearly all of the work, so
the terms of the columns that stay are added once, and narrow networks take it from there.
"""

import threading
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from nudgenet.engine import Inputs, Net, predict_together
from nudgenet.features.encoder import Encoder
from nudgenet.insight.slicing import Places, first_sums, narrowed

_WIDE = 100  # Columns. With fewer, whole networks are as quick.
NEIGHBOURS = 64  # Columns that share their narrow networks, which take time to build.


def _places(encoder: Encoder, columns: Iterable[int]) -> Places:
    """With all of the extrapolation's numbers, some of which depend on two columns."""
    own = [encoder.indices[column] for column in columns]
    numbers, *others = (
        np.array([index for each in own for index in getattr(each, name)], int)
        for name in Places._fields
    )
    return Places(np.r_[numbers, encoder.scaler.n_numbers : encoder.n_numbers], *others)


class _NarrowMember:
    def __init__(self, net: Net, kept: Places, rows: Inputs, sums: np.ndarray) -> None:
        self._net, self._slots = narrowed(net, kept), kept.slots
        self._numbers, self._positions = kept.first_numbers(net.shape), kept.positions
        self._direct = np.array(net.shape.direct.columns, int)
        self._new_codes = np.full(net.shape.n_codes + 1, -1, np.int32)  # The last is for -1.
        self._new_codes[kept.codes] = np.arange(len(kept.codes))
        self._rest = sums - first_sums(self._net).predict(self._inputs(rows, 0 * sums))

    def _inputs(self, rows: Inputs, rest: np.ndarray) -> Inputs:
        numbers = np.hstack([rest, rows.numbers[:, self._numbers], rows.numbers[:, self._direct]])
        codes = self._new_codes[rows.codes[:, self._slots]]
        return Inputs(numbers, rows.positions[:, self._positions], codes)

    def predict(self, variants: Inputs) -> np.ndarray:
        rest = self._rest.take(np.arange(variants.n_rows), axis=0, mode="wrap")
        return self._net.predict(self._inputs(variants, rest))


class Variants:
    """`predict_together`, for variants of `rows`. It may be used from several threads at once."""

    def __init__(
        self, encoder: Encoder, nets: Sequence[Net], shares: Sequence[float], rows: Inputs
    ) -> None:
        self._encoder, self._nets, self._shares, self._rows = encoder, nets, shares, rows
        self._members: dict[frozenset[int], list[_NarrowMember]] = {}
        self._building = threading.Lock()  # Or threads at neighbouring columns would each build.

    @cached_property
    def _sums(self) -> list[np.ndarray]:
        return [first_sums(net).predict(self._rows) for net in self._nets]

    @cached_property
    def _is_on_a_grid(self) -> list[bool]:
        """For each column. A grid's term depends on two, so every narrow network keeps them all."""
        axes = [axis for net in self._nets for grid in net.shape.grids for axis in grid]
        sources = {(axis.is_code, axis.source) for axis in axes}
        return [
            any(source in (own.slots if is_code else own.positions) for is_code, source in sources)
            for own in self._encoder.indices
        ]

    def _members_for(self, columns: Iterable[int]) -> list[_NarrowMember]:
        runs = frozenset(column // NEIGHBOURS for column in columns)
        if runs not in self._members:
            kept = np.isin(np.arange(len(self._encoder.columns)) // NEIGHBOURS, list(runs))
            places = _places(self._encoder, np.flatnonzero(kept | self._is_on_a_grid))
            pairs = zip(self._nets, self._sums, strict=True)
            self._members[runs] = [
                _NarrowMember(net, places, self._rows, own) for net, own in pairs
            ]
        return self._members[runs]

    def predict(self, variants: Inputs, columns: Iterable[int]) -> np.ndarray:
        """Variant i is row i of `rows`, going round again as needed, but for these columns."""
        if len(self._encoder.columns) < _WIDE:
            return predict_together(self._nets, self._shares, variants)
        with self._building:
            pairs = zip(self._shares, self._members_for(columns), strict=True)
        return np.sum([share * member.predict(variants) for share, member in pairs], axis=0)
