"""A file's rows and columns, with its text as typed."""

import gzip
import json
import math
import re
import sys
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import charset_normalizer
import polars as pl

from nudgenet.errors import NudgeError
from nudgenet.io import delimited, grid
from nudgenet.io.frames import require_polars, series_of
from nudgenet.parsing.cells import from_objects
from nudgenet.settings import ReadOptions, read_options

GZIP, PARQUET, WORKBOOK, OLD_WORKBOOK = b"\x1f\x8b", b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_SUFFIXES = (".csv", ".tsv", ".parquet", ".pq", ".jsonl", ".ndjson", ".xlsx")
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_JSON_KEY, _MANY_KEYS = re.compile(rb'"[^"]*"\s*:'), 1000
_JSON = re.compile(rb'\s*(\[\s*)?\{\s*["}]')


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
    except (OSError, EOFError, UnicodeError, zlib.error, pl.exceptions.PolarsError) as error:
        reason = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise NudgeError(f"Cannot read {source}: {reason.rstrip('.')}.") from error


def as_utf8(data: bytes, encoding: str | None, source: str) -> bytes:
    if encoding:
        try:
            return data.decode(encoding).removeprefix("\ufeff").encode()
        except (LookupError, UnicodeError) as error:
            raise NudgeError(
                f"Cannot read {source} in the encoding {encoding!r}: {error}"
            ) from None
    if data.isascii():
        return data
    matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf)
    # Its own ranking looks for prose, and garbles a UTF-8 file of numbers and symbols.
    match = min(matches, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    if match is None:
        raise delimited.not_text_error(source)
    return data.removeprefix(BOM_UTF8) if match.encoding == "utf_8" else str(match).encode()


def is_json(text: bytes, name: str) -> bool:
    return name.lower().removesuffix(".gz").endswith((".jsonl", ".ndjson")) or bool(
        _JSON.match(text)
    )


def _json_records(text: bytes, source: str) -> Iterator[dict]:
    is_array = text.lstrip().startswith(b"[")
    for number, line in enumerate([text] if is_array else text.splitlines(), 1):
        try:
            value = json.loads(line) if line.strip() else []
        except (ValueError, RecursionError) as error:
            number += getattr(error, "lineno", 1) - 1
            reason = getattr(error, "msg", "It is too long or too deep")
            raise NudgeError(f"{source}, line {number}, is not valid JSON: {reason}.") from None
        for record in value if is_array or not line.strip() else [value]:
            if not isinstance(record, dict):
                raise NudgeError(f'{source}, line {number}, must hold an object, as in {{"a": 1}}.')
            yield record


def _read_json(text: bytes, source: str) -> pl.DataFrame:
    if not text.strip():
        raise NudgeError(f"{source} is empty. It needs one JSON object on each line.")

    def check_shape(n_rows: int, n_columns: int) -> None:
        grid.check_width(n_columns, source)
        n_absent = n_rows * n_columns - text.count(b":")
        grid.check_absent(n_absent, source, "Drop the keys that few records have.")

    # Polars' time grows as the square of the number of keys.
    if len(set(_JSON_KEY.findall(text, 0, 2**18))) < _MANY_KEYS:
        with suppress(pl.exceptions.PolarsError):
            schema = pl.scan_ndjson(text, infer_schema_length=None).collect_schema()
            check_shape(text.count(b"\n"), len(schema))
            return pl.read_ndjson(text, schema=schema)
    # Python's reader knows the line of a fault, and takes NaN and an array of records.
    records = list(_json_records(text, source))
    names = dict.fromkeys(name for record in records for name in record)
    check_shape(len(records), len(names))
    columns = {name: from_objects(record.get(name) for record in records) for name in names}
    return pl.DataFrame([series_of(name, cells) for name, cells in columns.items()])


def _parse(data: bytes, options: ReadOptions, source: str) -> Contents:
    keeps_inner = isinstance(options, RowForRow)
    if data.startswith(GZIP):
        data = gzip.decompress(data)
    if data.startswith(WORKBOOK):
        from nudgenet.io.workbook import read_workbook

        frame = read_workbook(data, options.sheet, source)
        return Contents(grid.without_empty_rows(frame, source, keeps_inner))
    if data.startswith(OLD_WORKBOOK):
        raise NudgeError(f"{source} is an old or locked workbook. Save it as a plain xlsx or CSV.")
    if is_parquet(data, source):
        return Contents(pl.read_parquet(data))
    text = as_utf8(data, options.encoding, source)
    if is_json(text, source):
        return Contents(_read_json(text, source))
    dialect = delimited.find_dialect(text, source)
    frame = delimited.read_rows(text, dialect)
    return Contents(grid.without_empty_rows(frame, source, keeps_inner), dialect.separator)


def is_parquet(start: bytes, name: str) -> bool:
    # A CSV's first column may be called PAR1, but no control character would follow.
    return start.startswith(PARQUET + b"\x15") or name.lower().endswith((".parquet", ".pq"))


def read_file(path: Path, options: ReadOptions) -> Contents:
    """The format is told from the contents. `-` is standard input."""
    is_piped = str(path) == "-"
    source = "Standard input" if is_piped else str(path)
    with reading(source):
        contents = _parse(
            sys.stdin.buffer.read() if is_piped else path.read_bytes(), options, source
        )
        grid.check_cells(contents.frame, source)
    return contents


def is_table_file(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(_SUFFIXES)


def files_in(path: Path) -> list[Path]:
    """The tables in a folder and below it, without hidden and working files. A file is itself."""
    if not path.is_dir():
        return [path]
    files = [
        each
        for each in sorted(path.rglob("*"))
        if is_table_file(each)
        and each.is_file()
        and not any(part.startswith((".", "_", "~$")) for part in each.relative_to(path).parts)
    ]
    if not files:
        raise NudgeError(f"The folder {path} holds no CSV, TSV, Parquet, JSON Lines or xlsx file.")
    return files


def with_folder_columns(frame: pl.DataFrame, file: Path, root: Path) -> pl.DataFrame:
    """Folders named as in `year=2024` hold a column that their files leave out."""
    pairs = [part.partition("=") for part in file.relative_to(root).parts[:-1]]
    return frame.with_columns(
        pl.lit(value).alias(name) for name, equals, value in pairs if equals and name not in frame
    )


def in_order(frame: pl.DataFrame, names: Sequence[str], file: Path) -> pl.DataFrame:
    """One file of a folder, with the columns of the first."""
    if odd := sorted(set(names).symmetric_difference(frame.columns)):
        raise NudgeError(
            f"{file} {'lacks' if odd[0] in names else 'adds'} the column {odd[0]!r}. "
            "All the files in a folder must have the same columns."
        )
    return pl.DataFrame([frame.get_column(name) for name in names])


def read_path(path: Path, options: ReadOptions) -> Contents:
    """A file, or all the files of a folder as one table."""
    if not path.is_dir():
        return read_file(path, options)
    frames: list[pl.DataFrame] = []
    separators = set()
    for file in files_in(path):
        frame, separator = read_file(file, options)
        frame = with_folder_columns(frame, file, path)
        frames.append(in_order(frame, frames[0].columns, file) if frames else frame)
        separators.add(separator)
    with reading(path):
        joined = pl.concat(frames, how="vertical_relaxed")
    # Commas imply decimal points, which must not be assumed of any other file's rows.
    return Contents(joined, min(separators - {None}, key=lambda each: each == ",", default=None))
