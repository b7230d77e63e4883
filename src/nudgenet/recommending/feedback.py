"""What a row says of a user's taste: a count of plays, or a rating that may be a dislike."""

import logging
from typing import Any, Literal

import numpy as np
from msgspec import Struct

from nudgenet.errors import NudgeError, warn
from nudgenet.features.identifiers import plain_name
from nudgenet.io.columns import ColumnFormat, discover, read_as
from nudgenet.io.tables import Table
from nudgenet.parsing.cells import Categorical, is_dates
from nudgenet.phrasing import count_of

_MISTYPED = 0.002  # The share at each end of a scale that may lie off it.
_CROWDED = 0.3  # Counts crowd into this share of their range, at the bottom. Ratings do not.
_COUNT_WORDS = {"count", "plays", "playcount", "quantity", "qty", "views", "clicks", "visits"}
_COUNT_WORDS |= {"purchases", "orders", "seconds", "minutes", "hours"}
_WEAKEST_LIKE, _UNRATED, _STRONGEST_DISLIKE = 0.2, 0.5, -0.5  # The strongest like is 1.


class Feedback(Struct, frozen=True):
    """How to read a column of ratings or counts. `low` and `high` are the ends of its scale."""

    name: str
    format: ColumnFormat
    kind: Literal["rating", "count"]
    low: float
    high: float

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    def read(self, table: Table) -> np.ndarray:
        return _numbers(table, self.name, self.format)

    def describe(self) -> str:
        if self.kind == "count":
            return "counts, where more is a stronger liking"
        return (
            f"ratings from {self.low:g} to {self.high:g}, where below {self.middle:g} is a dislike"
        )

    def of_ratings(self, ratings: Any) -> Any:
        """Their strengths, in NumPy or ONNX. A like is above 0."""
        leaning = ((ratings - self.middle) / (self.high - self.middle)).clip(-1, 1)
        liking = _WEAKEST_LIKE + (1 - _WEAKEST_LIKE) * leaning
        strengths = np.where(leaning < 0, -_STRONGEST_DISLIKE * leaning, liking)
        return np.where(ratings == ratings, strengths, _UNRATED)


def _numbers(table: Table, name: str, column_format: ColumnFormat) -> np.ndarray:
    if column_format.no_and_yes:
        answers = read_as(table, name, "words", column_format)
        assert isinstance(answers, Categorical)
        numbers = dict(zip(column_format.no_and_yes, (0, 1), strict=True))
        return answers.per_row([numbers.get(each, np.nan) for each in answers.values], np.nan, "f8")
    values = np.asarray(read_as(table, name, "numbers", column_format), np.float64)
    return np.where(np.isfinite(values), values, np.nan)


def _likely_kind(name: str, values: np.ndarray, low: float, high: float) -> str:
    words = set(plain_name(name).split())
    if low >= 0 and words & _COUNT_WORDS:
        return "count"
    is_crowded = values.clip(low, high).mean() - low < _CROWDED * (high - low)
    return "count" if is_crowded and low >= 0 and high > 1 else "rating"


def fit_feedback(table: Table, name: str, kind: str | None) -> Feedback:
    cells, column_format = discover(table, name)
    is_numbers = isinstance(cells, np.ndarray) and not is_dates(cells)
    is_readable = is_numbers or column_format.no_and_yes
    values = _numbers(table, name, column_format) if is_readable else np.empty(0)
    if not len(known := values[~np.isnan(values)]):
        raise NudgeError(
            f"{name!r} holds neither ratings, nor counts, nor yes and no.",
            "Give it as numbers, or leave rating out.",
            options={"rating": None},
            cause="not ratings",
            column=name,
        )
    low, high = np.quantile(known, [_MISTYPED, 1 - _MISTYPED], method="nearest").tolist()
    if low == high:
        low, high = float(known.min()), float(known.max())
    is_count = low == high or (kind or _likely_kind(name, known, min(low, 1), high)) == "count"
    # A scale starts at 1 or below, even where only the good ratings were kept.
    feedback = Feedback(name, column_format, "count" if is_count else "rating", min(low, 1), high)
    if is_count and (n_none := np.count_nonzero(known <= 0)):
        warn(
            f"Left out {count_of(int(n_none), 'row')} where the count {name!r} is 0 or less.",
            f"If 0 is a choice that was not rated, set missing={ {name: 0}!r}.",
            options={"missing": {name: 0}},
            cause="no count",
            column=name,
            counts_rows=True,
        )
    logging.getLogger("nudgenet").info(f"Read {name!r} as {feedback.describe()}.")
    return feedback
