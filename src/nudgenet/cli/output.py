"""Results go to standard output; progress, notices and errors go to standard error."""

import io
import json
import logging
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from nudgenet.errors import NudgeError, NudgeWarning
from nudgenet.phrasing import readable

if TYPE_CHECKING:
    import polars as pl
    from rich.console import Console
    from rich.table import Table

_ROWS_ON_SCREEN, _ROWS_AT_A_TIME = 50, 100_000


def console(stderr: bool = False) -> "Console":
    """Markup is off, so that users' text stays text."""
    from rich.console import Console

    is_terminal = (sys.stderr if stderr else sys.stdout).isatty()
    width = None if is_terminal else 120
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=width)


def notice(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notice(record.getMessage())


def _terminate(number: int, _: object) -> None:
    """Python's own answer to SIGTERM skips every `finally`, and so leaves temporary files."""
    sys.exit(128 + number)


def _drop_unwritten_output() -> None:
    """Or Python would try to write it again as it exits, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextmanager
def speaking_to_the_terminal() -> Iterator[None]:
    """Show warnings and notices plainly, and turn a user's mistake into exit code 2."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    logger, handler = logging.getLogger("nudgenet"), _Notices()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    on_termination = signal.signal(signal.SIGTERM, _terminate)
    try:
        with warnings.catch_warnings(action="default", category=NudgeWarning):
            warnings.showwarning = lambda message, *_, **__: notice(f"Warning: {message}")
            try:
                yield
            finally:
                sys.stdout.flush()
    except BrokenPipeError:  # The reader has had enough, as `head` does.
        _drop_unwritten_output()
        sys.exit(1)
    except (NudgeError, OSError) as error:
        _drop_unwritten_output()
        notice(f"Error: {error}")
        sys.exit(2)
    finally:
        signal.signal(signal.SIGTERM, on_termination)
        logger.removeHandler(handler)


def grid(headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> "Table":
    """A table for the terminal, with numbers to the right."""
    from rich import box
    from rich.table import Table

    listed = list(rows)
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, header in enumerate(headers):
        is_number = any(isinstance(row[index], int | float) for row in listed)
        table.add_column(
            readable(header), justify="right" if is_number else "left", overflow="fold"
        )
    for row in listed:
        table.add_row(*map(readable, row))
    return table


def _as_json(value: Any) -> str:
    """JSON has no NaN or infinity, so they become null."""
    finite = json.loads(json.dumps(value, default=str), parse_constant=lambda _: None)
    return json.dumps(finite, indent=2)


def print_json(value: Any) -> None:
    print(_as_json(value))


def _print_csv(frame: "pl.DataFrame", has_header: bool = True) -> None:
    """Python does the writing: Polars reports a closed pipe as it does any other failure."""
    from nudgenet.io.writing import flattened

    flat = flattened(frame)
    for start in range(0, max(len(flat), 1), _ROWS_AT_A_TIME):
        text = flat.slice(start, _ROWS_AT_A_TIME).write_csv(include_header=has_header and not start)
        sys.stdout.buffer.write(text.encode())


def _columns_that_fit(frame: "pl.DataFrame", n_results: int, width: int) -> list[str]:
    """The last `n_results` columns, and as many of the first as leave room for them."""
    widths = [max(len(readable(value)) for value in (each.name, *each)) + 3 for each in frame]
    first_result = frame.width - n_results
    room, n_first = width - sum(widths[first_result:]), 0
    while n_first < first_result and (widths[n_first] <= room or n_first == 0):
        room, n_first = room - widths[n_first], n_first + 1
    return frame.columns[:n_first] + frame.columns[first_result:]


def print_frame(frame: "pl.DataFrame", as_json: bool = False, n_results: int = 0) -> None:
    """A readable table on a terminal, CSV when piped, JSON on request."""
    if as_json:
        print_json(frame.to_dicts())
    elif not sys.stdout.isatty():
        _print_csv(frame)
    else:
        screen, shown = console(), frame.head(_ROWS_ON_SCREEN)
        names = _columns_that_fit(shown, n_results, screen.width)
        screen.print(grid(names, zip(*map(shown.get_column, names), strict=True)))
        if (len(shown), len(names)) != frame.shape:
            notice(
                f"Showing {len(shown):,} of {frame.height:,} rows and {len(names)} of "
                f"{frame.width} columns. Use -o FILE, or a pipe, for all of them."
            )


def print_frames(frames: Iterator["pl.DataFrame"], as_json: bool = False) -> None:
    """As CSV or JSON, holding one frame at a time."""
    opening = "["
    for index, frame in enumerate(frames):
        if not as_json:
            _print_csv(frame, has_header=index == 0)
        elif len(frame):
            print(opening, _as_json(frame.to_dicts())[1:-2], sep="", end="")
            opening = ","
    if as_json:
        print("\n]" if opening == "," else "[]")


class Interruptible:
    """A `progress` callback. In training, Ctrl-C ends it well, and a second ends it at once."""

    def __init__(self, watch: Callable[[Any], None]) -> None:
        self._watch, self._has_begun, self.is_interrupted = watch, False, False

    def __enter__(self) -> "Interruptible":
        self._usual = signal.signal(signal.SIGINT, self._interrupt)
        return self

    def __exit__(self, *_: object) -> None:
        signal.signal(signal.SIGINT, self._usual)

    def _interrupt(self, *_: object) -> None:
        if self.is_interrupted or not self._has_begun:
            raise KeyboardInterrupt
        self.is_interrupted = True

    def __call__(self, progress: Any) -> None:
        self._has_begun = True
        self._watch(progress)
        if self.is_interrupted:
            raise StopIteration


@contextmanager
def progress_bar() -> Iterator[Callable[[Any], None]]:
    """Yield a `progress` callback for `train`."""
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = (
        BarColumn(24),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}"),
    )
    screen = console(stderr=True)
    with Progress("Training", *columns, console=screen, disable=not screen.is_terminal) as bar:
        task = bar.add_task("", total=1)
        losses = {}

        def watch(progress: Any) -> None:
            latest = {"loss": progress.training_loss, "validation": progress.validation_loss}
            losses.update({name: value for name, value in latest.items() if value is not None})
            text = "  ".join(f"{name} {value:.4f}" for name, value in losses.items())
            bar.update(task, completed=progress.done, description=text)

        yield watch
