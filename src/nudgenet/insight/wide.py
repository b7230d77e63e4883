"""Shapley values among hundreds of parts or more, where following whole orders takes too long.

A context is a donor that has taken a random set of the row's parts. A part's value is its average
effect when it alone is switched in a context, and such variants are quick to predict.
"""

import math

import numpy as np

from nudgenet.engine import Inputs
from nudgenet.insight.mixing import Mixer
from nudgenet.insight.outcomes import Outcomes
from nudgenet.insight.shapley import Background, Shapley, with_total
from nudgenet.insight.shifts import leading_parts
from nudgenet.insight.variants import Variants
from nudgenet.model.model import Model

_N_LEADING = 64  # The parts that are measured with every donor.
_ROUGH, _ROUGH_SWITCHES = 8, 128  # The rest get an eighth of the samples, or fewer if very many.


class WideExplainer:
    def __init__(self, model: Model, mixer: Mixer, background: Background, samples: int) -> None:
        self._model, self._mixer, self._outcomes = model, mixer, Outcomes(model)
        self._background, self._samples = background, samples

    def _switching(
        self, shapley: Shapley, row: Inputs, background: Background, n_pairs: int, parts: np.ndarray
    ) -> np.ndarray:
        """(n_parts, n_outcomes). A context and its opposite are exact for terms of two parts."""
        mixer, model, rng = self._mixer, self._model, np.random.default_rng(shapley.seed)
        donors, weights = background
        each = np.arange(donors.n_rows).repeat(math.ceil(n_pairs / donors.n_rows))
        shares = (rng.permutation(len(each))[:, None] + 0.5) / len(each)
        kept = rng.random((len(each), mixer.n_parts), np.float32) < shares
        kept, each = np.vstack([kept, ~kept]), np.tile(each, 2)
        contexts = mixer.mix(row, donors.take(each), kept)
        opposites = contexts.take(np.roll(np.arange(len(kept)), len(kept) // 2))
        variants = Variants(model.encoder, model.members, model.shares, contexts)
        before = shapley.predict(contexts)

        def effects(_: None, some: np.ndarray) -> np.ndarray:
            switched = variants.predict(*mixer.swap(contexts, opposites, some))
            after = self._outcomes.from_average(switched).reshape(len(some), *before.shape)
            signed = np.where(kept.T[some], -1, 1) * weights[each]
            return (signed[..., None] * (after - before)).mean(axis=1)

        batches = mixer.neighbours(parts, *before.shape)
        return np.vstack(list(shapley.workers.map_together(effects, None, batches)))

    def values(self, shapley: Shapley, row: Inputs, total: np.ndarray) -> np.ndarray:
        """(n_parts, n_outcomes), adding up to `total`. A few donors find the leading parts."""
        parts, background = np.arange(self._mixer.n_parts), self._background
        n_pairs = math.ceil(self._samples / max(_ROUGH, len(parts) / _ROUGH_SWITCHES))
        few = Background.even(background.few(n_pairs))
        values = self._switching(shapley, row, few, n_pairs, parts)
        leading = leading_parts(values, _N_LEADING)
        rest = np.delete(parts, leading)
        values[leading] = self._switching(shapley, row, background, self._samples, leading)
        # Their errors add up, so the total of the rest is measured too.
        both = shapley.values(self._mixer.in_two(rest), row, background, self._samples)
        values[rest] = with_total(values[rest], both[0, 1])
        return with_total(values, total)
