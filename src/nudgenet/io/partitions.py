"""A file or folder too large for memory, as pieces that each open as a table on their own."""

import gzip
import io
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from nudgenet.io import delimited, files, grid
from nudgenet.io.tables import PolarsTable, Table
from nudgenet.settings import ReadOptions

PARTITION_BYTES = 32 * 2**20
_PACKING = 4  # Gzip and Parquet shrink a table about this many times.
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


@dataclass(frozen=True)
class Partition:
    """Small and picklable. Any process that can see the file can open it."""

    path: Path
    options: ReadOptions
    n_rows: int  # Exact for Parquet. For text, its lines, which are at least as many.
    span: range | None = None  # Bytes of text, or rows of Parquet. None is the whole file.
    dialect: delimited.Dialect | None = None
    first_line: int = 1
    is_last: bool = True
    within: tuple[Path, Path] | None = None  # The file that it is part of, and that file's folder.
    names: tuple[str, ...] = ()  # The columns of that folder's first file.

    def _read(self) -> files.Contents:
        if self.span is None:
            return files.read_file(self.path, self.options)
        if self.dialect is None:
            rows = pl.scan_parquet(self.path, glob=False).slice(self.span.start, len(self.span))
            return files.Contents(rows.collect())
        with self.path.open("rb") as file:
            file.seek(self.span.start)
            data = file.read(len(self.span))
        text = files.as_utf8(data, self.options.encoding, self.dialect.source)
        frame = delimited.read_rows(text, self.dialect, self.first_line, self.is_last)
        keeps_inner = isinstance(self.options, files.RowForRow)
        if self.is_last or not keeps_inner:
            frame = grid.without_empty_rows(frame, self.dialect.source, keeps_inner)
        return files.Contents(frame, self.dialect.separator)

    def open(self) -> Table:
        with files.reading(self.path):
            frame, separator = self._read()
            grid.check_cells(frame, str(self.path))
        if self.within:
            frame = files.with_folder_columns(frame, *self.within)
            frame = files.in_order(frame, self.names or frame.columns, self.within[0])
        table = PolarsTable(frame, separator)
        table.options = self.options
        return table


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def size_of(source: Any) -> int:
    """Roughly the bytes that a file or folder holds once unpacked. 0 for any other table."""
    if not isinstance(source, str | os.PathLike):
        return 0
    return sum(
        file.stat().st_size * (1 if file.suffix.lower() in (".csv", ".tsv") else _PACKING)
        for file in files.files_in(Path(source).expanduser())
        if file.is_file()
    )


def _split_parquet(path: Path, options: ReadOptions, size: int) -> Iterator[Partition]:
    rows = pl.scan_parquet(path, glob=False)
    n_rows, head = rows.select(pl.len()).collect().item(), rows.head(1000).collect()
    step = max(1, int(size * head.height / max(head.estimated_size(), 1)))
    for start in range(0, max(n_rows, 1), step):
        span = range(start, min(start + step, n_rows))
        yield Partition(path, options, len(span), span)


def _end_of_whole_rows(block: bytes, separator: str) -> int:
    """A line break inside quotes ends no row. A quote opens only at the start of a field."""
    if b'"' not in block:
        return block.rfind(b"\n") + 1
    inside_field = rf"[^{re.escape(separator)}\n]"
    row = rf'(?:[^"\n]++|(?<={inside_field})"|"(?:[^"]++|"")*+")*+\n'
    match = re.match(f"(?:{row})*+".encode(), block)
    return match.end() if match else 0


def _split_text(
    path: Path, options: ReadOptions, dialect: delimited.Dialect, size: int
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
                end = len(block) if is_last else _end_of_whole_rows(block, dialect.separator)
                n_lines = block.count(b"\n", 0, end)
                if is_last or (n_lines and line + n_lines > dialect.n_header_lines):
                    break
                if length >= PARTITION_BYTES:
                    raise grid.long_cell_error(f"{dialect.source}, line {line},")
                length *= 2
            span = range(start, start + end)
            yield Partition(path, options, n_lines + is_last, span, dialect, line, is_last)
            start, line = span.stop, line + n_lines


def _head(path: Path, options: ReadOptions, source: str) -> bytes:
    with path.open("rb") as file:
        head = file.read(delimited.HEAD_BYTES)
    return files.as_utf8(head[: head.rfind(b"\n") + 1] or head, options.encoding, source)


def _splittable(path: Path, options: ReadOptions, scratch: Path) -> tuple[Path, ReadOptions]:
    """The file, or a plain copy of it where its rows cannot be found from its bytes."""
    if _start_of(path).startswith(files.GZIP):
        with gzip.open(path) as packed, scratch.with_suffix(".unpacked").open("wb") as plain:
            shutil.copyfileobj(packed, plain)
        path = Path(plain.name)
    encoding = options.encoding or ("utf-16" if _start_of(path).startswith(_UTF16_MARKS) else None)
    if encoding and len("\n".encode(encoding).lstrip(b"\xef\xbb\xbf")) > 1:
        with (
            io.TextIOWrapper(path.open("rb"), encoding, newline="") as wide,
            scratch.open("w", encoding="utf-8", newline="") as narrow,
        ):
            shutil.copyfileobj(wide, narrow)
        return scratch, replace(options, encoding="utf-8")
    return path, options


def _split(file: Path, options: ReadOptions, size: int, scratch: Path) -> list[Partition]:
    start, source = _start_of(file), str(file)
    if files.is_parquet(start, source):
        return list(_split_parquet(file, options, size))
    if not start.startswith((files.WORKBOOK, files.OLD_WORKBOOK)):
        path, plain_options = _splittable(file, options, scratch)
        head = _head(path, plain_options, source)
        if b"\n" in head and not files.is_json(head, source):
            dialect = delimited.find_dialect(head, source)
            return list(_split_text(path, plain_options, dialect, size))
    return [Partition(file, options, files.read_file(file, options).frame.height)]


@contextmanager
def partitioned(
    source: str | os.PathLike[str], options: ReadOptions | None = None, size: int = PARTITION_BYTES
) -> Iterator[list[Partition]]:
    """Yield the pieces of a file or folder, in order, each of about `size` bytes.

    CSV and Parquet are split; a file of any other format is one piece. Gzipped and UTF-16 text is
    first copied to a temporary folder, which lasts as long as this block.
    """
    root, options = Path(source).expanduser(), options or ReadOptions()
    with tempfile.TemporaryDirectory(prefix="nudgenet-") as scratch:
        partitions = []
        for index, file in enumerate(files.files_in(root)):
            with files.reading(file):
                pieces = _split(file, options, size, Path(scratch, str(index)))
            partitions += [replace(each, within=(file, root)) for each in pieces]
        if root.is_dir():
            names = tuple(partitions[0].open().names)
            partitions = [replace(each, names=names) for each in partitions]
        yield partitions
