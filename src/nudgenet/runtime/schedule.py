"""How many rows a task is to train on, and its learning rate along the way."""

import numpy as np
from msgspec import Struct

_WARM_UP = 0.05  # Of the steps.


class Schedule(Struct):
    """A short warm-up, then a straight line down to zero at `rows_scheduled`.

    Training ends at `rows_planned`, which may be sooner, without changing that line.
    """

    batch_size: int
    learning_rate: float
    rows_scheduled: int
    rows_planned: int
    rows_done: int = 0
    rows_allowed: int | None = None  # When time is short, this replaces `rows_scheduled`.

    @property
    def rows_to_go(self) -> int:
        return min(self.rows_planned, self.rows_allowed or self.rows_planned) - self.rows_done

    def rates(self, n_rows: int) -> np.ndarray:
        """The learning rate for each batch of the next rows."""
        starts = np.arange(self.rows_done, self.rows_done + n_rows, self.batch_size)
        end = self.rows_allowed or self.rows_scheduled
        warming = (starts + self.batch_size) / (_WARM_UP * end)
        return self.learning_rate * np.minimum(warming, 1 - starts / end)

    def shorten(self, share: float) -> None:
        """Do only this share of what remains, with the learning rate at zero by then."""
        allowed = self.rows_done + int(share * (self.rows_planned - self.rows_done))
        self.rows_allowed = max(allowed, self.batch_size) if share < 1 else None

    def stop(self) -> None:
        self.rows_planned = self.rows_done
