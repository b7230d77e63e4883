"""The error and the warning that nudgenet raises. Code reads their fields, never their text."""

import importlib
import sys
import threading
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import FrameType, ModuleType
from typing import Any, Self

_RECORDING = threading.RLock()  # Python keeps one set of warning filters for all threads.


class _Message(Exception):
    """It reads as the problem, and then the remedy.

    problem: what is wrong, in words that name no option
    remedy: what to do about it, in Python or at the command line
    options: that remedy as data, for an interface with controls. None is for the user to choose.
    cause: the same in every message of one kind, whatever its counts and examples
    column: the column that it is about
    counts_rows: whether it counts or numbers rows, and so depends on which rows were in view
    """

    def __init__(
        self,
        problem: str,
        remedy: str = "",
        *,
        options: Mapping[str, Any] | None = None,
        cause: str = "",
        column: str | None = None,
        counts_rows: bool = False,
    ) -> None:
        super().__init__(f"{problem} {remedy}" if remedy else problem)
        self.problem, self.remedy, self.options = problem, remedy, dict(options or {})
        self.cause, self.column, self.counts_rows = cause or problem, column, counts_rows

    def reworded(self, problem: str) -> Self:
        facts = {
            name: getattr(self, name) for name in ("options", "cause", "column", "counts_rows")
        }
        return type(self)(problem, self.remedy, **facts)


class NudgeError(_Message, ValueError):
    """A mistake in the user's table, file or options. The message names cause and remedy."""


class NudgeWarning(_Message, UserWarning):
    """Something the user should know, but need not stop for."""


def issue(warning: NudgeWarning) -> None:
    """Issue a warning that points at the caller's own line."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "nudgenet":
        level, frame = level + 1, frame.f_back
    warnings.warn(warning, stacklevel=level)


def warn(problem: str, remedy: str = "", **facts: Any) -> None:
    issue(NudgeWarning(problem, remedy, **facts))


@contextmanager
def recording_warnings() -> Iterator[list[NudgeWarning]]:
    """Hold back warnings, and yield a list that has them once the block ends."""
    held: list[NudgeWarning] = []
    with _RECORDING, warnings.catch_warnings(record=True) as recorded:
        warnings.simplefilter("always", NudgeWarning)
        yield held
    for message in (each.message for each in recorded):
        held.append(message if isinstance(message, NudgeWarning) else NudgeWarning(str(message)))


def require_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise NudgeError(
            f"This needs {module}, which is not installed. "
            f'From the nudgenet folder, run: pip install ".[{extra}]"'
        ) from error
