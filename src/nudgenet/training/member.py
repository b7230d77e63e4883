"""The fit loop of one network of the ensemble."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import msgspec
import numpy as np

from nudgenet.data.dataset import Schema
from nudgenet.data.folds import Fold
from nudgenet.engine import Net, row_losses
from nudgenet.errors import NudgeError
from nudgenet.runtime.schedule import Schedule
from nudgenet.training.early_stopping import EarlyStopping
from nudgenet.training.initialisation import new_learner
from nudgenet.training.inputs.choice import EVERY_COLUMN, InputChoice
from nudgenet.training.recipe import Recipe
from nudgenet.training.sampler import Sampler

_DIVERGED = 1e4  # Times the size of the scaled targets.
_LEAST_PATIENCE = 15  # Epochs. A short schedule is worth seeing to its end.
_SCORING_COST = 0.4  # Of predicting a row, against that of training on it.
_Counts = tuple[Schedule, EarlyStopping, int, list[int]]


class Member:
    """A `runtime.Task`, whose data is a fold. Its result depends on its recipe, fold and seed.

    `best` is its network at the epoch that early stopping chose.
    """

    def __init__(
        self,
        recipe: Recipe,
        schema: Schema,
        n_rows: int,
        seed: Sequence[int],
        keeps_every_epoch: bool = False,
        start: Net | None = None,
        choice: InputChoice = EVERY_COLUMN,
    ) -> None:
        recipe = replace(recipe, batch_size=min(recipe.batch_size, n_rows))
        rng = np.random.default_rng(seed)
        self.learner = new_learner(recipe, schema, rng, choice, start)
        self.best: Net = self.learner.net.copy()
        n_planned = max(round(recipe.epochs * n_rows), 1)
        self.schedule = Schedule(recipe.batch_size, recipe.learning_rate, n_planned, n_planned)
        self.stopping = EarlyStopping(
            patience_epochs=max(recipe.patience * recipe.epochs, _LEAST_PATIENCE)
        )
        self.held_out_outputs: dict[int, np.ndarray] = {}  # By epoch: the best and last, or all.
        self._keeps_every_epoch = keeps_every_epoch
        self._sampler = Sampler(rng)
        self._epoch_losses, self._epoch_rows = np.zeros(len(schema.targets)), 0

    def advance(self, fold: Fold, n_steps: int) -> Self:
        schedule, last_step = self.schedule, self.learner.n_steps + n_steps
        while self.learner.n_steps < last_step and schedule.rows_to_go > 0:
            n_rows = (last_step - self.learner.n_steps) * schedule.batch_size
            examples, rows = self._sampler.take(fold.training, min(n_rows, schedule.rows_to_go))
            self.learner.train(examples, rows, schedule.rates(len(rows)), self._epoch_losses)
            schedule.rows_done += len(rows)
            self._epoch_rows += len(rows)
            if self._epoch_rows and self._sampler.is_between_epochs:
                self._end_epoch(fold)
        if self._epoch_rows and schedule.rows_to_go <= 0:
            self._end_epoch(fold)
        return self

    def _end_epoch(self, fold: Fold) -> None:
        net, (examples, rows) = self.learner.net, fold.held_out
        training_loss, validation_loss = float(self._epoch_losses.sum()) / self._epoch_rows, None
        self._epoch_losses[:] = self._epoch_rows = 0
        self._refuse_divergence(training_loss, examples.targets)
        outputs = np.empty((0, net.shape.widths[-1]), np.float32)
        if len(rows):
            outputs = net.predict(examples.inputs, rows)
            answers = examples.targets.take(rows, 0), examples.weights.take(rows, 0)
            losses = row_losses(net.shape.heads, outputs, *answers)
            validation_loss = float(losses.sum()) / len(rows)

        is_best = self.stopping.record(training_loss, validation_loss)
        if is_best:
            self.best.parameters[:] = net.parameters
        self.held_out_outputs = {
            epoch: own
            for epoch, own in (self.held_out_outputs | {self.stopping.epoch: outputs}).items()
            if self._keeps_every_epoch or epoch in (self.stopping.best_epoch, self.stopping.epoch)
        }
        if self.stopping.should_stop:
            self.schedule.stop()

    def _refuse_divergence(self, loss: float, targets: np.ndarray) -> None:
        is_wild = not loss < _DIVERGED and not loss < _DIVERGED * np.abs(targets).max(initial=1)
        if is_wild or not np.abs(self.learner.net.parameters).max() < 1e15:
            rate = self.schedule.learning_rate
            raise NudgeError(
                "Training diverged: the loss grew without bound.",
                f"Use a learning rate below {rate:g}, such as {rate / 10:g}.",
                options={"learning_rate": rate / 10},
                cause="diverged",
            )

    @property
    def ran_to_the_end(self) -> bool:
        return self.schedule.rows_done >= self.schedule.rows_scheduled

    def keep_last_epoch(self) -> None:
        self.best, self.stopping.best_epoch = self.learner.net, self.stopping.epoch

    @property
    def best_outputs(self) -> np.ndarray:
        """What `best` predicts for the held-out rows."""
        return self.held_out_outputs[self.stopping.best_epoch]

    @property
    def is_finished(self) -> bool:
        return self.schedule.rows_to_go <= 0 and not self._epoch_rows

    @property
    def latest_losses(self) -> tuple[float | None, float | None]:
        training, validation = self.stopping.training_losses, self.stopping.validation_losses
        return training[-1] if training else None, validation[-1] if validation else None

    @property
    def cost_per_row(self) -> float:
        shape = self.learner.net.shape
        return shape.cost_per_row + shape.cost_per_step / self.schedule.batch_size

    def validation_cost(self, fold: Fold) -> float:
        return _SCORING_COST * self.cost_per_row * len(fold.held_out.rows)

    def _arrays(self) -> dict[str, np.ndarray]:
        """Those that training changes in place, beside the learner's."""
        return {"best": self.best.parameters, "epoch_losses": self._epoch_losses}

    def state(self) -> dict[str, np.ndarray]:
        counts = self.schedule, self.stopping, self._epoch_rows, [*self.held_out_outputs]
        return {
            **self._arrays(),
            **self._sampler.state(),
            **self.learner.state_dict(),
            "counts": np.frombuffer(msgspec.msgpack.encode(counts), np.uint8),
            "outputs": np.array(list(self.held_out_outputs.values()), np.float32),
        }

    def restore(self, state: dict[str, np.ndarray], fold: Fold) -> None:
        for name, array in self._arrays().items():
            array[:] = state[name]
        self.learner.load_state_dict(state)
        self._sampler.restore(state, fold.training)
        saved, self.stopping, self._epoch_rows, epochs = msgspec.msgpack.decode(
            bytes(state["counts"]), type=_Counts
        )
        self.schedule.rows_done, self.schedule.rows_planned = saved.rows_done, saved.rows_planned
        shape = len(epochs), len(fold.held_out.rows), self.best.shape.widths[-1]
        self.held_out_outputs = dict(zip(epochs, state["outputs"].reshape(shape), strict=True))
