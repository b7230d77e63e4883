"""A race between recipes on the same held-out rows, and the trust that each one earns."""

from dataclasses import dataclass

import numpy as np

from nudgenet.engine.losses import row_losses
from nudgenet.model.targets import heads_of
from nudgenet.training.material import Material
from nudgenet.training.member import Member
from nudgenet.training.recipe import Recipe
from nudgenet.training.running import Runner
from nudgenet.training.splits import Fold

_DOUBT = 2.0  # A recipe this many standard errors behind keeps 61% of the winner's trust.


@dataclass(frozen=True)
class Entry:
    recipe: Recipe
    racers: list[Member]  # One per fold.
    best_epoch: int  # For the folds together, since each one's own would flatter it.
    outputs: np.ndarray  # For the held-out rows, fold after fold, at that epoch.
    trust: float


def _best_epoch(racers: list[Member], folds: list[Fold]) -> int:
    n_epochs = min(len(racer.validation_losses) for racer in racers)
    curves = [racer.validation_losses[:n_epochs] for racer in racers]
    pooled = np.array([len(fold.held_out.rows) for fold in folds]) @ np.array(curves)
    return n_epochs - int(pooled[::-1].argmin()) if n_epochs else racers[0].best_epoch


def _trust(losses: np.ndarray) -> np.ndarray:
    """From (n_recipes, n_rows) losses. Paired by row, so what all find hard cancels out."""
    if not losses.size:
        return np.full(len(losses), 1 / len(losses))
    behind = losses - losses[losses.mean(axis=1).argmin()]
    errors = behind.std(axis=1) / losses.shape[1] ** 0.5 + 1e-100
    trust = np.exp(-((behind.mean(axis=1) / errors / _DOUBT) ** 2) / 2)
    return trust / trust.sum()


def held_out_rows(folds: list[Fold]) -> np.ndarray:
    return np.concatenate([fold.held_out.rows for fold in folds])


def race(
    recipes: tuple[Recipe, ...],
    folds: list[Fold],
    material: Material,
    seed: int,
    runner: Runner,
    part: float,
) -> list[Entry]:
    encoder, targets, n_folds = material.encoder, material.targets, len(folds)
    starters = [
        Member(recipe, encoder, targets, fold.n_training_rows, (seed, 0, i, j), None, n_folds > 1)
        for i, recipe in enumerate(recipes)
        for j, fold in enumerate(folds)
    ]
    finishers = runner.run(starters, folds * len(recipes), part)
    teams = [finishers[first : first + n_folds] for first in range(0, len(finishers), n_folds)]
    epochs = [_best_epoch(team, folds) for team in teams]
    nothing = np.empty((0, finishers[0].best.shape.widths[-1]), np.float32)
    outputs = [
        np.concatenate([racer.held_out_outputs.get(epoch, nothing) for racer in team])
        for team, epoch in zip(teams, epochs, strict=True)
    ]
    examples = material.examples
    answers = examples.targets[held_out_rows(folds)], examples.weights[held_out_rows(folds)]
    losses = [row_losses(heads_of(targets), own, *answers).sum(axis=1) for own in outputs]
    trust = _trust(np.array(losses)).tolist()
    return [Entry(*parts) for parts in zip(recipes, teams, epochs, outputs, trust, strict=True)]
