"""Finding a category, a class or a key among known ones, however it was typed."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from nudgenet.parsing.cells import Categorical, key_of

UNKNOWN = -1


def _loosely(key: str) -> str:
    """Without its letter case, or the leading zeros that spreadsheets take from a code."""
    return key.lstrip("0").zfill(1) if key.isdigit() else key.casefold()


class Matcher:
    """An exact match wins. A loose spelling that could be either of two values is neither."""

    def __init__(self, known: Iterable[Any]) -> None:
        self.exact = {key_of(value): index for index, value in enumerate(known)}

    @cached_property
    def _loose(self) -> dict[str, int]:
        loose: dict[str, int] = {}
        for key, index in zip(map(_loosely, self.exact), self.exact.values(), strict=True):
            loose[key] = UNKNOWN if key in loose else index
        return loose

    def index_of(self, value: Any) -> int:
        key = value if value in self.exact else key_of(value)
        index = self.exact.get(key)
        return self._loose.get(_loosely(key), UNKNOWN) if index is None else index


def in_use(categorical: Categorical) -> Categorical:
    """The same rows, with no more values than rows: a slice need not pay for the whole column."""
    if len(categorical.values) <= len(categorical):
        return categorical
    used, codes = np.unique(np.append(categorical.codes, -1), return_inverse=True)
    values = [categorical.values[index] for index in used[1:].tolist()]
    return Categorical(codes[:-1] - 1, values, categorical.memo)
