"""The error and the warning that nudgenet raises."""

import difflib
import importlib
import sys
import warnings
from collections.abc import Iterable
from types import FrameType, ModuleType


class NudgeError(ValueError):
    """A mistake in the user's table, file or options. The message names cause and remedy."""


class NudgeWarning(UserWarning):
    """Something the user should know, but need not stop for."""


def warn(message: str) -> None:
    """Issue a `NudgeWarning` that points at the caller's own line."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "nudgenet":
        level, frame = level + 1, frame.f_back
    warnings.warn(message, NudgeWarning, stacklevel=level)


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """A sentence that suggests the nearest choice, or nothing when none is near."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""


def count_of(count: int, noun: str, plural: str = "") -> str:
    """`1 row`, `2,048 rows`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def require_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise NudgeError(
            f"This needs {module}, which is not installed. "
            f'From the nudgenet folder, run: pip install ".[{extra}]"'
        ) from error
