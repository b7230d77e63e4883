"""A model's average prediction for its training rows, which is where explanations start."""

from dataclasses import replace

import numpy as np
from msgspec import structs

from nudgenet.data.folds import Splits
from nudgenet.model.model import Model

_FEWEST_ROWS, _MOST_ROWS, _ONE_IN = 1024, 16_384, 8
_MOST_SORTED, _MOST_OUTPUTS = 2**16, 2**22


def _stratified(targets: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows spread over the targets' values, and how many each stands for.

    They are closest at the ends, where a long tail or a rare class would make a sample err.
    """
    pool = np.arange(len(targets))
    if len(targets) > _MOST_SORTED:
        pool = np.random.default_rng(0).integers(len(targets), size=_MOST_SORTED)
    in_order = pool[np.lexsort(targets[pool].T[::-1])]
    edges = np.unique(np.rint(len(pool) * np.sin(np.linspace(0, np.pi / 2, count + 1)) ** 2))
    return in_order[((edges[:-1] + edges[1:]) // 2).astype(int)], np.diff(edges)


def with_average_predictions(model: Model, splits: Splits) -> Model:
    """Past 1,024 rows they are estimated, so as to cost far less than an epoch."""
    examples = splits.whole().training[0].examples  # A block is a fair sample of its table.
    n_rows, n_outputs = len(examples.targets), model.members[0].shape.widths[-1]
    enough = max(_FEWEST_ROWS, min(n_rows // _ONE_IN, _MOST_ROWS, _MOST_OUTPUTS // n_outputs))
    inputs, weights = examples.inputs, np.ones(n_rows)
    if n_rows > enough:
        rows, weights = _stratified(examples.targets, enough)
        inputs = inputs.take(rows)
    averages: dict[str, float] = {}
    for target, outputs in zip(model.targets, model.outputs(inputs), strict=True):
        own = np.average(target.outcome_values(outputs), axis=0, weights=weights)
        averages |= zip(target.outcomes, own.tolist(), strict=True)
    if not np.isfinite(list(averages.values())).all():  # JSON could not hold them.
        return model
    return replace(model, summary=structs.replace(model.summary, average_predictions=averages))
