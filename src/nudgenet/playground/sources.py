"""The tables on offer: built in, named on the command line, or dropped on the page."""

import gzip
import re
import tempfile
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import polars as pl

from nudgenet.errors import NudgeError, recording_warnings
from nudgenet.examples import tables
from nudgenet.features.inference import fit_encoder
from nudgenet.io import files
from nudgenet.io.tables import Table, open_table
from nudgenet.parsing.cells import as_categorical
from nudgenet.playground.messages import MAX_UNPACKED_BYTES
from nudgenet.playground.points import PATTERNS, points
from nudgenet.settings import read_options

_FIRST_INPUTS, _FIRST_WIDTH = 20, 10  # How many inputs to start with: in all, and for one column.


class Source:
    """A table, a first choice of its columns, and the Python that gets it again.

    `plane` names the two columns to plot, when the others are worked out from them.
    """

    def __init__(
        self,
        name: str,
        table: Table,
        code: str,
        imports: str = "",
        targets: tuple[str, ...] = (),
        plane: tuple[str, ...] = (),
    ) -> None:
        self.name, self.table, self.plane = name, table, plane
        self.code, self.imports = code, imports
        self.warnings: list[str] = []  # From reading it.
        encoder, cells, self.left_out = fit_encoder(table, table.names, {}, slice(None))
        if len(encoder.columns) < 2:
            raise NudgeError(
                f"{name} needs at least two columns that vary: one to predict, and one to "
                "predict it from. Check that it is a table, with the names in its first row."
            )
        self.kinds = {column.name: column.kind for column in encoder.columns}
        self.cells = {
            column.name: as_categorical(own) if column.form == "words" else own
            for column, own in zip(encoder.columns, cells, strict=True)
        }
        self._widths = {
            name: len(place.numbers) + len(place.codes)
            for name, place in zip(self.kinds, encoder.places, strict=True)
        }
        self.targets = targets or (max(reversed(self.kinds), key=self._suits_a_target),)

    def _suits_a_target(self, name: str) -> bool:
        return self.kinds[name] in ("number", "category") and self._widths[name] <= _FIRST_WIDTH

    def first_inputs(self, targets: tuple[str, ...]) -> tuple[str, ...]:
        """As many columns, from the left, as make a clear drawing."""
        others = [name for name in self.kinds if name not in targets]
        chosen, room = [], _FIRST_INPUTS
        for name in others:
            if self._widths[name] <= min(room, _FIRST_WIDTH):
                chosen.append(name)
                room -= self._widths[name]
        return self.plane or tuple(chosen or others[:1])


@lru_cache(maxsize=16)
def built_in(name: str, noise: float, seed: int) -> Source:
    if name in PATTERNS:
        code = f"points({name!r}, noise={noise}, seed={seed})"
        imports = "from nudgenet.playground.points import points"
        return Source(name, open_table(points(name, noise, seed)), code, imports, plane=("x", "y"))
    if name not in ("houses", "films"):
        raise NudgeError(f"No table called {name!r} is open. Choose one, or drop a file here.")
    targets = tables.FILM_TARGETS if name == "films" else ()
    imports = f"from nudgenet.examples.tables import {name}"
    return Source(name, open_table(getattr(tables, name)(600)), f"{name}(600)", imports, targets)


def from_path(path: str, options: Mapping[str, Any]) -> Source:
    code = ", ".join([repr(path), *(f"{name}={value!r}" for name, value in options.items())])
    with recording_warnings() as heard:
        source = Source(Path(path).name, open_table(path, read_options(options)), code)
    source.warnings = list(map(str, heard))
    return source


def _unpacked_size(path: Path, content: bytes) -> int:
    """Roughly, and never counted far past the limit. Reading will explain a damaged file."""
    with suppress(NudgeError, zipfile.BadZipFile), files.reading(path):
        if content.startswith(files.GZIP):
            with gzip.open(path) as packed:
                return packed.seek(MAX_UNPACKED_BYTES + 1)
        if content.startswith(files.WORKBOOK):
            with zipfile.ZipFile(path) as archive:
                return sum(part.file_size for part in archive.infolist())
        if files.is_parquet(content, path.name):
            rows = pl.scan_parquet(content)
            return 8 * len(rows.collect_schema()) * rows.select(pl.len()).collect().item()
    return len(content)


def from_upload(name: str, content: bytes) -> Source:
    """Of the name, only an ending such as `.csv.gz` reaches the file system."""
    ending = re.findall(r"(?:\.[a-z]{1,8}){0,2}\Z", name.lower())[0]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table" + ending)
        path.write_bytes(content)
        if _unpacked_size(path, content) > MAX_UNPACKED_BYTES:
            raise NudgeError(
                f"{name} unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB, the page's limit. "
                "Open it with: nudgenet playground FILE"
            )

        def renamed(message: object) -> str:
            return str(message).replace(str(path), path.name).replace(path.name, name)

        try:
            with recording_warnings() as heard:
                source = Source(name, open_table(path), repr(name))
        except NudgeError as error:
            raise NudgeError(renamed(error)) from error
    source.warnings = list(map(renamed, heard))
    return source
