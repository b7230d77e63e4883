"""A network's shape and weights together: what Python holds, copies, pickles and runs."""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from nudgenet.engine.dropout import mask_pool
from nudgenet.engine.host import aligned, aligned_zeros
from nudgenet.engine.layout import Inputs, Shape, Workspace
from nudgenet.engine.steps import add_predictions

_PREDICTION_BATCH = 48


class Layer(NamedTuple):
    """Views without padding. weights : (n_inputs, n_units); bias : (n_units,)"""

    weights: np.ndarray
    bias: np.ndarray


def layers_of(shape: Shape, flat: np.ndarray) -> list[Layer]:
    """View parameters, or anything laid out like them, layer by layer."""
    return [
        Layer(
            flat[start : start + n_rows * stride].reshape(n_rows, stride)[:, :width],
            flat[bias : bias + width],
        )
        for (start, n_rows, stride, bias), width in zip(shape.blocks, shape.widths, strict=True)
    ]


class Net:
    """Starts at zero. Write to `layers` to set the weights."""

    def __init__(self, shape: Shape, dtype: DTypeLike = np.float32) -> None:
        self.__setstate__((shape, np.zeros(shape.n_values, dtype)))

    def __getstate__(self) -> tuple[Shape, np.ndarray]:
        return self.shape, self.parameters

    def __setstate__(self, state: tuple[Shape, np.ndarray]) -> None:
        self.shape: Shape = state[0]
        self.parameters: np.ndarray = aligned(state[1])
        self._per_thread = threading.local()

    @classmethod
    def from_layers(
        cls, shape: Shape, layers: Sequence[Sequence[Any]], dtype: DTypeLike = np.float32
    ) -> "Net":
        net = cls(shape, dtype)
        for own, (weights, bias) in zip(net.layers, layers, strict=True):
            own.weights[:], own.bias[:] = weights, bias
        return net

    @property
    def layers(self) -> list[Layer]:
        return layers_of(self.shape, self.parameters)

    @property
    def n_weights(self) -> int:
        return sum(layer.weights.size + layer.bias.size for layer in self.layers)

    def copy(self, dtype: DTypeLike | None = None) -> "Net":
        return Net.from_layers(self.shape, self.layers, dtype or self.parameters.dtype)

    def zeros(self) -> np.ndarray:
        """An array laid out like the parameters."""
        return aligned_zeros(self.parameters.size, self.parameters.dtype)

    def predict(self, inputs: Inputs, rows: np.ndarray | None = None) -> np.ndarray:
        """The heads' predictions, (n_rows, n_outputs), for all rows or the chosen ones."""
        return predict_together([self], [1.0], inputs, rows)

    def _scratch(self) -> tuple[np.ndarray, Workspace]:
        if not hasattr(self._per_thread, "scratch"):
            dtype = self.parameters.dtype
            all_kept = mask_pool(0, self.shape.n_lookups, dtype, np.random.default_rng(0))
            self._per_thread.scratch = all_kept, self.shape.workspace(_PREDICTION_BATCH, dtype)
        return self._per_thread.scratch


def predict_together(
    nets: Sequence[Net], shares: Sequence[float], inputs: Inputs, rows: np.ndarray | None = None
) -> np.ndarray:
    """The nets' predictions, each weighted by its share."""
    order = np.arange(inputs.n_rows) if rows is None else rows
    predictions = np.zeros((len(order), nets[0].shape.widths[-1]), nets[0].parameters.dtype)
    for net, share in zip(nets, shares, strict=True):
        add_predictions(inputs, order, share, *net._scratch(), net.parameters, predictions)
    return predictions
