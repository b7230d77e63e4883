"""What must hold of a model read from a file. The kernels trust every size that they are given."""

from collections.abc import Sequence

import numpy as np

from nudgenet.engine import ACTIVATIONS, Shape
from nudgenet.features.encoder import Encoder
from nudgenet.settings import MAX_DEPTH, MAX_MEMBERS, MAX_WIDTH
from nudgenet.targets import Target


def insist(holds: bool | np.bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def check_schema(encoder: Encoder, targets: Sequence[Target], shares: Sequence[float]) -> None:
    insist(1 <= len(shares) <= MAX_MEMBERS, f"it must have from 1 to {MAX_MEMBERS} networks")
    insist(min(shares) >= 0 and abs(sum(shares) - 1) < 1e-4, "its shares do not add up to 1")
    insist(bool(encoder.columns and targets), "it has no input or no target")
    encoder.check()
    for target in targets:
        insist(target.is_sound, f"its target {target.name!r} is inconsistent")


def check_direct(shape: Shape, weights: np.ndarray | None) -> None:
    columns = shape.direct.columns
    insist(
        0 <= shape.direct.n_own <= shape.n_numbers
        and all(0 <= column < shape.n_numbers for column in columns),
        "its direct path does not match its inputs",
    )
    if weights is not None:
        insist(
            weights.shape == (len(columns), *shape.widths[-1:]),
            "its schema does not match its weights",
        )
        insist(np.isfinite(weights).all(), "a weight is not a finite number")


def check_grids(shape: Shape, n_positions: int, weights: np.ndarray) -> None:
    for axis in (axis for grid in shape.grids for axis in grid):
        insist(
            0 <= axis.source < (shape.n_slots if axis.is_code else n_positions)
            and 0 < axis.end <= len(weights)
            and not (axis.is_code and (axis.stretch != 1 or axis.shift % 1)),
            "its grids do not match its inputs",
        )
    insist(
        weights.shape == (sum(grid.n_points for grid in shape.grids), shape.grid_width)
        and shape.grid_width <= shape.widths[0],
        "its schema does not match its weights",
    )
    insist(np.isfinite(weights).all(), "a weight is not a finite number")


def check_shape(shape: Shape, n_curves: int, layers: Sequence[Sequence[np.ndarray]]) -> None:
    """Nothing is allocated until every declared size has matched a tensor really present."""
    insist(1 <= len(layers) <= MAX_DEPTH + 1, f"it must have at most {MAX_DEPTH} hidden layers")
    insist(
        all(1 <= width <= MAX_WIDTH for width in shape.widths[:-1]),
        f"a hidden layer must have from 1 to {MAX_WIDTH:,} units",
    )
    insist(set(shape.activations) <= set(ACTIVATIONS), "it names an unknown activation")
    insist(
        len(shape.curves) in (0, n_curves)
        and all(0 <= size <= len(layers[0][0]) for curve in shape.curves for size in curve),
        "its curves do not match its inputs",
    )
    expected = [[(n_inputs, width), (width,)] for n_inputs, width in shape.layer_sizes]
    insist(
        [[part.shape for part in layer] for layer in layers] == expected
        and shape.widths[-1] == sum(head.width for head in shape.heads),
        "its schema does not match its weights",
    )
    insist(
        all(np.isfinite(part).all() for layer in layers for part in layer),
        "a weight is not a finite number",
    )
