"""A network being trained: its optimiser's state, its dropout, and the count of its steps."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nudgenet.engine.dropout import mask_pool
from nudgenet.engine.host import aligned, aligned_zeros
from nudgenet.engine.layout import Examples, Shape
from nudgenet.engine.net import Net
from nudgenet.engine.optimizers import DENSE, SPAN, SPARSE, Optimizer, Span
from nudgenet.engine.steps import train_steps


def plain_spans(shape: Shape, decay: float = 0.0, biases: bool = True) -> list[Span]:
    """The textbook rule: one rate for everything, and decay on weights alone."""
    spans = []
    for index, (start, n_rows, stride, bias) in enumerate(shape.blocks):
        width, n_codes = shape.widths[index], shape.n_codes if index == 0 else 0
        if n_codes:
            spans.append(Span(SPARSE, start, n_codes, stride, width, decay=decay))
        dense_start = start + n_codes * stride
        spans.append(Span(DENSE, dense_start, n_rows - n_codes, stride, width, decay=decay))
        if biases:
            spans.append(Span(DENSE, bias, 1, stride, width))
    return spans


class Learner:
    """Changes `net` in place. It can be pickled between any two calls, and carries on unchanged."""

    def __init__(
        self,
        net: Net,
        spans: Sequence[Span],
        batch_size: int,
        optimizer: str = "adamw",
        betas: tuple[float, float] = (0.9, 0.95),
        dropout: float = 0.0,
        lookup_dropout: float = 0.0,
        seed: int = 0,
        keep_all: bool = False,
        coefs: Any = (0.9,),
    ) -> None:
        shape, dtype, rng = net.shape, net.parameters.dtype, np.random.default_rng(seed)
        self.net, self.batch_size, self.n_steps = net, batch_size, 0
        self.optimizer = Optimizer(
            np.array([tuple(span) for span in spans], SPAN),
            net.zeros(),
            net.zeros(),
            net.zeros(),
            np.zeros(shape.n_codes, np.int64),
            optimizer == "adamw",
            *betas,
            aligned_zeros(2 * (max(shape.widths) + 32) ** 2, dtype),
            np.array(coefs, float),
        )
        self._unit_masks = mask_pool(dropout, max(shape.widths), dtype, rng)
        self._lookup_masks = mask_pool(lookup_dropout, shape.n_lookups, dtype, rng)
        self.work = shape.workspace(batch_size, dtype, keep_all)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "work"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        spans, gradients, means, squares, updated_at, *rule = self.optimizer
        moments = aligned(gradients), aligned(means), aligned(squares)
        self.optimizer = Optimizer(spans.astype(SPAN), *moments, updated_at.copy(), *rule)
        self.work = self.net.shape.workspace(self.batch_size, self.net.parameters.dtype)

    def train(self, examples: Examples, order: np.ndarray, rates: np.ndarray | float) -> np.ndarray:
        """Take one step per batch of the rows in `order`. Returns each target's summed loss."""
        n_steps = -(-len(order) // self.batch_size)
        losses = np.zeros(examples.targets.shape[1])
        train_steps(
            examples,
            order,
            np.full(n_steps, rates, np.float64),
            self.n_steps,
            self._unit_masks,
            self._lookup_masks,
            self.work,
            self.optimizer,
            self.net.parameters,
            losses,
        )
        self.n_steps += n_steps
        return losses
