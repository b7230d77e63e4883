"""Reasons to trust a prediction less, taken from the warnings that predicting it would give.

A cause with no wording here is shown as the warning's own `problem`, so that none is ever missed.
"""

import copy
from collections.abc import Iterator
from typing import Any

from nudgenet.errors import NudgeError, NudgeWarning, recording_warnings
from nudgenet.features.drift import warn_of_drift
from nudgenet.insight.rows import Rows, shortened, value_at, written
from nudgenet.io.columns import read_as
from nudgenet.io.tables import ColumnsTable, Table
from nudgenet.model.drift import Batch, warn_of_batch_drift
from nudgenet.parsing.cells import Categorical
from nudgenet.parsing.matching import in_use
from nudgenet.targets import Target

_LONGEST_VALUE = 40
_READINGS = {  # By cause: what became of a cell.
    "unparsed": "which could not be read, so it was not used",
    "unit": "which is not in the unit of past cases. It was taken as {}",
}


def _unread(table: Table) -> Table:
    """A table gives each warning only once. This copy gives them all again."""
    fresh = copy.copy(table)
    fresh.memo = {}
    return fresh


def table_doubts(rows: Rows) -> list[str]:
    """For the analyst: what is amiss in the columns that the model uses."""
    model, table = rows.model, _unread(rows.table)
    with recording_warnings() as found:
        warn_of_drift(model.encoder.columns, model.encoder.read(table))
        warn_of_batch_drift(Batch.of(model, rows.cells).drift(model))
        for target in model.targets:
            if table.names_like(target.name):
                target.read(table)
    return [warning.problem for warning in found]


def _alone(rows: Rows, index: int) -> Table:
    """One row as a table of its own, so that no warning can quote another."""
    table, row, cells = rows.table, slice(index, index + 1), {}
    for name in table.names:
        own = table.cells(name, row)
        cells[name] = in_use(own) if isinstance(own, Categorical) else own
    alone = ColumnsTable(cells)
    alone.options, alone.separator = table.options, table.separator
    with recording_warnings():
        for column, read in zip(rows.model.encoder.columns, rows.cells, strict=True):
            try:
                read_as(alone, column.name, column.form, column.format)
            except NudgeError:  # As 03/04/2021, whose order only the other rows tell.
                cells[table.find(column.name)] = read[row]
    return _unread(alone)


def _warnings_alone(rows: Rows, alone: Table) -> list[NudgeWarning]:
    """Other than of drift. What the rest of the table settles, as a date's order, is no doubt."""
    with recording_warnings() as own:
        rows.model.predict_columns(alone)
    if not (found := [warning for warning in own if warning.cause != "drift"]):
        return []
    with recording_warnings() as in_table:
        rows.model.encoder.read(_unread(rows.table))
    doubted = {None, *(warning.column for warning in in_table)}
    return [warning for warning in found if warning.column in doubted]


def _quoted(value: Any) -> str:
    return shortened(written(value), _LONGEST_VALUE)


def _drift(rows: Rows, index: int) -> Iterator[tuple[str, str]]:
    """Each column in which the row is unlike the training rows, and how."""
    for column, cells in zip(rows.model.encoder.columns, rows.cells, strict=True):
        with recording_warnings() as found:
            warn_of_drift([column], [cells[index : index + 1]])
        if not found:
            continue
        if (value := value_at(cells, index)) is None:
            how = "is not given, though every past case had it."
        elif extent := getattr(column, "extent", ""):
            how = f"is {_quoted(value)}, but past cases ran from {extent}."
        else:
            how = f"is “{_quoted(value)}”, which past cases seldom or never had."
        yield column.name, f"{column.name} {how}"


def row_doubts(rows: Rows, index: int) -> list[str]:
    """For a client: what is unusual in one row. They quote only that row's own inputs."""
    alone, by_column, others = _alone(rows, index), dict(_drift(rows, index)), []
    for warning in _warnings_alone(rows, alone):
        if warning.cause in _READINGS and (name := warning.column):
            given = _quoted(value_at(alone.cells(alone.find(name)), 0))
            used = written(rows.values(index, [name])[name])
            by_column[name] = f"{name} is “{given}”, {_READINGS[warning.cause].format(used)}."
        else:
            others.append(warning.problem)
    return [*by_column.values(), *others]


def model_doubts(rows: Rows, target: Target) -> list[str]:
    """For a client: what is doubtful in every prediction of one target."""
    summary = rows.model.summary
    if target.name not in summary.validation:
        return [f"The model's predictions of {target.name} were never tested on new cases."]
    with recording_warnings() as found:
        summary.warn_if_guessing(target.name)
    guessing = f"In tests, the model was not clearly better than a guess at {target.name}."
    doubts = [guessing if warning.cause == "guessing" else warning.problem for warning in found]
    # The caveats themselves are the analyst's: they speak of training, and may name any column.
    flattered = "The model may be less accurate than its tests showed."
    return doubts + [flattered] * bool(summary.caveats)
