"""One network learning one table, with a journal from which it can be repeated exactly."""

import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from nudgenet.engine import Learner, TracedStep, plain_groups, row_losses, trace_step
from nudgenet.errors import NudgeError
from nudgenet.model.model import Model
from nudgenet.network import Network
from nudgenet.targets import heads_of
from nudgenet.training.plain import PlainTable

MAX_ROWS = 5000
MAX_WEIGHT = 1e6  # Inputs and targets are near 1, so a weight beyond this has run away.


class Diverged(NudgeError):
    """The weights ran away. They are left as they were before the epoch or step that did it."""


class Experiment:
    """Its examples are the table's rows, or a sample of `MAX_ROWS`: for training, then for test.

    `journal` lists every call that changed the weights, with its arguments.
    """

    def __init__(
        self,
        table: PlainTable,
        hidden: Sequence[int],
        activation: str,
        test_share: float,
        seed: int,
    ) -> None:
        self.table, self._rng = table, np.random.default_rng(seed)
        known = np.flatnonzero(~np.isnan(table.actual).all(axis=1))
        rows = self._rng.permutation(known)[:MAX_ROWS]
        self.n_training = int(np.clip(round(len(rows) * (1 - test_share)), 1, len(rows) - 1))
        self.rows = np.r_[np.sort(rows[: self.n_training]), np.sort(rows[self.n_training :])]
        self.examples = table.examples(self.rows)

        sizes = [len(table.input_names), *hidden, len(table.output_names)]
        self.net = Network(sizes, activation, seed=seed).net.with_heads(heads_of(table.targets))
        self.epoch = 0
        self.journal: list[tuple[str, dict[str, Any]]] = []
        self._learners: dict[tuple[int, str, float, float], Learner] = {}
        self._divergence = ""

    @contextmanager
    def _undone_if_diverging(self, learning_rate: float) -> Iterator[None]:
        """Once it has diverged, Adam's memory is spoilt, so it learns no more."""
        before = self.net.parameters.copy()
        yield
        if not self._divergence and not np.abs(self.net.parameters).max() <= MAX_WEIGHT:
            self._divergence = (
                f"Training diverged. With a learning rate of {learning_rate:g}, each step "
                "overshot by more than the last, until the weights ran away."
            )
        if self._divergence:
            self.net.parameters[:] = before
            raise Diverged(self._divergence, "Lower the learning rate, and start again.")

    def _learner(self, batch_size: int, optimizer: str, weight_decay: float, l1: float) -> Learner:
        """The same one for as long as its settings last, since Adam remembers earlier steps."""
        key = batch_size, optimizer, weight_decay, l1
        if key not in self._learners:
            groups = plain_groups(self.net.shape, optimizer, decay=weight_decay, l1=l1)
            batch_size = min(batch_size, self.n_training)
            self._learners = {key: Learner(self.net, groups, batch_size)}
        return self._learners[key]

    def _note_epoch(self, **settings: Any) -> None:
        self.epoch += 1
        if self.journal and settings.items() <= self.journal[-1][1].items():
            self.journal[-1][1]["epochs"] += 1
        else:
            self.journal.append(("train", {"epochs": 1, **settings}))

    def train(
        self,
        epochs: int,
        learning_rate: float,
        batch_size: int,
        optimizer: str,
        weight_decay: float,
        l1: float = 0.0,
    ) -> None:
        """Show the network every training example, `epochs` times, in a new order each time."""
        learner = self._learner(batch_size, optimizer, weight_decay, l1)
        for _ in range(epochs):
            with self._undone_if_diverging(learning_rate):
                learner.train(self.examples, self._rng.permutation(self.n_training), learning_rate)
            self._note_epoch(
                learning_rate=learning_rate,
                batch_size=batch_size,
                optimizer=optimizer,
                weight_decay=weight_decay,
                l1=l1,
            )

    def losses(self, outputs: np.ndarray | None = None) -> tuple[float, float]:
        """The mean training loss and test loss: the network's, or those of `outputs`."""
        inputs, targets, weights = (
            self.examples.inputs,
            self.examples.targets,
            self.examples.weights,
        )
        outputs = self.net.predict(inputs) if outputs is None else outputs
        losses = row_losses(self.net.shape.heads, outputs, targets, weights).sum(axis=1)
        return float(losses[: self.n_training].mean()), float(losses[self.n_training :].mean())

    def loss_of_guessing(self) -> float:
        """The training loss of always predicting the average."""
        guesses = [
            np.array(target.guess)[-head.width :]
            if target.labels
            else target.encode(target.guesses(1))
            for target, head in zip(self.table.targets, self.net.shape.heads, strict=True)
        ]
        return self.losses(np.tile(np.concatenate(guesses), (len(self.rows), 1)))[0]

    def watch(self, example: int, learning_rate: float) -> TracedStep:
        """What `step` would do, with every number on the way."""
        if not 0 <= example < self.n_training:
            raise NudgeError(f"example must be from 0 to {self.n_training - 1}, not {example}.")
        return trace_step(self.net, self.examples.take(np.array([example])), learning_rate)

    def step(self, example: int, learning_rate: float) -> None:
        """Learn from one training example, by plain gradient descent."""
        with self._undone_if_diverging(learning_rate):
            self.net.parameters[:] = self.watch(example, learning_rate).net.parameters
        self.journal.append(("step", {"example": example, "learning_rate": learning_rate}))

    def set_weight(self, layer: int, neuron: int, source: int | None, value: float) -> None:
        """`source` is one of the neuron's inputs, or None for its bias. All count from 0."""
        if not abs(value) <= MAX_WEIGHT:
            raise NudgeError(f"A weight must lie within {MAX_WEIGHT:,.0f} of zero, not {value:g}.")
        try:
            weights, bias = self.net.layers[layer]
            (bias if source is None else weights[source])[neuron] = value
        except IndexError:
            raise NudgeError("The network has no such weight.") from None
        place = {"layer": layer, "neuron": neuron, "source": source}
        self.journal.append(("set_weight", {**place, "value": value}))

    def network(self) -> Network:
        """A copy of the network as it stands. Its outputs for a class are log-odds."""
        return Network.from_weights(
            [layer.weights.T for layer in self.net.layers],
            self.net.shape.activations,
            biases=[layer.bias for layer in self.net.layers],
        )

    def model(self) -> Model:
        return self.table.model(self.network(), self.n_training)

    def save_new(self, path: str | os.PathLike[str]) -> Path:
        """Save the model without replacing a file: if the name is taken, it gets a number."""
        wanted = Path(path).expanduser()
        numbered = (wanted.with_stem(f"{wanted.stem}_{number}") for number in itertools.count(2))
        free = next(each for each in itertools.chain([wanted], numbered) if not each.exists())
        self.model().save(free)
        return free
