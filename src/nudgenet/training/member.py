"""One network of the ensemble, as picklable state that is advanced some steps at a time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nudgenet.engine.losses import row_losses
from nudgenet.engine.net import Net
from nudgenet.errors import NudgeError
from nudgenet.model.summary import History
from nudgenet.model.targets import Target
from nudgenet.table.encoder import Encoder
from nudgenet.training.blueprint import new_learner
from nudgenet.training.recipe import Recipe
from nudgenet.training.splits import Fold

_DIVERGED = 1e4  # Times the loss of the untrained network.


class Member:
    """Its result depends on its recipe, fold and seed, never on how its steps were sliced."""

    def __init__(
        self,
        recipe: Recipe,
        encoder: Encoder,
        targets: list[Target],
        n_rows: int,
        seed: Sequence[int],
    ) -> None:
        self.recipe = recipe = replace(recipe, batch_size=min(recipe.batch_size, n_rows))
        self._rng = np.random.default_rng(seed)
        self.learner = new_learner(recipe, encoder, targets, self._rng)
        self.best: Net = self.learner.net.copy()
        self.average: Net = self.learner.net.copy()
        self.best_epoch = 0
        self.held_out_outputs = np.empty((0, self.best.shape.widths[-1]), np.float32)
        self.training_losses: list[float] = []
        self.validation_losses: list[float] = []
        self.rows_planned, self.rows_done = recipe.epochs * n_rows, 0
        self._blocks_left: list[int] = []  # Of this epoch. The last is the one in hand.
        self._rows_left = np.empty(0, np.int64)  # Of that block.
        self._epoch_loss = 0.0

    @property
    def is_finished(self) -> bool:
        return self.rows_done >= self.rows_planned

    @property
    def history(self) -> History:
        return History(tuple(self.training_losses), tuple(self.validation_losses), self.best_epoch)

    def _rates(self, n_rows: int) -> np.ndarray:
        """A short warm-up, then a straight line down to zero."""
        starts = np.arange(self.rows_done, self.rows_done + n_rows, self.recipe.batch_size)
        progress = starts / self.rows_planned
        warming = (progress + self.recipe.batch_size / self.rows_planned) / self.recipe.warm_up
        return self.recipe.learning_rate * np.minimum(warming, 1 - progress)

    def advance(self, fold: Fold, n_steps: int) -> "Member":
        """Take up to `n_steps` more steps. Returns itself, so that a remote worker can reply."""
        last_step = self.learner.n_steps + n_steps
        while self.learner.n_steps < last_step and not self.is_finished:
            if not self._blocks_left:
                self._blocks_left = self._rng.permutation(len(fold.training)).tolist()
            block = fold.training[self._blocks_left[-1]]
            if not len(self._rows_left):
                self._rows_left = self._rng.permutation(block.rows)
            n_rows = (last_step - self.learner.n_steps) * self.recipe.batch_size
            order, self._rows_left = self._rows_left[:n_rows], self._rows_left[n_rows:]
            losses = self.learner.train(block.examples, order, self._rates(len(order)))
            self._epoch_loss += float(losses.sum())
            self.rows_done += len(order)
            if not len(self._rows_left):
                self._blocks_left.pop()
                if not self._blocks_left:
                    self._end_epoch(fold)
        return self

    def _end_epoch(self, fold: Fold) -> None:
        net, (examples, rows) = self.learner.net, fold.held_out
        # Rounding hides the last digits, which depend on where the epoch was sliced.
        self.training_losses.append(
            float(np.float32(min(self._epoch_loss / fold.n_training_rows, 1e38)))
        )
        self._epoch_loss = 0.0
        if not np.isfinite(net.parameters).all() or not self.training_losses[-1] < 1e38:
            raise NudgeError(
                f"Training diverged: the loss grew without bound. Use a learning rate below "
                f"{self.recipe.learning_rate:g}, such as {self.recipe.learning_rate / 10:g}."
            )
        if self.recipe.averaging:
            fresh = max(
                1 / len(self.training_losses),
                min(1, 1 / (self.recipe.averaging * self.recipe.epochs)),
            )
            self.average.parameters += fresh * (net.parameters - self.average.parameters)
            net = self.average
        if len(rows):
            outputs = net.predict(examples.inputs, rows)
            losses = row_losses(
                net.shape.heads, outputs, examples.targets[rows], examples.weights[rows]
            )
            self.validation_losses.append(float(losses.sum()) / len(rows))
            if self.validation_losses[-1] > min(self.validation_losses):
                return
            self.held_out_outputs = outputs
        self.best.parameters[:] = net.parameters
        self.best_epoch = len(self.training_losses)
