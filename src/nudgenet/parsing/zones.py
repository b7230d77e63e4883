"""Moments as local times: 09:00 in Berlin is hour 9, in winter and in summer."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from msgspec.structs import replace

from nudgenet.errors import NudgeError
from nudgenet.parsing.formats import ColumnFormat

# Text gives only offsets. Most people who change their clocks do so as one of these zones does.
_SEASONAL = (
    "Europe/London Europe/Berlin Europe/Helsinki America/New_York America/Chicago America/Denver "
    "America/Los_Angeles America/Anchorage America/Halifax America/Santiago Australia/Sydney "
    "Australia/Adelaide Pacific/Auckland Asia/Jerusalem Africa/Cairo"
)
_DAY, _MINUTE = 86_400, np.timedelta64(60, "s")
_SECONDS = -6e10, 2e11  # Well inside the years that `datetime` has.
_SAMPLE = 5000


class Offsets(NamedTuple):
    """How a column's moments, which are held in UTC, were written."""

    minutes: np.ndarray  # Ahead of UTC, for each row. NaN where no zone was given.
    zone: str = ""  # If the source names one.


def _find(name: str) -> tzinfo | None:
    if fixed := re.fullmatch(r"UTC(?:([-+])([01]\d):(\d\d))?", name):
        sign, hours, minutes = fixed.groups("0")
        return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    with suppress(LookupError, ValueError, OSError):
        return ZoneInfo(name)
    return None


def _name_of(minutes: float) -> str:
    return str(timezone(timedelta(minutes=minutes)))


def offsets_in(name: str, moments: np.ndarray) -> np.ndarray:
    """In minutes. Polars could tell, but a forked worker cannot use it."""
    if (zone := _find(name)) is None:
        problem = f"This machine does not know the time zone {name!r}."
        raise NudgeError(problem, "Install Python's package tzdata.", cause="unknown zone")

    def at(seconds: np.ndarray) -> np.ndarray:
        local = (datetime.fromtimestamp(each, UTC).astimezone(zone) for each in seconds.tolist())
        return np.array([each.utcoffset() for each in local], "m8[s]") / _MINUTE

    seconds = moments.astype("M8[s]").astype(np.int64).clip(*_SECONDS)
    if len(seconds) < 10:
        return at(seconds)
    days, inverse = np.unique(seconds // _DAY, return_inverse=True)
    minutes = at(days * _DAY)[inverse]
    is_changing = minutes != at((days + 1) * _DAY)[inverse]
    minutes[is_changing] = at(seconds[is_changing])
    return minutes


def with_zone(known: ColumnFormat, moments: np.ndarray, written: Offsets | None) -> ColumnFormat:
    """Training's format, with the zone that its source names or that its offsets show."""
    if written is None or not (rows := np.flatnonzero(~np.isnan(written.minutes))).size:
        return replace(known, offsets=(0,))  # UTC is then only a guess.
    if written.zone and _find(written.zone):
        return replace(known, zone=written.zone)
    seen = tuple(map(int, np.unique(written.minutes[rows])))
    if seen == (0,):
        return known
    some = rows[:: len(rows) // _SAMPLE + 1]
    for zone in filter(_find, _SEASONAL.split() if len(seen) <= 2 else ()):
        if all(
            np.array_equal(offsets_in(zone, moments[own]), written.minutes[own])
            for own in (some[:1], some)
        ):
            # Until the clocks change, Berlin cannot be told from Lagos.
            return replace(known, zone=zone, offsets=seen if len(seen) == 1 else ())
    if len(seen) == 1:
        return replace(known, zone=_name_of(seen[0]))
    return replace(known, zone="", offsets=seen)


def local_times(
    moments: np.ndarray, written: Offsets, known: ColumnFormat
) -> tuple[np.ndarray, str]:
    """As training's clocks would show them. Also an offset that had to be guessed at, if any."""
    if known.zone == "UTC" and not known.offsets:
        return moments, ""
    minutes, doubt = np.nan_to_num(written.minutes), ""
    is_other = ~(np.isnan(written.minutes) | np.isnan(moments) | np.isin(minutes, known.offsets))
    is_doubtful = is_other
    if known.zone:
        minutes[is_other] = offsets_in(known.zone, moments[is_other])
        is_doubtful = is_other & (minutes != written.minutes)
    if known.offsets and is_doubtful.any():
        doubt = _name_of(written.minutes[is_doubtful.argmax()])
    return moments + (minutes * 60).astype("m8[s]"), doubt


def zone_note(known: ColumnFormat) -> str:
    """Whose clocks a column follows, or nothing if UTC's will do."""
    if known.zone == "UTC":
        return ""
    places = " or ".join(map(_name_of, known.offsets)) or known.zone
    return f"local time ({places})"
