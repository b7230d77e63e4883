"""What a model remembers of how a column was written."""

from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from nudgenet.parsing.cells import Label


class ColumnFormat(Struct, frozen=True, omit_defaults=True):
    """How a column was written in training. It decides how later files are read."""

    form: str = "words"
    decimal: str | None = None
    day_first: bool | None = None
    unit: str = ""  # Of numbers. Dates have "." if they are written as 31.01.2024.
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()  # As NA is among country codes.
    no_and_yes: tuple[Label, ...] = ()
    n_digits: int = 0  # Of codes with leading zeros, which a spreadsheet may since have dropped.
    stands_alone: bool = False  # The table's other columns showed another convention.
    has_namesake: bool = False  # Another column's name differed only in letter case.
    dash_is_zero: bool = False  # As it is in accounts.
    first_year: int = 1950  # Of the hundred that a two-digit year can stand for.
    magnitude: int | None = None  # Of numbers with no unit: 2 if they reach into the tens.
    zone: str = "UTC"  # To which moments are converted. With none, each keeps its own clock.
    offsets: tuple[int, ...] = ()  # Training's, in minutes, where its zone is unknown or a guess.

    @property
    def is_bare(self) -> bool:
        """Whether training found numbers with no unit."""
        return self.magnitude is not None


class Readings(NamedTuple):
    """Some values, read under both conventions: point and comma, or month and day first."""

    pairs: np.ndarray  # (n_values, 2), with NaN or NaT where a convention gives no reading.
    unit: str
    in_other_unit: tuple[int, ...] = ()  # Which are numbers that cannot be converted to `unit`.
    converted: tuple[int, ...] = ()
    bounds: tuple[int, ...] = ()  # Which are limits, such as <0.2.
    offsets: Any = None  # Of dates: each one's minutes ahead of UTC, or NaN.
