"""How one network is built and trained, and the few recipes that are tried on every table."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    hidden: tuple[int, ...] = (64, 64)
    activation: str = "silu"
    epochs: int = 60  # On a small table. `plan` scales this, the widths and the batch.
    batch_size: int = 128
    optimizer: str = "whitened"
    learning_rate: float = 0.025
    dropout: float = 0.0
    weight_decay: float = 0.04

    bins: int = 64  # Per curve. With none, numbers enter only as themselves.
    smoothness: float = 0.5  # How far along a curve, from 0 to 1, a nudge carries.
    curve_rate: float = 0.9  # This and the next three multiply the learning rate.
    code_rate: float = 0.4
    hidden_rate: float = 1.0
    gain_rate: float = 1.5
    lookup_dropout: float = 0.0  # The share of curves and categories silenced for each row.
    start: float = 1.0  # The size of the first layer's random start, and of the biases'.
    patience: float = 0.35  # Give up after this share of the epochs without a better one.


DETAILED = Recipe(epochs=90)
FINE = Recipe(epochs=48, bins=256, smoothness=0.1, curve_rate=1.5)
SMOOTH = Recipe(epochs=90, bins=16, smoothness=1.0, curve_rate=0.2)
CAUTIOUS = Recipe(
    learning_rate=0.012,
    weight_decay=0.15,
    bins=32,
    curve_rate=0.4,
    code_rate=0.3,
    lookup_dropout=0.2,
)
# For many columns, most of them useless: each must earn its gain, or fade.
SELECTIVE = Recipe(weight_decay=1.0, bins=8, gain_rate=10.0, start=0.1)
PLAIN = Recipe(epochs=90, bins=0, gain_rate=5.0)
# Starts, and stays, close to a straight line: all that a few dozen rows can support.
STRAIGHT = Recipe(
    activation="tanh",
    learning_rate=0.006,
    weight_decay=1.0,
    bins=0,
    code_rate=0.6,
    hidden_rate=0.1,
    start=0.05,
)
