"""What a column's text means: numbers, dates or words."""

from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct

from nudgenet.settings import read_options
from nudgenet.table.cells import Cells, Words
from nudgenet.table.sources import Table, open_table

_DATE_FORMATS = ("%Y-%m-%d", "%Y%m%dT%H%M%S", "%m/%d/%Y", "%d/%m/%Y")


class Spelling(Struct, frozen=True, omit_defaults=True):
    """How a column was written in training. It decides how later files are read."""

    decimal: str | None = None
    day_first: bool | None = None
    missing: tuple[str, ...] = ()


def _text(words: Words) -> pl.Series:
    return pl.Series([str(value) for value in words.values], dtype=pl.String)


def _numbers(words: Words) -> np.ndarray:
    return words.spread(_text(words).cast(pl.Float64, strict=False).to_numpy(), np.nan, float)


def _dates(words: Words) -> np.ndarray:
    readings = [_text(words).str.to_datetime(each, strict=False) for each in _DATE_FORMATS]
    best = min(readings, key=pl.Series.null_count)
    return words.spread(best.to_numpy(), "NaT", "datetime64[us]")


def discover(table: Table, name: str, form: str | None = None) -> tuple[Cells, Spelling]:
    """Read a column for training, as the `form` given or else as whichever it plainly is.

    The forms are `numbers`, `dates` and `words`.
    """
    if form:
        return read_as(table, name, form, Spelling()), Spelling()
    cells = table.cells(name)
    if isinstance(cells, Words) and all(str(value)[:1] in "-.0123456789" for value in cells.values):
        for parse in (_numbers, _dates):
            parsed = parse(cells)
            if np.isnan(parsed).sum() == (cells.codes < 0).sum():
                return parsed, Spelling()
    return cells, Spelling()


def read_as(table: Table, name: str, form: str, spelling: Spelling) -> Cells:
    """Read a column as training read it. `words` leaves a frame's own numbers as they are."""
    cells = table.cells(table.find(name))
    if not isinstance(cells, Words) or form == "words":
        return cells
    return _numbers(cells) if form == "numbers" else _dates(cells)


def read(table: Any, **options: Any) -> pl.DataFrame:
    """The typed Polars frame that training would see."""
    opened = open_table(table, read_options(options))
    columns = []
    for name in opened.names:
        cells, _ = discover(opened, name)
        if isinstance(cells, Words):
            columns.append(pl.Series(name, cells.spread(cells.values, None, object).tolist()))
        else:
            columns.append(pl.Series(name, cells, nan_to_null=True))
    return pl.DataFrame(columns)
