"""Writing files so that a failure never costs the file that was there."""

import gzip
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import polars as pl

from nudgenet.errors import NudgeError, warn
from nudgenet.io.folders import is_table_file
from nudgenet.io.frames import series_of
from nudgenet.parsing.cells import as_categorical, from_objects
from nudgenet.parsing.numbers import is_number
from nudgenet.phrasing import count_of

_PARQUET, _JSON_LINES = (".parquet", ".pq"), (".jsonl", ".ndjson")
_DELIMITED = (".csv", ".tsv", ".txt", "")

# A sign followed only by digits and punctuation can call nothing.
_FORMULA = r"(?s)^\s*(?:=.|[-+@].*[\p{L}(|])"
_BARE_NUMBER = r"^-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][-+]\d+)?$"
_MAYBE_THOUSANDS = r"^-?[1-9]\d{0,2}\.\d{3}$"


def cannot_write(path: Path, reason: object, remedy: str = "") -> NudgeError:
    return NudgeError(f"Cannot write {path}: {reason}.", remedy, cause="cannot write")


@contextmanager
def _draft_beside(path: Path) -> Iterator[Path]:
    if path.is_dir():
        raise cannot_write(path, "it is a folder", "Name a file inside it.")
    if path.exists() and not path.is_file():
        raise cannot_write(path, "it is not an ordinary file", "Name one that is.")
    draft = path.resolve().with_name(f".{secrets.token_hex(8)}.draft")
    try:
        draft.touch()
        try:
            if path.exists():
                shutil.copymode(path, draft)
            yield draft
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise cannot_write(path, error.strerror or error) from error


def _is_read_from(path: Path, source: str | Path) -> bool:
    place = Path(source).expanduser()
    if place.is_dir():
        return is_table_file(path) and path.resolve().is_relative_to(place.resolve())
    with suppress(OSError):
        status = os.fstat(sys.stdin.fileno()) if str(source) == "-" else place.stat()
        return os.path.samestat(status, path.stat())
    return False


def check_writable(
    path: Path, sources: Iterable[str | Path | None] = (), endings: tuple[str, ...] = ()
) -> None:
    """Fail now, not after the long work that turns `sources` into `path`.

    `endings`, such as `(".html", ".htm")`, mark earlier outputs. No other file is replaced.
    """
    path = Path(path).expanduser()
    if any(source and _is_read_from(path, source) for source in sources):
        raise NudgeError(
            f"{path} is also an input.",
            "Choose another name or place for the output.",
            cause="output is input",
        )
    is_other_kind = endings and path.resolve().suffix.lower() not in endings
    if is_other_kind and path.is_file() and path.stat().st_size:
        raise NudgeError(
            f"{path} already exists, and is no {endings[0]} file.",
            f"Choose a name that ends in {endings[0]}, or delete the file first.",
            cause="output is another file",
        )
    with _draft_beside(path):
        pass


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a file to write, which takes the place of `path` only once it is whole."""
    path = Path(path).expanduser()
    with _draft_beside(path) as draft:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(path.resolve())


def _as_text(series: pl.Series) -> pl.Series:
    return series_of(series.name, as_categorical(from_objects(series.to_list())))


def flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """With lists, records, bytes and durations as text and numbers, which any format can hold."""

    def flat(series: pl.Series) -> pl.Series:
        if series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Object, pl.Duration):
            return _as_text(series)
        return series.cast(pl.String) if series.dtype in (pl.Categorical, pl.Enum) else series

    return pl.DataFrame([flat(series) for series in frame])


def _fits_json(dtype: Any) -> bool:
    if isinstance(dtype, pl.Struct):
        return all(_fits_json(field.dtype) for field in dtype.fields)
    return _fits_json(dtype.inner) if dtype.is_nested() else dtype not in (pl.Binary, pl.Object)


def _with_numbers(text: pl.Series, are_labels: bool, is_for_a_sheet: bool) -> pl.Series:
    """A CSV's column as numbers, if that can lose nothing."""
    if text.dtype != pl.String or not text.str.contains(_BARE_NUMBER).all():
        return text
    fractions = text.filter(text.str.contains("[.eE]"))
    if fractions.is_empty():
        return text.cast(pl.Int64)
    numbers = text.cast(pl.Float64)
    may_be_thousands = fractions.str.contains(_MAYBE_THOUSANDS).all()
    if are_labels or may_be_thousands or numbers.n_unique() != text.n_unique():
        return text
    if not fractions.str.contains(r"\.\d+0$").any():
        return numbers
    # A last zero is padding in 1.10 and 1.25, but means something in 1.10 and 1.9.
    places = fractions.str.extract(r"\.(\d{1,15})$").str.len_bytes().unique().to_list()
    if len(places) > 1 or places == [None]:
        return text
    return text.cast(pl.Decimal(38, places[0])) if is_for_a_sheet else numbers


def _defused(text: pl.Series) -> tuple[pl.Series, int]:
    """With an apostrophe before whatever a spreadsheet would run, and how many took one."""
    if text.dtype != pl.String:
        return text, 0
    suspects = text.filter(text.str.contains(_FORMULA)).unique()
    formulas = [each for each in suspects if not is_number(each)]
    if not formulas:
        return text, 0
    is_formula = text.is_in(formulas).fill_null(False)
    return ("'" + text).zip_with(is_formula, text).alias(text.name), int(is_formula.sum())


def _write_delimited(frames: Iterable[pl.DataFrame], file: Any, separator: str) -> None:
    n_defused = 0
    for index, frame in enumerate(frames):
        columns = [_defused(series) for series in flattened(frame)]
        if index == 0:
            names, n_defused = _defused(pl.Series(frame.columns))
            header = pl.DataFrame([names.to_list()], orient="row")
            header.write_csv(file, separator=separator, include_header=False)
        n_defused += sum(count for _, count in columns)
        safe = pl.DataFrame([series for series, _ in columns])
        safe.write_csv(file, separator=separator, include_header=False)
    if n_defused:
        warn(
            f"Put an apostrophe before {count_of(n_defused, 'cell')} that a spreadsheet would "
            "take for a formula.",
            "An .xlsx or .parquet file keeps such text as it is.",
            cause="formulas",
        )


def _write_text(frames: Iterable[pl.DataFrame], file: Any, suffix: str) -> None:
    if suffix in _JSON_LINES:
        for frame in frames:
            columns = [each if _fits_json(each.dtype) else _as_text(each) for each in frame]
            pl.DataFrame(columns).write_ndjson(file)
    else:
        _write_delimited(frames, file, "\t" if suffix == ".tsv" else ",")


def _write_parquet(frames: Iterable[pl.DataFrame], draft: Path) -> None:
    """Polars cannot append to Parquet, but it can stream several files into one."""
    with tempfile.TemporaryDirectory(prefix=".", dir=draft.parent) as folder:
        parts = []
        for index, frame in enumerate(frames):
            parts.append(Path(folder, str(index)))
            frame.write_parquet(parts[-1], compression="lz4" if index else "zstd")
        if len(parts) == 1:
            shutil.copyfile(parts[0], draft)
        else:
            scans = [pl.scan_parquet(part, glob=False) for part in parts]
            pl.concat(scans, how="vertical_relaxed", parallel=False).sink_parquet(draft)


def _alike(frames: Iterable[pl.DataFrame], path: Path) -> Iterator[pl.DataFrame]:
    names = None
    for frame in frames:
        names = names or frame.columns
        if frame.columns != names:
            odd = min(set(names).symmetric_difference(frame.columns), default=names[0])
            raise cannot_write(path, f"only some rows have the column {odd!r}")
        yield frame


def table_format(path: Path) -> str:
    """The ending that says how to write a table there."""
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if path.suffix.lower() not in (*_PARQUET, ".xlsx") and suffix not in _DELIMITED + _JSON_LINES:
        raise NudgeError(
            f"Cannot write {path}: end its name in .csv, .tsv, .xlsx, .parquet or .jsonl.",
            cause="unknown format",
        )
    return suffix


def write_frames(frames: Iterable[pl.DataFrame], path: Path) -> None:
    """Write one or more frames as one file, holding one at a time. The name sets the format."""
    suffix, frames = table_format(path), _alike(frames, path)
    with replacing(path) as draft:
        try:
            if suffix in _PARQUET:
                _write_parquet(frames, draft)
            elif suffix == ".xlsx":
                from nudgenet.io.sheet_writing import write_workbook

                write_workbook(map(flattened, frames), draft)
            else:
                is_packed = path.suffix.lower() == ".gz"
                with gzip.open(draft, "wb", 6) if is_packed else draft.open("wb") as file:
                    _write_text(frames, file, suffix)
        except pl.exceptions.PolarsError as error:  # Its report of a full disk, among others.
            raise cannot_write(path, str(error).partition("\n")[0]) from error


def write_table(
    frame: pl.DataFrame, path: Path, is_from_text: bool = False, labels: Collection[str] = ()
) -> None:
    """`is_from_text` says that numbers are still a CSV's text. In `labels`, 1.10 is a name."""
    if is_from_text and (suffix := table_format(path)) not in _DELIMITED:
        frame = pl.DataFrame([_with_numbers(x, x.name in labels, suffix == ".xlsx") for x in frame])
    write_frames([frame], path)
