"""A network being trained: its optimiser's state, its dropout, and the count of its steps."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nudgenet.engine.dropout import mask_pool
from nudgenet.engine.host import aligned, aligned_zeros, padded
from nudgenet.engine.layout import Examples, Shape
from nudgenet.engine.net import Net
from nudgenet.engine.optimizers import DENSE, SPAN, SPARSE, WHITENED, Optimizer, ParameterGroup
from nudgenet.engine.steps import train_steps


def plain_groups(shape: Shape, decay: float = 0.0, biases: bool = True) -> list[ParameterGroup]:
    """The textbook rule: one rate for everything, and decay on weights alone."""
    spans = []
    for index, (start, n_rows, stride, bias) in enumerate(shape.blocks):
        width, n_codes = shape.widths[index], shape.n_codes if index == 0 else 0
        if n_codes:
            spans.append(ParameterGroup(SPARSE, start, n_codes, stride, width, decay=decay))
        dense_start = start + n_codes * stride
        spans.append(
            ParameterGroup(DENSE, dense_start, n_rows - n_codes, stride, width, decay=decay)
        )
        if biases:
            spans.append(ParameterGroup(DENSE, bias, 1, stride, width))
    return spans


def _with_factors(
    spans: Sequence[ParameterGroup], dtype: np.dtype
) -> tuple[np.ndarray, np.ndarray]:
    """The spans as records, and their whitening factors, which start as identity matrices."""
    records = np.array([tuple(span) for span in spans], SPAN)
    whitened = [record for record in records if record["method"] == WHITENED]
    end = 3 * max((max(padded(r["n_rows"]), r["stride"]) for r in whitened), default=0) ** 2
    diagonals = [np.empty(0, int)]
    for record in whitened:
        record["left_stride"] = padded(record["n_rows"])
        for side, size, stride in (("left", "n_rows", "left_stride"), ("right", "width", "stride")):
            record[side], end = end, end + record[size] * record[stride]
            diagonals.append(record[side] + np.arange(record[size]) * (record[stride] + 1))
    factors = aligned_zeros(end, dtype)
    factors[np.concatenate(diagonals)] = 1
    return records, factors


class Learner:
    """Changes `net` in place. It can be pickled between any two calls, and carries on unchanged."""

    def __init__(
        self,
        net: Net,
        spans: Sequence[ParameterGroup],
        batch_size: int,
        optimizer: str = "adamw",
        betas: tuple[float, float] = (0.9, 0.95),
        dropout: float = 0.0,
        lookup_dropout: float = 0.0,
        seed: int = 0,
        keep_all: bool = False,
    ) -> None:
        shape, dtype, rng = net.shape, net.parameters.dtype, np.random.default_rng(seed)
        self.net, self.batch_size, self.n_steps = net, batch_size, 0
        records, factors = _with_factors(spans, dtype)
        self.optimizer = Optimizer(
            records,
            net.zeros(),
            net.zeros(),
            net.zeros(),
            np.zeros(shape.n_codes, np.int64),
            factors,
            optimizer != "sgd",
            *betas,
        )
        self._unit_masks = mask_pool(dropout, max(shape.widths), dtype, rng)
        self._lookup_masks = mask_pool(lookup_dropout, shape.n_lookups, dtype, rng)
        self.work = shape.workspace(batch_size, dtype, keep_all)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "work"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        spans, *moments, updated_at, factors, is_adam, beta1, beta2 = self.optimizer
        gradients, means, squares, factors = map(aligned, (*moments, factors))
        self.optimizer = Optimizer(
            spans.astype(SPAN),
            gradients,
            means,
            squares,
            updated_at.copy(),
            factors,
            is_adam,
            beta1,
            beta2,
        )
        self.work = self.net.shape.workspace(self.batch_size, self.net.parameters.dtype)

    def train(
        self,
        examples: Examples,
        order: np.ndarray,
        rates: np.ndarray | float,
        losses_so_far: np.ndarray | None = None,
    ) -> np.ndarray:
        """Take one step per batch of the rows in `order`. Returns each target's summed loss."""
        n_steps = -(-len(order) // self.batch_size)
        losses = np.zeros(examples.targets.shape[1]) if losses_so_far is None else losses_so_far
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
