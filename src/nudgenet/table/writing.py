"""Writing files so that a failure never costs the file that was there."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from nudgenet.errors import NudgeError


@contextmanager
def _draft_beside(path: Path) -> Iterator[Path]:
    if path.is_dir():
        raise NudgeError(f"Cannot write {path}: it is a folder. Name a file inside it.")
    draft = path.resolve().with_name(f".{secrets.token_hex(8)}.draft")
    try:
        draft.touch()
        try:
            yield draft
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise NudgeError(f"Cannot write {path}: {error.strerror or error}.") from error


def check_writable(path: Path, sources: Iterable[str | Path | None] = ()) -> None:
    """Fail now, not after the long work that turns `sources` into `path`."""
    for source in sources:
        if source and path.exists() and Path(source).exists() and path.samefile(source):
            raise NudgeError(f"{path} is also an input. Choose another name for the output.")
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


def write_table(frame: pl.DataFrame, path: Path) -> None:
    with replacing(path) as draft:
        frame.write_parquet(draft) if path.suffix == ".parquet" else frame.write_csv(draft)
