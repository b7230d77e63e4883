"""Files that the page sends and fetches. Their names never reach the file system."""

import re
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

import polars as pl

from nudgenet.errors import NudgeError, recording_warnings
from nudgenet.io import files
from nudgenet.io.tables import PolarsTable
from nudgenet.playground.messages import MAX_UNPACKED_BYTES
from nudgenet.settings import ReadOptions, read_options


class Transfer:
    """A temporary file, deleted once nothing holds it. Messages call it by the user's name."""

    def __init__(self, name: str, ending: str = "") -> None:
        self.name = name
        self._folder = tempfile.TemporaryDirectory("-nudgenet")
        self.path = Path(self._folder.name, "file" + ending)

    def __del__(self) -> None:
        self._folder.cleanup()

    def __str__(self) -> str:
        return self.name

    def open(self, mode: str) -> IO[Any]:
        return self.path.open(mode)

    def read_bytes(self) -> bytes:
        return self.path.read_bytes()


def stem_of(name: str) -> str:
    """The start of a download's name. The page puts it in a command, where it must stay a name."""
    return re.sub(r"\W+", "_", name.partition(".")[0])[:100] or "table"


def _unpacked_size(upload: Transfer) -> int:
    """Roughly, and never counted far past the limit. Reading will explain a damaged file."""
    with suppress(NudgeError), files.reading(upload), upload.open("rb") as file:
        contents = files.unpacked(file, upload.name)
        if contents is not file:
            return contents.seek(MAX_UNPACKED_BYTES + 1)
        start = file.read(8)
        if start.startswith(files.WORKBOOK):
            return sum(part.file_size for part in zipfile.ZipFile(file).infolist())
        if scan := files.scanner_for(start, upload.name):
            rows = scan(upload.path)
            return 8 * len(rows.collect_schema()) * rows.select(pl.len()).collect().item()
    return 0


def read_upload(upload: Transfer, options: ReadOptions) -> PolarsTable:
    if _unpacked_size(upload) > MAX_UNPACKED_BYTES:
        raise NudgeError(
            f"{upload} unpacks to more than {MAX_UNPACKED_BYTES / 1e9:g} GB, the page's limit."
        )
    table = PolarsTable(*files.read_file(cast(Path, upload), options))
    table.options = options
    return table


def sheets_of(file: Transfer | Path) -> list[str]:
    with suppress(NudgeError):  # Reading will explain it.
        return files.sheet_names(cast(Path, file))
    return []


def sheet_holding(frame: pl.DataFrame, file: Transfer | Path, sheets: list[str]) -> str | None:
    """Which of a workbook's sheets was read, when none was named."""
    for sheet in sheets[:-1]:
        with suppress(NudgeError), recording_warnings():
            contents = files.read_file(cast(Path, file), read_options({"sheet": sheet}))
            if contents.frame.equals(frame):
                return sheet
    return sheets[-1] if sheets else None
