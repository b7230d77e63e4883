"""Every number in a trace."""

from dataclasses import dataclass
from typing import Any

from nudgenet.engine import DirectStep, LayerStep


@dataclass(frozen=True)
class Input:
    """One number that the first layer multiplies by a weight."""

    column: str
    name: str
    value: float
    table_row: int  # Of the first layer's weights.


@dataclass(frozen=True)
class TargetStep:
    """One target's part in the step.

    Predictions are in the target's units; for a class, they are the probability of `label`.
    `scaled` values and losses are as the network sees them: prediction = center + scale x scaled.
    """

    name: str
    label: Any
    actual: Any
    ensemble_prediction: float
    prediction: float
    new_prediction: float
    output: int  # Its unit in the last layer, from 0.
    center: float
    scale: float
    scaled_prediction: float
    scaled_actual: float
    loss_name: str
    loss: float
    new_loss: float
    delta: float


@dataclass(frozen=True)
class Weight:
    """A place in `Trace.layers`, from 0: `layers[layer].weights[unit, input]`."""

    layer: int
    unit: int
    input: int


@dataclass(frozen=True)
class TraceRecord:
    row: int  # From 1, like `member`.
    member: int
    n_members: int
    share: float  # Of the model's answer.
    learning_rate: float
    values: dict[str, Any]
    inputs: list[Input]
    layers: list[LayerStep]
    targets: list[TargetStep]
    most_nudged: Weight
    direct: DirectStep | None = None  # The path straight from numbers to outputs, if it has one.
    direct_inputs: tuple[str, ...] = ()  # A name for each of that path's inputs.
