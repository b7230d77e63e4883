"""Model selection: recipes trained on the same folds, and the ensemble weight that each earns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nudgenet.data.dataset import Dataset
from nudgenet.data.folds import Fold
from nudgenet.engine import row_losses
from nudgenet.runtime.runner import Runner
from nudgenet.targets import heads_of
from nudgenet.targets.significance import CLEARLY, paired_gain
from nudgenet.training.inputs.choice import InputChoice
from nudgenet.training.inputs.sample import constant_outputs
from nudgenet.training.member import Member
from nudgenet.training.recipe import Recipe

# A candidate this many standard errors behind keeps 61% of the best one's weight.
_TOLERANCE_ALONE, _TOLERANCE_BLENDED = 2.5, 1.5
_CLOSE_SHARES = (0.4, 0.3, 0.2)
_EXCESS = 0.05  # Of the best loss. So much more counts as at least one standard error.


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


class HeldOut:
    """The held-out rows of some folds, fold after fold."""

    def __init__(self, folds: Sequence[Fold], dataset: Dataset) -> None:
        rows, examples = held_out_rows(folds), dataset.examples
        self.sizes = np.array([len(fold.held_out.rows) for fold in folds])
        self._heads = heads_of(dataset.targets)
        self._answers = examples.targets[rows], examples.weights[rows]

    def losses(self, outputs: np.ndarray) -> np.ndarray:
        return row_losses(self._heads, outputs, *self._answers).sum(axis=1)

    @cached_property
    def _loss_of_guessing(self) -> float:
        if not self.sizes.any():
            return 0.0
        return float(self.losses(constant_outputs(self._heads, *self._answers)).mean())

    def unexplained(self, loss: float) -> float:
        """A mean loss as a share of that of guessing, from 0 to 1."""
        return loss / self._loss_of_guessing if 0 <= loss < self._loss_of_guessing else 1.0


def _best_epoch(members: list[Member], sizes: np.ndarray) -> int:
    curves = [member.stopping.validation_losses for member in members]
    if not (n_epochs := min(map(len, curves))):
        return members[0].stopping.best_epoch
    pooled = sizes @ np.array([curve[:n_epochs] for curve in curves])
    return n_epochs - int(pooled[::-1].argmin())


def _outputs_at(members: list[Member], epoch: int) -> np.ndarray:
    return np.concatenate([member.held_out_outputs[epoch] for member in members])


def choose_epoch(members: list[Member], held_out: HeldOut, may_overfit: bool = False) -> int:
    """For a member of each fold: the last, unless the best, which is partly luck, clearly wins."""
    best, last = _best_epoch(members, held_out.sizes), members[0].stopping.epoch
    if not all(each.ran_to_the_end for each in members):
        return best
    gain = paired_gain(*(held_out.losses(_outputs_at(members, at)) for at in (best, last)))
    if gain > CLEARLY and not may_overfit:
        return best
    for member in members:
        member.keep_last_epoch()
    return last


def _candidate(
    recipe: Recipe, members: list[Member], choices: Sequence[InputChoice], held_out: HeldOut
) -> Candidate:
    outputs = _outputs_at(members, epoch := choose_epoch(members, held_out, recipe.fits_closely))
    return Candidate(recipe, members, choices, epoch, outputs, held_out.losses(outputs))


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
    held_out = HeldOut(folds, dataset)
    by_recipe = [members[first : first + n_folds] for first in range(0, len(members), n_folds)]
    return [
        _candidate(recipe, own, choices, held_out)
        for recipe, own in zip(recipes, by_recipe, strict=True)
        if all(member.is_finished for member in own)
    ]


def _weights(losses: Sequence[np.ndarray], tolerance: float) -> list[float]:
    best = min(losses, key=np.sum)
    # A few wild rows can blur a test, yet a loss that is much higher is still behind.
    excess = np.array([each.sum() - best.sum() for each in losses]) / (abs(best.sum()) + 1e-100)
    behind = np.maximum([paired_gain(best, each) for each in losses], excess / _EXCESS).clip(0, 99)
    weights = np.exp(-((behind / tolerance) ** 2) / 2)
    return (weights / weights.sum()).tolist()


def with_ensemble_weights(candidates: Sequence[Candidate], held_out: HeldOut) -> list[Candidate]:
    """Each is judged half and half with an average of the best, as it would serve in the model.

    A long fit is noisy by itself, and averaging cancels that noise.
    """
    alone = _weights([each.losses for each in candidates], _TOLERANCE_ALONE)
    average = sum(weight * each.outputs for weight, each in zip(alone, candidates, strict=True))
    blended = [held_out.losses((each.outputs + average) / 2) for each in candidates]
    weights = _weights(blended, _TOLERANCE_BLENDED)
    return [replace(each, weight=weight) for each, weight in zip(candidates, weights, strict=True)]


def with_close_fits(
    weighted: list[Candidate], close: Sequence[Candidate], held_out: HeldOut
) -> list[Candidate]:
    """They join with as much weight as costs new rows nothing, since rows that recur gain by it."""
    if not close:
        return weighted
    weights = [each.weight for each in weighted]
    usual = np.average([each.outputs for each in weighted], axis=0, weights=weights)
    closely = np.mean([each.outputs for each in close], axis=0)
    usual_loss = held_out.losses(usual).sum()
    for share in _CLOSE_SHARES:
        if held_out.losses((1 - share) * usual + share * closely).sum() <= usual_loss:
            weight = sum(weights) * share / (1 - share) / len(close)
            return weighted + [replace(each, weight=weight) for each in close]
    return weighted
