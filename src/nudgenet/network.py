"""One network in plain numbers, for learning and teaching. It runs the real engine in float64."""

from collections.abc import Sequence, Sized
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nudgenet.engine import Examples, Head, Inputs, LayerStep, Net, Shape, trace_step
from nudgenet.errors import NudgeError
from nudgenet.phrasing import count_of
from nudgenet.settings import ACTIVATION, MAX_WIDTH, PLAIN_LOSS, POSITIVE, Settings, require


@dataclass(frozen=True)
class Step:
    """What one example did to a network.

    `delta` is prediction - target, and `error` is the loss summed over the outputs. For MSE the
    nudges are the slope of half that error, so that a nudge is simply a delta times an input.
    """

    prediction: np.ndarray
    target: np.ndarray
    delta: np.ndarray
    error: float
    layers: list[LayerStep]


def _numbers(name: str, values: Any, *n_dimensions: int) -> np.ndarray:
    try:
        array = np.array(values, np.float64, order="C", ndmin=1)
    except (TypeError, ValueError) as error:
        raise NudgeError(f"{name} must be lists of numbers, equally long: {error}") from error
    if array.ndim not in n_dimensions or not array.size:
        expected = "a list of numbers" if 1 in n_dimensions else "a list of numbers per neuron"
        raise NudgeError(f"{name} must be {expected}, not {values!r}.")
    if not np.isfinite(array).all():
        raise NudgeError(f"{name} must be finite numbers, not {values!r}.")
    return array


def _length(values: Any) -> int:
    return len(values) if isinstance(values, Sized) else 0


def _require_length(name: str, values: np.ndarray, length: int) -> None:
    if values.shape[-1] != length:
        raise NudgeError(f"{name}: expected {count_of(length, 'number')}, got {values.shape[-1]}.")


def _shape(sizes: Sequence[int], activation: str | Sequence[str]) -> Shape:
    if _length(sizes) < 2 or not all(isinstance(n, Integral) and 0 < n <= MAX_WIDTH for n in sizes):
        raise NudgeError(
            f"sizes must list the inputs, any hidden layers and the outputs, each from 1 to "
            f"{MAX_WIDTH:,}, as in [3, 8, 1]; not {sizes!r}."
        )
    n_layers = len(sizes) - 1
    names: list[Any] = list(activation) if isinstance(activation, list | tuple) else [activation]
    for name in names:
        require("activation", name, ACTIVATION)
    if isinstance(activation, str):
        names = names * (n_layers - 1) + ["identity"]
    if len(names) != n_layers:
        raise NudgeError(f"Give one activation, or one for each of {count_of(n_layers, 'layer')}.")
    heads = tuple(Head("mse", output) for output in range(sizes[-1]))
    return Shape(int(sizes[0]), tuple(map(int, sizes[1:])), tuple(names), heads)


class Network:
    """Layers of neurons, each: weights, sum, bias, activation.

    One activation's name applies to the hidden layers and leaves the output linear. A list sets
    every layer.

    >>> net = Network.from_weights([[[0.5]]], activation="identity")
    >>> net.step([0.8], [1.0], learning_rate=1).layers[0].new_weights
    array([[0.98]])
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activation: str | Sequence[str] = "relu",
        *,
        biases: bool = True,
        seed: int = 0,
    ) -> None:
        """A random start. `sizes` counts the inputs, then each layer's neurons."""
        Settings(seed=seed)  # Checks it.
        self.net = Net(_shape(sizes, activation), np.float64)
        self.has_biases = biases
        self.net.initialize_plainly(np.random.default_rng(seed))

    @classmethod
    def from_weights(
        cls,
        weights: Sequence[ArrayLike],
        activation: str | Sequence[str] = "relu",
        *,
        biases: Sequence[ArrayLike] | None = None,
    ) -> "Network":
        """`weights` is layers > neurons > weights. Without `biases`, none are made or learned."""
        if not _length(weights):
            raise NudgeError("weights must be layers of neurons of weights, as in [[[0.5]]].")
        matrices = [_numbers(f"Layer {n}'s weights", each, 2) for n, each in enumerate(weights, 1)]
        sizes = [matrices[0].shape[1], *map(len, matrices)]
        network = cls(sizes, activation, biases=biases is not None)
        if biases is not None and _length(biases) != len(matrices):
            raise NudgeError(f"Give biases for each of {count_of(len(matrices), 'layer')}.")
        for index, (layer, matrix) in enumerate(zip(network.net.layers, matrices, strict=True)):
            _require_length(f"Layer {index + 1}'s weights per neuron", matrix, sizes[index])
            layer.weights[:] = matrix.T
            if biases is not None:
                bias = _numbers(f"Layer {index + 1}'s biases", biases[index], 1)
                _require_length(f"Layer {index + 1}'s biases", bias, len(matrix))
                layer.bias[:] = bias
        return network

    @property
    def sizes(self) -> list[int]:
        return [self.net.shape.n_numbers, *self.net.shape.widths]

    @property
    def activations(self) -> list[str]:
        return list(self.net.shape.activations)

    @property
    def weights(self) -> list[np.ndarray]:
        """A copy of each layer's weights, a row per neuron."""
        return [layer.weights.T.copy() for layer in self.net.layers]

    @property
    def biases(self) -> list[np.ndarray] | None:
        return [layer.bias.copy() for layer in self.net.layers] if self.has_biases else None

    def predict(self, inputs: ArrayLike) -> np.ndarray:
        """The outputs for one list of inputs, or a row of outputs for each row of inputs."""
        values = _numbers("inputs", inputs, 1, 2)
        _require_length("inputs", values, self.sizes[0])
        outputs = self.net.predict(Inputs.plain(np.atleast_2d(values)))
        return outputs[0] if values.ndim == 1 else outputs

    def step(
        self,
        inputs: ArrayLike,
        target: ArrayLike,
        learning_rate: float = 0.1,
        *,
        loss: str = "mse",
        delta: float = 1.0,
    ) -> Step:
        """Predict, measure the loss, pass the deltas back, and nudge every weight."""
        require("loss", loss, PLAIN_LOSS)
        require("learning_rate", learning_rate, POSITIVE)
        require("delta", delta, POSITIVE)
        values, targets = _numbers("inputs", inputs, 1), _numbers("target", target, 1)
        _require_length("inputs", values, self.sizes[0])
        _require_length("target", targets, self.sizes[-1])

        heads = tuple(Head(loss, output, delta=delta) for output in range(len(targets)))
        net = self.net.with_heads(heads)
        example = Examples(Inputs.plain(values[None]), targets[None], np.ones((1, len(targets))))
        traced = trace_step(net, example, learning_rate, self.has_biases)
        if not (np.isfinite(traced.net.parameters).all() and np.isfinite(traced.losses).all()):
            raise NudgeError(
                "Training diverged: this step's numbers are too large to hold, so it was not "
                "taken.",
                f"Use a learning rate below {learning_rate:g}, or smaller inputs.",
                options={"learning_rate": learning_rate / 10},
                cause="diverged",
            )
        self.net = traced.net
        prediction, error = traced.predictions, float(traced.losses.sum())
        return Step(prediction, targets, prediction - targets, error, traced.layers)

    def __repr__(self) -> str:
        return f"Network({self.sizes}, activation={self.activations}, biases={self.has_biases})"
