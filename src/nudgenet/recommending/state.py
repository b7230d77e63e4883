"""All that a trained recommender holds. None of it is about a user."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from nudgenet.engine import RankingNet
from nudgenet.errors import warn
from nudgenet.model.provenance import Provenance
from nudgenet.phrasing import count_of
from nudgenet.recommending.catalog import Catalog
from nudgenet.recommending.histories import Roles


class Validation(Struct, frozen=True):
    """The scores of top-ten lists, on choices that the scoring network never trained on."""

    n_users: int
    scores: dict[str, float]
    popular: dict[str, float]  # Of listing the most popular items.
    beats_popularity: bool


class Summary(Struct, frozen=True):
    n_users: int
    n_choices: int
    by_time: bool  # Whether the held-out choices were each user's latest.
    validation: Validation | None  # None if no user had two choices.
    provenance: Provenance | None = None

    def warn_if_no_better_than_popularity(self) -> None:
        if self.validation is None:
            problem = "No choice could be held out, so the lists are unchecked."
        elif not self.validation.beats_popularity:
            problem = (
                f"For {count_of(self.validation.n_users, 'user')} with held-out choices, the lists "
                "are not clearly better than the most popular items."
            )
        else:
            return
        warn(f"{problem} More users, or more choices for each, would help.", cause="popularity")


@dataclass(frozen=True, repr=False, eq=False)
class RecommenderState:
    """
    n_likes: for each item, how many users chose it and did not dislike it
    recency: a choice with n later ones counts 1 / (1 + recency * n)
    """

    roles: Roles
    catalog: Catalog
    net: RankingNet
    n_likes: np.ndarray
    recency: float
    summary: Summary
