"""Working through a large file part by part, and speaking of it as one table."""

import os
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from nudgenet.errors import NudgeError, NudgeWarning, issue, recording_warnings
from nudgenet.io import partitions
from nudgenet.io.columns import UNPARSED, refuse_if_most
from nudgenet.io.conventions import FILE_SURVEY, Survey, is_conclusive, survey_of
from nudgenet.io.partitions import Partition
from nudgenet.io.tables import Table
from nudgenet.parsing.notation import Votes
from nudgenet.phrasing import count_of
from nudgenet.settings import CLIENT, ReadOptions, require
from nudgenet.workers import Workers

LARGE_BYTES = 256 * 2**20
_SURVEY_ROWS, _MOST_SURVEYED = 100_000, 32  # At least so many rows, from at most so many parts.
_SURVEY_TIME = 0.1  # The share of a time limit after which no more parts are surveyed.

Result = TypeVar("Result")
Message = TypeVar("Message", NudgeError, NudgeWarning)


def is_large(source: Any, client: Any = None) -> bool:
    """Whether to take it in parts. A cluster is worth using as soon as there are two."""
    if client is not None:
        require("client", client, CLIENT)
    least = LARGE_BYTES if client is None else partitions.PARTITION_BYTES
    return partitions.size_of(source) > least


def _open(part: Partition) -> Table:
    if not part.path.exists():
        problem = f"A worker cannot see {part.path}."
        raise NudgeError(problem, "Put it where every machine can.", cause="unseen file")
    table = part.open()
    if part.survey is not None:
        table.memo[FILE_SURVEY] = part.survey
    return table


def _survey_part(_: None, part: Partition) -> tuple[Survey, int]:
    with recording_warnings():  # They are given when the part is worked on.
        table = _open(part)
    return survey_of(table), table.n_rows


def _survey(parts: list[Partition], workers: Workers, time_used: Callable[[], float]) -> Survey:
    """Two parts are enough, unless they are small or leave some column in doubt."""
    between = random.Random(0).sample(parts[1:-1], min(len(parts), _MOST_SURVEYED) - 2)
    chosen = [parts[0], parts[-1], *between]  # Both ends come first, since a file may be sorted.
    survey: Survey = {}
    n_rows = 0
    for index, (own, n_own) in enumerate(workers.map(_survey_part, None, chosen)):
        survey |= {key: votes.plus(survey.get(key, Votes())) for key, votes in own.items()}
        n_rows += n_own
        is_enough = index and n_rows >= _SURVEY_ROWS and is_conclusive(survey)
        if is_enough or time_used() >= _SURVEY_TIME:
            break
    return survey


@contextmanager
def parts_of(
    source: str | os.PathLike[str],
    options: ReadOptions,
    workers: Workers,
    time_used: Callable[[], float] = lambda: 0,
) -> Iterator[list[Partition]]:
    """They share one survey of the file's conventions, so that they read alike."""
    path = Path(source).expanduser().absolute()  # Workers have working folders of their own.
    with partitions.partitioned(path, options, partitions.PARTITION_BYTES) as parts:
        survey = _survey(parts, workers, time_used) if len(parts) > 1 else None
        yield [replace(part, survey=survey) for part in parts]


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
) -> tuple[Result, list[NudgeWarning], int, dict[str, int]]:
    """Also returns its warnings, its number of rows, and how many cells went unparsed by column."""
    table = _open(part)
    with recording_in(_place_of(part)) as held:
        result = work(shared, table, part)
    return result, held, table.n_rows, table.memo.get(UNPARSED, {})


def each_part(
    work: Callable[[Any, Table, Partition], Result],
    shared: Any,
    parts: Iterable[Partition],
    workers: Workers,
    foreseen: Iterable[NudgeWarning] = (),
) -> Iterator[Result]:
    """`work(shared, table, part)` for each part in order, and then each kind of warning once.

    A warning that a sample has `foreseen` is given only if no part has one of its kind.
    """
    by_kind: dict[tuple[str, str | None], list[NudgeWarning]] = {}
    n_rows, n_unparsed = 0, Counter[Any]()
    for result, held, n_own, unparsed in workers.map(partial(_visit, work), shared, parts):
        n_rows += n_own
        n_unparsed.update(unparsed)
        for warning in held:
            by_kind.setdefault((warning.cause, warning.column), []).append(warning)
        yield result
    for warning in foreseen:
        by_kind.setdefault((warning.cause, warning.column), [warning])
    for first, *others in by_kind.values():
        more = f" Likewise in {count_of(len(others), 'other part')}." if others else ""
        warning = first.reworded(first.problem + more)
        if warning.cause == UNPARSED:
            refuse_if_most(n_unparsed[warning.column], n_rows, warning)
        issue(warning)
