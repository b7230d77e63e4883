"""A network being trained: its optimiser's state, its dropout, and the count of its steps."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nudgenet.engine.inputs import Examples
from nudgenet.engine.layers.dropout import mask_pool
from nudgenet.engine.net import Net
from nudgenet.engine.optimizers.projection import Projection
from nudgenet.engine.optimizers.update import Optimizer, ParameterGroup
from nudgenet.engine.resumable import Resumable
from nudgenet.engine.step import train_steps
from nudgenet.engine.workspace import new_workspace


class Bounds(NamedTuple):
    """The range that each weight is kept in, in that weight's place in two networks.

    A curve's rows all have the same bounds, which are those of the rise from one to the next.
    """

    lowest: Net
    highest: Net

    @classmethod
    def unlimited(cls, like: Net) -> "Bounds":
        bounds = cls(*(Net(like.shape, like.parameters.dtype) for _ in cls._fields))
        bounds.lowest.parameters[:], bounds.highest.parameters[:] = -np.inf, np.inf
        return bounds


class Learner(Resumable):
    """Changes `net` in place. It can be pickled between any two calls, and carries on the same."""

    def __init__(
        self,
        net: Net,
        groups: Sequence[ParameterGroup],
        batch_size: int,
        *,
        betas: tuple[float, float] = (0.9, 0.95),
        dropout: float = 0.0,
        seed: int = 0,
        keep_all: bool = False,
        bounds: Bounds | None = None,
    ) -> None:
        shape, dtype, rng = net.shape, net.parameters.dtype, np.random.default_rng(seed)
        self.net, self.batch_size, self.n_steps = net, batch_size, 0
        self._optimizer = Optimizer.new(shape, groups, betas, dtype)
        self._projection = (
            Projection.new(shape, *(each.parameters for each in bounds))
            if bounds
            else Projection.none(dtype)
        )
        self._masks = mask_pool(dropout, max(shape.widths), dtype, rng)
        self.work = new_workspace(shape, batch_size, dtype, keep_all)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "work"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._optimizer, self._projection = self._optimizer.copy(), self._projection.copy()
        self.work = new_workspace(self.net.shape, self.batch_size, self.net.parameters.dtype)

    def _arrays(self) -> dict[str, np.ndarray]:
        return {"weights": self.net.parameters, **self._optimizer.arrays()}

    def gradients(self) -> Net:
        """The last batch's gradient of each parameter that is in no group, in that one's place."""
        gradients = Net(self.net.shape, self.net.parameters.dtype)
        gradients.parameters[:] = self._optimizer.gradients
        return gradients

    def train(
        self,
        examples: Examples,
        order: np.ndarray,
        rates: np.ndarray | float,
        losses_so_far: np.ndarray | None = None,
    ) -> np.ndarray:
        """Take one step per batch of the rows in `order`. Returns each target's summed loss."""
        self.net.check(examples.inputs)
        if examples.inputs.numbers.dtype != self.net.parameters.dtype:
            raise ValueError("The numbers must have the precision of the weights")
        n_steps = -(-len(order) // self.batch_size)
        losses = np.zeros(examples.targets.shape[1]) if losses_so_far is None else losses_so_far
        train_steps(
            examples,
            order,
            np.full(n_steps, rates, np.float64),
            self.n_steps,
            self._masks,
            self.work,
            self._optimizer,
            self._projection,
            self.net.parameters,
            losses,
        )
        self.n_steps += n_steps
        return losses
