"""How one network is built and trained, and the few recipes that are tried on every table."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Recipe:
    hidden: tuple[int, ...] = (32, 32)
    activation: str = "relu"
    epochs: float = 60  # On a small table. `plan` scales this, the widths and the batch.
    batch_size: int = 128
    optimizer: str = "whitened"
    learning_rate: float = 0.012
    dropout: float = 0.0
    weight_decay: float = 0.15

    bins: int = 32  # Per curve. With none, numbers enter only as themselves.
    smoothness: float = 0.5  # How far along a curve, from 0 to 1, a nudge carries.
    curve_rate: float = 0.4  # This and the next four multiply the learning rate.
    code_rate: float = 0.3
    grid_rate: float = 2.0
    hidden_rate: float = 1.0
    gain_rate: float = 5.0
    grid_decay: float = 4.0  # So strong that a point holds only what its rows keep saying.
    lookup_decay: float = 0.0  # More weight decay, for curves and categories.
    start: float = 1.0  # The size of the first layer's random start, and of the biases'.
    screens: bool = True  # Whether it leaves out the columns that show no sign of mattering.
    has_grids: bool = True  # For the pairs of columns that were found.
    patience: float = 0.35  # Give up after this share of the epochs without a better one.
    fits_closely: bool = False  # Whether it goes on to overfit, for the sake of rows that recur.


DETAILED = Recipe(bins=64, curve_rate=0.7)
SMOOTH = Recipe(
    activation="silu",
    learning_rate=0.025,
    weight_decay=0.05,
    bins=16,
    smoothness=1.0,
    curve_rate=0.2,
    gain_rate=1.5,
    has_grids=False,
)
FINE = Recipe(bins=256, smoothness=0.08, curve_rate=2.0, lookup_decay=0.1)
CAUTIOUS = Recipe(activation="silu", curve_rate=0.7, code_rate=0.5, lookup_decay=0.7)
# For a few epochs, in which slow curves would never take shape.
QUICK = (
    replace(DETAILED, learning_rate=0.025),
    replace(SMOOTH, bins=32, smoothness=0.5, curve_rate=0.5),
)
# For very many rows, which hold back overfitting by themselves.
AMPLE = tuple(
    replace(each, activation="silu", grid_rate=3.5, gain_rate=1.5) for each in (FINE, DETAILED)
)
# For many columns, most of them useless: each must earn its gain, or fade.
SELECTIVE = Recipe(
    activation="silu",
    learning_rate=0.025,
    weight_decay=1.0,
    bins=8,
    curve_rate=0.9,
    code_rate=0.4,
    gain_rate=10.0,
    start=0.1,
)
PLAIN = Recipe(
    activation="silu",
    learning_rate=0.025,
    weight_decay=0.04,
    bins=0,
    has_grids=False,
)
# Starts, and stays, close to a straight line: all that a few dozen rows can support.
STRAIGHT = Recipe(
    activation="tanh",
    learning_rate=0.006,
    weight_decay=1.0,
    bins=0,
    code_rate=0.6,
    hidden_rate=0.1,
    gain_rate=1.5,
    start=0.05,
)
# Nearly a sum of gentle curves, for a weak signal in more rows.
ADDITIVE = replace(STRAIGHT, learning_rate=0.012, bins=16, smoothness=1.0, curve_rate=0.5)
