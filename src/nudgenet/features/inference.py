"""Deciding what kind of input each column is, and which to leave out."""

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from nudgenet.errors import NudgeError, warn
from nudgenet.features import identifiers, personal
from nudgenet.features.columns import COLUMN_KINDS, Column
from nudgenet.features.encoder import Encoder
from nudgenet.io.columns import discover
from nudgenet.io.tables import Table
from nudgenet.parsing.cells import Categorical, Cells, gaps_in, is_dates
from nudgenet.phrasing import count_of

LARGEST = 1e60  # The variance of its squared errors still fits a float.
CONSTANT = "it is constant"
ROW_NUMBERS = "it numbers the rows"
IDENTIFIER = "its values hardly ever repeat, so it identifies rows"
_WRITTEN_SAMPLE = 100


class _LeftOut(NamedTuple):
    reason: str
    kind: str | None = None  # With which to use it anyway, if its loss deserves a warning.
    cause: str = "left out"


def _personal(what: str) -> _LeftOut:
    return _LeftOut(f"it holds {what}, which the model file would keep", "category", "personal")


def _is_constant(cells: Cells) -> bool:
    values = cells.codes if isinstance(cells, Categorical) else cells
    return bool(np.all(values == values[0]))


def _infer_kind(table: Table, name: str, cells: Cells) -> str | _LeftOut:
    if gaps_in(cells).all():
        return _LeftOut("it is empty")
    if _is_constant(cells):
        return _LeftOut(CONSTANT)
    is_numbers = isinstance(cells, np.ndarray) and not is_dates(cells)
    if is_numbers and identifiers.numbers_the_rows(name, np.asarray(cells)):
        return _LeftOut(ROW_NUMBERS, None if identifiers.names_an_identifier(name) else "number")
    some = slice(None, None, table.n_rows // _WRITTEN_SAMPLE + 1)
    if what := personal.contact_details(name, cells, lambda: table.cells(table.find(name), some)):
        return _personal(what)
    kind = next((kind for kind, own in COLUMN_KINDS.items() if own.suits(name, cells)), None)
    if not isinstance(cells, Categorical):
        return kind or _LeftOut(IDENTIFIER)
    if not kind:
        return _LeftOut(IDENTIFIER, identifiers.likely_kind(name, cells))
    return _personal(what) if (what := personal.names_or_addresses(name, cells)) else kind


def _without_infinities(name: str, cells: Cells) -> Cells:
    if isinstance(cells, Categorical) or cells.dtype.kind != "f":
        return cells
    if not (endless := np.abs(cells) > LARGEST).any():
        return cells
    warn(
        f"{name!r} has {count_of(endless.sum(), 'infinite or absurdly large value')}, first in "
        f"row {endless.argmax() + 1:,}. They count as gaps.",
        cause="infinite",
        column=name,
        counts_rows=True,
    )
    return np.where(endless, np.nan, cells)


def _fit_column(
    table: Table, name: str, kind: str | None, rows: np.ndarray | slice
) -> tuple[Column | _LeftOut, Cells]:
    if kind and kind not in COLUMN_KINDS:
        raise NudgeError(
            f"{name!r} is an input, so its kind cannot be {kind!r}.",
            f"In kinds, choose one of {', '.join(sorted(COLUMN_KINDS))}.",
            options={"kinds": {name: None}},
            cause="kind",
            column=name,
        )
    cells, column_format = discover(table, name, COLUMN_KINDS[kind].form if kind else None)
    cells = _without_infinities(name, cells)
    sample = cells[rows]
    inferred = kind or _infer_kind(table, name, sample)
    if isinstance(inferred, _LeftOut):
        return inferred, cells
    return COLUMN_KINDS[inferred].fit(name, sample, column_format), cells


def log_left_out(name: str, reason: str) -> None:
    logging.getLogger("nudgenet").info(f"Left out {name!r}: {reason}.")


def _report(name: str, left_out: _LeftOut) -> None:
    reason, kind, cause = left_out
    if not kind:
        log_left_out(name, reason)
        return
    use = "use it anyway" if cause == "personal" else f"use it as {kind}"
    if reason == IDENTIFIER and kind == "number":
        use = "use its numbers, give each a column of its own, or if it has only one"
    elif reason == ROW_NUMBERS:
        use = "use it, if it measures something"
    warn(
        f"Left out {name!r}: {reason}.",
        f'To {use}, pass kinds={ {name: kind}!r} (--kinds "{name}={kind}"). '
        "To leave it out with no warning, name it in ignore.",
        options={"kinds": {name: kind}},
        cause=cause,
        column=name,
    )


def fit_encoder(
    table: Table, names: Sequence[str], kinds: Mapping[str, str], rows: np.ndarray | slice
) -> tuple[Encoder, list[Cells], dict[str, str]]:
    """Fit an encoder to `rows` of the named columns.

    Also returns all the cells of the columns that it uses, and why it left out each of the others.
    """
    columns, used, left_out = [], [], {}
    for name in names:
        column, cells = _fit_column(table, name, kinds.get(name), rows)
        if isinstance(column, _LeftOut):
            left_out[name] = column
        else:
            columns.append(column)
            used.append(cells)
    counters = [name for name, why in left_out.items() if why == _LeftOut(ROW_NUMBERS, "number")]
    if counters and not columns:  # With nothing else to predict from, they must be measurements.
        return fit_encoder(table, names, {**kinds, **dict.fromkeys(counters, "number")}, rows)
    for name, why in left_out.items():
        _report(name, why)
    return Encoder(tuple(columns)), used, {name: why.reason for name, why in left_out.items()}


def survey(table: Table) -> pl.DataFrame:
    """A row per column: how training would read it."""
    rows: list[tuple[str, str, int | None, str]] = []
    for name in table.names:
        column, cells = _fit_column(table, name, None, slice(None))
        if isinstance(column, _LeftOut):
            rows.append((name, "left out", None, column.reason))
        else:
            rows.append((name, column.kind, int(gaps_in(cells).sum()), column.describe()))
    return pl.DataFrame(rows, {"column": str, "kind": str, "gaps": int, "notes": str}, orient="row")
