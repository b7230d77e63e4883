"""The trained model that users hold."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from nudgenet.engine import Inputs, Net, predict_together
from nudgenet.errors import NudgeError
from nudgenet.features.encoder import Encoder
from nudgenet.io.files import row_for_row
from nudgenet.io.parts import each_part, is_large, parts_of
from nudgenet.io.tables import Table, open_table
from nudgenet.model import ranking
from nudgenet.model.summary import Summary
from nudgenet.phrasing import count_of, did_you_mean
from nudgenet.settings import INTERVAL, read_options, require
from nudgenet.targets.kinds import NumberTarget, Target, output_slices
from nudgenet.targets.metrics import Scores, condensed, score_condensed
from nudgenet.workers import workers_for

_ROWS_WORTH_THREADS = 50_000


def _results(model: "Model", table: Table, interval: float | None) -> Any:
    return table.result(model.predict_columns(table, interval))


def _with_results(model: "Model", table: Table, interval: float | None) -> Any:
    return table.with_columns(model.predict_columns(table, interval))


def _on_part(work: Callable[["Model", Table], Any], model: "Model", table: Table, _: Any) -> Any:
    return work(model, table)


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

    def _predict_block(self, together_out: np.ndarray, block: tuple[slice, Inputs]) -> None:
        rows, inputs = block
        together_out[rows] = predict_together(self.members, self.shares, inputs)

    def outputs_for(self, table: Table) -> list[np.ndarray]:
        """The same for a table, in working memory that does not grow with it."""
        together = np.empty((table.n_rows, self._slices[-1].stop), self.members[0].parameters.dtype)
        blocks = self.encoder.encode_table(table)
        if table.n_rows < _ROWS_WORTH_THREADS:
            for block in blocks:
                self._predict_block(together, block)
        else:
            with workers_for() as workers:
                list(workers.map_together(self._predict_block, together, blocks))
        return [together[:, own] for own in self._slices]

    def predict_columns(self, table: Table, interval: float | None = None) -> dict[str, np.ndarray]:
        if interval is not None:
            require("interval", interval, INTERVAL)
            if not any(isinstance(target, NumberTarget) for target in self.targets):
                raise NudgeError("interval needs a number target. Leave it out for probabilities.")
        columns: dict[str, np.ndarray] = {}
        for target, own in zip(self.targets, self.outputs_for(table), strict=True):
            columns |= target.columns(own, interval)
        return columns

    def _each_part(
        self, work: Callable[["Model", Table], Any], path: Any, client: Any, options: dict[str, Any]
    ) -> Iterator[Any]:
        with workers_for(client) as workers, parts_of(path, row_for_row(options)) as parts:
            yield from each_part(partial(_on_part, work), self, parts, workers)

    def predict(
        self, table: Any, *, interval: float | None = None, client: Any = None, **options: Any
    ) -> Any:
        """One row per input row: `predicted_<target>`, and `probability_<target>_<class>`.

        With `interval=0.9`, `low_<target>` and `high_<target>` hold 90% of actual values. A large
        file is read in parts, by the workers of a Dask `client` if one is given.
        """
        if is_large(table, client):
            work = partial(_results, interval=interval)
            return pl.concat(self._each_part(work, table, client, options))
        return _results(self, open_table(table, row_for_row(options)), interval)

    def predict_parts(
        self, path: Any, *, interval: float | None = None, client: Any = None, **options: Any
    ) -> Iterator[pl.DataFrame]:
        """A file's or folder's own columns and their predictions, some rows at a time, in order."""
        return self._each_part(partial(_with_results, interval=interval), path, client, options)

    def _against_actual(self, table: Table) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        present = [each for each in self.targets if table.names_like(each.name)]
        actuals = {each.name: each.actual(each.read(table)) for each in present or self.targets}
        return {
            target.name: (condensed(target, target.predicted(own), actual), actual)
            for target, own in zip(self.targets, self.outputs_for(table), strict=True)
            if (actual := actuals.get(target.name)) is not None
        }

    def evaluate(self, table: Any, *, client: Any = None, **options: Any) -> dict[str, Scores]:
        """Each target's scores, on the rows where the table gives its value."""
        if is_large(table, client):
            parts = list(self._each_part(Model._against_actual, table, client, options))
        else:
            parts = [self._against_actual(open_table(table, row_for_row(options)))]
        scores = {}
        for name in list(parts[0]):
            pairs = zip(*(part.pop(name) for part in parts), strict=True)
            predicted, actual = map(np.concatenate, pairs)
            scores[name] = score_condensed(self.target(name), predicted, actual)
        if not any(scores.values()):
            raise NudgeError(f"No row has a value for {' or '.join(map(repr, scores))} to check.")
        return {name: own for name, own in scores.items() if own}

    def rank(
        self,
        table: Any,
        by: str | None = None,
        top: int | None = None,
        *,
        exclude: Any = None,
        key: str | Sequence[str] | None = None,
        per: str | None = None,
        **options: Any,
    ) -> Any:
        """The candidates' own columns and their predictions, best first.

        `by` is a target, or `target=class`. `exclude` is a table of rows to leave out, matched on
        the `key` column or columns. With `per`, each value of that column gets its own `top`.
        """
        if top is not None:
            require("top", top, ranking.TOP)
        if (exclude is None) != (not key):
            raise NudgeError("Give both exclude, a table, and key, the column to match it on.")
        target, column = ranking.criterion(self.targets, by)
        opened = open_table(table, read_options(options))
        rows = np.arange(opened.n_rows)
        if key:
            seen = open_table(exclude)
            rows = ranking.unseen_rows(opened, seen, ranking.full_key(key, per, seen))
        groups = None if per is None else ranking.groups_of(opened, per)[rows]
        columns = self.predict_columns(opened)
        self.summary.warn_if_guessing(target.name)
        return opened.with_columns(
            columns, rows[ranking.best_first(columns[column][rows], groups, top)]
        )

    def warn_if_guessing(self) -> None:
        for target in self.targets:
            self.summary.warn_if_guessing(target.name)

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
