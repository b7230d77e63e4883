"""What a trained model consists of: all that its file holds."""

from collections.abc import Sequence
from dataclasses import dataclass

from nudgenet.engine import Net
from nudgenet.features.encoder import Encoder
from nudgenet.model.summary import Summary
from nudgenet.targets import Target


@dataclass(frozen=True, eq=False, repr=False)
class ModelState:
    encoder: Encoder
    targets: Sequence[Target]
    members: Sequence[Net]
    shares: Sequence[float]  # Each member's weight in the average.
    summary: Summary

    def __post_init__(self) -> None:
        shares = tuple(map(float, self.shares))
        vars(self).update(targets=tuple(self.targets), members=tuple(self.members), shares=shares)
