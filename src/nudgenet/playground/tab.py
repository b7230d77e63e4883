"""All that one browser tab has open: its files, its table, and the models of it."""

import itertools
import threading
from pathlib import Path
from typing import Any, NamedTuple

from nudgenet.errors import NudgeError, recording_warnings
from nudgenet.playground import comparing, messages, sources
from nudgenet.playground.messages import Answer
from nudgenet.playground.real_model import RealModel
from nudgenet.playground.small_network import SmallNetwork
from nudgenet.playground.sources import Source
from nudgenet.playground.transfers import Transfer, stem_of

_UPLOAD_NUMBERS = itertools.count(1)
_RECENT_UPLOADS = 3


class Given(NamedTuple):
    """The table of the command line. It is read once for all tabs, unless one reads it anew."""

    path: Path
    options: dict[str, Any]
    source: Source

    @classmethod
    def read(cls, path: str, options: dict[str, Any]) -> "Given":
        return cls(Path(path), options, _read(Path(path), options, {}))


def _read(file: Transfer | Path, options: dict[str, Any], kinds: dict[str, Any]) -> Source:
    with recording_warnings() as held:
        origin = sources.from_file(file, options)
    return Source(origin, kinds, held)


def _held(part: Any, problem: str) -> Any:
    if part is None:
        raise NudgeError(problem)
    return part


class Tab:
    """A request that fails leaves it as it was. Hold `lock` to use it."""

    def __init__(self, given: Given | None) -> None:
        self.lock, self._given = threading.Lock(), given
        self._uploads: dict[int, Transfer] = {}
        self._own_upload: int | None = None  # The last that opened, which is never dropped.
        self._opened: tuple[object, Source] | None = None
        self._small: SmallNetwork | None = None
        self._real: RealModel | None = None
        self._comparison: comparing.Comparison | None = None
        self._downloads: dict[str, Transfer] = {}

    @property
    def small(self) -> SmallNetwork:
        return _held(self._small, "The server no longer has this tab's network. Reset to go on.")

    @property
    def real(self) -> RealModel:
        return _held(self._real, "The server no longer has this tab's model. Train it again.")

    @property
    def comparison(self) -> comparing.Comparison:
        return _held(self._comparison, "The server no longer has these points. Reload the page.")

    def add_upload(self, upload: Transfer) -> Answer:
        number = next(_UPLOAD_NUMBERS)
        self._uploads[number] = upload
        for old in {*list(self._uploads)[:-_RECENT_UPLOADS]} - {self._own_upload}:
            del self._uploads[old]
        return {"file": number}

    def _upload(self, number: int | None) -> Transfer:
        found = self._uploads.get(number or 0)
        return _held(found, "The page no longer has that file. Drop it here again.")

    def download(self, kind: str) -> Transfer | None:
        return self._downloads.get(kind) or (self._real.downloads.get(kind) if self._real else None)

    def _read(self, data: messages.Data) -> Source:
        options = data.reading.options()
        if data.table != "own":
            origin = sources.built_in(data.table, data.noise, data.seed)
            return Source(origin, data.kinds)
        if data.file is None and (given := self._given):
            is_as_given = not (options or data.kinds)
            options = given.options | options
            return given.source if is_as_given else _read(given.path, options, data.kinds)
        source = _read(self._upload(data.file), options, data.kinds)
        self._own_upload = data.file
        return source

    def _source(self, data: messages.Data) -> Source:
        which = data.file if data.table == "own" else (data.noise, data.seed)
        key = data.table, which, data.reading, data.kinds
        if not self._opened or self._opened[0] != key:
            self._opened = key, self._read(data)
        return self._opened[1]

    def check(self, address: messages.Address) -> Answer:
        return address.refused() | {
            "has_own": self._given is not None,
            "max_bytes": messages.MAX_UPLOAD_BYTES,
        }

    def open(self, data: messages.Data) -> Answer:
        return self._source(data).outline(data)

    def build(self, request: messages.Build) -> Answer:
        """Start again, with a new small network."""
        self._small = SmallNetwork(self._source(request.setup), request.setup, self._small)
        return self._small.look(request.view) | {"scene": self._small.scene()}

    def take_home(self, _: None) -> Answer:
        """The small network's file, and the Python that makes the same model."""
        file = Transfer(f"{stem_of(self.small.source.name)}_playground.nudge")
        self.small.experiment.model().save(file.path)
        self._downloads["network"] = file
        return {"file_name": file.name, "python": self.small.python(file.name)}

    def scatter(self, request: messages.Scatter) -> Answer:
        if request.lesson:
            self._comparison = comparing.lesson()
        else:
            self._comparison = comparing.of_table(self._source(request), request)
        return self._comparison.scene()

    def fit(self, data: messages.Data) -> Answer:
        """Start training the real model."""
        real = RealModel(self._source(data), data)
        self.close()
        self._real = real
        return real.progress()

    def predict(self, request: messages.Predict) -> Answer:
        return self.real.predict(self._upload(request.file), request.reading)

    def close(self) -> None:
        if self._real:
            self._real.fitting.cancel()
