"""Which columns are a latitude and its longitude, and so make a map."""

import re
from collections.abc import Sequence

from nudgenet.features.columns import Column, NumberColumn

_WORDS = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])|\d+")
_LATITUDE = re.compile(r"lat(t?itud[eo]?)?")
_LONGITUDE = re.compile(r"lng|lon(g(t?itud[eo]?)?)?")


def _by_place(columns: Sequence[Column], word: re.Pattern[str], limit: float) -> dict[str, str]:
    """By the rest of its name, such as `pickup`, each column that is so named and in degrees."""
    found = {}
    for column in columns:
        if isinstance(column, NumberColumn):
            words = [each.lower() for each in _WORDS.findall(column.name)]
            rest = [each for each in words if not word.fullmatch(each)]
            low, high = column.quantiles[1], column.quantiles[-2]
            if len(rest) < len(words) and -limit <= low < high <= limit:
                found[" ".join(rest)] = column.name
    return found


def coordinates(columns: Sequence[Column]) -> list[tuple[str, str]]:
    """The name of each latitude, with its longitude's."""
    latitudes, longitudes = _by_place(columns, _LATITUDE, 90), _by_place(columns, _LONGITUDE, 360)
    return [(name, longitudes[place]) for place, name in latitudes.items() if place in longitudes]
