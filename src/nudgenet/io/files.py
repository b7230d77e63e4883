"""A file's rows and columns, with its text as typed. The format is told from the contents."""

import bz2
import codecs
import gzip
import io
import logging
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, NamedTuple

import charset_normalizer
import polars as pl

from nudgenet.errors import NudgeError, warn
from nudgenet.io import delimited, dialects, footer, grid
from nudgenet.io.frames import require_polars
from nudgenet.io.records import read_json
from nudgenet.settings import ReadOptions, read_options

GZIP, WORKBOOK, OLD_WORKBOOK = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_UNPACKERS: dict[bytes, Any] = {GZIP: gzip.open, rb"BZh\d1AY": bz2.open, b"\xfd7zXZ": lzma.open}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_PACKED = re.compile(r"\.(gz|bz2|xz|zip)$")
_JSON = re.compile(rb'```json|\s*(\[\s*)?\{\s*["}]|\s*\[\s*[\[\]]')
_ASCII_SAMPLE = 2**16
_GARBLED = re.compile("[\xc0-\xff]{4}")  # No Western word has so many accents in a row.
_FAILURES = (OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)

logger = logging.getLogger(__name__)


class RowForRow(ReadOptions):
    """For results that must line up with a file's rows: an empty row among them is kept."""


_ROW_FOR_ROW = RowForRow()


def row_for_row(options: Mapping[str, Any]) -> RowForRow:
    return RowForRow(**vars(read_options(options))) if options else _ROW_FOR_ROW


class Contents(NamedTuple):
    frame: pl.DataFrame
    separator: str | None = None  # Only delimited text has one.


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Turn the failures of reading into errors that name the file."""
    require_polars()
    try:
        yield
    except (*_FAILURES, pl.exceptions.PolarsError) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise NudgeError(
            f"Cannot read {source}: {reason.rstrip('.')}.", cause="unreadable"
        ) from error


def suffix_of(name: str) -> str:
    """`.csv`, for `A.CSV` and for `a.csv.gz`."""
    return Path(_PACKED.sub("", name.lower())).suffix


def unpacked(file: IO[bytes], source: str) -> IO[bytes]:
    """A stream of what a compressed file holds. Any other file is itself."""
    start = file.read(8)
    file.seek(0)
    if start.startswith(WORKBOOK):
        if not zipfile.is_zipfile(file):
            raise OSError("it starts as a workbook or an archive does, but is cut short")
        archive = zipfile.ZipFile(file)
        names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)(\.|__)", name)]
        if _WORKBOOK_PARTS.isdisjoint(names):
            if len(names) != 1:
                raise dialects.not_a_table(source, f"it is an archive of {len(names)} files")
            try:
                return archive.open(names[0])
            except RuntimeError as error:  # It is locked, or packed by a rare method.
                raise zipfile.BadZipFile(error) from error
        file.seek(0)
    return next((own(file) for mark, own in _UNPACKERS.items() if re.match(mark, start)), file)


def encoding_of(data: bytes) -> str | None:
    # Left to judge a table as prose, it takes Western accents and £ for other alphabets. With one
    # character to judge by, it gives the first of these that fits every byte. Adding Windows-1251
    # to them would misread 12 €, and chardet does no better.
    sample = data[:_ASCII_SAMPLE] if data.isascii() else data  # More ASCII would tell it nothing.
    match = charset_normalizer.from_bytes(
        sample, 1, 1, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False
    ).best()
    return None if match is None else match.encoding


def as_utf8(data: bytes, encoding: str | None, source: str) -> bytes:
    used = encoding or encoding_of(data)
    facts: dict[str, Any] = {"options": {"encoding": None}, "cause": "encoding"}
    remedy = "set the option encoding, as in encoding='cp1251'."
    if used is None:
        dialects.refuse_other_formats(data, source)
        problem = f"{source} is not text in UTF-8, UTF-16 or Windows-1252."
        raise NudgeError(problem, f"If it is a table, {remedy}", **facts)
    if used == "utf_8" and not encoding:
        return data.removeprefix(codecs.BOM_UTF8)
    try:
        text = data.decode(used).removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        problem = f"Cannot read {source} in the encoding {encoding!r}."
        raise NudgeError(problem, f"Name another ({error}).", **facts) from None
    if used == "cp1252" and not encoding and "\0" not in text[:1000]:
        notice = f"{source} is not UTF-8, so its encoding was taken to be Windows-1252."
        if garbled := _GARBLED.search(text, 0, 10**6):
            warn(f"{notice} That gives {garbled[0]!r}.", remedy.capitalize(), **facts)
        else:
            logger.info(f"{notice} If its letters look wrong, {remedy}")
    return text.encode()


def is_json(text: bytes, name: str) -> bool:
    return suffix_of(name) in (".json", ".jsonl", ".ndjson") or bool(_JSON.match(text))


def is_parquet(start: bytes, name: str) -> bool:
    # A CSV's first column may be called PAR1, but no control character would follow.
    return start.startswith(b"PAR1\x15") or suffix_of(name) in (".parquet", ".pq")


def scanner_for(start: bytes, name: str) -> Callable[[Any], pl.LazyFrame] | None:
    """For Parquet and Feather, whose rows can be read from anywhere."""
    if start.startswith(b"ARROW1\0"):
        return partial(pl.scan_ipc, glob=False)
    return partial(pl.scan_parquet, glob=False) if is_parquet(start, name) else None


def _parse(data: bytes, options: ReadOptions, source: str) -> Contents:
    if data.startswith((WORKBOOK, OLD_WORKBOOK)):
        from nudgenet.io.workbook import read_workbook

        return Contents(read_workbook(data, options.sheet, source))
    if scan := scanner_for(data, source):
        return Contents(scan(data).collect())
    text = as_utf8(data, options.encoding, source)
    if is_json(text, source):
        return Contents(read_json(text, source, suffix_of(source) in (".jsonl", ".ndjson")))
    dialect = dialects.find_dialect(text, source)
    return Contents(delimited.read_rows(text, dialect), dialect.separator)


def read_file(path: Path, options: ReadOptions) -> Contents:
    """`-` is standard input."""
    is_piped = str(path) == "-"
    source = "Standard input" if is_piped else str(path)
    with reading(source):
        file = io.BytesIO(sys.stdin.buffer.read() if is_piped else path.read_bytes())
        frame, separator = _parse(unpacked(file, source).read(), options, source)
        grid.check_cells(frame, source)
        return Contents(footer.data_rows(frame, source, isinstance(options, RowForRow)), separator)


def sheet_names(path: Path) -> list[str]:
    """The choices for the option `sheet`, in order. A file that is no workbook has none."""
    from nudgenet.io.workbook import sheets_in

    with reading(path), path.open("rb") as file:
        contents = unpacked(file, str(path))
        start = contents.read(len(WORKBOOK))
        is_workbook = start in (WORKBOOK, OLD_WORKBOOK)
        return sheets_in(start + contents.read(), str(path)) if is_workbook else []
