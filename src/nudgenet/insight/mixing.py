"""Rows that take some columns from one row and the rest from another, without encoding again."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from nudgenet.engine import Inputs
from nudgenet.errors import NudgeError
from nudgenet.features.encoder import Encoder
from nudgenet.insight.variants import NEIGHBOURS
from nudgenet.parsing.matching import UNKNOWN, Matcher
from nudgenet.phrasing import did_you_mean

_CELLS_AT_ONCE = 2**20

Groups: TypeAlias = Mapping[str, Sequence[str]]


def column_index(encoder: Encoder, name: str) -> int:
    names = [column.name for column in encoder.columns]
    if (index := Matcher(names).index_of(name)) == UNKNOWN:
        problem = f"The model has no input column {name!r}.{did_you_mean(name, names)}"
        raise NudgeError(problem, cause="unknown column", column=name)
    return index


def _part_names(encoder: Encoder, groups: Groups) -> list[str]:
    """For each column, the name of its group, or its own."""
    group_of: dict[int, str] = {}
    for group, columns in groups.items():
        for name in [columns] if isinstance(columns, str) else columns:
            if (first := group_of.setdefault(column_index(encoder, name), group)) != group:
                problem = f"{name!r} is in both {first!r} and {group!r}."
                raise NudgeError(problem, "Choose one group.", cause="groups", column=name)
    for index, column in enumerate(encoder.columns):
        if column.name in groups and index not in group_of:
            problem = f"The group {column.name!r} has the name of a column outside it."
            raise NudgeError(problem, "Rename the group.", cause="groups", column=column.name)
    return [group_of.get(index, column.name) for index, column in enumerate(encoder.columns)]


class Mixer:
    """Splits a row into parts: each column, or each group of columns."""

    def __init__(self, encoder: Encoder, groups: Groups | None = None) -> None:
        part_names = _part_names(encoder, groups or {})
        self.parts: dict[str, list[str]] = {}  # The columns of each.
        for column, part in zip(encoder.columns, part_names, strict=True):
            self.parts.setdefault(part, []).append(column.name)
        indices = {part: index for index, part in enumerate(self.parts)}
        sizes = encoder.n_numbers, encoder.scaler.n_curves, encoder.n_slots
        self.n_parts, self.n_cells = len(self.parts), sum(sizes)
        self._owners = numbers, positions, slots = [np.zeros(size, int) for size in sizes]
        for own, part in zip(encoder.indices, part_names, strict=True):
            numbers[own.numbers] = positions[own.positions] = slots[own.slots] = indices[part]
        for number, (owner, _) in encoder.extra.names.items():
            numbers[number] = indices[part_names[owner]]
        self.encoder, self._regroup = encoder, encoder.extra.regroup
        self._column_parts = np.array([indices[part] for part in part_names])
        self._runs = np.unique(self._column_parts, return_index=True)[1] // NEIGHBOURS

    def mix(self, rows: Inputs, donors: Inputs, kept: np.ndarray) -> Inputs:
        """Each of `rows` with each of `donors` in turn. kept : bool (n_donors or 1, n_parts)"""
        n_mixed = rows.n_rows * donors.n_rows
        mixed = Inputs(
            *(
                np.where(kept.take(owner, axis=1), own[:, None], other).reshape(n_mixed, len(owner))
                for own, other, owner in zip(rows, donors, self._owners, strict=True)
            )
        )
        return self._regroup(mixed)

    def in_two(self, second: np.ndarray) -> "Mixer":
        """For `mix` alone: these parts together are the second of two."""
        coarse = copy.copy(self)
        coarse.n_parts, coarse._owners = 2, [np.isin(own, second) * 1 for own in self._owners]
        return coarse

    def neighbours(self, parts: np.ndarray, n_rows: int, n_outputs: int) -> Iterator[np.ndarray]:
        """The parts, in order, in batches whose swaps in so many rows are predicted together."""
        size = max(1, _CELLS_AT_ONCE // (n_rows * (self.n_cells + n_outputs)))
        for run in np.split(parts, np.flatnonzero(np.diff(self._runs[parts])) + 1):
            yield from (run[start : start + size] for start in range(0, len(run), size))

    def swap(self, rows: Inputs, others: Inputs, parts: np.ndarray) -> tuple[Inputs, np.ndarray]:
        """The rows with the first part from `others`, then the second, and so on; those columns."""
        swapped = Inputs(*(np.tile(own, (len(parts), 1)) for own in rows))
        for own, other, owner in zip(swapped, others, self._owners, strict=True):
            turns, cells = np.nonzero(parts[:, None] == owner)
            own.reshape(len(parts), *other.shape)[turns, :, cells] = other.T[cells]
        return self._regroup(swapped), np.flatnonzero(np.isin(self._column_parts, parts))

    @property
    def n_rows_to_shift(self) -> int:
        """Enough for a steady ranking, but fewer on wide tables, where each row costs more."""
        return int(np.clip(100_000 // len(self.parts), 100, 4000))
