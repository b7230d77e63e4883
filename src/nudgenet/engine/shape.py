"""The shape of a network: its layers and heads, and its parameters by name."""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

from nudgenet.engine.cpu.memory import Arena, Region
from nudgenet.engine.heads import outputs_of
from nudgenet.engine.layers import embedding
from nudgenet.engine.layers.curve import Curve
from nudgenet.engine.layers.dense import Dense
from nudgenet.engine.layers.direct import Direct
from nudgenet.engine.layers.grid import N_CORNERS, Grid
from nudgenet.engine.losses import Head


class Layout(NamedTuple):
    """Where the parameters lie in a flat array of `size` numbers. For the engine's own use."""

    first_layer: Region  # The next two, and the first dense layer's weights, as one table.
    embeddings: Region
    curves: Region
    dense: list[Dense]
    grids: Region
    direct: Region
    size: int


@dataclass(frozen=True)
class Shape:
    """`widths` and `activations` have one entry per layer, the output layer included.

    The first layer adds up an embedding of the codes, a curve of each position and a dense layer of
    the numbers. Together their weights are one table, with the rows in that order. `grids` add to
    its first `grid_width` units. Later layers are dense. The `direct` path goes around them all.
    """

    n_numbers: int
    widths: tuple[int, ...]
    activations: tuple[str, ...]
    heads: tuple[Head, ...]
    curves: tuple[Curve, ...] = ()
    n_codes: int = 0
    n_slots: int = 0
    direct: Direct = field(default_factory=Direct)
    grids: tuple[Grid, ...] = ()
    grid_width: int = 0

    @cached_property
    def curve_rows(self) -> list[range]:
        """Each curve's rows of the first layer's table."""
        ends = accumulate((curve.n_rows for curve in self.curves), initial=self.n_codes)
        return [range(*pair) for pair in pairwise(ends)]

    @cached_property
    def grid_rows(self) -> list[range]:
        """Each grid's rows of the grids' own table."""
        ends = accumulate((grid.n_points for grid in self.grids), initial=0)
        return [range(*pair) for pair in pairwise(ends)]

    @cached_property
    def number_rows(self) -> range:
        """The row of the first layer's table for each number that it takes."""
        first = self.n_codes + sum(curve.n_rows for curve in self.curves)
        return range(first, first + self.n_numbers - self.direct.n_own)

    @cached_property
    def n_positions(self) -> int:
        """How many of a row's positions it reads."""
        axes = [axis for grid in self.grids for axis in grid if not axis.is_code]
        return max([len(self.curves), *(axis.source + 1 for axis in axes)])

    @property
    def layer_sizes(self) -> list[tuple[int, int]]:
        """The rows and columns of each layer's weights."""
        return list(pairwise((self.number_rows.stop, *self.widths)))

    @property
    def head_outputs(self) -> list[slice]:
        """Which outputs belong to each head."""
        return outputs_of(self.heads)

    @property
    def fan_in(self) -> int:
        """About how many inputs a neuron of the first layer adds up. Curves start flat."""
        return max(len(self.number_rows) + embedding.fan_in(self.n_slots), 1)

    @property
    def n_lookups(self) -> int:
        """The most rows of the embeddings and curves that one example uses."""
        return 2 * len(self.curves) + self.n_slots

    @property
    def cost_per_row(self) -> int:
        """Of the forward and backward passes over one example, in about as many multiply-adds."""
        layout = self.layout
        multiplied = layout.size - layout.embeddings.size - layout.curves.size - layout.grids.size
        looked_up = self.n_lookups * self.widths[0] + N_CORNERS * len(self.grids) * self.grid_width
        return 3 * multiplied + 8 * looked_up + 2000

    @property
    def cost_per_step(self) -> int:
        """Of one update, in the same unit."""
        return 16 * (self.layout.size - self.layout.embeddings.size)

    @cached_property
    def layout(self) -> Layout:
        arena, (first, *later) = Arena(), self.layer_sizes
        table = arena.table(*first)
        dense = [Dense(table.rows(self.number_rows), arena.bias(table))]
        for size in later:
            weights = arena.weights(*size)
            dense.append(Dense(weights, arena.bias(weights)))
        direct = arena.table(len(self.direct.columns), self.widths[-1])
        grids = arena.table(sum(map(len, self.grid_rows)), self.grid_width)
        embeddings = table.rows(range(self.n_codes))
        curves = table.rows(range(self.n_codes, self.number_rows.start))
        return Layout(table, embeddings, curves, dense, grids, direct, arena.size)

    def regions(self) -> dict[str, Region]:
        """Every matrix that can be trained, by the name that a `ParameterGroup` gives it:

        embeddings; curve0...; grid0...; dense0.weights, dense0.bias, dense1.weights...; direct
        """
        layout = self.layout
        named = {"embeddings": layout.embeddings}
        for index, rows in enumerate(self.curve_rows):
            named[f"curve{index}"] = layout.first_layer.rows(rows)
        for index, rows in enumerate(self.grid_rows):
            named[f"grid{index}"] = layout.grids.rows(rows)
        for index, layer in enumerate(layout.dense):
            named |= {f"dense{index}.{part}": own for part, own in layer._asdict().items()}
        named["direct"] = layout.direct.rows(range(len(self.direct.learned)))
        return {name: region for name, region in named.items() if region.n_rows}
