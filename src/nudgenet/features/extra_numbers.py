"""An `Extrapolation`'s numbers, worked out from one encoder's series and codes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nudgenet.engine import Inputs, Scale
from nudgenet.features.columns import Column
from nudgenet.features.extrapolation import DISTANCE, IS_LATER, REACH, TREND_NUMBERS, Extrapolation
from nudgenet.features.indices import ColumnIndices
from nudgenet.features.scales import within_bounds


def _row_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """A product per row, so that a row is rounded the same way in any batch."""
    return (np.ascontiguousarray(left)[:, None] @ right)[:, 0]


@dataclass(frozen=True)
class ExtraNumbers:
    extrapolation: Extrapolation
    columns: Sequence[Column]
    indices: Sequence[ColumnIndices]
    first: int  # Their place among the engine's numbers.

    @cached_property
    def scales(self) -> list[Scale]:
        return [scale for column in self.columns for scale in column.scales]

    @cached_property
    def exposure_line(self) -> int | None:
        """Its index among the lines."""
        lines = enumerate(self.extrapolation.lines)
        return next((at for at, own in lines if self.scales[own.series].role == "exposure"), None)

    @cached_property
    def names(self) -> dict[int, tuple[int, str]]:
        """By its number, the column and the name of each of the extrapolation's but its doubts."""
        series = [(at, name) for at, own in enumerate(self.columns) for name in own.series_names]
        named = []
        if trend := self.extrapolation.trend:
            time = self.columns[trend.column].name
            named += [(trend.column, f"{time}, {name}") for name in TREND_NUMBERS]
            named += [(at, f"{self.columns[at].name}, own trend") for at, _ in trend.groups]
        for line in self.extrapolation.lines:
            column, name = series[line.series]
            named.append((column, f"{name}, {'log ' * line.is_log}line"))
        return dict(enumerate(named, self.first))

    @cached_property
    def _group_slopes(self) -> list[tuple[int, np.ndarray]]:
        """For each of the trend's groups: its slot, and a slope for every code of every column."""
        tables = []
        for column, slopes in self.extrapolation.trend.groups if self.extrapolation.trend else ():
            table, indices = np.zeros(self.indices[-1].codes.stop), self.indices[column]
            table[indices.codes.start :][: len(slopes)] = slopes
            tables.append((indices.slots.start, table))
        return tables

    def _by_slot(self, codes: Iterable[int | None]) -> np.ndarray:
        """Each column's own code, for each of its slots. None becomes one that never occurs."""
        pairs = zip(codes, self.indices, strict=True)
        shared = [-2 if code is None else own.codes.start + code for code, own in pairs]
        return np.repeat(shared, [column.n_slots for column in self.columns])

    @cached_property
    def _gap_codes(self) -> np.ndarray:
        return self._by_slot(column.gap_code for column in self.columns)

    @cached_property
    def _untrained_codes(self) -> np.ndarray:
        return self._by_slot(
            None if each.has_learned_unknowns else each.unknown_code for each in self.columns
        )

    def is_unknown(self, codes: Any) -> Any:
        """For each slot: whether it holds a new category, where training met hardly any."""
        return codes == self._untrained_codes

    def _group_numbers(self, is_later: Any, distance: Any, codes: Any, take: Callable) -> list[Any]:
        slopes = [take(table, codes[:, slot : slot + 1]) for slot, table in self._group_slopes]
        return self.extrapolation.group_values(is_later, distance, slopes)

    def values(self, values: Any, codes: Any, take: Callable = np.take) -> list[Any]:
        """The extrapolation's numbers but for its doubts, as blocks of columns.

        values : (n_rows, n_series), with no gaps. It runs on ONNX tensors too.
        """
        extra, blocks = self.extrapolation, []
        if extra.trend:
            time = self.indices[extra.trend.column].series.start
            blocks = extra.trend.numbers(values[:, time : time + 1])
            blocks += self._group_numbers(blocks[IS_LATER], blocks[DISTANCE], codes, take)
        return [*blocks, extra.line_values(values)] if extra.lines else blocks

    def doubts(self, values: Any, gaps: Any, codes: Any, product: Callable = _row_products) -> Any:
        """gaps : like `values`, whether each was filled in"""
        flags, beyond = [], None
        if self.scales:
            flags.append(gaps.astype(np.float64))
            beyond = (values - within_bounds(self.scales, values)).clip(
                -self._reaches, self._reaches
            )
        if self.indices[-1].slots.stop:
            is_gap, is_unknown = codes == self._gap_codes, self.is_unknown(codes)
            flags.append(is_gap.astype(np.float64) + is_unknown.astype(np.float64))
        return self.extrapolation.doubt_values(beyond, np.hstack(flags), product)

    @cached_property
    def _reaches(self) -> np.ndarray:
        return np.array([REACH * np.ptp(scale.bounds or 0) for scale in self.scales])

    def regroup(self, inputs_out: Inputs) -> Inputs:
        """Find the groups' numbers again, for rows whose times and codes came from two others."""
        if numbers := self.extrapolation.group_numbers:
            extra = inputs_out.numbers[:, self.first :]
            is_later, distance = extra[:, [IS_LATER]], extra[:, [DISTANCE]]
            extra[:, numbers] = np.hstack(
                self._group_numbers(is_later, distance, inputs_out.codes, np.take)
            )
        return inputs_out
