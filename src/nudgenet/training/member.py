"""One network of the ensemble, as picklable state that is advanced some steps at a time."""

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nudgenet.data.splits import Fold
from nudgenet.engine import Net, row_losses
from nudgenet.errors import NudgeError
from nudgenet.features.encoder import Encoder
from nudgenet.model.summary import History
from nudgenet.targets.kinds import Target
from nudgenet.training.initialisation import new_learner
from nudgenet.training.recipe import Recipe

_WARM_UP = 0.05  # Of the steps.
_COUNTS = (
    *("best_epoch", "training_losses", "validation_losses", "rows_done", "rows_planned"),
    *("_blocks_left", "_epoch_rows"),
)
_DIVERGED = 1e4  # Times the size of the scaled targets.


class Member:
    """Its result depends on its recipe, fold and seed, never on how its steps were sliced.

    It keeps the epoch with the lowest held-out loss, or the last if it holds no rows out.
    `last_epoch` stops it early, without changing the schedule of its learning rate.
    """

    def __init__(
        self,
        recipe: Recipe,
        encoder: Encoder,
        targets: list[Target],
        n_rows: int,
        seed: Sequence[int],
        last_epoch: int | None = None,
        remembers_every_epoch: bool = False,
        start: Net | None = None,
    ) -> None:
        self.recipe = recipe = replace(recipe, batch_size=min(recipe.batch_size, n_rows))
        self._rng = np.random.default_rng(seed)
        self.learner = new_learner(recipe, encoder, targets, self._rng, start)
        self.best: Net = self.learner.net.copy()
        self.best_epoch = 0
        self.held_out_outputs: dict[int, np.ndarray] = {}  # By epoch.
        self.training_losses: list[float] = []
        self.validation_losses: list[float] = []
        self.rows_done = 0
        self.rows_scheduled = recipe.epochs * n_rows  # Where the learning rate reaches zero.
        self.rows_planned = (last_epoch or recipe.epochs) * n_rows
        self.rows_allowed: int | None = None  # Fewer than planned, when time is short.
        self._n_rows = n_rows
        self._remembers_every_epoch = remembers_every_epoch
        self._blocks_left: list[int] = []  # Of this epoch. The last is the one in hand.
        self._rows_left = np.empty(0, np.int64)  # Of that block.
        self._epoch_losses = np.zeros(len(targets))
        self._epoch_rows = 0

    @property
    def is_finished(self) -> bool:
        return self._rows_to_go <= 0 and not self._epoch_rows

    @property
    def _rows_to_go(self) -> int:
        return min(self.rows_planned, self.rows_allowed or self.rows_planned) - self.rows_done

    @property
    def _schedule(self) -> int:
        return self.rows_allowed or self.rows_scheduled

    def shorten(self, share: float) -> None:
        """Do only this share of what remains, with the learning rate at zero by then."""
        allowed = self.rows_done + int(share * (self.rows_planned - self.rows_done))
        self.rows_allowed = max(allowed, self.recipe.batch_size) if share < 1 else None

    @property
    def history(self) -> History:
        return History(tuple(self.training_losses), tuple(self.validation_losses), self.best_epoch)

    def _rates(self, n_rows: int) -> np.ndarray:
        """A short warm-up, then a straight line down to zero."""
        starts = np.arange(self.rows_done, self.rows_done + n_rows, self.recipe.batch_size)
        warming = (starts + self.recipe.batch_size) / (_WARM_UP * self._schedule)
        return self.recipe.learning_rate * np.minimum(warming, 1 - starts / self._schedule)

    def advance(self, fold: Fold, n_steps: int) -> "Member":
        """Take up to `n_steps` more steps. Returns itself, so that a remote worker can reply."""
        last_step = self.learner.n_steps + n_steps
        while self.learner.n_steps < last_step and self._rows_to_go > 0:
            if not self._blocks_left:
                self._blocks_left = self._rng.permutation(len(fold.training)).tolist()
            block = fold.training[self._blocks_left[-1]]
            if not len(self._rows_left):
                self._rows_left = self._rng.permutation(block.rows)
            n_rows = (last_step - self.learner.n_steps) * self.recipe.batch_size
            n_rows = min(n_rows, self._rows_to_go)
            order, self._rows_left = self._rows_left[:n_rows], self._rows_left[n_rows:]
            self.learner.train(block.examples, order, self._rates(len(order)), self._epoch_losses)
            self.rows_done += len(order)
            self._epoch_rows += len(order)
            if not len(self._rows_left):
                self._blocks_left.pop()
            if self._epoch_rows and not self._blocks_left:
                self._end_epoch(fold)
        if self._epoch_rows and self._rows_to_go <= 0:
            self._end_epoch(fold)
        return self

    def _refuse_divergence(self, loss: float, targets: np.ndarray) -> None:
        is_wild = not loss < _DIVERGED and not loss < _DIVERGED * np.abs(targets).max(initial=1)
        if is_wild or not np.abs(self.learner.net.parameters).max() < 1e15:
            rate = self.recipe.learning_rate
            raise NudgeError(
                "Training diverged: the loss grew without bound. Use a learning rate below "
                f"{rate:g}, such as {rate / 10:g}."
            )

    def _end_epoch(self, fold: Fold) -> None:
        net, (examples, rows) = self.learner.net, fold.held_out
        self.training_losses.append(float(self._epoch_losses.sum()) / self._epoch_rows)
        self._epoch_losses[:] = self._epoch_rows = 0
        self._refuse_divergence(self.training_losses[-1], examples.targets)
        epoch = len(self.training_losses)

        if len(rows):
            outputs = net.predict(examples.inputs, rows)
            answers = examples.targets[rows], examples.weights[rows]
            loss = float(row_losses(net.shape.heads, outputs, *answers).sum()) / len(rows)
            is_best = loss <= min(self.validation_losses, default=loss)
            self.validation_losses.append(loss)
            if self._remembers_every_epoch:
                self.held_out_outputs[epoch] = outputs
            elif is_best:
                self.held_out_outputs = {epoch: outputs}
            if not is_best:
                if epoch - self.best_epoch > max(self.recipe.patience * self.recipe.epochs, 3):
                    self.rows_planned = self.rows_done
                return
        self.best.parameters[:] = net.parameters
        self.best_epoch = epoch

    def _arrays(self) -> dict[str, np.ndarray]:
        """Those that training changes in place. None holds an offset that a kernel would trust."""
        optimizer = self.learner.optimizer
        return {
            "weights": self.learner.net.parameters,
            "best": self.best.parameters,
            "epoch_losses": self._epoch_losses,
            **{name: optimizer.spans[name] for name in ("gain", "gain_mean", "gain_square")},
            **{
                name: each
                for name, each in optimizer._asdict().items()
                if isinstance(each, np.ndarray) and name != "spans"
            },
        }

    def state(self) -> dict[str, np.ndarray]:
        """All that sets it apart from a new member made with the same arguments."""
        counts = {name: getattr(self, name) for name in _COUNTS}
        plain = (
            counts,
            self.learner.n_steps,
            self._rng.bit_generator.state,
            [*self.held_out_outputs],
        )
        return self._arrays() | {
            "plain": np.frombuffer(json.dumps(plain).encode(), np.uint8),
            "rows_left": self._rows_left,
            "outputs": np.array(list(self.held_out_outputs.values()), np.float32),
        }

    def restore(self, state: dict[str, np.ndarray], fold: Fold) -> None:
        for name, array in self._arrays().items():
            array[:] = state[name]
        counts, n_steps, self._rng.bit_generator.state, epochs = json.loads(bytes(state["plain"]))
        vars(self).update({name: counts[name] for name in _COUNTS})
        self.learner.n_steps = int(n_steps)
        shape = len(epochs), len(fold.held_out.rows), self.best.shape.widths[-1]
        self.held_out_outputs = dict(zip(epochs, state["outputs"].reshape(shape), strict=True))
        self._rows_left = state["rows_left"].astype(np.int64).ravel()
        if len(self._rows_left):
            block = fold.training[self._blocks_left[-1]]
            if not np.isin(self._rows_left, block.rows).all():
                raise ValueError("it names rows that the table lacks")
