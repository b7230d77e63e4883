"""What to train, given the effort and the size of the histories."""

from typing import NamedTuple

import numpy as np

from nudgenet.engine import RankingRecipe


class Recipe(NamedTuple):
    network: RankingRecipe
    n_steps: int
    learning_rate: float


class Plan(NamedTuple):
    """Each candidate trains without the held-out choices. The best is trained again on all."""

    candidates: list[Recipe]
    reach: int
    n_refits: int
    n_held_out_users: int


class _Effort(NamedTuple):
    width: int
    window: int
    reach: int
    epochs: float
    steps: tuple[int, int]  # The fewest, and the number past which they grow more slowly.
    learning_rate: float
    decays: tuple[float, ...]
    n_refits: int
    n_held_out_users: int


_EFFORTS = {
    "fast": _Effort(32, 64, 40, 2, (60, 200), 0.03, (0.3,), 1, 400),
    "balanced": _Effort(128, 128, 100, 9, (220, 4_000), 0.0125, (0.07, 1.2), 2, 2_000),
    "best": _Effort(128, 128, 300, 20, (500, 20_000), 0.01, (0.03, 0.2, 0.8, 2.5), 4, 5_000),
}
_LARGE_CATALOG = 40_000  # Past it, networks are half as wide: a list costs items times units.


def make_plan(effort: str, lengths: np.ndarray, n_items: int) -> Plan:
    """`lengths` are the histories'. An epoch draws each once, or once for each window on it."""
    own, batch_size = _EFFORTS[effort], RankingRecipe().batch_size
    n_steps = own.epochs * np.maximum(lengths[lengths > 1] / own.window, 1).sum() / batch_size
    fewest, plenty = own.steps
    n_steps = max(fewest, min(n_steps, (n_steps * plenty) ** 0.5), n_steps / own.epochs)
    width = max(own.width // 2, 32) if n_items > _LARGE_CATALOG else own.width
    networks = [RankingRecipe(width, window=own.window, decay=decay) for decay in own.decays]
    candidates = [Recipe(network, int(n_steps), own.learning_rate) for network in networks]
    return Plan(candidates, own.reach, own.n_refits, own.n_held_out_users)
