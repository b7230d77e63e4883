"""`importance`: which columns a model leans on."""

from typing import Any

import numpy as np

from nudgenet.insight.mixing import Groups, Mixer
from nudgenet.insight.outcomes import Outcomes
from nudgenet.insight.rows import background_of
from nudgenet.insight.shifts import mean_shifts
from nudgenet.model.model import Model
from nudgenet.settings import Settings

_FEWEST_ROWS = 10  # Among fewer, a column that matters may well not vary.


def importance(
    model: Model, table: Any = None, *, groups: Groups | None = None, seed: int = 0, **options: Any
) -> dict[str, dict[str, float]]:
    """By target, largest first: how far a prediction moves, on average, when one column takes
    another row's value.

    It is in the target's units. For a class it is the probability that changes hands. The table
    needs no answers. Without one of at least 10 rows, they are drawn from the model's summaries.
    """
    outcomes, mixer = Outcomes(model), Mixer(model.encoder, groups)
    rng = np.random.default_rng(Settings(seed=seed).seed)
    rows = background_of(model, table, mixer.n_rows_to_shift, rng, options)
    if rows.n_rows < _FEWEST_ROWS:
        rows = background_of(model, None, mixer.n_rows_to_shift, rng, options)
    shifts = mean_shifts(mixer, model.members, model.shares, rows, rng, outcomes.from_average)
    by_target = {}
    for target in model.targets:
        own = outcomes.indices_of(target)
        # Among many classes, what one gains is counted again where the others lose it.
        sizes = shifts[:, own].sum(axis=1) / min(len(own), 2)
        pairs = zip(mixer.parts, sizes.tolist(), strict=True)
        by_target[target.name] = dict(sorted(pairs, key=lambda pair: -pair[1]))
    return by_target
