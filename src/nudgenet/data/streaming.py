"""A file too large for memory, in two passes: one to draw a sample, and one to encode every row."""

import hashlib
import io
import itertools
import logging
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from nudgenet.data.blocks import Store, StoredSplitter
from nudgenet.data.dataset import (
    ENCODER_SAMPLE,
    Dataset,
    as_times,
    as_weights,
    engine_targets,
    known_actuals,
    warn_of_untaught,
    with_table_names,
)
from nudgenet.data.splits import Block
from nudgenet.engine import Examples, Inputs
from nudgenet.errors import NudgeError, issue, warn
from nudgenet.io.columns import ColumnFormat, discover, read_as
from nudgenet.io.partitions import Partition
from nudgenet.io.parts import each_part, recording_in
from nudgenet.io.tables import PolarsTable, Table
from nudgenet.parsing.cells import as_categorical, key_of
from nudgenet.phrasing import count_of
from nudgenet.runtime.runner import Runner
from nudgenet.settings import Settings
from nudgenet.targets.kinds import MAX_CLASSES, ClassTarget
from nudgenet.training.plan import make_plan

SAMPLE_CELLS = 12_000_000
_MOST_JUDGES = 50_000
_SAMPLING_TIME, _READING_TIME = 0.25, 0.7  # The shares of a time limit by which each pass ends.


def _rng(seed: int, part: Partition, purpose: int) -> np.random.Generator:
    """Its own stream for each part, wherever the file lies and whichever worker reads it."""
    file, root = part.within or (part.path, part.path)
    name = zlib.crc32(file.relative_to(root).as_posix().encode(errors="replace"))
    return np.random.default_rng([seed, purpose, name, part.span.start if part.span else 0])


def _while_time(parts: Sequence[Partition], runner: Runner, share: float) -> Iterator[Partition]:
    yield parts[0]
    yield from itertools.takewhile(lambda _: runner.time_used < share, parts[1:])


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
    drawn = frame.filter(_rng(settings.seed, part, 0).random(len(frame)) < share)
    if settings.weight:
        counted = frame.filter(frame[settings.weight].cast(float, strict=False).ne_missing(0))
    firsts = {
        name: _compact(counted.filter(counted[name].is_first_distinct()))
        for name in settings.target
        if counted[name].n_unique() <= MAX_CLASSES
    }
    return _Drawn(_compact(drawn), firsts, table.separator)


def _sample(parts: list[Partition], settings: Settings, runner: Runner) -> tuple[Table, int]:
    """Rows from every part, and a row of each class that those missed. Also the parts it read."""
    shared = settings, sum(part.n_rows for part in parts), SAMPLE_CELLS
    frames, separators, firsts = [], set(), dict[str, pl.DataFrame]()
    for drawn in each_part(
        _draw, shared, _while_time(parts, runner, _SAMPLING_TIME), runner.workers
    ):
        frames.append(drawn.rows)
        separators.add(drawn.separator)
        for name, own in drawn.firsts.items():
            own = pl.concat([firsts.get(name, own), own], how="vertical_relaxed")
            firsts[name] = own.filter(own[name].is_first_distinct()).head(MAX_CLASSES + 2)
    sample = pl.concat(frames, how="vertical_relaxed")
    for name, own in firsts.items():
        joined = pl.concat([sample, own], how="vertical_relaxed")
        is_drawn = pl.int_range(pl.len()) < len(sample)
        sample = joined.filter(is_drawn | joined[name].is_first_distinct())
    table = PolarsTable(
        sample, min(separators - {None}, key=lambda each: each == ",", default=None)
    )
    table.options = parts[0].options
    return table, len(frames)


def _hashed(value: object, seed: int) -> float:
    digest = hashlib.blake2s(f"{seed} {key_of(value)}".encode(errors="replace"), digest_size=6)
    return int.from_bytes(digest.digest()) / 2**48


@dataclass(frozen=True)
class _Reader:
    """Reads any part as the sample was read. Rows whose place is at most `edge` are held out."""

    like: Dataset
    settings: Settings
    spellings: dict[str, ColumnFormat]  # Of the columns of weights, groups and times.
    n_sampled: int
    edge: float = -np.inf

    def weights(self, table: Table) -> np.ndarray:
        if not (name := self.settings.weight):
            return np.ones(table.n_rows)
        return as_weights(read_as(table, name, "numbers", self.spellings["weight"]), name)

    def places(self, table: Table, rng: np.random.Generator) -> np.ndarray:
        if name := self.settings.time:
            spelling = self.spellings["time"]
            return -as_times(read_as(table, name, spelling.form, spelling), name)
        places = rng.random(table.n_rows)
        if name := self.settings.group:
            words = as_categorical(read_as(table, name, "words", self.spellings["group"]))
            hashes = [_hashed(value, self.settings.seed) for value in words.values]
            return np.where(words.codes < 0, places, words.per_row(hashes, 0, np.float64))
        return places


class _Encoded(NamedTuple):
    examples: Examples
    actual: np.ndarray
    is_held: np.ndarray
    n_untaught: int


def _encode(reader: _Reader, table: Table, part: Partition) -> _Encoded:
    like, settings, weights = reader.like, reader.settings, reader.weights(table)
    actual = known_actuals(table, like.targets, weights)
    is_held = reader.places(table, _rng(settings.seed, part, 1)) <= reader.edge
    for target, own in zip(like.targets, actual.T, strict=True):
        if isinstance(target, ClassTarget) and not (settings.group or settings.time):
            # A class that the sample holds only once may have no other row to teach it.
            is_held &= ~np.isin(
                own, np.flatnonzero(np.array(target.shares) * reader.n_sampled < 1.5)
            )
    inputs = like.encoder.encode_cells(like.encoder.read(table), table.n_rows, settings.threads)
    scaled, shares = engine_targets(like.targets, actual, weights, settings)
    examples = Examples(inputs, scaled, (shares / like.mean_weights).astype(np.float32))
    taught = np.flatnonzero(~np.isnan(actual).all(axis=1))
    n_untaught = int(np.count_nonzero(weights)) - len(taught)
    rows = slice(None) if len(taught) == table.n_rows else taught
    return _Encoded(examples.take(rows), actual[rows], is_held[rows], n_untaught)


def _edge(places: np.ndarray, share: float, settings: Settings) -> float:
    """However few the groups or times, at least one is held out and at least one is left."""
    if not share:
        return -np.inf
    if places.min() == places.max():
        option = "time" if settings.time else "group"
        raise NudgeError(
            f"{option} needs at least two different values, so that one can be held out."
        )
    return float(
        min(np.quantile(places, share, method="lower"), places[places < places.max()].max())
    )


def _fit(
    sample: Table, n_rows: int, settings: Settings, prepare: Callable[[Table, Settings], Dataset]
) -> tuple[_Reader, float]:
    """Also returns the share of the held-out rows to keep in memory as judges."""
    like, settings = prepare(sample, settings), with_table_names(sample, settings)
    forms = {"weight": "numbers", "group": "words", "time": None}
    spellings = {
        option: discover(sample, name, form)[1]
        for option, form in forms.items()
        if (name := getattr(settings, option))
    }
    reader = _Reader(like.take(np.arange(min(like.n_rows, 512))), settings, spellings, like.n_rows)
    places = reader.places(sample, np.random.default_rng(settings.seed))[like.rows]
    n_taught = max(n_rows * like.n_rows // sample.n_rows, like.n_rows)
    edge = _edge(places, make_plan(like, n_taught, settings).validation, settings)
    n_held = float(np.mean(places <= edge)) * n_taught
    return replace(reader, edge=edge), min(_MOST_JUDGES, sample.n_rows) / max(n_held, 1)


def _joined(pieces: Sequence[Examples]) -> Examples:
    inputs, targets, weights = zip(*pieces, strict=True)
    arrays = map(np.concatenate, zip(*inputs, strict=True))
    return Examples(Inputs(*arrays), np.concatenate(targets), np.concatenate(weights))


def stream(
    parts: list[Partition],
    settings: Settings,
    prepare: Callable[[Table, Settings], Dataset],
    runner: Runner,
    folder: Path,
) -> tuple[Dataset, StoredSplitter]:
    """Encode the parts into `folder`. The dataset holds only the rows that judge the networks."""
    if settings.group and settings.time:
        raise NudgeError(
            "A file this large takes group or time, but not both. Leave one out, or read the file "
            "into memory first, with nudgenet.read."
        )
    rng, n_rows = np.random.default_rng(settings.seed), sum(part.n_rows for part in parts)
    logging.getLogger("nudgenet").info(f"Reading about {n_rows:,} rows, in {len(parts):,} parts.")
    # In random order, in case there is time for only some.
    shuffled = [parts[index] for index in rng.permutation(len(parts))]
    sample, n_sampled = _sample(shuffled, settings, runner)
    shuffled = shuffled[:n_sampled]
    n_rows = sum(part.n_rows for part in shuffled)
    with recording_in(f"a sample of {count_of(sample.n_rows, 'row')}") as held:
        reader, judging = _fit(sample, n_rows, settings, prepare)
    for warning in held:
        if warning.cause != "unlabelled":  # Those rows are counted in the whole file.
            issue(warning)
    del sample

    like, judges, answers, n_untaught = reader.like, [], [], 0
    store, timely = (
        Store(folder, like.examples, n_rows),
        _while_time(shuffled, runner, _READING_TIME),
    )
    for encoded in each_part(_encode, reader, timely, runner.workers):
        try:
            store.deal(encoded.examples, encoded.is_held, rng)
        except OSError as error:
            raise NudgeError(
                f"Cannot keep the encoded rows in {folder}: {error.strerror}. They need "
                f"{store.n_bytes / 1e9:.1f} GB. Set TMPDIR to a folder with room."
            ) from error
        rows = np.flatnonzero(encoded.is_held & (rng.random(len(encoded.is_held)) < judging))
        judges.append(encoded.examples.take(rows))
        answers.append(encoded.actual[rows])
        n_untaught += encoded.n_untaught
    warn_of_untaught(n_untaught, like.targets)
    if len(judges) < len(parts):
        warn(f"time_limit left time to read only {len(judges):,} of the {len(parts):,} parts.")
    if store.n_held == store.n_rows:
        raise NudgeError("The rows that were read are all held out. Raise time_limit.")

    actual = np.concatenate(answers)
    if len(actual):
        like = replace(like, examples=_joined(judges), actual=actual)
    return like, StoredSplitter(store, Block(like.examples, np.arange(len(actual))))
