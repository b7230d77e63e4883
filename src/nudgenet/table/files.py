"""A file's rows and columns, with its text as typed."""

import os
from pathlib import Path

import polars as pl

from nudgenet.errors import NudgeError
from nudgenet.settings import ReadOptions


def read_file(path: str | os.PathLike[str], options: ReadOptions) -> pl.DataFrame:
    try:
        if Path(path).suffix == ".parquet":
            return pl.read_parquet(Path(path).read_bytes())
        return pl.read_csv(Path(path).read_bytes(), infer_schema=False)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise NudgeError(f"Cannot read {path}: {error}") from error
