"""The columns that say how to treat a row: its weight, exposure, group and time."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from nudgenet.data.controls import check_roles, is_exposed
from nudgenet.errors import NudgeError
from nudgenet.io.columns import ColumnFormat, discover, read_as
from nudgenet.io.tables import Table
from nudgenet.parsing.cells import as_categorical, key_of
from nudgenet.settings import LOSS_OPTIONS, Settings

_FORMS = {"weight": "numbers", "exposure": "numbers", "group": "words", "time": None}


def with_table_names(table: Table, settings: Settings) -> Settings:
    """The same settings, with every column checked and spelled as the table spells it."""
    if not settings.target:
        raise NudgeError(f"Name the target: one of {', '.join(map(repr, table.names[:20]))}.")
    changes: dict = {}
    for option in ("target", "ignore"):
        changes[option] = list(dict.fromkeys(map(table.find, getattr(settings, option))))
    for option in (*_FORMS, "kinds", "monotone", "loss", *LOSS_OPTIONS):
        value = getattr(settings, option)
        if isinstance(value, Mapping):
            changes[option] = {table.find(name): each for name, each in value.items()}
        elif value and option in _FORMS:
            changes[option] = table.find(value)
    for option in ("loss", *LOSS_OPTIONS):
        if others := [name for name in changes.get(option, ()) if name not in changes["target"]]:
            raise NudgeError(f"{option} names {others[0]!r}, which is not a target.")
    check_roles(settings := replace(settings, **changes))
    return settings


def role_formats(table: Table, settings: Settings) -> dict[str, ColumnFormat]:
    names = {role: name for role in _FORMS if (name := getattr(settings, role))}
    return {role: discover(table, name, _FORMS[role])[1] for role, name in names.items()}


def _given_weights(table: Table, name: str, format: ColumnFormat) -> np.ndarray:
    weights = np.asarray(read_as(table, name, "numbers", format), np.float64)
    if (bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))).size:
        raise NudgeError(
            f"The weight {name!r} must be a number from 0 up; row {bad[0] + 1} is not.",
            column=name,
            counts_rows=True,
        )
    return weights


def row_weights(
    table: Table, settings: Settings, formats: Mapping[str, ColumnFormat]
) -> np.ndarray:
    """A row with no exposure weighs nothing."""
    weights = np.ones(table.n_rows)
    if settings.weight:
        weights = _given_weights(table, settings.weight, formats["weight"])
    if name := settings.exposure:
        exposures = np.asarray(read_as(table, name, "numbers", formats["exposure"]), np.float64)
        weights = weights * is_exposed(name, exposures)
    return weights


def _groups(table: Table, name: str, format: ColumnFormat, seed: int) -> np.ndarray:
    """A seeded hash from 0 to 1, the same in every part of a file. NaN for a row with no group."""
    cells = as_categorical(read_as(table, name, "words", format))
    texts = (f"{seed} {key_of(value)}".encode(errors="replace") for value in cells.values)
    hashes = b"".join(hashlib.blake2s(text, digest_size=8).digest() for text in texts)
    return cells.per_row(np.frombuffer(hashes, "<u8") / 2**64, np.nan, np.float64)


def _times(table: Table, name: str, format: ColumnFormat) -> np.ndarray:
    """A row with no time counts as the earliest."""
    cells = read_as(table, name, format.form, format)
    if not isinstance(cells, np.ndarray):
        raise NudgeError(f"time needs a column of dates or numbers, but {name!r} holds text.")
    return np.where(np.isnan(cells), -np.inf, cells.astype(np.float64))


def split_keys(
    table: Table, settings: Settings, formats: Mapping[str, ColumnFormat]
) -> dict[str, np.ndarray]:
    keys = {}
    if settings.group:
        keys["group"] = _groups(table, settings.group, formats["group"], settings.seed)
    if settings.time:
        keys["time"] = _times(table, settings.time, formats["time"])
    return keys
