"""Opening a saved model of either kind."""

import os
from typing import Any

from nudgenet.model import model
from nudgenet.model.file import TABLE, kind_of


def load(path: str | os.PathLike[str]) -> Any:
    """Open a saved `Model` or `Recommender`. Opening one never runs code from the file."""
    if kind_of(path) == TABLE:
        return model.load(path)
    from nudgenet.recommending.file import load_state
    from nudgenet.recommending.recommender import Recommender

    return Recommender(**vars(load_state(path)))
