"""Counts, numbers and suggestions, as people read them."""

import difflib
import math
from collections.abc import Iterable
from typing import Any

_CONTROL_CHARACTERS = dict.fromkeys([*range(32), *range(127, 160)], " ")


def may_be_year(value: float) -> bool:
    return 1000 <= value < 2600


def readable(value: Any) -> str:
    """A number to four significant digits, with whole units never rounded away."""
    if value is None:
        return ""
    if not isinstance(value, float):
        return str(value).translate(_CONTROL_CHARACTERS)
    if math.isfinite(value) and 1000 <= abs(value) < 1e15:
        return f"{value:.0f}" if may_be_year(value) else f"{value:,.0f}"
    return f"{value:.4g}"


def count_of(count: int, noun: str, plural: str = "") -> str:
    """`1 row`, `2,048 rows`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """A sentence that suggests the nearest choice, or nothing when none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def loss_name(loss: str) -> str:
    names = {"mse": "MSE", "mae": "MAE", "logistic": "log", "softmax": "log"}
    return names.get(loss, loss.capitalize())
