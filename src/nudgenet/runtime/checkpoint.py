"""A file from which a killed run carries on. It holds arrays and JSON, never a pickle.

A run replays exactly, so the file needs only the state of each stage's tasks.
"""

import hashlib
import logging
import time
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from nudgenet.errors import NudgeError
from nudgenet.io.writing import check_writable, replacing
from nudgenet.runtime.task import Task

_SHORTEST_GAP = 1.0  # Seconds.
_WORK_PER_SAVE = 30  # Times as long as saving takes.


def fingerprint_of(parts: Iterable[Any]) -> np.ndarray:
    """Of bytes and contiguous arrays."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return np.frombuffer(digest.digest(), np.uint8)


class Checkpoint:
    def __init__(self, path: Path, fingerprint: np.ndarray) -> None:
        check_writable(path)
        self._path, self._stage = path, -1
        self._due = time.monotonic() + _SHORTEST_GAP
        self._arrays: dict[str, Any] = self._load() if path.exists() else {"run": fingerprint}
        if not np.array_equal(self._arrays["run"], fingerprint):
            raise NudgeError(
                f"{path} is the checkpoint of another table, other settings or another version of "
                "nudgenet. Repeat that run to resume it, or delete the file to start afresh."
            )
        if path.exists():
            logging.getLogger("nudgenet").info(f"Resuming from {path}.")

    def _damaged(self) -> NudgeError:
        return NudgeError(
            f"{self._path} is damaged, or is not a checkpoint. Name another file, or delete it."
        )

    def _load(self) -> dict[str, np.ndarray]:
        try:
            with self._path.open("rb") as file, np.lib.npyio.NpzFile(file) as saved:
                return {"run": saved["run"], **saved}
        except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
            raise self._damaged() from error

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def begin_stage(self, tasks: Sequence[Task], data: Sequence[Any]) -> None:
        """Bring new tasks to where the last run left them, if it came this far."""
        self._stage += 1
        states: dict[int, dict[str, np.ndarray]] = {}
        try:
            for key, array in self._arrays.items():
                if key.startswith(f"{self._stage}/"):
                    _, task, name = key.split("/")
                    states.setdefault(int(task), {})[name] = array
            for index, state in states.items():
                tasks[index].restore(state, data[index])
        except (LookupError, TypeError, ValueError) as error:
            raise self._damaged() from error

    def save(self, tasks: Sequence[Task]) -> None:
        """None of them may be running."""
        started = time.monotonic()
        for index, task in enumerate(tasks):
            for name, array in task.state().items():
                self._arrays[f"{self._stage}/{index}/{name}"] = array.copy()
        with replacing(self._path) as draft, draft.open("wb") as file:
            np.savez(file, **self._arrays)
        now = time.monotonic()
        self._due = now + max(_SHORTEST_GAP, _WORK_PER_SAVE * (now - started))

    def remove(self) -> None:
        self._path.unlink(missing_ok=True)
