"""Model selection: recipes trained on the same folds, and the ensemble weight that each earns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nudgenet.data.dataset import Dataset
from nudgenet.data.folds import Fold
from nudgenet.engine import row_losses
from nudgenet.runtime.runner import Runner
from nudgenet.targets import heads_of
from nudgenet.targets.significance import paired_gain
from nudgenet.training.inputs.choice import InputChoice
from nudgenet.training.member import Member
from nudgenet.training.recipe import Recipe

_TOLERANCE = 1.5  # A recipe this many standard errors behind keeps 61% of the best one's weight.


@dataclass(frozen=True)
class Candidate:
    recipe: Recipe
    members: list[Member]  # One per fold.
    choices: Sequence[InputChoice]  # Likewise.
    best_epoch: int  # For the folds together, since each one's own would flatter it.
    outputs: np.ndarray  # For the held-out rows, fold after fold, at that epoch.
    losses: np.ndarray  # Of each of those rows.
    weight: float = 1.0  # In the ensemble.

    @property
    def loss(self) -> float:
        return float(self.losses.sum()) / max(len(self.losses), 1)


def held_out_rows(folds: Sequence[Fold]) -> np.ndarray:
    return np.concatenate([fold.held_out.rows for fold in folds])


def _best_epoch(members: list[Member], folds: list[Fold]) -> int:
    curves = [member.stopping.validation_losses for member in members]
    if not (n_epochs := min(map(len, curves))):
        return members[0].stopping.best_epoch
    sizes = np.array([len(fold.held_out.rows) for fold in folds])
    pooled = sizes @ np.array([curve[:n_epochs] for curve in curves])
    return n_epochs - int(pooled[::-1].argmin())


def _candidate(
    recipe: Recipe,
    members: list[Member],
    choices: Sequence[InputChoice],
    folds: list[Fold],
    dataset: Dataset,
) -> Candidate:
    epoch, rows, examples = _best_epoch(members, folds), held_out_rows(folds), dataset.examples
    outputs = np.concatenate([member.held_out_outputs[epoch] for member in members])
    answers = examples.targets[rows], examples.weights[rows]
    losses = row_losses(heads_of(dataset.targets), outputs, *answers).sum(axis=1)
    return Candidate(recipe, members, choices, epoch, outputs, losses)


def fit_candidates(
    recipes: Sequence[Recipe],
    choices: Sequence[InputChoice],
    folds: list[Fold],
    dataset: Dataset,
    seed: tuple[int, ...],
    runner: Runner,
    part: float,
    is_optional: bool = False,
) -> list[Candidate]:
    """A candidate for each recipe or, if they are optional, for each that there was time for."""
    n_folds = len(folds)
    members = [
        Member(
            recipe,
            dataset.schema,
            fold.n_training_rows,
            (*seed, i, j),
            keeps_every_epoch=n_folds > 1,
            choice=choices[j],
        )
        for i, recipe in enumerate(recipes)
        for j, fold in enumerate(folds)
    ]
    members = runner.run(members, folds * len(recipes), part, is_optional)
    by_recipe = [members[first : first + n_folds] for first in range(0, len(members), n_folds)]
    return [
        _candidate(recipe, own, choices, folds, dataset)
        for recipe, own in zip(recipes, by_recipe, strict=True)
        if all(member.is_finished for member in own)
    ]


def with_ensemble_weights(candidates: list[Candidate]) -> list[Candidate]:
    best = min(candidates, key=lambda candidate: candidate.loss)
    behind = np.array([paired_gain(best.losses, each.losses) for each in candidates])
    weights = np.exp(-((behind / _TOLERANCE) ** 2) / 2)
    shares = (weights / weights.sum()).tolist()
    return [replace(each, weight=share) for each, share in zip(candidates, shares, strict=True)]
