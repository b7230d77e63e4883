"""A network's shape and weights together: what Python holds, copies, pickles and runs."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from nudgenet.engine.cpu.compiling import specialized
from nudgenet.engine.cpu.memory import aligned
from nudgenet.engine.inputs import Inputs
from nudgenet.engine.layers import curve, dense, direct, embedding
from nudgenet.engine.layers.dense import Dense
from nudgenet.engine.layers.dropout import keeping_all
from nudgenet.engine.losses import Head
from nudgenet.engine.shape import Shape
from nudgenet.engine.step import add_predictions
from nudgenet.engine.workspace import Workspace, new_workspace

_PREDICTION_BATCH = 48
_ADD_PREDICTIONS: dict[np.dtype, Callable[..., None]] = {}
_dense = np.ascontiguousarray


class Net:
    """Starts at zero. `parameters` is flat and padded; write to its views to set the weights."""

    def __init__(self, shape: Shape, dtype: DTypeLike = np.float32) -> None:
        self.__setstate__((shape, np.zeros(shape.layout.size, dtype)))

    def __getstate__(self) -> tuple[Shape, np.ndarray]:
        return self.shape, self.parameters

    def __setstate__(self, state: tuple[Shape, np.ndarray]) -> None:
        self.shape: Shape = state[0]
        self.parameters: np.ndarray = aligned(state[1])
        self._per_thread = threading.local()

    @classmethod
    def from_layers(
        cls,
        shape: Shape,
        layers: Sequence[Sequence[Any]],
        dtype: DTypeLike = np.float32,
        direct: Any = None,
        grids: Any = None,
    ) -> "Net":
        """From what `layers`, `direct` and `grids` would be, for those that the shape has."""
        net = cls(shape, dtype)
        for own, (weights, bias) in zip(net.layers, layers, strict=True):
            own.weights[:], own.bias[:] = weights, bias
        for table, given in ((net.direct, direct), (net.grids, grids)):
            if table.size:
                if given is None:
                    raise ValueError("The direct path and the grids need their weights")
                table[:] = given
        return net

    @property
    def layers(self) -> list[Dense]:
        """The first one's weights are a table: `embeddings`, `curves`, then `number_weights`."""
        layout, flat = self.shape.layout, self.parameters
        regions = [layout.dense[0]._replace(weights=layout.first_layer), *layout.dense[1:]]
        return [Dense(weights.of(flat), bias.of(flat)[0]) for weights, bias in regions]

    @property
    def embeddings(self) -> np.ndarray:
        """A row for each code."""
        return self.shape.layout.embeddings.of(self.parameters)

    @property
    def curves(self) -> list[np.ndarray]:
        """Each curve's rows."""
        table = self.layers[0].weights
        return [table[rows.start : rows.stop] for rows in self.shape.curve_rows]

    @property
    def grids(self) -> np.ndarray:
        """A row for each point of each grid, and a column for each unit that they feed."""
        return self.shape.layout.grids.of(self.parameters)

    @property
    def number_weights(self) -> np.ndarray:
        """A row for each number that the first layer takes."""
        return self.shape.layout.dense[0].weights.of(self.parameters)

    @property
    def direct(self) -> np.ndarray:
        """A row for each of `shape.direct.columns`, and a column for each output."""
        return self.shape.layout.direct.of(self.parameters)

    def named_parameters(self) -> dict[str, np.ndarray]:
        """Every matrix that can be trained. A bias is a matrix of one row."""
        return {name: own.of(self.parameters) for name, own in self.shape.regions().items()}

    @property
    def n_weights(self) -> int:
        in_layers = sum(layer.weights.size + layer.bias.size for layer in self.layers)
        return in_layers + self.grids.size + self.direct.size

    def initialize(
        self, first_gain: float, later_gain: float, bias_deviation: float, rng: np.random.Generator
    ) -> None:
        """Only hidden layers start at random, so that the first answer is the last layer's bias."""
        embedding.initialize(self.embeddings)
        curve.initialize(self.shape.layout.curves.of(self.parameters))
        direct.initialize(self.direct[: len(self.shape.direct.learned)])
        for index, layer in enumerate(self.layers[:-1]):
            if index == 0:
                first = Dense(self.number_weights, layer.bias)
                dense.initialize(first, self.shape.fan_in, first_gain, bias_deviation, rng)
            else:
                dense.initialize(layer, len(layer.weights), later_gain, bias_deviation, rng)

    def initialize_plainly(self, rng: np.random.Generator) -> None:
        """Every layer at random, as in the textbooks."""
        for layer, activation in zip(self.layers, self.shape.activations, strict=True):
            dense.initialize_plainly(layer, activation, rng)

    def rebuilt(self, shape: Shape, dtype: DTypeLike | None = None, **changed: Any) -> "Net":
        """A copy of another shape. `changed` is any of its `layers`, `direct` and `grids`."""
        parts = {"layers": self.layers, "direct": self.direct, "grids": self.grids, **changed}
        return Net.from_layers(shape, dtype=dtype or self.parameters.dtype, **parts)

    def copy(self, dtype: DTypeLike | None = None) -> "Net":
        return self._laid_out_as(self.shape, dtype)

    def _laid_out_as(self, shape: Shape, dtype: DTypeLike | None = None) -> "Net":
        net = Net(shape, dtype or self.parameters.dtype)
        net.parameters[:] = self.parameters
        return net

    def with_heads(self, heads: Sequence[Head]) -> "Net":
        """A copy whose outputs serve other losses."""
        return self._laid_out_as(replace(self.shape, heads=tuple(heads)))

    def with_embeddings(self, embeddings: np.ndarray, moves: Sequence[int]) -> "Net":
        """A copy with these embeddings, however many. Each slot's codes have risen by its move."""
        (table, bias), *later = self.layers
        layers = [(np.vstack([embeddings, table[self.shape.n_codes :]]), bias), *later]
        grids = tuple(grid.with_codes_moved(moves) for grid in self.shape.grids)
        shape = replace(self.shape, n_codes=len(embeddings), grids=grids)
        return self.rebuilt(shape, layers=layers)

    def scale_output_weights(self, outputs: slice | Sequence[int], factor: float) -> None:
        """Multiply every learned weight that leads to these outputs. Their biases stay."""
        self.layers[-1].weights[:, outputs] *= factor
        self.direct[: len(self.shape.direct.learned), outputs] *= factor

    def check(self, inputs: Inputs) -> None:
        """Kernels would read past the end of rows that are too short."""
        shape, (numbers, positions, codes) = self.shape, inputs
        if (
            numbers.shape[1] != shape.n_numbers
            or positions.shape[1] < shape.n_positions
            or codes.shape[1] != shape.n_slots
        ):
            raise ValueError(f"Inputs of shapes {[own.shape for own in inputs]} do not fit the net")

    def predict(self, inputs: Inputs, rows: np.ndarray | None = None) -> np.ndarray:
        """The heads' predictions, (n_rows, n_outputs), for all rows or the chosen ones."""
        return predict_together([self], [1.0], inputs, rows)

    def _scratch(self) -> tuple[Callable[..., None], np.ndarray, Workspace]:
        try:
            return self._per_thread.scratch
        except AttributeError:
            shape, dtype = self.shape, self.parameters.dtype
            all_kept = keeping_all(max(shape.widths), dtype)
            work = new_workspace(shape, _PREDICTION_BATCH, dtype)
            if dtype not in _ADD_PREDICTIONS:
                matrix = np.empty((2, 2), dtype)
                like = (
                    Inputs.plain(matrix),
                    np.arange(2),
                    1.0,
                    all_kept,
                    work,
                    self.parameters,
                    matrix,
                )
                _ADD_PREDICTIONS[dtype] = specialized(add_predictions, *like)
            self._per_thread.scratch = _ADD_PREDICTIONS[dtype], all_kept, work
            return self._per_thread.scratch


def predict_together(
    nets: Sequence[Net], shares: Sequence[float], inputs: Inputs, rows: np.ndarray | None = None
) -> np.ndarray:
    """The predictions of nets with the same inputs and precision, each weighted by its share."""
    nets[0].check(inputs)
    dtype = nets[0].parameters.dtype
    numbers, positions, codes = inputs
    inputs = Inputs(_dense(numbers, dtype), _dense(positions, dtype), _dense(codes, np.int32))
    order = np.arange(len(numbers)) if rows is None else _dense(rows, np.int64)
    predictions = np.zeros((len(order), nets[0].shape.widths[-1]), dtype)
    for net, share in zip(nets, shares, strict=True):
        add, all_kept, work = net._scratch()
        add(inputs, order, share, all_kept, work, net.parameters, predictions)
    return predictions
