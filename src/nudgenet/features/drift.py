"""What a new table holds that training never saw: categories, gaps and far-out values."""

from collections.abc import Iterator, Sequence

import numpy as np

from nudgenet.errors import warn
from nudgenet.features.columns import (
    OTHER,
    CategoryColumn,
    Column,
    DateColumn,
    NumberColumn,
    days_of,
    usual_range,
)
from nudgenet.parsing.cells import Categorical, Cells, gaps_in
from nudgenet.phrasing import count_of

_MOST_LISTED = 8


def _new_gaps(column: Column, cells: Cells) -> Iterator[str]:
    n_gaps = int(gaps_in(cells).sum())
    usual = 2 * column.gap_share * len(cells) + 10 if column.gap_share else 0
    if n_gaps > usual:
        before = f"{column.gap_share:.1%}" if column.gap_share else "none"
        yield f"{count_of(n_gaps, 'gap')} in {column.name!r}, where training had {before}"


def _among_numbers(column: NumberColumn | DateColumn, cells: np.ndarray) -> Iterator[str]:
    values = days_of(cells) if isinstance(column, DateColumn) else cells
    low, high = usual_range(column.quantiles)
    # Both also find a gap, and on one row they are far quicker than min and max.
    if low <= values[values.argmin()] and values[values.argmax()] <= high:
        return
    yield from _new_gaps(column, cells)
    if n_far := int(np.count_nonzero((values < low) | (values > high))):
        yield f"{count_of(n_far, 'value')} in {column.name!r} far outside {column.extent}"


def _among_words(column: Column, words: Categorical) -> Iterator[str]:
    if words.codes[words.codes.argmin()] < 0:
        yield from _new_gaps(column, words)
    if not isinstance(column, CategoryColumn):
        return
    new = [index for index, value in enumerate(words.values) if column.row_of(value) == OTHER]
    if new and (counts := words.counts()[new]).any():
        rows, example = count_of(counts.sum(), "row"), str(words.values[new[counts.argmax()]])
        yield f"{rows} with a new or very rare {column.name!r}, such as {example[:40]!r}"


def warn_of_drift(columns: Sequence[Column], cells: Sequence[Cells]) -> None:
    """One warning for the whole table, with a count for each column."""
    found: list[str] = []
    for column, own in zip(columns, cells, strict=True):
        if not len(own):
            return
        if isinstance(own, Categorical):
            found += _among_words(column, own)
        elif isinstance(column, NumberColumn | DateColumn):
            found += _among_numbers(column, own)
    if len(found) > _MOST_LISTED:
        found[_MOST_LISTED:] = [f"and {len(found) - _MOST_LISTED:,} more"]
    if found:
        warn(
            f"Some rows are unlike those seen in training, so trust them less: {'; '.join(found)}.",
            cause="drift",
            counts_rows=True,
        )
