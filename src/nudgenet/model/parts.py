"""Working through a large file part by part, and speaking of it as one table."""

import os
import re
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from nudgenet.errors import NudgeError, NudgeWarning, count_of, warn
from nudgenet.settings import CLIENT, ReadOptions, require
from nudgenet.table import partitions
from nudgenet.table.partitions import Partition
from nudgenet.table.sources import Table
from nudgenet.workers import Workers

LARGE_BYTES = 256 * 2**20

Result = TypeVar("Result")
_LISTENING = threading.RLock()  # Python keeps one set of warning filters for all threads.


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


def _placed(message: object, place: str) -> str:
    """A message that counts rows must say among which."""
    counts_rows = re.search(r"\d rows?\b|\brow \d|Some rows", str(message))
    return f"In {place}: {message}" if counts_rows else str(message)


def _place_of(part: Partition) -> str:
    file, _ = part.within or (part.path, None)
    if part.span is None:
        return file.name
    start = f"line {part.first_line:,}" if part.dialect else f"row {part.span.start + 1:,}"
    return f"the part of {file.name} from {start}"


@contextmanager
def listening() -> Iterator[list[str]]:
    """Hold back warnings, and yield a list that has their messages once the block ends."""
    messages: list[str] = []
    with _LISTENING, warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always", NudgeWarning)
        yield messages
    messages += [str(each.message) for each in heard]


@contextmanager
def _listening(place: str) -> Iterator[list[str]]:
    try:
        with listening() as messages:
            yield messages
    except NudgeError as error:
        raise NudgeError(_placed(error, place)) from None
    messages[:] = [_placed(message, place) for message in messages]


@contextmanager
def speaking_of(place: str, but: str) -> Iterator[None]:
    """Errors and warnings from this block say that their rows are those of `place`.

    Warnings that mention `but` are dropped.
    """
    with _listening(place) as messages:
        yield
    for message in messages:
        if but not in message:
            warn(message)


def _visit(
    work: Callable[[Any, Table, Partition], Result], shared: Any, part: Partition
) -> tuple[Result, list[str]]:
    if not part.path.exists():
        raise NudgeError(f"A worker cannot see {part.path}. Put it where every machine can.")
    table = part.open()
    with _listening(_place_of(part)) as messages:
        result = work(shared, table, part)
    return result, messages


def _kind_of(message: str) -> str:
    """Without the place, counts and examples that differ from part to part."""
    return re.sub(r"^In .*?: |such as .*|trust them less.*|[\d,]+ \w+", "", message)


def each_part(
    work: Callable[[Any, Table, Partition], Result],
    shared: Any,
    parts: Iterable[Partition],
    workers: Workers,
) -> Iterator[Result]:
    """`work(shared, table, part)` for each part in order, and then each kind of warning once."""
    firsts: dict[str, str] = {}
    counts = Counter[str]()
    for result, messages in workers.map(partial(_visit, work), shared, parts):
        for message in messages:
            firsts.setdefault(kind := _kind_of(message), message)
            counts[kind] += 1
        yield result
    for kind, message in firsts.items():
        more = f" Likewise in {count_of(counts[kind] - 1, 'other part')}."
        warn(message + more * (counts[kind] > 1))
