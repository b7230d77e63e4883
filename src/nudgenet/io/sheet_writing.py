"""Frames as one xlsx sheet. Polars' own `write_excel` would hold every row in memory."""

import functools
import io
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import polars as pl
import xlsxwriter

from nudgenet.errors import NudgeError

SHEET_ROWS, SHEET_COLUMNS, SHEET_CELL_LENGTH = 1_048_575, 16_384, 32_767

_OPTIONS = {"constant_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}
_FORMATS = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}


def _check_fits(frame: pl.DataFrame, n_written: int) -> None:
    lengths: list[Any] = [x.str.len_chars().max() or 0 for x in frame if x.dtype == pl.String]
    for size, limit, what in (
        (n_written + frame.height, SHEET_ROWS, "rows"),
        (frame.width, SHEET_COLUMNS, "columns"),
        (max(lengths, default=0), SHEET_CELL_LENGTH, "characters in a cell"),
    ):
        if size > limit:
            problem = f"A sheet holds at most {limit:,} {what}."
            raise NudgeError(problem, "Write .csv or .parquet.", cause="too large for a sheet")


def _storable(series: pl.Series) -> pl.Series:
    """A sheet would round a long identifier, and has no dates before 1900."""
    if series.dtype.is_integer() and (series.cast(pl.Float64).abs() >= 1e15).any():
        return series.cast(pl.String)
    if series.dtype in (pl.Date, pl.Datetime) and (series.dt.year() < 1900).any():
        return series.cast(pl.String)
    return series.fill_nan(None) if series.dtype.is_float() else series


def _number_format(dtype: Any) -> str:
    if dtype == pl.Decimal and dtype.scale:
        return "0." + "0" * dtype.scale
    return _FORMATS.get(dtype.base_type(), "General")


def _fill(book: xlsxwriter.Workbook, frames: Iterable[pl.DataFrame]) -> None:
    sheet, n_rows = book.add_worksheet(), 0
    sheet.freeze_panes(1, 0)
    style = functools.cache(lambda form: book.add_format({"num_format": form}))
    for frame in frames:
        _check_fits(frame, n_rows)
        if not n_rows:
            for place, name in enumerate(frame.columns):
                sheet.set_column(place, place, min(max(len(name) + 2, 12), 40))
                sheet.write_string(0, place, name)
        columns = [_storable(series) for series in frame]
        styles = [style(_number_format(series.dtype)) for series in columns]
        # Plain `write` would make formulas and links of text.
        writers = [sheet.write_string if x.dtype == pl.String else sheet.write for x in columns]
        for row, values in enumerate(pl.DataFrame(columns).iter_rows(), n_rows + 1):
            for place, value in enumerate(values):
                if value is not None:
                    writers[place](row, place, value, styles[place])
        n_rows += frame.height


def write_workbook(frames: Iterable[pl.DataFrame], path: Path) -> None:
    # After a failure, XlsxWriter leaves its working files behind, and its archive open.
    packed = io.BytesIO()
    with tempfile.TemporaryDirectory(prefix="nudgenet-", ignore_cleanup_errors=True) as scratch:
        book = xlsxwriter.Workbook(packed, _OPTIONS | {"tmpdir": scratch})
        _fill(book, frames)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    path.write_bytes(packed.getbuffer())
