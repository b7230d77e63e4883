"""The ids of users and items: read as text, so that 7, 7.0 and "7" are one, and given back."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nudgenet.io.columns import ColumnFormat, read_as
from nudgenet.io.tables import Table
from nudgenet.parsing.cells import Categorical, as_categorical, key_of

_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,18}")


class Ids(NamedTuple):
    """`is_text` if the caller's own frame held them as text. A file's digits are numbers."""

    keys: Categorical
    is_text: bool


def read_ids(table: Table, name: str) -> Ids:
    raw = table.raw(table.find(name))
    if isinstance(raw, np.ndarray) and raw.dtype.kind == "i" and table.options.missing is None:
        numbers = as_categorical(raw)
        return Ids(Categorical(numbers.codes, list(map(str, numbers.values))), False)
    labels = as_categorical(read_as(table, name, "words", ColumnFormat()))
    is_text = table.separator is None and any(type(value) is str for value in labels.values)
    return Ids(labels.renamed(list(map(key_of, labels.values))), is_text)


def as_numbers(keys: Sequence[str]) -> np.ndarray | None:
    """None, unless every one is a whole number that loses nothing by it, as 007 would."""
    try:
        return np.array(keys, np.int64) if all(map(_WHOLE.fullmatch, keys)) else None
    except OverflowError:
        return None


def as_given(keys: Sequence[str], is_text: bool) -> np.ndarray:
    numbers = None if is_text else as_numbers(keys)
    return np.array(keys, object) if numbers is None else numbers
