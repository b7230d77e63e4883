"""Choosing recipes for a table, and training the members that the model averages."""

from concurrent.futures import Executor
from dataclasses import dataclass, fields, replace

import numpy as np

from nudgenet.engine.net import Net
from nudgenet.model.summary import History
from nudgenet.settings import Settings
from nudgenet.training.material import Material
from nudgenet.training.member import Member
from nudgenet.training.recipe import Recipe
from nudgenet.training.running import Watcher, run
from nudgenet.training.splits import Splitter


@dataclass(frozen=True)
class Ensemble:
    nets: list[Net]
    shares: list[float]
    history: list[History]
    held_out_rows: np.ndarray
    held_out_outputs: np.ndarray  # Each row's, from networks that never trained on it.


def grow(
    material: Material, settings: Settings, executor: Executor, watcher: Watcher | None
) -> Ensemble:
    explicit = {
        option.name: value
        for option in fields(Recipe)
        if (value := getattr(settings, option.name, None)) is not None
    }
    n_members = settings.members or {"fast": 2, "balanced": 4, "best": 16}[settings.effort]
    epochs = int(np.clip(2e6 / material.n_rows, 2, 16 if settings.effort == "fast" else 48))
    batch_size = int(np.clip(material.n_rows // 32, 16, 128))
    recipe = replace(Recipe(epochs=epochs, batch_size=batch_size), **explicit)
    share = 1 / 8 if settings.validation is None else settings.validation
    splitter = Splitter(material, share, settings.seed)
    folds = [splitter.fold(index) for index in range(n_members)]
    members = [
        Member(
            recipe, material.encoder, material.targets, fold.n_training_rows, (settings.seed, index)
        )
        for index, fold in enumerate(folds)
    ]
    members = run(members, folds, executor, watcher)
    totals = np.zeros((material.n_rows, members[0].held_out_outputs.shape[1]))
    counts = np.zeros(material.n_rows)
    for member, fold in zip(members, folds, strict=True):
        totals[fold.held_out.rows] += member.held_out_outputs
        counts[fold.held_out.rows] += 1
    rows = np.flatnonzero(counts)
    return Ensemble(
        [member.best for member in members],
        [1 / n_members] * n_members,
        [member.history for member in members],
        rows,
        totals[rows] / counts[rows, None],
    )
