"""How far networks' outputs move when a row takes one part from another row."""

from collections.abc import Callable, Sequence

import numpy as np

from nudgenet.engine import Inputs, Net, predict_together
from nudgenet.insight.mixing import Mixer
from nudgenet.insight.variants import Variants
from nudgenet.workers import workers_for

_MOST_STUDIED, _GLANCE_ROWS = 200, 8


def mean_shifts(
    mixer: Mixer,
    nets: Sequence[Net],
    shares: Sequence[float],
    rows: Inputs,
    rng: np.random.Generator,
    measure: Callable[[np.ndarray], np.ndarray] = np.asarray,
) -> np.ndarray:
    """(n_parts, n_measures). `measure` is a function of the networks' average outputs."""
    rows = rows.take(rng.permutation(rows.n_rows))
    donors = rows.take(np.arange(rows.n_rows) - 1)
    before = measure(predict_together(nets, shares, rows))

    def shifts_in(n_rows: int, parts: np.ndarray) -> np.ndarray:
        own, others = rows.take(slice(n_rows)), donors.take(slice(n_rows))
        variants = Variants(mixer.encoder, nets, shares, own)

        def shifts(_: None, some: np.ndarray) -> np.ndarray:
            after = measure(variants.predict(*mixer.swap(own, others, some)))
            return np.abs(after.reshape(len(some), own.n_rows, -1) - before[:n_rows]).mean(axis=1)

        batches = mixer.neighbours(parts, own.n_rows, before.shape[1])
        with workers_for() as workers:
            return np.vstack(list(workers.map_together(shifts, None, batches)))

    if mixer.n_parts <= _MOST_STUDIED:
        return shifts_in(rows.n_rows, np.arange(mixer.n_parts))
    # On a wide table a glance at every part finds those that deserve all the rows.
    found = shifts_in(_GLANCE_ROWS, np.arange(mixer.n_parts))
    studied = leading_parts(found, _MOST_STUDIED)
    found[studied] = shifts_in(rows.n_rows, studied)
    return found


def leading_parts(values: np.ndarray, count: int) -> np.ndarray:
    """In order: those nearest to being the largest for some measure. (n_parts, n_measures)"""
    sizes = np.abs(values)
    standing = (sizes / sizes.max(axis=0).clip(1e-30)).max(axis=1)
    return np.sort(np.argsort(-standing, kind="stable")[:count])
