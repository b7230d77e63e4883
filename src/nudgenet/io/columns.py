"""A table's columns as numbers, dates or labels, with whatever the user should hear about them."""

from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl
from msgspec.structs import replace

from nudgenet.errors import NudgeError, NudgeWarning, issue
from nudgenet.io.conventions import FILE_SURVEY, TableContext
from nudgenet.io.frames import series_of
from nudgenet.io.tables import Table, open_table
from nudgenet.parsing.cells import Categorical, Cells, key_of
from nudgenet.parsing.column import Column, infer, parse
from nudgenet.parsing.formats import ColumnFormat as ColumnFormat
from nudgenet.parsing.markers import TRUTHS, folded
from nudgenet.settings import read_options

UNPARSED = "unparsed"  # A warning's cause. In a table's memo, the count of such cells by column.


def _declared_missing(table: Table, name: str) -> tuple[str, ...]:
    """The option is a marker, a list, or either by column. The key None means every column."""
    missing = table.options.missing
    if missing is None:
        return ()
    found = []
    for column, own in (missing if isinstance(missing, Mapping) else {None: missing}).items():
        if column is None or table.find(str(column)) == name:
            found += list(own) if isinstance(own, Iterable) and not isinstance(own, str) else [own]
    return tuple(map(key_of, found))


def refuse_if_most(n_unparsed: int, n_rows: int, warning: NudgeWarning) -> None:
    if n_unparsed > max(3, n_rows / 2):
        raise NudgeError(
            warning.problem,
            "Mend them, declare them with missing, or train with another kind for it.",
            cause=UNPARSED,
            column=warning.column,
            counts_rows=True,
        )


def _report(table: Table, name: str, column: Column) -> None:
    """Each warning once for a table. A gap marker is the same news in every column."""
    for warning in column.warnings:
        if warning.cause == UNPARSED:
            table.memo.setdefault(UNPARSED, {})[name] = column.n_unparsed
            if FILE_SURVEY not in table.memo:  # A part leaves that to the whole file.
                refuse_if_most(column.n_unparsed, table.n_rows, warning)
        key = warning.cause, str(warning.options.get("missing", name))
        if key not in table.memo:
            table.memo[key] = warning
            issue(warning)


def discover(table: Table, name: str, form: str | None = None) -> tuple[Cells, ColumnFormat]:
    """Read a column for training, as the `form` given or else as whichever it plainly is.

    The forms are `numbers`, `dates` and `words`. `words` leaves a frame's own numbers as they are.
    """
    name = table.find(name)
    declared = ColumnFormat(
        missing=_declared_missing(table, name), has_namesake=len(table.names_like(name)) > 1
    )
    form = form or ("words" if table.is_categorical(name) else None)
    column = infer(table.raw(name), form, declared, TableContext(table, name))
    _report(table, name, column)
    return column.cells, column.format


def read_as(table: Table, name: str, form: str, known: ColumnFormat) -> Cells:
    """Read a column as training read it. `words` may leave a frame's own numbers as they are."""
    found = table.find(name)
    if found != name and known.has_namesake:
        raise NudgeError(
            f"The table has no column {name!r}. The model tells it from {found!r}.",
            cause="absent column",
            column=name,
        )
    if table.options.missing is not None:
        known = replace(known, missing=known.missing + _declared_missing(table, found))
    column = parse(table.raw(found), form, known, TableContext(table, found))
    if column.warnings:
        _report(table, found, column)
    return column.cells


def read(table: Any, **options: Any) -> pl.DataFrame:
    """The typed Polars frame that training would see. Yes and no become booleans."""
    opened = open_table(table, read_options(options))
    columns = []
    for name in opened.names:
        cells, found = discover(opened, name)
        if isinstance(cells, Categorical) and found.no_and_yes:
            cells = cells.renamed([TRUTHS[folded(value)] for value in cells.values])
        columns.append(series_of(name, cells))
    return pl.DataFrame(columns)
