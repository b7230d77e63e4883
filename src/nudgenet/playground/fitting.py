"""`train` and `report`, in a process of their own.

There, their warnings cannot mix with another tab's, they hold up no drawing, and running out of
memory does not end the server.
"""

import multiprocessing
import signal
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from nudgenet.errors import NudgeError, NudgeWarning, recording_warnings
from nudgenet.insight.report import report
from nudgenet.io.tables import Table
from nudgenet.runtime.runner import Progress
from nudgenet.training.train import train

_FAILED = "Training ended unexpectedly, perhaps for lack of memory. The terminal may say why."


def _fit(pipe: Any, model_path: Path, report_path: Path) -> None:
    """Sends (field of `Fitting`, value) as it goes. Anything that it receives means stop."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The server ends it.

    def watch(progress: Progress) -> None:
        pipe.send(("done", progress.done))
        if pipe.poll():
            pipe.send(("is_cut_short", True))
            raise StopIteration

    with suppress(ConnectionError, EOFError):  # The server has gone.
        table, options = pipe.recv()
        try:
            with recording_warnings() as held:
                model = train(table, progress=watch, **options)
            model.save(model_path)
            pipe.send(("warnings", held))
            pipe.send(("stage", "reporting"))
            with recording_warnings():  # The report prints its own.
                report(model, table, report_path)
        except NudgeError as error:
            pipe.send(("error", error))
        else:
            pipe.send(("stage", "finished"))


class Fitting:
    """It starts at once. Its stage is training, reporting and then finished, or else stopped."""

    def __init__(
        self, table: Table, options: dict[str, Any], model_path: Path, report_path: Path
    ) -> None:
        self.stage, self.is_cut_short, self._is_cancelled = "training", False, False
        self.done: float | None = None  # None until the table has been prepared.
        self.warnings: list[NudgeWarning] = []
        self.error: NudgeError | None = None
        context = multiprocessing.get_context("spawn")  # Polars' threads do not survive a fork.
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(
            target=_fit, args=(theirs, model_path, report_path), daemon=True
        )
        self._process.start()
        theirs.close()
        threading.Thread(target=self._listen, args=(table, options), daemon=True).start()

    def _listen(self, table: Table, options: dict[str, Any]) -> None:
        with suppress(OSError, EOFError), self._pipe:
            self._pipe.send((table, options))
            while True:
                setattr(self, *self._pipe.recv())
        if self.stage != "finished" and not self._is_cancelled:
            self.error = self.error or NudgeError(_FAILED)

    def stop(self) -> None:
        """Finish with the best model so far, as Ctrl-C does. Before there is one, just end."""
        if self.stage == "training" and self.done is None:
            self.cancel()
        elif self.stage == "training":
            with suppress(OSError):
                self._pipe.send(None)

    def cancel(self) -> None:
        self._is_cancelled, self.stage = True, "stopped"
        self._process.kill()
        self._process.join()
