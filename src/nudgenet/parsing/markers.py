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

_SAMPLE = 2000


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


def likely_marker(numbers: np.ndarray) -> float | None:
    """A frequent value that lies far outside all the others, such as -200 or 9999."""
    sample = np.sort(numbers[:: len(numbers) // _SAMPLE + 1])
    if len(sample) and not np.isfinite(sample[-1]):
        sample = sample[np.isfinite(sample)]
    often = max(3, len(sample) // 200)
    if len(sample) <= often:
        return None
    for ordered in (sample, sample[::-1]):
        value = float(ordered[0])
        is_round = value.is_integer() or "99" in f"{value:g}"
        if value == 0 or value != ordered[often - 1] or not is_round:
            continue
        rest = ordered[ordered != value]
        if np.count_nonzero(rest[1:] != rest[:-1]) < 4:
            continue
        nearest, farthest = float(rest[0]), float(rest[-1])
        if abs(nearest - value) > abs(farthest - nearest) or (value <= -9 and nearest >= 0):
            return value
    return None
