"""Whitening a layer's step, so that it moves as far in its weak directions as in its strong ones.

A step M becomes left @ M @ right. The two symmetric factors are not computed by decomposition but
learned: now and then each shrinks along whichever directions still dominate the result. This is
the aim of Shampoo (Gupta et al. 2018) and Muon (Jordan et al. 2024), at three products a step.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from nudgenet.engine.cpu.compiling import helper
from nudgenet.engine.cpu.matrix import Matrix, across, cells, norm, view
from nudgenet.engine.cpu.memory import REGION, Arena, Region, aligned_zeros
from nudgenet.engine.cpu.products import matmul, transpose
from nudgenet.engine.cpu.vectors import load, multiply_add, store
from nudgenet.engine.optimizers.state import GroupState, Step, flushed

_PACE = 0.2  # The most that one refinement shrinks a direction.
_FLOOR = 1e-4  # Keeps a factor from shutting any direction out for good.
_REFINE_EVERY, _REFINE_FIRST = 4, 32  # Steps.

# A factor, and room to refine it.
_SIDE = np.dtype([(name, REGION) for name in ("factor", "gram", "product")])
FACTORS = np.dtype([("left", _SIDE), ("right", _SIDE), ("flipped", REGION)])


def new_factors(layers: Sequence[Region], dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """For each layer's weights a `FACTORS` record, and their memory. They start as identities."""
    arena, factors = Arena(), []

    @cache  # Only matrices of one size share their room, so that its padding stays zero.
    def spare(use: str, n_rows: int, n_columns: int) -> Region:
        return arena.weights(n_rows, n_columns)

    def side(size: int) -> tuple[Region, ...]:
        factors.append(arena.weights(size, size))
        return factors[-1], spare("gram", size, size), spare("product", size, size)

    records = [
        (side(own.n_rows), side(own.n_columns), spare("flipped", own.n_columns, own.n_rows))
        for own in layers
    ]
    memory = aligned_zeros(arena.size, dtype)
    for factor in factors:
        np.fill_diagonal(factor.of(memory), 1)
    return np.array(records, FACTORS), memory


@helper
def _refine(side: Any, whitened: Matrix, memory: np.ndarray) -> None:
    """Change one factor so as to even out the columns of `whitened`."""
    factor, gram = view(memory, side.factor), view(memory, side.gram)
    product, size = view(memory, side.product), factor.n_rows
    matmul(whitened.T, whitened, gram)
    share = _PACE / norm(gram)
    matmul(gram, factor, product)
    transpose(product, gram)

    trace = 0.0
    for row in range(size):
        trace += factor[row][row] - share * product[row][row]
    for row in range(size):
        for columns in across(factor):
            symmetric = load(gram[row], columns) + load(product[row], columns)
            shrunk = multiply_add(symmetric, -share / 2, load(factor[row], columns))
            store(factor[row], columns, shrunk * (size / trace))
        factor[row][row] += _FLOOR


@helper
def update(step: Step, group: Any, own: GroupState) -> None:
    """Nesterov momentum, whitened, and scaled to the size of an orthogonal matrix."""
    # This rule keeps no squares, and its gradients are overwritten, so both serve as scratch.
    move, half, factors = own.gradients, own.squares, group.factors
    for cell in cells(move):
        gradient = load(own.gradients, cell)
        mean = flushed(multiply_add(load(own.means, cell), step.beta1, gradient))
        store(own.means, cell, mean)
        store(move, cell, multiply_add(mean, step.beta1, gradient))

    matmul(view(step.factors, factors.left.factor), move, half)
    matmul(half, view(step.factors, factors.right.factor), move)
    scale = math.sqrt(move.n_rows if move.n_rows < move.n_columns else move.n_columns) / norm(move)
    rate, kept = step.rate * group.rate, 1 - step.rate * group.decay
    for cell in cells(move):
        direction = load(move, cell) * scale
        store(move, cell, direction)
        store(own.weights, cell, multiply_add(direction, -rate, load(own.weights, cell) * kept))

    if step.number % _REFINE_EVERY == 0 or step.number < _REFINE_FIRST:
        flipped = view(step.factors, factors.flipped)
        _refine(factors.right, move, step.factors)
        transpose(move, flipped)
        _refine(factors.left, flipped, step.factors)
