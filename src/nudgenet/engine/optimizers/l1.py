"""The L1 penalty, as a step of its own after the rule's, so that a weight can rest at zero."""

from nudgenet.engine.cpu.compiling import helper
from nudgenet.engine.cpu.matrix import Matrix, cells
from nudgenet.engine.cpu.vectors import load, store, where_positive


@helper
def shrink(weights: Matrix, distance: float) -> None:
    """Soft thresholding: move each weight this far towards zero, and never past it."""
    for cell in cells(weights):
        above, below = load(weights, cell) - distance, -distance - load(weights, cell)
        store(weights, cell, where_positive(above, above) - where_positive(below, below))
