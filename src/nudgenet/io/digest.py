"""One SHA-256 of a whole table. Saved models hold these, so the definitions may never change.

docs/audit.md states them. Nothing is parsed, so better parsing leaves a digest as it was.
"""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from nudgenet.io.files import reading
from nudgenet.io.folders import files_in, is_table_file
from nudgenet.io.tables import Table
from nudgenet.parsing.cells import EXACT_UP_TO, Categorical, Cells, is_dates
from nudgenet.workers import workers_for

FILE, FOLDER, VALUES = "file", "folder", "values"
FEWEST_ROWS = 10  # The digest of fewer would come close to a fingerprint of one.
_BYTES_AT_ONCE, _ROWS_WORTH_THREADS = 2**20, 50_000


def stored_path(source: Any) -> Path | None:
    """The file or folder that a table is, unless it is a frame or a pipe."""
    if not isinstance(source, str | os.PathLike) or str(source) == "-":
        return None
    path = Path(source).expanduser()
    return path if path.is_file() or path.is_dir() else None


def _of_file(path: Path, has_time: Callable[[], bool]) -> str | None:
    digest = hashlib.sha256()
    with reading(path), path.open("rb") as file:
        while chunk := file.read(_BYTES_AT_ONCE):
            if not has_time():
                return None
            digest.update(chunk)
    return digest.hexdigest()


def digest_of_path(path: Path, has_time: Callable[[], bool] = lambda: True) -> str | None:
    """Of a file's bytes, or of what `sha256sum` lists for a folder's tables. None if time ends."""
    if not path.is_dir():
        return (own := _of_file(path, has_time)) and f"{FILE}:{own}"
    tables = filter(is_table_file, files_in(path))
    by_name = {os.fsencode(file.relative_to(path).as_posix()): file for file in tables}
    listing = hashlib.sha256()
    for name, file in sorted(by_name.items()):
        if not (own := _of_file(file, has_time)):
            return None
        listing.update(b"%b  %b\n" % (own.encode(), name))
    return f"{FOLDER}:{listing.hexdigest()}"


def _in_order_of_appearance(labels: Categorical) -> tuple[list[Any], np.ndarray]:
    """Each library numbers the labels in its own way, and may list some that no row has."""
    n_rows, n_labels = len(labels), len(labels.values)
    first_rows = np.full(n_labels + 1, n_rows)  # The last is that of the gaps.
    np.minimum.at(first_rows, labels.codes, np.arange(n_rows))
    order = np.argsort(first_rows[:-1], kind="stable")
    used = order[first_rows[order] < n_rows].tolist()
    return [labels.values[code] for code in used], labels.per_row(order.argsort(), -1, "<i4")


def _canonical(cells: Cells) -> tuple[Any, np.ndarray]:
    """A column's kind or labels, and its array, whichever library held it."""
    if isinstance(cells, Categorical):
        return _in_order_of_appearance(cells)
    if is_dates(cells):
        return "dates", cells.astype("<M8[us]", copy=False).view("<i8")
    if cells.dtype.kind == "i" and max(int(cells.max()), -int(cells.min())) > EXACT_UP_TO:
        return "integers", cells.astype("<i8", copy=False)
    # A gap's bits depend on the processor and on the sum that made it.
    is_gap = np.isnan(cells)
    numbers = np.where(is_gap, np.nan, cells) if is_gap.any() else cells
    return "numbers", numbers.astype("<f8", copy=False)


def _of_column(table: Table, name: str) -> bytes:
    kind, array = _canonical(table.cells(name))
    digest = hashlib.sha256(json.dumps([name, kind], default=str).encode())
    digest.update(np.ascontiguousarray(array).data)
    return digest.digest()


def digest_of_values(table: Table, threads: int | None = None) -> str:
    """Of every column's name and cells. The order of the rows counts, and not the columns'."""
    names = sorted(table.names)
    if table.n_rows < _ROWS_WORTH_THREADS:
        columns = [_of_column(table, name) for name in names]
    else:
        with workers_for(threads=threads) as workers:
            columns = list(workers.map_together(_of_column, table, names))
    return f"{VALUES}:{hashlib.sha256(b''.join(columns)).hexdigest()}"


def digest_of(source: Any, table: Table, threads: int | None = None) -> str | None:
    """`table` is the `source`, opened. One of very few rows has no digest."""
    if table.n_rows < FEWEST_ROWS:
        return None
    path = stored_path(source)
    return digest_of_path(path) if path else digest_of_values(table, threads)
