"""What the page may ask for, and the limits on it. Each is checked as it is decoded."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from nudgenet.errors import NudgeError
from nudgenet.settings import ACTIVATION, LOSS, require

# What can be drawn legibly, and redrawn many times a second.
MAX_LAYERS, MAX_NEURONS, MAX_INPUTS, MAX_OUTPUTS = 6, 12, 32, 12
MAX_UNPACKED_BYTES = 200 * 10**6
MAX_UPLOAD_BYTES = 20_000_000

Index = Annotated[int, Meta(ge=0)]
Rate = Annotated[float, Meta(gt=0, le=1000)]
Coordinate = Annotated[float, Meta(ge=0, le=1e7)]


class Setup(Struct, frozen=True):
    """What a change of means starting again. Columns left as None are chosen to suit the table."""

    table: str
    noise: Annotated[float, Meta(ge=0, le=1)]
    test_share: Annotated[float, Meta(gt=0, lt=1)]
    hidden: tuple[int, ...]
    activation: str
    loss: str
    seed: Index
    inputs: tuple[str, ...] | None = None
    targets: tuple[str, ...] | None = None
    classes: tuple[str, ...] = ()  # Targets whose numbers are only labels.

    def __post_init__(self) -> None:
        require("activation", self.activation, ACTIVATION)
        require("loss", self.loss, LOSS)
        if len(self.hidden) > MAX_LAYERS or not all(0 < n <= MAX_NEURONS for n in self.hidden):
            raise NudgeError(
                f"The playground draws up to {MAX_LAYERS} hidden layers of 1 to {MAX_NEURONS} "
                "neurons. For a larger network, use nudgenet train."
            )


class View(Struct, frozen=True):
    """What to show. A column that is not there to be shown gives way to one that is."""

    learning_rate: Rate
    across: str | None = None
    up: str | None = None
    shown: str | None = None  # Which target.
    example: Index = 0


class Build(Struct, frozen=True):
    setup: Setup
    view: View


class Train(Struct, frozen=True):
    epochs: Annotated[int, Meta(ge=1, le=20)]
    learning_rate: Rate
    batch_size: Annotated[int, Meta(ge=1, le=1024)]
    optimizer: Literal["adamw", "sgd"]
    weight_decay: Annotated[float, Meta(ge=0, le=10)]


class Step(Struct, frozen=True):
    example: Index
    learning_rate: Rate


class SetWeight(Struct, frozen=True):
    layer: Index
    neuron: Index
    source: Index | None
    value: float


class Compare(Struct, frozen=True):
    """Points to fit with each loss: the built-in ones, unless given."""

    delta: Annotated[float, Meta(ge=1, le=1e7)]
    bends: bool
    points: (
        Annotated[list[tuple[Coordinate, Coordinate]], Meta(min_length=2, max_length=100)] | None
    ) = None
