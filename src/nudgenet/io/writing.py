"""Writing files so that a failure never costs the file that was there."""

import gzip
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import polars as pl

from nudgenet.errors import NudgeError, warn
from nudgenet.io.files import is_table_file
from nudgenet.io.frames import series_of
from nudgenet.parsing.cells import as_categorical, from_objects
from nudgenet.parsing.numbers import is_number
from nudgenet.phrasing import count_of

SHEET_ROWS, SHEET_COLUMNS, SHEET_CELL_LENGTH = 1_048_575, 16_384, 32_767

# A sign followed only by digits and punctuation can call nothing.
_FORMULA = r"(?s)^\s*(?:=.|[-+@].*[\p{L}(|])"
_BARE_NUMBER = r"^-?(?:0|[1-9]\d{0,14})(?:\.\d+)?(?:[eE][-+]\d+)?$"
_MAYBE_THOUSANDS = r"^-?[1-9]\d{0,2}\.\d{3}$"


@contextmanager
def _draft_beside(path: Path) -> Iterator[Path]:
    if path.is_dir():
        raise NudgeError(f"Cannot write {path}: it is a folder. Name a file inside it.")
    if path.exists() and not path.is_file():
        raise NudgeError(f"Cannot write {path}: it is not an ordinary file. Name one that is.")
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
        raise NudgeError(f"Cannot write {path}: {error.strerror or error}.") from error


def _is_read_from(path: Path, source: str | Path) -> bool:
    if Path(source).is_dir():
        return is_table_file(path) and path.resolve().is_relative_to(Path(source).resolve())
    with suppress(OSError):
        status = os.fstat(sys.stdin.fileno()) if source == "-" else os.stat(source)
        return os.path.samestat(status, path.stat())
    return False


def check_writable(path: Path, sources: Iterable[str | Path | None] = ()) -> None:
    """Fail now, not after the long work that turns `sources` into `path`."""
    if any(source and _is_read_from(Path(path), source) for source in sources):
        raise NudgeError(f"{path} is also an input. Choose another name or place for the output.")
    with _draft_beside(Path(path)):
        pass


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a file to write, which takes the place of `path` only once it is whole."""
    with _draft_beside(Path(path)) as draft:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(Path(path).resolve())


def flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """With lists, records, bytes and durations as text and numbers, which any format can hold."""

    def flat(series: pl.Series) -> pl.Series:
        if series.dtype.is_nested() or series.dtype in (pl.Binary, pl.Object, pl.Duration):
            return series_of(series.name, as_categorical(from_objects(series.to_list())))
        return series.cast(pl.String) if series.dtype in (pl.Categorical, pl.Enum) else series

    return pl.DataFrame([flat(series) for series in frame])


def _with_numbers(text: pl.Series) -> pl.Series:
    """A CSV's column as numbers, if that can lose nothing."""
    if text.dtype != pl.String or not text.str.contains(_BARE_NUMBER).all():
        return text
    fractions = text.filter(text.str.contains("[.eE]"))
    if fractions.is_empty():
        return text.cast(pl.Int64)
    numbers = text.cast(pl.Float64)
    is_safe = not fractions.str.contains(_MAYBE_THOUSANDS).all()
    return numbers if is_safe and numbers.n_unique() == text.n_unique() else text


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
            "take for a formula. An .xlsx or .parquet file keeps such text as it is."
        )


def _write_text(frames: Iterable[pl.DataFrame], file: Any, suffix: str) -> None:
    if suffix in (".jsonl", ".ndjson"):
        for frame in frames:
            frame.write_ndjson(file)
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


def _write_workbook(frames: Iterable[pl.DataFrame], draft: Path) -> None:
    import xlsxwriter

    options = {"constant_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}
    with draft.open("wb") as file, xlsxwriter.Workbook(file, options) as book:
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        forms = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}
        styles: dict[Any, Any] = {
            kind: book.add_format({"num_format": form}) for kind, form in forms.items()
        }
        n_rows = 0
        for frame in map(flattened, frames):
            _check_fits_a_sheet(frame, n_rows)
            if not n_rows:
                for place, name in enumerate(frame.columns):
                    sheet.set_column(place, place, min(max(len(name) + 2, 12), 40))
                    sheet.write_string(0, place, name)
            columns = [_for_a_sheet(series) for series in frame]
            own = [styles.get(series.dtype.base_type()) for series in columns]
            # Plain `write` would make formulas and links of text.
            writers = [
                sheet.write_string if series.dtype == pl.String else sheet.write
                for series in columns
            ]
            for row, values in enumerate(pl.DataFrame(columns).iter_rows(), n_rows + 1):
                for place, value in enumerate(values):
                    if value is not None:
                        writers[place](row, place, value, own[place])
            n_rows += frame.height


def _for_a_sheet(series: pl.Series) -> pl.Series:
    """A sheet would round a long identifier, and has no dates before 1900."""
    if series.dtype.is_integer() and (series.cast(pl.Float64).abs() >= 1e15).any():
        return series.cast(pl.String)
    if series.dtype in (pl.Date, pl.Datetime) and (series.dt.year() < 1900).any():
        return series.cast(pl.String)
    return series.fill_nan(None) if series.dtype.is_float() else series


def _check_fits_a_sheet(frame: pl.DataFrame, n_written: int) -> None:
    lengths = [each.str.len_chars().max() or 0 for each in frame if each.dtype == pl.String]
    for size, limit, what in (
        (n_written + frame.height, SHEET_ROWS, "rows"),
        (frame.width, SHEET_COLUMNS, "columns"),
        (max(lengths, default=0), SHEET_CELL_LENGTH, "characters in a cell"),
    ):
        if size > limit:  # type: ignore[operator]
            raise NudgeError(f"A sheet holds at most {limit:,} {what}. Write .csv or .parquet.")


def _alike(frames: Iterable[pl.DataFrame], path: Path) -> Iterator[pl.DataFrame]:
    names = None
    for frame in frames:
        names = names or frame.columns
        if frame.columns != names:
            odd = min(set(names).symmetric_difference(frame.columns), default=names[0])
            raise NudgeError(f"Cannot write {path}: only some rows have the column {odd!r}.")
        yield frame


def write_frames(frames: Iterable[pl.DataFrame], path: Path) -> None:
    """Write one or more frames as one file, holding one at a time. The name sets the format."""
    name, frames = path.name.lower(), _alike(frames, path)
    suffix = Path(name.removesuffix(".gz")).suffix
    with replacing(path) as draft:
        if name.endswith((".parquet", ".pq")):
            _write_parquet(frames, draft)
        elif name.endswith(".xlsx"):
            _write_workbook(frames, draft)
        elif suffix in (".csv", ".tsv", ".txt", "", ".jsonl", ".ndjson"):
            with gzip.open(draft, "wb", 6) if name.endswith(".gz") else draft.open("wb") as file:
                _write_text(frames, file, suffix)
        else:
            raise NudgeError(
                f"Cannot write {path}: end its name in .csv, .tsv, .xlsx, .parquet or .jsonl."
            )


def write_table(frame: pl.DataFrame, path: Path, is_from_text: bool = False) -> None:
    """`is_from_text` says that the frame came from a CSV, where even numbers are text."""
    if is_from_text and path.suffix.lower() in (".xlsx", ".parquet", ".pq", ".jsonl", ".ndjson"):
        frame = pl.DataFrame([_with_numbers(series) for series in frame])
    write_frames([frame], path)
