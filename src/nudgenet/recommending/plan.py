"""What to train, given the effort and the size of the histories."""

from typing import NamedTuple

import numpy as np

from nudgenet.engine import RankingRecipe


class Recipe(NamedTuple):
    network: RankingRecipe
    n_steps: int
    learning_rate: float


class Plan(NamedTuple):
    """Candidates train without the held-out choices. Each has a recipe for its refits, on all."""

    candidates: list[Recipe]
    refits: list[Recipe]
    n_refits: int
    reach: int  # How far apart in a history two items may be, to be companions.
    n_sampled: int
    n_held_out_users: int


class _Effort(NamedTuple):
    """
    steps: the fewest, and the number past which they grow more slowly than the histories
    decays: each candidate's, as a factor on the usual one
    trial: a candidate's share of a refit's steps
    """

    width: int
    n_sampled: int
    window: int
    epochs: float
    steps: tuple[int, int]
    learning_rate: float
    decays: tuple[float, ...]
    trial: float
    n_refits: int
    n_held_out_users: int


_EFFORTS = {
    "fast": _Effort(48, 512, 64, 3, (80, 300), 0.022, (1,), 1, 1, 400),
    "balanced": _Effort(128, 256, 256, 16, (350, 3_000), 0.009, (0.4, 2.5), 0.35, 4, 2_000),
    "best": _Effort(128, 512, 256, 24, (400, 20_000), 0.0075, (0.2, 0.6, 1.5, 3), 0.5, 6, 5_000),
}
_LARGE_CATALOG = 40_000  # Past it, there are fewer hidden units: a list costs items times units.
_BATCH_SIZE = 32
_CHOICES_PER_DRAW = 128
_USERS_AT_UNIT_DECAY, _USUAL_DECAYS = 700, (0.05, 0.7)  # Fewer users are sooner memorised.


def make_plan(effort: str, lengths: np.ndarray, n_items: int) -> Plan:
    """`lengths` are the histories'. An epoch draws each once, or a long one several times."""
    own, lengths = _EFFORTS[effort], lengths[lengths > 1]
    per_epoch = np.maximum(lengths / _CHOICES_PER_DRAW, 1).sum() / _BATCH_SIZE
    (fewest, plenty), wanted = own.steps, own.epochs * per_epoch
    n_steps = int(max(fewest, per_epoch, min(wanted, (wanted * plenty) ** 0.5)))
    width, n_refits = own.width, own.n_refits
    if n_items > _LARGE_CATALOG and n_refits > 1:
        width, n_refits = width // 2, n_refits // 2
    usual = float(np.clip(_USERS_AT_UNIT_DECAY / max(len(lengths), 1), *_USUAL_DECAYS))

    networks = [RankingRecipe(width, _BATCH_SIZE, own.window, decay=usual * x) for x in own.decays]
    refits = [Recipe(network, n_steps, own.learning_rate) for network in networks]
    trial = int(n_steps * own.trial), own.learning_rate / own.trial**0.7
    candidates = [Recipe(network, *trial) for network in networks]
    reach = own.window * 3 // 4
    return Plan(candidates, refits, n_refits, reach, own.n_sampled, own.n_held_out_users)
