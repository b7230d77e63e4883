"""The trained model that users hold."""

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import polars as pl

from nudgenet.engine import Inputs, predict_together
from nudgenet.errors import NudgeError
from nudgenet.io.files import row_for_row
from nudgenet.io.parts import each_part, is_large, parts_of
from nudgenet.io.tables import Table, open_table
from nudgenet.model import ranking
from nudgenet.model.evaluation import Scorer
from nudgenet.model.file import load_state, save
from nudgenet.model.state import ModelState
from nudgenet.phrasing import count_of, did_you_mean
from nudgenet.settings import INTERVAL, Settings, read_options, require
from nudgenet.targets import Scores, Target, output_slices
from nudgenet.workers import workers_for

Result = TypeVar("Result")

_ROWS_WORTH_THREADS = 50_000
_MOST_OUTPUTS_AT_ONCE = 2**21


def _results(model: "Model", table: Table, interval: float | None, threads: int | None) -> Any:
    return table.result(model.predict_columns(table, interval, threads))


def _with_results(model: "Model", table: Table, interval: float | None) -> Any:
    return table.with_columns(model.predict_columns(table, interval))


def _on_part(work: Callable[["Model", Table], Any], model: "Model", table: Table, _: Any) -> Any:
    return work(model, table)


class Model(ModelState):
    """Networks whose predictions are averaged, with all that is needed to read a new table.

    It never changes after training, and may be used from several threads at once.
    """

    @cached_property
    def _slices(self) -> list[slice]:
        return output_slices(self.targets)

    def target(self, name: str) -> Target:
        names = [target.name for target in self.targets]
        if name not in names:
            raise NudgeError(
                f"The model predicts {', '.join(map(repr, names))}, not {name!r}."
                + did_you_mean(name, names)
            )
        return self.targets[names.index(name)]

    def outputs(self, inputs: Inputs) -> list[np.ndarray]:
        """The members' average outputs for encoded rows, calibrated, target by target."""
        average = predict_together(self.members, self.shares, inputs)
        pairs = zip(self.targets, self._slices, strict=True)
        return [target.calibrate(average[:, own]) for target, own in pairs]

    def _map_outputs(
        self,
        use: Callable[[slice, list[np.ndarray]], Result],
        table: Table,
        threads: int | None,
        with_doubts: bool = False,
    ) -> list[Result]:
        """`use(rows, outputs)` for each block of rows, in working memory that does not grow."""

        def predict(_: None, block: tuple[slice, Inputs]) -> Result:
            return use(block[0], self.outputs(block[1]))

        blocks = self._small_blocks(table, with_doubts)
        if table.n_rows < _ROWS_WORTH_THREADS or threads == 1:
            return [predict(None, block) for block in blocks]
        with workers_for(threads=threads) as workers:
            return list(workers.map_together(predict, None, blocks))

    def _small_blocks(self, table: Table, with_doubts: bool) -> Iterator[tuple[slice, Inputs]]:
        """The encoder's blocks, cut again where there are very many classes."""
        step = _MOST_OUTPUTS_AT_ONCE // self._slices[-1].stop
        for rows, inputs in self.encoder.encode_in_blocks(table, with_doubts):
            if inputs.n_rows <= step:
                yield rows, inputs
                continue
            for start in range(0, inputs.n_rows, step):
                some = inputs.take(slice(start, start + step))
                yield slice(rows.start + start, rows.start + start + some.n_rows), some

    def outputs_for(
        self, table: Table, threads: int | None = None, with_doubts: bool = False
    ) -> list[np.ndarray]:
        """`outputs`, for a table."""
        blocks = self._map_outputs(lambda _, outputs: outputs, table, threads, with_doubts)
        return blocks[0] if len(blocks) == 1 else list(map(np.vstack, zip(*blocks, strict=True)))

    def predict_columns(
        self, table: Table, interval: float | None = None, threads: int | None = None
    ) -> dict[str, np.ndarray]:
        if interval is not None:
            require("interval", interval, INTERVAL)
            if not any(target.has_intervals for target in self.targets):
                raise NudgeError("interval needs a number target. Leave it out for probabilities.")
        columns: dict[str, np.ndarray] = {}
        for target, own in zip(
            self.targets, self.outputs_for(table, threads, interval is not None), strict=True
        ):
            columns |= target.columns(own, interval)
        return columns

    def _each_part(
        self, work: Callable[["Model", Table], Any], path: Any, client: Any, options: dict[str, Any]
    ) -> Iterator[Any]:
        with workers_for(client) as workers, parts_of(path, row_for_row(options), workers) as parts:
            yield from each_part(partial(_on_part, work), self, parts, workers)

    def predict(
        self,
        table: Any,
        *,
        interval: float | None = None,
        client: Any = None,
        threads: int | None = None,
        **options: Any,
    ) -> Any:
        """One row per input row: `predicted_<target>`, and `probability_<target>_<class>`.

        With `interval=0.9`, `low_<target>` and `high_<target>` hold 90% of actual values. A large
        file is read in parts, by the workers of a Dask `client` if one is given.
        """
        if threads is not None:
            Settings(threads=threads)  # Checks it.
        if is_large(table, client):
            work = partial(_results, interval=interval, threads=threads)
            return pl.concat(self._each_part(work, table, client, options))
        return _results(self, open_table(table, row_for_row(options)), interval, threads)

    def predict_parts(
        self, path: Any, *, interval: float | None = None, client: Any = None, **options: Any
    ) -> Iterator[pl.DataFrame]:
        """A file's or folder's own columns and their predictions, some rows at a time, in order."""
        return self._each_part(partial(_with_results, interval=interval), path, client, options)

    def _condensed(self, table: Table) -> list[dict[str, np.ndarray]]:
        """For each block of rows and each target that the table has: all that scoring needs."""
        present = [each for each in self.targets if table.names_like(each.name)]
        actuals = {each.name: each.actual(each.read(table)) for each in present or self.targets}

        def condense(rows: slice, outputs: list[np.ndarray]) -> dict[str, np.ndarray]:
            condensed = {}
            for target, own in zip(self.targets, outputs, strict=True):
                if target.name in actuals:
                    known = ~np.isnan(actual := actuals[target.name][rows])
                    condensed[target.name] = target.condense(
                        target.decode(own[known]), actual[known]
                    )
            return condensed

        return self._map_outputs(condense, table, None)

    def evaluate(self, table: Any, *, client: Any = None, **options: Any) -> dict[str, Scores]:
        """Each target's scores, on the rows where the table gives its value."""
        if is_large(table, client):
            parts = self._each_part(Model._condensed, table, client, options)
        else:
            parts = iter([self._condensed(open_table(table, row_for_row(options)))])
        scorers: dict[str, Scorer] = {}
        for block in itertools.chain.from_iterable(parts):
            for name, condensed in block.items():
                scorers.setdefault(name, Scorer(self.target(name))).add(condensed)
        scores = {name: own for name, scorer in scorers.items() if (own := scorer.scores())}
        if not scores:
            raise NudgeError(f"No row has a value for {' or '.join(map(repr, scorers))} to check.")
        return scores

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
        A candidate whose categories were rare in training is marked down, lest it win by luck.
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

        def predict(inputs: Inputs) -> np.ndarray:
            return target.columns(self.outputs(inputs)[self.targets.index(target)], None)[column]

        scores = columns[column] - ranking.luck(self.encoder, opened, predict)
        return opened.with_columns(columns, rows[ranking.best_first(scores[rows], groups, top)])

    def warn_if_guessing(self) -> None:
        for target in self.targets:
            self.summary.warn_if_guessing(target.name)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file. If the write fails, the file that was there is untouched."""
        save(self, path)

    def _repr_html_(self) -> str:
        from nudgenet.model.notebook import notebook_view

        return notebook_view(self)

    def __repr__(self) -> str:
        targets = ", ".join(f"{target.name} ({target.kind})" for target in self.targets)
        inputs = count_of(len(self.encoder.columns), "column")
        return f"<Model: {targets} from {inputs}, {count_of(len(self.members), 'network')}>"


def load(path: str | os.PathLike[str]) -> Model:
    """Open a saved model. Opening one never runs code from the file."""
    return Model(**vars(load_state(path)))
