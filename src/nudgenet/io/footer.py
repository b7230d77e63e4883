"""Leaving out what is no data: notes and totals below it, and empty rows and columns."""

import functools
import itertools
import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from nudgenet.errors import warn
from nudgenet.io.header import Header, Row, filled
from nudgenet.parsing.cells import Cells
from nudgenet.parsing.markers import GAPS_AMONG_VALUES, folded
from nudgenet.parsing.notation import NUMBERS, Parsed
from nudgenet.parsing.numbers import read_number
from nudgenet.parsing.series import computed
from nudgenet.phrasing import count_of

TAIL_ROWS = 50  # How far up to look.
_SUMMARY_ROWS = 3  # Totals may have averages or notes below them.
_FEWEST_TERMS, _ROUNDING = 5, 0.005
_LABEL = re.compile(
    r"\b((sub)?total[es]?|totaal|sum|(zwischen)?summe|gesamt|average)\b", re.IGNORECASE
)
_ANY_UNIT = re.compile(r"(?<=\d) ?[^\W\d]{1,4}\.?\s*$")

ColumnAt: TypeAlias = Callable[[int], Cells | pl.Series]  # A part's column, by its place.


def _warn_of_footer(rows: Sequence[Row], source: str) -> None:
    warn(
        f"{source}: left out {count_of(len(rows), 'row')} of totals or notes below the data, "
        f"starting with {rows[0][0][:40]!r}.",
        cause="footer",
    )


def count_notes(rows: Sequence[Row], header: Header, source: str) -> int:
    """How many of a sheet's last rows are empty, or hold a note that an empty row sets off."""
    end = len(rows)
    for index in reversed(range(end if len(header.names) > 1 else 0)):
        cells = filled(rows[index])
        is_short = len(rows[index]) < len(header.names) - len(header.unnamed)
        if not cells or cells == ["```"] or (is_short and _LABEL.fullmatch(cells[0].rstrip(":"))):
            end = index
        elif len(cells) > 1:
            break
    if notes := [cells for row in rows[end:] if (cells := filled(row))]:
        _warn_of_footer(notes, source)
    return len(rows) - end


def _is_gap(cell: Any) -> bool:
    return cell is None or folded(cell) in GAPS_AMONG_VALUES


@functools.lru_cache(256)  # A column's last cells are asked for once with each mark.
def _readings(text: str) -> list[float]:
    """With a decimal point and with a comma. Like `Parsed`, it takes the other if it must."""
    read = read_number(text)
    if math.isnan(read.size):
        read = read_number(_ANY_UNIT.sub("", text[:50]))
    return list(filter(math.isfinite, read[:2])) or [0.0]


def _number(cell: Any, mark: str) -> float:
    if isinstance(cell, int | float):
        return cell if math.isfinite(cell) else 0.0
    return _readings(str(cell))[0 if mark == "." else -1]


def _may_sum(total: float, cells: Sequence[Any], mark: str) -> bool:
    """A glance at the last cells, which spares nearly every table the reading of whole columns."""
    if not total or any(abs(_number(cell, mark)) >= abs(total) for cell in cells):
        return False
    shares = [_number(cell, mark) / total for cell in cells]
    return min(shares, default=0) < 0 or sum(shares) <= 1 + _ROUNDING


def _sum_and_count(column: Cells | pl.Series, mark: str) -> np.ndarray:
    numbers = column if isinstance(column, np.ndarray) else Parsed(column, NUMBERS).cells(mark)
    terms = numbers[np.isfinite(numbers)]
    return np.array([terms.sum(dtype=float), np.count_nonzero(terms)])


def _is_totals(rows: Sequence[Sequence[Any]], parts_above: Iterable[ColumnAt]) -> bool:
    """Two columns that add up show it. So do any two of a label, a sum, and blanks below values."""
    *above, row = rows[-TAIL_ROWS - 1 :]
    above = [each for each in above if not all(map(_is_gap, each))]
    columns = list(zip(row, zip(*above, strict=True), strict=False))
    is_labelled = any(isinstance(cell, str) and _LABEL.search(cell[:30]) for cell in row)
    has_blanks = any(_is_gap(cell) and not any(map(_is_gap, own)) for cell, own in columns)
    is_marked = is_labelled or has_blanks
    totals = {
        (place, mark): total
        for place, (cell, _) in enumerate(columns)
        for mark in NUMBERS.conventions
        if (total := _number(cell, mark))
    }
    large = {key for key, total in totals.items() if _may_sum(total, columns[key[0]][1], key[1])}
    if large and is_labelled and has_blanks:
        return True
    # Gains and losses may add up to less than any of them, and so by chance to an ordinary value.
    found = {
        (place, mark): np.zeros(2)
        for place, mark in totals
        if (place, mark) in large
        or (is_marked and any(_number(cell, mark) < 0 for cell in columns[place][1]))
    }

    def is_enough(keys: Iterable[tuple[int, str]]) -> bool:
        weights = {key[0]: 1 + (is_labelled or (has_blanks and key in large)) for key in keys}
        return sum(weights.values()) >= 2

    if not is_enough(found):
        return False
    for column_at in parts_above:
        for place, mark in found:
            found[place, mark] += _sum_and_count(column_at(place), mark)
    return is_enough(
        key
        for key, (own_sum, n_terms) in found.items()
        if (is_labelled or n_terms >= _FEWEST_TERMS)
        and math.isclose(own_sum, totals[key], rel_tol=_ROUNDING if key in large else 1e-6)
    )


def summary_rows(
    tail: Sequence[Sequence[Any]],
    end: int,
    parts_above: Callable[[int], Iterable[ColumnAt]],
    source: str,
) -> list[int]:
    """Which of a table's last rows holds totals, and which after it hold more of the same.

    `tail` is the rows up to the index `end`. `parts_above` gives all those above an index.
    """
    left_out: dict[int, list[str]] = {}
    rows = tail[-3 * _SUMMARY_ROWS :]
    last = [each for each in enumerate(rows, end - len(rows)) if not all(map(_is_gap, each[1]))]
    for index, row in last[-_SUMMARY_ROWS:]:
        cells = [str(cell) for cell in row if not _is_gap(cell)]
        follows = left_out and (len(cells) == 1 or _LABEL.search(cells[0]))
        if follows or _is_totals(tail[: len(tail) + index + 1 - end], parts_above(index)):
            left_out[index] = cells
    if left_out:
        _warn_of_footer(list(left_out.values()), source)
    return list(left_out)


def _columns_of(frame: pl.DataFrame) -> ColumnAt:
    return lambda place: frame.to_series(place).cast(pl.String)


def _without_subtotals(body: pl.DataFrame, source: str) -> pl.DataFrame:
    """If every labelled row, but for a grand total, sums the rows since the one before."""
    is_labelled = pl.any_horizontal(False, pl.col(pl.String).str.contains(f"(?i){_LABEL.pattern}"))
    if body.tail(_SUMMARY_ROWS).filter(is_labelled).is_empty():
        return body
    subtotals: list[int] = []
    for start, row in itertools.pairwise([-1, *body.select(is_labelled).to_series().arg_true()]):
        run = body[start + 1 : row + 1]
        if len(run) > 1 and _is_totals(run.tail(TAIL_ROWS).rows(), [_columns_of(run[:-1])]):
            subtotals.append(row)
        elif row < body.height - _SUMMARY_ROWS:
            return body
    if len(subtotals) < 2:
        return body
    warn(
        f"{source}: left out {len(subtotals):,} rows of subtotals, starting at row "
        f"{subtotals[0] + 1:,}.",
        cause="subtotals",
    )
    return body.filter(~pl.int_range(pl.len()).is_in(subtotals))


def _is_blank(series: pl.Series) -> pl.Series:
    if series.dtype == pl.String:
        return series.str.strip_chars().fill_null("") == ""
    return series.is_null()


def without_empty_columns(body: pl.DataFrame, header: Header) -> pl.DataFrame:
    """One that has a name stays."""
    empty = {name for name in header.unnamed if name in body and _is_blank(body[name]).all()}
    return pl.DataFrame([series for series in body if series.name not in empty])


def is_filled(body: pl.DataFrame) -> np.ndarray:
    first = body.to_series(0)
    may_be_blank = pl.first().is_null()
    if first.dtype == pl.String:  # A leading space sorts before "!", which is quicker than a strip.
        may_be_blank |= pl.first() < "!"
    blank = computed(first, may_be_blank).arg_true()
    for series in body:
        if blank.is_empty():
            break
        blank = blank.filter(_is_blank(series.gather(blank)))
    mask = np.ones(body.height, bool)
    mask[blank.to_numpy()] = False
    return mask


def _end_of(mask: np.ndarray) -> int:
    return len(mask) - int(mask[::-1].argmax()) if mask.any() else 0


def data_rows(
    body: pl.DataFrame,
    source: str,
    keeps_empty: bool,
    earlier: Iterable[pl.DataFrame] | None = (),
) -> pl.DataFrame:
    """Without totals or empty rows. `earlier` are the parts above, or None if more parts follow."""
    if body.width < 2:
        return body  # In a single column, an empty row is a gap.
    if earlier == () and not keeps_empty:
        body = _without_subtotals(body, source)
    is_data, end = is_filled(body), body.height
    is_kept = is_data | keeps_empty
    if earlier is not None:
        end = _end_of(is_data)
        summary = summary_rows(
            body.head(end).tail(TAIL_ROWS).rows(),
            end,
            lambda index: map(_columns_of, itertools.chain(earlier, [body.head(index)])),
            source,
        )
        is_kept[summary] = False
        end = _end_of(is_data & is_kept)
        is_kept[end:] = False
    if not keeps_empty and (empty := np.flatnonzero(~is_data[:end])).size:
        warn(
            f"{source}: left out {count_of(empty.size, 'empty row')} among the data, "
            f"starting at row {empty[0] + 1:,}.",
            cause="empty rows",
            counts_rows=True,
        )
    return body if is_kept.all() else body.filter(pl.Series(is_kept))
