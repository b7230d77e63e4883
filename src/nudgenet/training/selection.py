"""A race between recipes on the same held-out rows, and the trust that each one earns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from nudgenet.data.dataset import Dataset
from nudgenet.data.splits import Fold
from nudgenet.engine import row_losses
from nudgenet.runtime.runner import Runner
from nudgenet.targets.kinds import heads_of
from nudgenet.training.member import Member
from nudgenet.training.recipe import Recipe

_DOUBT = 1.5  # A recipe this many standard errors behind keeps 61% of the winner's trust.


@dataclass(frozen=True)
class Entry:
    recipe: Recipe
    racers: list[Member]  # One per fold.
    best_epoch: int  # For the folds together, since each one's own would flatter it.
    outputs: np.ndarray  # For the held-out rows, fold after fold, at that epoch.
    losses: np.ndarray  # Of each of those rows.
    trust: float = 1.0

    @property
    def loss(self) -> float:
        return float(self.losses.sum()) / max(len(self.losses), 1)


def _best_epoch(racers: list[Member], folds: list[Fold]) -> int:
    n_epochs = min(len(racer.validation_losses) for racer in racers)
    curves = [racer.validation_losses[:n_epochs] for racer in racers]
    pooled = np.array([len(fold.held_out.rows) for fold in folds]) @ np.array(curves)
    return n_epochs - int(pooled[::-1].argmin()) if n_epochs else racers[0].best_epoch


def errors_behind(losses: np.ndarray, rival: np.ndarray) -> float:
    """In standard errors. Paired by row, so what both find hard cancels out."""
    if not len(behind := losses - rival):
        return 0.0
    return float(behind.mean() / (behind.std() / len(behind) ** 0.5 + 1e-100))


def with_trust(entries: list[Entry]) -> list[Entry]:
    winner = min(entries, key=lambda entry: entry.loss)
    behind = np.array([errors_behind(entry.losses, winner.losses) for entry in entries])
    trust = np.exp(-((behind / _DOUBT) ** 2) / 2)
    shares = (trust / trust.sum()).tolist()
    return [replace(entry, trust=share) for entry, share in zip(entries, shares, strict=True)]


def held_out_rows(folds: list[Fold]) -> np.ndarray:
    return np.concatenate([fold.held_out.rows for fold in folds])


def _entry(recipe: Recipe, team: list[Member], folds: list[Fold], dataset: Dataset) -> Entry:
    epoch, rows, examples = _best_epoch(team, folds), held_out_rows(folds), dataset.examples
    nothing = np.empty((0, team[0].best.shape.widths[-1]), np.float32)
    outputs = np.concatenate([racer.held_out_outputs.get(epoch, nothing) for racer in team])
    answers = examples.targets[rows], examples.weights[rows]
    losses = row_losses(heads_of(dataset.targets), outputs, *answers).sum(axis=1)
    return Entry(recipe, team, epoch, outputs, losses)


def race(
    recipes: Sequence[Recipe],
    folds: list[Fold],
    dataset: Dataset,
    seed: tuple[int, ...],
    runner: Runner,
    part: float,
    is_optional: bool = False,
) -> list[Entry]:
    """An entry for each recipe, or in an optional race for each that there was time for."""
    encoder, targets, n_folds = dataset.encoder, dataset.targets, len(folds)
    starters = [
        Member(recipe, encoder, targets, fold.n_training_rows, (*seed, i, j), None, n_folds > 1)
        for i, recipe in enumerate(recipes)
        for j, fold in enumerate(folds)
    ]
    finishers = runner.run(starters, folds * len(recipes), part, is_optional)
    teams = [finishers[first : first + n_folds] for first in range(0, len(finishers), n_folds)]
    return [
        _entry(recipe, team, folds, dataset)
        for recipe, team in zip(recipes, teams, strict=True)
        if all(racer.is_finished for racer in team)
    ]
