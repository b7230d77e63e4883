"""A file too large for memory, in two passes: one to draw a sample, and one to encode every row."""

import io
import itertools
import logging
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from nudgenet.data.blocks import BlockStore
from nudgenet.data.controls import NO_EXPOSURE
from nudgenet.data.dataset import Dataset, Schema
from nudgenet.data.preparation import ENCODER_SAMPLE, encode_like, warn_of_unlabelled
from nudgenet.data.roles import with_table_names
from nudgenet.errors import issue, recording_warnings, warn
from nudgenet.io.columns import UNPARSED, discover
from nudgenet.io.folders import joint_separator
from nudgenet.io.partitions import Partition
from nudgenet.io.parts import each_part, recording_in
from nudgenet.io.tables import PolarsTable, Table
from nudgenet.parsing.cells import Categorical
from nudgenet.phrasing import count_of
from nudgenet.settings import Settings
from nudgenet.targets import MAX_CLASSES
from nudgenet.workers import Workers

SAMPLE_CELLS = 12_000_000
_FEW_VALUES = 21  # More numbers than this, with the gap, are never taken for classes.
_SAMPLING_TIME, _READING_TIME = 0.25, 0.7  # The shares of a time limit by which each pass ends.


def _rng(seed: int, part: Partition) -> np.random.Generator:
    """Its own stream for each part, wherever the file lies and whichever worker reads it."""
    file, root = part.within or (part.path, part.path)
    name = zlib.crc32(file.relative_to(root).as_posix().encode(errors="replace"))
    return np.random.default_rng([seed, name, part.span.start if part.span else 0])


def _while_time(
    parts: Sequence[Partition], time_used: Callable[[], float], share: float
) -> Iterator[Partition]:
    yield parts[0]
    yield from itertools.takewhile(lambda _: time_used() < share, parts[1:])


def _compact(frame: pl.DataFrame) -> pl.DataFrame:
    """A few rows of text would otherwise keep the whole of their part in memory."""
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="uncompressed", statistics=False)
    return pl.read_parquet(buffer.getvalue())


class _Drawn(NamedTuple):
    rows: pl.DataFrame
    firsts: dict[str, pl.DataFrame]  # For each target with few values, a row with each of them.
    separator: str | None


def _draw(shared: tuple[Settings, int, int], table: Table, part: Partition) -> _Drawn:
    assert isinstance(table, PolarsTable)
    settings, n_rows, n_cells = shared
    settings = with_table_names(table, settings)
    share = min(n_cells / len(table.names), ENCODER_SAMPLE) / max(n_rows, 1)
    frame = counted = table.frame
    drawn = frame.filter(_rng(settings.seed, part).random(len(frame)) < share)
    if settings.weight:
        counted = frame.filter(frame[settings.weight].cast(float, strict=False).ne_missing(0))
    firsts = {
        name: _compact(counted.filter(counted[name].is_first_distinct()))
        for name in settings.target
        if counted[name].n_unique() <= MAX_CLASSES
    }
    return _Drawn(_compact(drawn), firsts, table.separator)


def _may_be_classes(table: Table, name: str, settings: Settings) -> bool:
    """A row for each value of a number would swell the tails of the sample."""
    if kind := with_table_names(table, settings).for_target("kinds", name):
        return kind == "class"
    with recording_warnings():  # They are given when the sample is prepared.
        cells, _ = discover(table, name)
    return isinstance(cells, Categorical) or len(np.unique(cells)) <= _FEW_VALUES


def _sample(
    parts: list[Partition], settings: Settings, workers: Workers, time_used: Callable[[], float]
) -> tuple[Table, int]:
    """Rows from every part, and a row of each class that those missed. Also the parts it read."""
    shared = settings, sum(part.n_rows for part in parts), SAMPLE_CELLS
    frames, separators, firsts = [], set(), dict[str, pl.DataFrame]()
    for drawn in each_part(_draw, shared, _while_time(parts, time_used, _SAMPLING_TIME), workers):
        frames.append(drawn.rows)
        separators.add(drawn.separator)
        for name, own in drawn.firsts.items():
            own = pl.concat([firsts.get(name, own), own], how="vertical_relaxed")
            firsts[name] = own.filter(own[name].is_first_distinct()).head(MAX_CLASSES + 2)

    def table_of(frame: pl.DataFrame) -> Table:
        table = PolarsTable(frame, joint_separator(separators))
        table.options = parts[0].options
        return table

    sample = pl.concat(frames, how="vertical_relaxed")
    for name, own in firsts.items():
        joined = pl.concat([sample, own], how="vertical_relaxed")
        if _may_be_classes(table_of(joined), name, settings):
            is_drawn = pl.int_range(pl.len()) < len(sample)
            sample = joined.filter(is_drawn | joined[name].is_first_distinct())
    return table_of(sample), len(frames)


def _encode(schema: Schema, table: Table, _: Partition) -> tuple[list[np.ndarray], int]:
    """Without the schema, which a worker need not send back."""
    dataset, n_unlabelled = encode_like(schema, table)
    return dataset.arrays, n_unlabelled


def stream(
    parts: list[Partition],
    settings: Settings,
    prepare: Callable[[Table, Settings], Dataset],
    workers: Workers,
    time_used: Callable[[], float],
    folder: Path,
) -> BlockStore:
    """Encode the parts into `folder`, as `prepare` encodes a sample of them.

    `time_used` is the share of any time limit that has gone.
    """
    rng, n_rows = np.random.default_rng(settings.seed), sum(part.n_rows for part in parts)
    logging.getLogger("nudgenet").info(f"Reading about {n_rows:,} rows, in {len(parts):,} parts.")
    # In random order, in case there is time for only some.
    shuffled = [parts[index] for index in rng.permutation(len(parts))]
    sample, n_sampled = _sample(shuffled, settings.for_workers(), workers, time_used)
    shuffled = shuffled[:n_sampled]
    with recording_in(f"a sample of {count_of(sample.n_rows, 'row')}") as held:
        template = prepare(sample, settings).take(np.arange(0))
    # The whole file says more of these than its sample can.
    foreseen = [each for each in held if each.cause in (UNPARSED, "mixed conventions")]
    for warning in held:
        if warning not in foreseen and warning.cause not in ("unlabelled", "outlier", NO_EXPOSURE):
            issue(warning)
    del sample

    store = BlockStore(folder, template, sum(part.n_rows for part in shuffled))
    n_read = n_unlabelled = 0
    timely = _while_time(shuffled, time_used, _READING_TIME)
    for arrays, n_without in each_part(_encode, template.schema, timely, workers, foreseen):
        store.deal(arrays, rng)
        n_read, n_unlabelled = n_read + 1, n_unlabelled + n_without
    warn_of_unlabelled(n_unlabelled, template.targets)
    if n_read < len(parts):
        warn(f"time_limit left time to read only {n_read:,} of the {len(parts):,} parts.")
    return store
