"""Noticing a network that training has wrecked, though its weights have not run away."""

from collections import deque
from dataclasses import replace

import numpy as np

from nudgenet.engine import Head, Inputs, Net
from nudgenet.phrasing import count_of
from nudgenet.playground.experiment import Experiment
from nudgenet.playground.messages import Answer, Train

_PATIENCE = 12  # Epochs.
_NO_BETTER, _FAR_WORSE = 0.95, 1.5  # Times the loss of guessing.
_DEAD_SLOPE, _MOSTLY_DEAD = 0.005, 0.75
_TINY_WEIGHT = 0.05
_BUMP = 1e-3


def first_layers(net: Net, depth: int) -> Net:
    """The first layers alone, so that the engine's prediction is what their last one outputs."""
    widths, activations = net.shape.widths[:depth], net.shape.activations[:depth]
    heads = tuple(Head("mse", unit) for unit in range(widths[-1]))
    shape = replace(net.shape, widths=widths, activations=activations, heads=heads)
    return Net.from_layers(shape, net.layers[:depth], np.float64)


def _dead_units(net: Net, depth: int, inputs: Inputs) -> np.ndarray:
    """Those of a layer whose activation is flat for nearly every row, so that no delta passes."""
    layers = first_layers(net, depth)
    before = layers.predict(inputs)
    layers.layers[-1].bias[:] += _BUMP
    return np.abs(layers.predict(inputs) - before).mean(axis=0) / _BUMP < _DEAD_SLOPE


class Health:
    """A network that is merely too small, or slow to start, is no better than guessing either.

    But its loss does not rise far above that of guessing, and its neurons stay alive.
    """

    def __init__(self, experiment: Experiment) -> None:
        self._experiment = experiment
        self._guessing = experiment.loss_of_guessing()
        self._start = experiment.losses()[0]
        self._recent: deque[float] = deque(maxlen=_PATIENCE)

    def record(self, training_loss: float, settings: Train) -> None:
        """After each epoch."""
        self._recent.append(training_loss)
        self._settings = settings

    def _symptom(self) -> str:
        if len(self._recent) < _PATIENCE:
            return ""
        if (typical := float(np.median(self._recent))) <= _NO_BETTER * self._guessing:
            return ""
        net, inputs = self._experiment.net, self._experiment.examples.inputs
        for depth in range(1, len(net.layers)):
            if (dead := _dead_units(net, depth, inputs)).mean() >= _MOSTLY_DEAD:
                return (
                    f"it is no better than guessing, and layer {depth} has "
                    f"{count_of(int(dead.sum()), 'dead neuron')} of {len(dead)}, which no nudge "
                    "can reach"
                )
        if typical > _FAR_WORSE * max(self._guessing, self._start):
            return "its loss is far worse than guessing, and worse than before it began"
        return ""

    def trouble(self) -> Answer | None:
        """What has gone wrong, and whether the rate or a penalty is its cause."""
        if not (symptom := self._symptom()):
            return None
        settings, layers = self._settings, self._experiment.net.layers
        is_flattened = min(np.abs(layer.weights).max() for layer in layers) < _TINY_WEIGHT
        if is_flattened and (settings.l1 or settings.weight_decay):
            cause, why = "penalty", "The penalty has pulled a whole layer's weights to zero."
        else:
            rate = settings.learning_rate
            cause, why = "rate", f"With a learning rate of {rate:g}, the steps are too large."
        return {"problem": f"Training has wrecked the network: {symptom}. {why}", "cause": cause}
