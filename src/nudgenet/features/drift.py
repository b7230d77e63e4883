"""Single values of a new table that training never saw. Each kind of column finds its own."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np

from nudgenet.errors import warn
from nudgenet.parsing.cells import Categorical, Cells, gaps_in
from nudgenet.phrasing import count_of

_MOST_LISTED = 8


class _Drifting(Protocol):
    def drift(self, cells: Cells) -> Iterator[str]: ...


def most_usual_gaps(gap_share: Any, n_rows: int) -> Any:
    """More than these are drift. `gap_share` is training's, for one column or an array of them."""
    return (2 * gap_share * n_rows + 10) * (gap_share > 0)


def new_gaps(name: str, gap_share: float, cells: Cells) -> Iterator[str]:
    n_gaps = int(np.count_nonzero(gaps_in(cells)))
    if n_gaps > most_usual_gaps(gap_share, len(cells)):
        before = f"{gap_share:.1%}" if gap_share else "none"
        yield f"{count_of(n_gaps, 'gap')} in {name!r}, where training had {before}"


def unknown_values(cells: Categorical, is_unknown: Sequence[bool], what: str) -> Iterator[str]:
    """`is_unknown` has an entry for each distinct value."""
    if any(is_unknown) and (counts := cells.counts() * is_unknown).any():
        example = str(cells.values[counts.argmax()])
        yield f"{count_of(counts.sum(), 'row')} with {what}, such as {example[:40]!r}"


def listed(phrases: Sequence[str]) -> str:
    more = [f"and {len(phrases) - _MOST_LISTED:,} more"] * (len(phrases) > _MOST_LISTED)
    return "; ".join([*phrases[:_MOST_LISTED], *more])


def warn_of_drift(columns: Sequence[_Drifting], cells: Sequence[Cells]) -> None:
    """One warning for the whole table, with a count for each column."""
    pairs = zip(columns, cells, strict=True)
    found = [phrase for column, own in pairs if len(own) for phrase in column.drift(own)]
    if found:
        warn(
            f"Some rows are unlike those seen in training, so trust them less: {listed(found)}.",
            cause="drift",
            counts_rows=True,
        )
