"""What learners of every kind do to be saved part way, and carry on."""

from collections.abc import Mapping

import numpy as np


class Resumable:
    n_steps: int

    def _arrays(self) -> dict[str, np.ndarray]:
        """Views of all that a step changes."""
        raise NotImplementedError

    def state_dict(self) -> dict[str, np.ndarray]:
        """All that sets it apart from a new learner made with the same arguments. Not copies."""
        return self._arrays() | {"n_steps": np.array([self.n_steps])}

    def load_state_dict(self, state: Mapping[str, np.ndarray]) -> None:
        """Other names are ignored. Raises KeyError or ValueError for a state that does not fit."""
        for name, array in self._arrays().items():
            array[:] = state[name].reshape(array.shape)
        self.n_steps = int(state["n_steps"].item())
