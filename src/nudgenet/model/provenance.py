"""How a model was made, for an auditor: the version, the seed, the options and the table."""

import math
from collections.abc import Iterable, Mapping, Set
from dataclasses import Field, fields
from numbers import Real
from typing import Any

import numpy as np
from msgspec import Struct, structs

from nudgenet.errors import NudgeError
from nudgenet.io import digest as digests
from nudgenet.io.tables import open_table
from nudgenet.settings import ReadOptions, RecommenderSettings, Settings, read_options
from nudgenet.version import __version__

_PLACES = ("FILE", "MODEL", "ADDRESS")  # Options that take these say where, and not how.
_APART = ("seed", "time_limit", "threads")
_ALL_COLUMNS = "*"


class Provenance(Struct, frozen=True, omit_defaults=True):
    """
    digest: of the training table. None if it had under 10 rows, or time_limit left no time
    options: those with a value. An option that was given a table holds that table's digest
    is_cut_short: whether time_limit, or an interruption, ended training early
    is_tuned: whether `tune` found a better recipe than the options alone would give
    earlier: the runs that this one was trained on from, oldest first. None is an unrecorded one
    """

    version: str
    seed: int
    digest: str | None
    options: dict[str, Any]
    is_cut_short: bool = False
    is_tuned: bool = False
    earlier: "tuple[Provenance | None, ...]" = ()

    def matches(self, table: Any, option: str | None = None, **options: Any) -> bool:
        """Whether this is the training table, or the one given to an `option` like `validation`."""
        recorded = self.options.get(option) if option else self.digest
        kind, path = str(recorded).partition(":")[0], digests.stored_path(table)
        if kind == digests.VALUES:
            opened = open_table(table, read_options(options))
            return bool(opened.n_rows) and digests.digest_of_values(opened) == recorded
        if kind not in (digests.FILE, digests.FOLDER):
            problem = f"The model holds no digest of its {option or 'training'} table."
            raise NudgeError(problem, cause="no digest")
        if path is None:
            problem = f"The model's digest is of a {kind}, as it was saved."
            raise NudgeError(problem, f"Give the path of an existing {kind}.", cause="not a path")
        return digests.digest_of_path(path) == recorded

    def with_time_limit(self, seconds: float | None) -> "Provenance":
        """For a run that its limit bore on. Otherwise the model is as it would be without one."""
        limit = {} if seconds is None else {"time_limit": _plain(seconds)}
        return structs.replace(self, options=self.options | limit)

    def cut_short(self, time_limit: float | None) -> "Provenance":
        return structs.replace(self.with_time_limit(time_limit), is_cut_short=True)

    def tuned(self, time_limit: float | None) -> "Provenance":
        return structs.replace(self.with_time_limit(time_limit), is_tuned=True)

    def after(self, start: "Provenance | None") -> "Provenance":
        """For a model that was trained on from another."""
        earlier = (*start.earlier, structs.replace(start, earlier=())) if start else (None,)
        return structs.replace(self, earlier=earlier)


def _plain(value: Any) -> Any:
    """As JSON holds it, and the same for 2 and 2.0, a list and a tuple, or any order of keys."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or isinstance(value, bool | int):
        return value
    if isinstance(value, Real) and math.isfinite(value):
        return int(number) if (number := float(value)).is_integer() else number
    if isinstance(value, Mapping):
        keys = {_ALL_COLUMNS if key is None else str(key): key for key in value}
        plain = {name: _plain(value[keys[name]]) for name in sorted(keys)}
        return plain[_ALL_COLUMNS] if list(value) == [None] else plain
    if isinstance(value, Iterable) and not isinstance(value, str):
        each = list(map(_plain, value))
        return sorted(each, key=str) if isinstance(value, Set) else each
    return str(value)


def _recorded(option: Field[Any], value: Any, tables: Mapping[str, str | None]) -> Any:
    takes = option.metadata.get("metavar", "")
    if value is None or option.name in _APART or takes in _PLACES:
        return None
    if "TABLE" in takes and not isinstance(value, Real):
        return tables.get(option.name) or "a table"
    return None if (plain := _plain(value)) == [] and option.default == () else plain


def provenance_of(
    settings: Settings | RecommenderSettings,
    reading: ReadOptions,
    digest: str | None,
    **tables: str | None,
) -> Provenance:
    """`tables` are the digests of those that options were given, by option."""
    options = {
        option.name: value
        for own in (settings, reading)
        for option in fields(own)
        if (value := _recorded(option, getattr(own, option.name), tables)) is not None
    }
    return Provenance(__version__, int(settings.seed), digest, options)
