"""Deciding what kind of input each column is, and which to leave out."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from nudgenet.errors import NudgeError
from nudgenet.table.cells import Cells, Words, gaps_in, is_dates
from nudgenet.table.columns import COLUMN_KINDS, Column
from nudgenet.table.encoder import Encoder
from nudgenet.table.reading import discover
from nudgenet.table.sources import Table


def _infer_kind(cells: Cells) -> str:
    return "category" if isinstance(cells, Words) else "date" if is_dates(cells) else "number"


def _reason_to_leave_out(cells: Cells) -> str | None:
    gaps = gaps_in(cells)
    if gaps.all():
        return "it is empty"
    values = cells.codes if isinstance(cells, Words) else cells
    if np.all(values == values[0]):
        return "it is constant"
    if isinstance(cells, Words) and cells.counts().max() == 1:
        return "no value repeats, so it identifies rows"
    return None


def fit_encoder(
    table: Table, names: Sequence[str], kinds: Mapping[str, str], rows: np.ndarray | slice
) -> tuple[Encoder, list[Cells], dict[str, str]]:
    """Fit an encoder to `rows` of the named columns.

    Also returns all the cells of the columns that it uses, and why it left out each of the others.
    """
    columns: list[Column] = []
    used, left_out = [], {}
    for name in names:
        kind = kinds.get(name)
        if kind and kind not in COLUMN_KINDS:
            raise NudgeError(f"{name!r} is an input, so its kind cannot be {kind!r}.")
        cells, spelling = discover(table, name, COLUMN_KINDS[kind].form if kind else None)
        sample = cells[rows]
        if reason := _reason_to_leave_out(sample):
            left_out[name] = reason
            continue
        columns.append(COLUMN_KINDS[kind or _infer_kind(sample)].fit(name, sample, spelling))
        used.append(cells)
    return Encoder(tuple(columns)), used, left_out


def survey(table: Table) -> pl.DataFrame:
    """A row per column: how training would read it."""
    rows = []
    for name in table.names:
        encoder, cells, left_out = fit_encoder(table, [name], {}, slice(None))
        if left_out:
            rows.append((name, "left out", None, left_out[name]))
        else:
            column = encoder.columns[0]
            rows.append((name, column.kind, int(gaps_in(cells[0]).sum()), column.describe()))
    return pl.DataFrame(rows, {"column": str, "kind": str, "gaps": int, "notes": str}, orient="row")
