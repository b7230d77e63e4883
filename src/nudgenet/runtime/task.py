"""All that the runtime knows of the work that it runs."""

from typing import Any, Protocol, Self

import numpy as np

from nudgenet.runtime.schedule import Schedule


class Task(Protocol):
    """Picklable state, whose result never depends on how its steps were sliced.

    Its `data` is passed in at each call, so that many tasks can share one copy.
    """

    schedule: Schedule

    @property
    def is_finished(self) -> bool: ...

    @property
    def latest_losses(self) -> tuple[float | None, float | None]:
        """On training rows and on held-out ones."""

    @property
    def cost_per_row(self) -> float:
        """Roughly, in multiply-adds."""

    def validation_cost(self, data: Any) -> float:
        """Of scoring it once more, which it must do to finish."""

    def advance(self, data: Any, n_steps: int) -> Self:
        """Take up to `n_steps` more steps. Returns itself, so that a remote worker can reply."""

    def state(self) -> dict[str, np.ndarray]:
        """All that sets it apart from a new task made with the same arguments."""

    def restore(self, state: dict[str, np.ndarray], data: Any) -> None:
        """Raises LookupError, TypeError or ValueError if the state does not fit."""
