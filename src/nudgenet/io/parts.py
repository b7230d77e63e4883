"""Working through a large file part by part, and speaking of it as one table."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from nudgenet.errors import NudgeError, NudgeWarning, issue, recording_warnings
from nudgenet.io import partitions
from nudgenet.io.partitions import Partition
from nudgenet.io.tables import Table
from nudgenet.phrasing import count_of
from nudgenet.settings import CLIENT, ReadOptions, require
from nudgenet.workers import Workers

LARGE_BYTES = 256 * 2**20

Result = TypeVar("Result")
Message = TypeVar("Message", NudgeError, NudgeWarning)


def is_large(source: Any, client: Any = None) -> bool:
    """Whether to take it in parts. A cluster is worth using as soon as there are two."""
    if client is not None:
        require("client", client, CLIENT)
    least = LARGE_BYTES if client is None else partitions.PARTITION_BYTES
    return partitions.size_of(source) > least


@contextmanager
def parts_of(source: str | os.PathLike[str], options: ReadOptions) -> Iterator[list[Partition]]:
    path = Path(source).expanduser().absolute()  # Workers have working folders of their own.
    with partitions.partitioned(path, options, partitions.PARTITION_BYTES) as parts:
        yield parts


def _place_of(part: Partition) -> str:
    file, _ = part.within or (part.path, None)
    if part.span is None:
        return file.name
    start = f"line {part.first_line:,}" if part.dialect else f"row {part.span.start + 1:,}"
    return f"the part of {file.name} from {start}"


def _placed(message: Message, place: str) -> Message:
    """A message that counts rows must say among which."""
    return message.reworded(f"In {place}: {message.problem}") if message.counts_rows else message


@contextmanager
def recording_in(place: str) -> Iterator[list[NudgeWarning]]:
    """`recording_warnings`, where errors and warnings say that their rows are those of `place`."""
    try:
        with recording_warnings() as held:
            yield held
    except NudgeError as error:
        raise _placed(error, place) from None
    held[:] = [_placed(warning, place) for warning in held]


def _visit(
    work: Callable[[Any, Table, Partition], Result], shared: Any, part: Partition
) -> tuple[Result, list[NudgeWarning]]:
    if not part.path.exists():
        raise NudgeError(f"A worker cannot see {part.path}. Put it where every machine can.")
    table = part.open()
    with recording_in(_place_of(part)) as held:
        result = work(shared, table, part)
    return result, held


def each_part(
    work: Callable[[Any, Table, Partition], Result],
    shared: Any,
    parts: Iterable[Partition],
    workers: Workers,
) -> Iterator[Result]:
    """`work(shared, table, part)` for each part in order, and then each kind of warning once."""
    by_kind: dict[tuple[str, str | None], list[NudgeWarning]] = {}
    for result, held in workers.map(partial(_visit, work), shared, parts):
        for warning in held:
            by_kind.setdefault((warning.cause, warning.column), []).append(warning)
        yield result
    for first, *others in by_kind.values():
        more = f" Likewise in {count_of(len(others), 'other part')}." if others else ""
        issue(first.reworded(first.problem + more))
