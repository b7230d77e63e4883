"""The files of a folder, as one table."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import polars as pl

from nudgenet.errors import NudgeError, issue, recording_warnings, warn
from nudgenet.io.files import Contents, read_file, reading, suffix_of
from nudgenet.phrasing import count_of
from nudgenet.settings import ReadOptions

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_COLUMNAR = (".parquet", ".pq", ".feather", ".arrow")
_TABLES = (".csv", ".tsv", ".jsonl", ".ndjson", *_COLUMNAR, *_WORKBOOKS)
_TABLES_OR_NOTES = (".txt", ".json", ".dat", ".tab")
_NEVER_DATA = (".nudge", ".onnx", ".html", ".md")

Opened = TypeVar("Opened")


def is_table_file(path: Path) -> bool:
    return suffix_of(path.name) in _TABLES + _TABLES_OR_NOTES


def files_in(path: Path) -> list[Path]:
    """Those in a folder and below it, without hidden and working files. A file is itself."""
    if not path.is_dir():
        return [path]
    return [
        each
        for each in sorted(path.rglob("*"))
        if each.is_file()
        and not (each.suffix in _NEVER_DATA or each.stem.lower() in ("readme", "license"))
        and not any(part.startswith((".", "_", "~$")) for part in each.relative_to(path).parts)
    ]


def open_each(
    root: Path, open_file: Callable[[Path], Opened], names_of: Callable[[Opened], Sequence[str]]
) -> dict[Path, Opened]:
    """A folder's tables, in name order. A .txt or .json file is one if it has their columns."""
    listed = files_in(root)
    opened = {file: open_file(file) for file in listed if suffix_of(file.name) in _TABLES}
    doubtful = [file for file in listed if suffix_of(file.name) in _TABLES_OR_NOTES]
    for file in sorted(doubtful, key=lambda each: -each.stat().st_size):
        try:
            with recording_warnings() as held:
                own = open_file(file)
                is_alike = set(names_of(own)) & set(names_of(next(iter(opened.values()), own)))
        except NudgeError:
            if opened:
                continue
            raise
        if is_alike:
            opened[file] = own
            for warning in held:
                issue(warning)
    if not opened:
        raise NudgeError(f"The folder {root} holds no table that nudgenet reads.", cause="empty")
    if skipped := [str(file.relative_to(root)) for file in listed if file not in opened]:
        warn(
            f"{root}: skipped {count_of(len(skipped), 'file')} with no table like the others': "
            f"{', '.join(skipped[:10])}{' and more' * (len(skipped) > 10)}.",
            "Save any that holds data as CSV.",
            cause="skipped files",
        )
    return dict(sorted(opened.items()))


def fitted_in(frame: pl.DataFrame, file: Path, root: Path, names: Sequence[str]) -> pl.DataFrame:
    """With the `names` of the first file, if any. A folder such as `year=2024` adds a column."""
    pairs = [part.partition("=") for part in file.relative_to(root).parts[:-1]]
    frame = frame.with_columns(
        pl.lit(value).alias(name) for name, equals, value in pairs if equals and name not in frame
    )
    if names and (odd := sorted(set(names).symmetric_difference(frame.columns))):
        raise NudgeError(
            f"{file} {'lacks' if odd[0] in names else 'adds'} the column {odd[0]!r}.",
            "All the files in a folder must have the same columns.",
            cause="unlike files",
            column=odd[0],
        )
    return pl.DataFrame([frame.get_column(name) for name in names]) if names else frame


def joint_separator(separators: Iterable[str | None]) -> str | None:
    """Commas imply decimal points, which must not be assumed of any other file's rows."""
    return min(filter(None, separators), key=lambda each: each == ",", default=None)


def read_path(path: Path, options: ReadOptions) -> Contents:
    if not path.is_dir():
        return read_file(path, options)
    tables = open_each(path, lambda file: read_file(file, options), lambda own: own.frame.columns)
    frames: list[pl.DataFrame] = []
    for file, (frame, _) in tables.items():
        frames.append(fitted_in(frame, file, path, frames[0].columns if frames else ()))
    with reading(path):
        joined = pl.concat(frames, how="vertical_relaxed")
    return Contents(joined, joint_separator(separator for _, separator in tables.values()))
