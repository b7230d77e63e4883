"""Deciding what kind of input each column is, and which to leave out."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from nudgenet.errors import NudgeError, warn
from nudgenet.features.columns import COLUMN_KINDS, Column
from nudgenet.features.encoder import Encoder
from nudgenet.features.terms import is_prose, separator_of
from nudgenet.io.columns import discover
from nudgenet.io.tables import Table
from nudgenet.parsing.cells import Categorical, Cells, as_categorical, gaps_in, is_dates
from nudgenet.phrasing import count_of

LARGEST = 1e60  # The variance of its squared errors still fits a float.
CONSTANT = "it is constant"
_TEXT_SAMPLE = 500
_THINGS = (
    "user|customer|client|member|account|patient|student|employee|person|player|team|item|"
    "product|movie|film|book|song|store|shop|seller|vendor|region|district|county|department|"
    "subject|participant|school|site|station|hospital|firm|company"
)
# Whole numbers do not show whether they measure or label, so the column's name must say.
_NAMES_A_CODE = re.compile(
    rf"(.* )?(id|sku|isbn|fips|zip|(zip|post|postal|bar)code|(?<!of )code)|id .*"
    rf"|({_THINGS})( ?(id|key|no|nr|number))?"
)
_NAMES_A_ROW = re.compile(
    r"|unnamed 0|(row|record|serial|case|order|invoice|ticket|s|sr|sl)? ?(no|nr|num|number|index)"
    r"|row|row ?names?|record|key|idx"
)
_NAMES_A_MEASURE = re.compile(r"[a-z] ?\d*|.*(time|day|week|month|quarter|year|period|step|age).*")


def _plain(name: str) -> str:
    """`userId`, `USER_ID` and `User ID` are all `user id`."""
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _is_whole(values: np.ndarray) -> bool:
    known = values[~np.isnan(values)]
    return bool(np.all(known == np.floor(known)))


def _numbers_rows(name: str, values: np.ndarray) -> bool:
    """Whether it counts the rows off, or is named as if it once did."""
    if _NAMES_A_ROW.fullmatch(name):
        return _is_whole(values) and len(np.unique(values)) == len(values)
    counts_off = len(values) >= 30 and values[0] in (0, 1) and values[1] == values[0] + 1
    counts_off = counts_off and np.array_equal(values, values[0] + np.arange(len(values)))
    return counts_off and not _NAMES_A_MEASURE.fullmatch(name)


def _is_constant(cells: Cells) -> bool:
    values = cells.codes if isinstance(cells, Categorical) else cells
    return bool(np.all(values == values[0]))


def _infer_kind(name: str, cells: Cells) -> tuple[str | None, str]:
    """The column's kind, or else None and the reason to leave it out."""
    if gaps_in(cells).all():
        return None, "it is empty"
    if _is_constant(cells):
        return None, CONSTANT
    if is_dates(cells):
        return "date", ""
    if not isinstance(cells, Categorical):
        if _numbers_rows(_plain(name), cells):
            return None, "it numbers the rows"
        if not (_NAMES_A_CODE.fullmatch(_plain(name)) and _is_whole(cells)):
            return "number", ""
    words = as_categorical(cells)
    counts = words.counts()
    unique_share = np.count_nonzero(counts == 1) / counts.sum()
    texts = [str(value) for value in words.values[:: len(counts) // _TEXT_SAMPLE + 1]]
    if separator_of(texts) or (unique_share > 0.2 and is_prose(texts)):
        return "text", ""
    if unique_share > 0.9:
        return None, "its values hardly ever repeat, so it identifies rows"
    return "category", ""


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
        cells = _without_infinities(name, cells)
        sample = cells[rows]
        kind, reason = (kind, "") if kind else _infer_kind(name, sample)
        if kind:
            columns.append(COLUMN_KINDS[kind].fit(name, sample, spelling))
            used.append(cells)
        else:
            left_out[name] = reason
    return Encoder(tuple(columns)), used, left_out


def survey(table: Table) -> pl.DataFrame:
    """A row per column: how training would read it."""
    rows: list[tuple[str, str, int | None, str]] = []
    for name in table.names:
        encoder, cells, left_out = fit_encoder(table, [name], {}, slice(None))
        if left_out:
            rows.append((name, "left out", None, left_out[name]))
        else:
            column = encoder.columns[0]
            rows.append((name, column.kind, int(gaps_in(cells[0]).sum()), column.describe()))
    return pl.DataFrame(rows, {"column": str, "kind": str, "gaps": int, "notes": str}, orient="row")
