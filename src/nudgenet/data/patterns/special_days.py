"""Finding the days of the month or the year on which a target stands out, time after time."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nudgenet.features.calendar import CALENDARS, SpecialDay

_WINDOW = 31  # Days, round each one, whose median is its usual level.
_MOST_DAYS = 48
_CLEAR = 4.5  # Standard errors: some 900 days are tried.
_STEADY = 0.6  # The most that its effect may vary from one time to the next, as a share of itself.


def _daily_excess(days: np.ndarray, residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct days, and how far each one's mean lies from that of the days round it."""
    distinct, day_of_row, counts = np.unique(
        np.floor(days), return_inverse=True, return_counts=True
    )
    means = np.bincount(day_of_row, residuals) / counts
    usual = np.median(sliding_window_view(np.pad(means, _WINDOW // 2, "reflect"), _WINDOW), axis=1)
    return distinct, (means - usual) * np.minimum(counts / np.median(counts), 1) ** 0.5


def find_special_days(days: np.ndarray, residuals: np.ndarray) -> dict[SpecialDay, float]:
    """Each with its effect. The clearest comes first, and explains its dates for those after it."""
    days, excess = _daily_excess(days, residuals)
    if len(days) < 2 * _WINDOW or np.median(np.diff(days)) > 3:
        return {}
    keys = {name: calendar.key_of(days).astype(int) for name, calendar in CALENDARS.items()}
    lower, upper = np.quantile(excess, [0.1, 0.9])
    noise = max((upper - lower) / 2.56, 0.02 * excess.std()) + 1e-300
    found: dict[SpecialDay, float] = {}
    while len(found) < _MOST_DAYS:
        options = []
        for name, own in keys.items():
            counts = np.bincount(own)
            means = np.bincount(own, excess) / counts.clip(1)
            variances = np.bincount(own, (excess - means[own]) ** 2) / (counts - 1).clip(1)
            is_steady = (counts > 1) & (variances < (_STEADY * means) ** 2 + 2 * noise**2)
            clarity = is_steady * np.abs(means) * counts**0.5 / noise
            key = 1 + int(clarity[1:].argmax()) if len(clarity) > 1 else 0
            options.append((clarity[key] * (key > 0), SpecialDay(name, key), float(means[key])))
        clarity, day, effect = max(options)
        if clarity < _CLEAR:
            break
        found[day] = found.get(day, 0) + effect
        excess = excess - effect * (keys[day.calendar] == day.key)
    return found
