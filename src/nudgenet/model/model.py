"""The trained model that users hold."""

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
from nudgenet.model.drift import Batch, warn_of_batch_drift
from nudgenet.model.evaluation import Condensed, Scorer
from nudgenet.model.file import load_state, save
from nudgenet.model.state import ModelState
from nudgenet.parsing.cells import Cells
from nudgenet.phrasing import count_of, did_you_mean
from nudgenet.settings import INTERVAL, ReadOptions, Settings, read_options, require
from nudgenet.targets import Scores, Target, output_slices
from nudgenet.workers import workers_for

Result = TypeVar("Result")
_Blocks = Iterator[tuple[slice, Inputs]]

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

    @property
    def pairs(self) -> tuple[tuple[str, str], ...]:
        """The pairs of columns that training found to act together, strongest first."""
        return tuple(dict.fromkeys(pair.columns for pair in self.summary.pairs))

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
        cells: Sequence[Cells] | None = None,
    ) -> list[Result]:
        """`use(rows, outputs)` for each block of rows, in working memory that does not grow."""

        def predict(_: None, block: tuple[slice, Inputs]) -> Result:
            return use(block[0], self.outputs(block[1]))

        blocks = self._small_blocks(self.encoder.encode_in_blocks(table, with_doubts, cells))
        if table.n_rows < _ROWS_WORTH_THREADS or threads == 1:
            return [predict(None, block) for block in blocks]
        with workers_for(threads=threads) as workers:
            return list(workers.map_together(predict, None, blocks))

    def _small_blocks(self, blocks: _Blocks) -> _Blocks:
        """The encoder's blocks, cut again where there are very many classes."""
        step = _MOST_OUTPUTS_AT_ONCE // self._slices[-1].stop
        for rows, inputs in blocks:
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
        if table.n_rows == 1:
            return self.outputs(self.encoder.encode_row(table, with_doubts))
        blocks = self._map_outputs(lambda _, outputs: outputs, table, threads, with_doubts)
        return blocks[0] if len(blocks) == 1 else list(map(np.vstack, zip(*blocks, strict=True)))

    def _check_interval(self, interval: float | None) -> None:
        if interval is not None:
            require("interval", interval, INTERVAL)
            if not any(target.has_intervals for target in self.targets):
                raise NudgeError("interval needs a number target. Leave it out for probabilities.")

    def predict_columns(
        self, table: Table, interval: float | None = None, threads: int | None = None
    ) -> dict[str, np.ndarray]:
        self._check_interval(interval)
        columns: dict[str, np.ndarray] = {}
        for target, own in zip(
            self.targets, self.outputs_for(table, threads, interval is not None), strict=True
        ):
            columns |= target.columns(own, interval)
        return columns

    def _each_part(
        self, work: Callable[["Model", Table], Any], path: Any, client: Any, reading: ReadOptions
    ) -> Iterator[Any]:
        with workers_for(client) as workers, parts_of(path, reading, workers) as parts:
            yield from each_part(partial(_on_part, work), self, parts, workers)

    def map_parts(
        self,
        work: Callable[["Model", Table], Result],
        table: Any,
        client: Any,
        reading: ReadOptions,
    ) -> Iterator[Result]:
        """`work(model, part)` for each part of a large file, or once for any other table."""
        if is_large(table, client):
            return self._each_part(work, table, client, reading)
        return iter([work(self, open_table(table, reading))])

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
            return pl.concat(self._each_part(work, table, client, row_for_row(options)))
        return _results(self, open_table(table, row_for_row(options)), interval, threads)

    def predict_parts(
        self, path: Any, *, interval: float | None = None, client: Any = None, **options: Any
    ) -> Iterator[pl.DataFrame]:
        """A file's or folder's own columns and their predictions, some rows at a time, in order."""
        work = partial(_with_results, interval=interval)
        return self._each_part(work, path, client, row_for_row(options))

    def _evidence(
        self, table: Table, interval: float | None
    ) -> tuple[Batch, list[dict[str, Condensed]]]:
        """All that `evaluate` needs: of the inputs, and of each block's targets."""
        present = [each for each in self.targets if table.names_like(each.name)]
        actuals = {each.name: each.actual(each.read(table)) for each in present or self.targets}
        cells = self.encoder.read(table)

        def condense(rows: slice, outputs: list[np.ndarray]) -> dict[str, Condensed]:
            return {
                target.name: Condensed.of(target, own, actuals[target.name][rows], interval)
                for target, own in zip(self.targets, outputs, strict=True)
                if target.name in actuals
            }

        blocks = self._map_outputs(condense, table, None, interval is not None, cells)
        scored = np.flatnonzero(~np.isnan(list(actuals.values())).all(axis=0))
        return Batch.of(self, [own[scored] for own in cells]), blocks

    def evaluate(
        self, table: Any, *, interval: float | None = None, client: Any = None, **options: Any
    ) -> dict[str, Scores]:
        """Each target's scores, on the rows where the table gives its value.

        With `interval=0.9`, `coverage` is the share of them that lie within those intervals. It
        warns if those rows, as a whole, have drifted from training's.
        """
        self._check_interval(interval)
        work, whole = partial(Model._evidence, interval=interval), None
        scorers: dict[str, Scorer] = {}
        for batch, blocks in self.map_parts(work, table, client, row_for_row(options)):
            whole = whole + batch if whole else batch
            for block in blocks:
                for name, condensed in block.items():
                    scorers.setdefault(name, Scorer(self.target(name))).add(condensed)
        scores = {name: own for name, scorer in scorers.items() if (own := scorer.scores())}
        if not (scores and whole):
            raise NudgeError(f"No row has a value for {' or '.join(map(repr, scorers))} to check.")
        warn_of_batch_drift(whole.drift(self))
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

    def warn_of_missed_classes(self) -> None:
        """A model that only guesses would miss them whatever they cost."""
        for name, held_out in self.summary.validation.items():
            if held_out.beats_guessing:
                self.target(name).warn_of_missed_class(held_out.scores, held_out.n_rows)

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
