"""The model that `train` makes of a whole table, and the questions that the page asks of it."""

from functools import cached_property
from typing import Any

import polars as pl

from nudgenet.errors import NudgeError, recording_warnings
from nudgenet.insight.doubts import row_doubts
from nudgenet.insight.explain import Explainer
from nudgenet.insight.reasons import DEFAULT_INTERVAL, answers_for
from nudgenet.insight.reasons import Answer as Explained
from nudgenet.insight.rows import read_rows
from nudgenet.io.files import row_for_row, suffix_of
from nudgenet.io.tables import PolarsTable
from nudgenet.io.writing import flattened, write_table
from nudgenet.model.display import MAIN_SCORES, column_notes, headline, rounded
from nudgenet.model.model import Model, load
from nudgenet.playground import messages
from nudgenet.playground.fields import field_for, typed
from nudgenet.playground.fitting import Fitting
from nudgenet.playground.messages import Answer
from nudgenet.playground.notices import distinct, notice
from nudgenet.playground.scores import score, with_unit
from nudgenet.playground.sources import Source, with_sheets
from nudgenet.playground.transfers import Transfer, read_upload, sheet_holding, sheets_of, stem_of

_N_REASONS, _N_PREVIEWED = 9, 5
_KEPT_FORMATS = (".xlsx", ".parquet", ".tsv", ".jsonl")


class RealModel:
    """`downloads` are the files that the page may fetch, by kind."""

    def __init__(self, source: Source, data: messages.Data) -> None:
        if not (targets := source.targets(data)):
            raise NudgeError("Choose a column to predict.")
        names = [name for name in source.table.names if name not in targets]
        options: dict[str, Any] = {"target": targets, "seed": data.seed}
        options["ignore"] = [name for name in names if name in data.ignore]
        options |= source.kinds_option(targets, set(names).difference(data.ignore))
        self._source, stem = source, stem_of(source.name)
        self.downloads = {
            "model": Transfer(f"{stem}.nudge"),
            "report": Transfer(f"{stem}_report.html", ".html"),
        }
        paths = [each.path for each in self.downloads.values()]
        self.fitting = Fitting(source.table, options, *paths)

    @cached_property
    def _model(self) -> Model:
        if self.fitting.stage not in ("reporting", "finished"):
            raise NudgeError("The real model is not trained yet.")
        return load(self.downloads["model"].path)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self._model)

    @cached_property
    def _interval(self) -> float | None:
        """None if no target is a number, or if too few rows were held out to give one."""
        try:
            with recording_warnings():
                self._model.predict_columns(self._row(1, []), DEFAULT_INTERVAL)
        except NudgeError:
            return None
        return DEFAULT_INTERVAL

    def _row(self, number: int, changes: list[pl.Series]) -> PolarsTable:
        table = self._source.table
        return PolarsTable(table.frame.slice(number - 1, 1).with_columns(changes), table.separator)

    def _scores(self, name: str) -> Answer:
        own, unit = self._model.summary.validation[name], self._source.units.get(name, "")
        return {
            "headline": score(self._model.target(name), unit, own.scores, own.baseline),
            "n_rows": own.n_rows,
            "others": [
                (label, rounded(key, own.scores[key]), rounded(key, own.baseline[key]))
                for key, label in MAIN_SCORES.items()
                if key in own.scores
            ],
        }

    @cached_property
    def _summary(self) -> Answer:
        return {
            "name": self._source.name,
            "headline": headline(self._model),
            "n_rows": self._source.table.n_rows,
            "is_cut_short": self.fitting.is_cut_short,
            "scores": [self._scores(name) for name in self._model.summary.validation],
            "columns": column_notes(self._model),
            "warnings": self._source.news(self.fitting.warnings),
        }

    def progress(self, _: None = None) -> Answer:
        stage, error = self.fitting.stage, self.fitting.error
        return {
            "stage": "stopped" if error else stage,
            "done": self.fitting.done,
            "summary": self._summary if stage in ("reporting", "finished") else None,
            "failure": error and notice(error),
        }

    def stop(self, _: None) -> Answer:
        self.fitting.stop()
        return {}

    def _answer(self, answer: Explained) -> Answer:
        outcome, interval = answer.outcome, answer.interval
        unit = self._source.units.get(outcome.target.name, "")

        def dressed(text: str) -> str:
            return with_unit(text, outcome.target, unit)

        return {
            "title": outcome.title,
            "prediction": dressed(outcome.headline(answer.prediction)),
            "baseline": dressed(outcome.amount(answer.baseline)),
            "interval": interval
            and {
                "share": interval.share,
                "ends": [dressed(outcome.amount(end)) for end in (interval.low, interval.high)],
            },
            "reasons": [
                vars(reason) | {"change": dressed(outcome.change(reason.contribution))}
                for reason in answer.main_reasons(_N_REASONS)
            ],
        }

    def ask(self, request: messages.Ask) -> Answer:
        """One row's inputs, and its predictions with their intervals and reasons."""
        table, model = self._source.table, self._model
        columns = {column.name: column for column in model.encoder.columns}
        row = min(request.row, table.n_rows)
        changes = [
            typed(columns[name], value)
            for name, value in request.changes.items()
            if name in columns
        ]
        with recording_warnings():  # The doubts say the same, of this row alone.
            rows = read_rows(model, self._row(row, changes), {})
            answers = answers_for(rows, 0, self._explainer)
        values = rows.values(0)
        return {
            "row": row,
            "fields": None
            if request.changes
            else [field_for(column, values[name]) for name, column in columns.items()],
            "answers": [self._answer(answer) for answer in answers],
            "doubts": row_doubts(rows, 0),
        }

    def predict(self, upload: Transfer, reading: messages.Reading) -> Answer:
        """Write the upload's rows with their predictions, as `nudgenet predict` would."""
        model, suffix = self._model, suffix_of(upload.name)
        suffix = suffix if suffix in _KEPT_FORMATS else ".csv"
        output = Transfer(f"{stem_of(upload.name)}_predicted{suffix}", suffix)
        sheets = sheets_of(upload)
        try:
            with recording_warnings() as held:
                table = read_upload(upload, row_for_row(reading.options()))
                frame: pl.DataFrame = table.with_columns(
                    model.predict_columns(table, self._interval)
                )
                results = frame.columns[len(table.names) :]
                read = (*model.encoder.columns, *model.targets)
                words = [each.name for each in read if each.form == "words"]
                labels = {name for word in words for name in table.names_like(word)}
                write_table(frame, output.path, table.separator is not None, {*labels, *results})
        except NudgeError as error:
            raise with_sheets(error, sheets) from None
        self.downloads["predictions"] = output
        preview = flattened(frame.head(_N_PREVIEWED))
        order = [*results, *frame.columns[: len(table.names)]]
        return {
            "name": output.name,
            "n_rows": len(frame),
            "sheets": sheets,
            "sheet": reading.sheet or sheet_holding(table.frame, upload, sheets),
            "names": order,
            "n_results": len(results),
            "rows": list(zip(*(preview.get_column(name) for name in order), strict=True)),
            "warnings": [notice(each) for each in distinct(held)],
        }
