"""A file or folder too large for memory, as pieces that each open as a table on their own."""

import codecs
import io
import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from nudgenet.errors import recording_warnings
from nudgenet.io import delimited, dialects, files, folders, footer, grid
from nudgenet.io.conventions import Survey
from nudgenet.io.tables import PolarsTable, Table
from nudgenet.settings import ReadOptions

PARTITION_BYTES = 32 * 2**20
_PACKING = 4  # Compression and Parquet shrink a table about this many times.


@dataclass(frozen=True)
class Partition:
    """Small and picklable. Any process that can see the file can open it."""

    path: Path
    options: ReadOptions
    n_rows: int  # Exact for Parquet. For text, its lines, which are at least as many.
    span: range | None = None  # Bytes of text, or rows of Parquet. None is the whole file.
    dialect: dialects.Dialect | None = None
    first_line: int = 1
    earlier: "_Earlier | None" = None  # Only a file's last part has them.
    within: tuple[Path, Path] | None = None  # The file that it is part of, and that file's folder.
    names: tuple[str, ...] = ()  # The columns of that folder's first file.
    survey: Survey | None = field(default=None, compare=False)  # Of the whole file or folder.

    def rows(self) -> pl.DataFrame:
        """As the file has them, with any that are empty or totals."""
        assert self.span is not None
        if self.dialect is None:
            return _scan(self.path).slice(self.span.start, len(self.span)).collect()
        with self.path.open("rb") as file:
            file.seek(self.span.start)
            data = file.read(len(self.span))
        text = files.as_utf8(data, self.options.encoding, self.dialect.source)
        return delimited.read_rows(text, self.dialect, self.first_line, self.earlier is not None)

    def _read(self, source: str) -> files.Contents:
        if self.span is None:
            return files.read_file(self.path, self.options)
        keeps_empty = isinstance(self.options, files.RowForRow)
        grid.check_cells(frame := self.rows(), source)
        frame = footer.data_rows(frame, source, keeps_empty, self.earlier)
        return files.Contents(frame, self.dialect.separator if self.dialect else None)

    def open(self) -> Table:
        file, root = self.within or (self.path, self.path)
        with files.reading(file):
            frame, separator = self._read(str(file))
        table = PolarsTable(folders.fitted_in(frame, file, root, self.names), separator)
        table.options = self.options
        return table


@dataclass(frozen=True)
class _Earlier:
    """The rows above a file's last part, which are read again only if its end looks like totals."""

    parts: tuple[Partition, ...]

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for part in self.parts:
            with recording_warnings():  # Each part gives its own when it is opened.
                frame = part.rows()
            yield frame


def _start_of(path: Path, n_bytes: int = 8) -> bytes:
    with path.open("rb") as file:
        return file.read(n_bytes)


def _scan(path: Path) -> pl.LazyFrame:
    scan = files.scanner_for(_start_of(path), path.name)
    assert scan is not None
    return scan(path)


def size_of(source: Any) -> int:
    """Roughly the bytes that a file or folder holds once unpacked. 0 for any other table."""
    if not isinstance(source, str | os.PathLike):
        return 0
    root = Path(source).expanduser()
    return sum(
        file.stat().st_size * (1 if file.suffix.lower() in (".csv", ".tsv", ".txt") else _PACKING)
        for file in folders.files_in(root)
        if file.is_file() and (file == root or folders.is_table_file(file))
    )


def _split_columnar(path: Path, options: ReadOptions, size: int) -> Iterator[Partition]:
    rows = _scan(path)
    n_rows, head = rows.select(pl.len()).collect().item(), rows.head(1000).collect()
    step = max(1, int(size * head.height / max(head.estimated_size(), 1)))
    for start in range(0, max(n_rows, 1), step):
        span = range(start, min(start + step, n_rows))
        yield Partition(path, options, len(span), span)


def _split_text(
    path: Path, options: ReadOptions, dialect: dialects.Dialect, size: int
) -> Iterator[Partition]:
    start, line, total = 0, 1, path.stat().st_size
    with path.open("rb") as file:
        while start < total:
            # The first piece must hold the whole header, and the last any notes below the data.
            length = size
            while True:
                file.seek(start)
                is_last = total - start < 1.25 * length
                block = file.read(-1 if is_last else length)
                end = (
                    len(block) if is_last else delimited.end_of_whole_rows(block, dialect.separator)
                )
                n_lines = block.count(b"\n", 0, end)
                if is_last or (n_lines and line + n_lines > dialect.n_header_lines):
                    break
                if length >= PARTITION_BYTES:
                    raise grid.long_cell_error(f"{dialect.source}, line {line},")
                length *= 2
            span = range(start, start + end)
            yield Partition(path, options, n_lines + is_last, span, dialect, line)
            start, line = span.stop, line + n_lines


def _plain_copy(path: Path, options: ReadOptions, scratch: Path) -> tuple[Path, ReadOptions]:
    """The file, or a copy of it where its rows cannot be found from its bytes."""
    with path.open("rb") as file:
        contents = files.unpacked(file, str(path))
        encoding = options.encoding or files.encoding_of(contents.read(8))
        contents.seek(0)
        if encoding and "\n".encode(encoding).removeprefix(codecs.BOM_UTF8) != b"\n":
            with scratch.open("w", encoding="utf-8", newline="") as narrow:
                shutil.copyfileobj(io.TextIOWrapper(contents, encoding, newline=""), narrow)
            return scratch, replace(options, encoding="utf-8")
        if contents is file:
            return path, options
        with scratch.open("wb") as plain:
            shutil.copyfileobj(contents, plain)
        return scratch, options


def _split(file: Path, options: ReadOptions, size: int, scratch: Path) -> list[Partition]:
    source, parts = str(file), []
    path, own = _plain_copy(file, options, scratch)
    head = _start_of(path, dialects.HEAD_BYTES)
    if files.scanner_for(head, path.name):
        parts = list(_split_columnar(path, own, size))
    elif b"\n" in head and not head.startswith((files.WORKBOOK, files.OLD_WORKBOOK)):
        head = files.as_utf8(head[: head.rfind(b"\n") + 1], own.encoding, source)
        if not files.is_json(head, source):
            parts = list(_split_text(path, own, dialects.find_dialect(head, source), size))
    if not parts:
        return [Partition(file, options, files.read_file(file, options).frame.height)]
    *earlier, last = parts
    return [*earlier, replace(last, earlier=_Earlier(tuple(earlier)))]


@contextmanager
def partitioned(
    source: str | os.PathLike[str], options: ReadOptions | None = None, size: int = PARTITION_BYTES
) -> Iterator[list[Partition]]:
    """Yield the pieces of a file or folder, in order, each of about `size` bytes.

    CSV, Parquet and Feather are split; a file of any other format is one piece. Compressed and
    UTF-16 files are first copied to a temporary folder, which lasts as long as this block.
    """
    root, options = Path(source).expanduser(), options or ReadOptions()
    with tempfile.TemporaryDirectory(prefix="nudgenet-") as scratch:
        copies = (Path(scratch, str(index)) for index in itertools.count())

        def split(file: Path) -> list[Partition]:
            with files.reading(file):
                parts = _split(file, options, size, next(copies))
            return [replace(each, within=(file, root)) for each in parts]

        if not root.is_dir():
            yield split(root)
            return
        by_file = folders.open_each(root, split, lambda parts: parts[0].open().names)
        partitions = [each for parts in by_file.values() for each in parts]
        names = tuple(partitions[0].open().names)
        yield [replace(each, names=names) for each in partitions]
