"""The words and values that stand for a gap, for yes and for no."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!")
# In lower case. These are gaps in any column.
GAPS = frozenset(
    {"", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "(null)", "\\n", "?", "-", "--"}
    | {"\N{EN DASH}", "\N{EM DASH}", *_SPREADSHEET_ERRORS}
)
# These are gaps among numbers and dates, but may be real categories.
GAPS_AMONG_VALUES = GAPS | {"none", "nil", "missing", "unknown", ".", "..", "...", "0000-00-00"}

_NO_FOR_YES = {"yes": "no", "true": "false", "y": "n", "t": "f", "1": "0", "1.0": "0.0"}
_NO_FOR_YES |= {"ja": "nein", "wahr": "falsch", "oui": "non", "vrai": "faux"}
TRUTHS = dict.fromkeys(_NO_FOR_YES, True) | dict.fromkeys(_NO_FOR_YES.values(), False)

DASHES = frozenset("-\N{EN DASH}\N{EM DASH}")

_CODE = re.compile(r"9+\d?(\.9+)?|(\d)\2+")  # As surveys use: 9, 98, 999.9, 77.
_SAMPLE, _MOST_MARKERS = 2000, 5


def folded(value: Any) -> str:
    return str(value).strip().lower()


def gap_words_in_use(values: Sequence[Any]) -> tuple[str, ...]:
    """The spellings of a gap that are plainly real values among these.

    Such are NA among country codes, Na among elements, Nat among names, and - beside +.
    """
    real = {"Na", "Nan", "Nat", "NA", "-", "--"}.intersection(values)
    if "NA" in real:
        others = [str(value) for value in values if folded(value) not in GAPS]
        if not (others and all(re.fullmatch("[A-Z]{2}", text) for text in others)):
            real.remove("NA")
    return tuple(sorted(real if "+" in values else real - {"-", "--"}))


def no_and_yes(values: Sequence[Any]) -> tuple[Any, ...]:
    """The first spelling of no and of yes, if the values are such pairs and nothing else."""
    if not 2 <= len(values) <= len(TRUTHS):
        return ()
    words = [folded(value) for value in values]
    pairs = [pair for pair in _NO_FOR_YES.items() if set(pair).issubset(words)]
    if 2 * len(pairs) != len(set(words)):
        return ()
    answers = [TRUTHS[word] for word in words]
    return values[answers.index(False)], values[answers.index(True)]


def _markers_at_start(ordered: np.ndarray) -> list[float]:
    """The longest run of values at this end that look like codes, and lie far from the others."""
    if ordered[0] == 0 or not (ordered[0] % 1 == 0 or "99" in f"{ordered[0]:g}"):
        return []
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    often, markers = max(3, len(ordered) // 200), []
    for n_codes in range(1, min(_MOST_MARKERS, len(starts) - 5) + 1):
        codes, rest = ordered[starts[:n_codes]].tolist(), ordered[starts[n_codes] :]
        nearest, farthest = float(rest[0]), float(rest[-1])
        is_far = abs(nearest - codes[-1]) > abs(farthest - nearest)
        is_far = is_far or (codes[0] <= -9 and codes[-1] < 0 <= nearest)
        if starts[n_codes] < often or not is_far:
            continue
        are_codes = all(
            _CODE.fullmatch(f"{abs(code):.10g}") or (code < 0 and code % 1 == 0 and count >= often)
            for code, count in zip(codes, np.diff(starts[: n_codes + 1]), strict=True)
        )
        # Beside a heap of zeros, a heap of ones or hundreds is the other end of a scale.
        is_lone_heap = n_codes == 1 and codes[0] != 1 and rest[len(rest) // 2] != rest[-1]
        if are_codes or is_lone_heap:
            markers = codes
    return markers


def likely_markers(numbers: np.ndarray) -> list[float]:
    """Frequent values that lie far outside all the others, such as -200, or 98 and 99."""
    sample = np.sort(numbers[:: len(numbers) // _SAMPLE + 1])
    if len(sample) and not np.isfinite(sample[[0, -1]]).all():
        sample = sample[np.isfinite(sample)]
    markers: list[float] = []
    for step in (1, -1, 1):  # The codes at one end may have hidden those at the other.
        if len(sample) and (found := _markers_at_start(sample[::step])):
            markers, sample = markers + found, sample[~np.isin(sample, found)]
        elif step < 0:
            break
    return sorted(map(float, markers))
