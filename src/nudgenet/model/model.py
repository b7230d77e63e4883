"""The trained model that users hold."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from nudgenet.engine.layout import Inputs
from nudgenet.engine.net import Net, predict_together
from nudgenet.errors import NudgeError, count_of, did_you_mean
from nudgenet.model import ranking
from nudgenet.model.metrics import Scores, score
from nudgenet.model.summary import Summary
from nudgenet.model.targets import Target, output_slices
from nudgenet.settings import INTERVAL, read_options, require
from nudgenet.table.encoder import Encoder
from nudgenet.table.sources import Table, open_table


class Model:
    """Networks whose predictions are averaged, with all that is needed to read a new table.

    It never changes after training, and may be used from several threads at once.
    """

    def __init__(
        self,
        encoder: Encoder,
        targets: Sequence[Target],
        members: Sequence[Net],
        shares: Sequence[float],
        summary: Summary,
    ) -> None:
        self.encoder, self.targets, self.summary = encoder, tuple(targets), summary
        self.members, self.shares = tuple(members), tuple(map(float, shares))
        self._slices = output_slices(targets)

    def target(self, name: str) -> Target:
        names = [target.name for target in self.targets]
        if name not in names:
            raise NudgeError(
                f"The model predicts {', '.join(map(repr, names))}, not {name!r}."
                + did_you_mean(name, names)
            )
        return self.targets[names.index(name)]

    def outputs(self, inputs: Inputs) -> list[np.ndarray]:
        """The members' average outputs for encoded rows, target by target."""
        together = predict_together(self.members, self.shares, inputs)
        return [together[:, own] for own in self._slices]

    def predict_columns(self, table: Table, interval: float | None = None) -> dict[str, np.ndarray]:
        if interval is not None:
            require("interval", interval, INTERVAL)
        outputs = self.outputs(self.encoder.encode(table))
        columns: dict[str, np.ndarray] = {}
        for target, own in zip(self.targets, outputs, strict=True):
            columns |= target.columns(own, interval)
        return columns

    def predict(self, table: Any, *, interval: float | None = None, **options: Any) -> Any:
        """One row per input row: `predicted_<target>`, and `probability_<target>_<class>`.

        With `interval=0.9`, `low_<target>` and `high_<target>` hold 90% of actual values.
        """
        opened = open_table(table, read_options(options))
        return opened.result(self.predict_columns(opened, interval))

    def evaluate(self, table: Any, **options: Any) -> dict[str, Scores]:
        """Each target's scores, on the rows where the table gives its value."""
        opened = open_table(table, read_options(options))
        actuals = [target.actual(target.read(opened)) for target in self.targets]
        outputs = self.outputs(self.encoder.encode(opened))
        scores = {
            target.name: score(target, target.predicted(own), actual)
            for target, own, actual in zip(self.targets, outputs, actuals, strict=True)
        }
        if not any(scores.values()):
            raise NudgeError(f"No row has a value for {' or '.join(map(repr, scores))} to check.")
        return scores

    def rank(
        self, table: Any, by: str | None = None, top: int | None = None, **options: Any
    ) -> Any:
        """The candidates' own columns and their predictions, best first."""
        opened = open_table(table, read_options(options))
        columns = self.predict_columns(opened)
        order = np.argsort(-columns[ranking.column_for(self.targets, by)], kind="stable")
        return opened.with_columns(columns, order[:top])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file. If the write fails, the file that was there is untouched."""
        from nudgenet.model.file import save

        save(self, path)

    def _repr_html_(self) -> str:
        from nudgenet.model.notebook import notebook_view

        return notebook_view(self)

    def __repr__(self) -> str:
        targets = ", ".join(f"{target.name} ({target.kind})" for target in self.targets)
        inputs = count_of(len(self.encoder.columns), "column")
        return f"<Model: {targets} from {inputs}, {count_of(len(self.members), 'network')}>"
