"""What the page may ask for, and the limits on it. Each is checked as it is decoded."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from nudgenet.errors import NudgeError
from nudgenet.settings import ACTIVATION, PLAIN_LOSS, require

# What can be drawn legibly, and redrawn many times a second.
MAX_LAYERS, MAX_NEURONS, MAX_INPUTS, MAX_OUTPUTS = 6, 12, 32, 12
MAX_POINTS = 60
MAX_UPLOAD_BYTES, MAX_UNPACKED_BYTES = 200 * 10**6, 10**9

Answer = dict[str, Any]
Index = Annotated[int, Meta(ge=0)]
Rate = Annotated[float, Meta(gt=0, le=1000)]
Penalty = Annotated[float, Meta(ge=0, le=10)]
Width = Annotated[int, Meta(ge=1, le=MAX_NEURONS)]
Points = Annotated[tuple[tuple[float, float], ...], Meta(min_length=2, max_length=MAX_POINTS)]


class Reading(Struct, frozen=True, omit_defaults=True):
    """The options for reading a file. A gap marker's column is None for every column."""

    sheet: str | None = None
    encoding: str | None = None
    day_first: bool | None = None
    decimal: Literal[".", ","] | None = None
    missing: tuple[tuple[str | None, str], ...] = ()

    def options(self) -> dict[str, Any]:
        options = msgspec.to_builtins(self)
        if self.missing:
            options["missing"] = {}
            for column, marker in self.missing:
                options["missing"].setdefault(column, []).append(marker)
        return options


class Data(Struct, frozen=True, kw_only=True):
    """A table, and the part that each column plays. Every view starts from it."""

    table: str  # A built-in one, or "own".
    noise: Annotated[float, Meta(ge=0, le=1)]
    seed: Annotated[int, Meta(ge=0, lt=2**32)]
    file: int | None = None  # An upload. Without one, "own" is the table of the command line.
    reading: Reading = Reading()
    kinds: dict[str, Literal["number", "category", "date", "text"]] = {}
    targets: tuple[str, ...] | None = None  # Only a built-in table has any of its own.
    ignore: tuple[str, ...] = ()


class Setup(Data, frozen=True):
    """What a change of means starting again. Without `inputs`, some are chosen to suit."""

    test_share: Annotated[float, Meta(gt=0, lt=1)]
    hidden: Annotated[tuple[Width, ...], Meta(max_length=MAX_LAYERS)]
    activation: str
    loss: str
    inputs: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        require("activation", self.activation, ACTIVATION)
        require("loss", self.loss, PLAIN_LOSS)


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
    weight_decay: Penalty
    l1: Penalty = 0.0


class Step(Struct, frozen=True):
    example: Index
    learning_rate: Rate


class SetWeight(Struct, frozen=True):
    layer: Index
    neuron: Index
    source: Index | None
    value: float


class Scatter(Data, frozen=True):
    """Points on which to compare the losses: the lesson's, or else some of the table's rows."""

    lesson: bool = True
    across: str | None = None


class Fits(Struct, frozen=True):
    bends: bool
    delta: Annotated[float, Meta(gt=0)] | None = None  # Without one, it is chosen to suit.


class Compare(Fits, frozen=True, kw_only=True):
    points: Points


class Ask(Struct, frozen=True):
    """A row of the real model's table, counted from 1, with some of its inputs changed."""

    row: Annotated[int, Meta(ge=1)]
    changes: dict[str, float | str | None] = {}


class Predict(Struct, frozen=True):
    file: int
    reading: Reading = Reading()


class Address(Struct, frozen=True):
    """The page's usual settings, and those that its address asks for instead."""

    usual: dict[str, Any]
    asked: dict[str, Any]

    def _allows(self, name: str) -> bool:
        try:
            for kind in (Setup, View, Train, Scatter, Fits):
                msgspec.convert(self.usual | {name: self.asked[name]}, kind)
        except (msgspec.ValidationError, NudgeError):
            return False
        return True

    def refused(self) -> Answer:
        return {"refused": [name for name in self.asked if not self._allows(name)]}
