"""The kinds of input column. A new kind is a subclass of `BaseColumn`, listed in `Column`."""

from typing import TypeAlias, get_args

from nudgenet.features.columns.base import BaseColumn, Encoded
from nudgenet.features.columns.category import GAP, OTHER, CategoryColumn
from nudgenet.features.columns.date import DateColumn, days_of
from nudgenet.features.columns.number import NumberColumn
from nudgenet.features.columns.text import TextColumn

# A column's inferred kind is the first of these that suits it.
Column: TypeAlias = DateColumn | NumberColumn | TextColumn | CategoryColumn
COLUMN_KINDS: dict[str, type[Column]] = {kind.kind: kind for kind in get_args(Column)}

__all__ = [
    "COLUMN_KINDS",
    "GAP",
    "OTHER",
    "BaseColumn",
    "CategoryColumn",
    "Column",
    "DateColumn",
    "Encoded",
    "NumberColumn",
    "TextColumn",
    "days_of",
]
