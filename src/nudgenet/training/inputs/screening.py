"""Which columns show any sign of mattering. A network would only memorise the others."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from nudgenet.engine import Inputs
from nudgenet.features.encoder import Encoder

_BINS, _COARSE = 32, 4  # A number is tested in this many bins, in their merges, and as a line.
_FALSE_KEEPS = 0.1  # Useless columns that may be expected to pass.
_FALSE_PRODUCTS = 0.02  # Likewise, pairs of them.
_FEWEST_USELESS = 6  # So few do no harm, and may matter in a way that no test here sees.
_MOST_CROSSED = 500  # Numbers, of which each is also tested times every other.
_CERTAIN = 5.0  # Standard errors.
_NORMAL = NormalDist()


class Evidence(NamedTuple):
    """For each of some columns."""

    scores: np.ndarray  # In standard errors.
    chances: np.ndarray  # That noise would go with the residuals as well as it does.

    @property
    def threshold(self) -> float:
        """The more columns look like noise, the stricter. Half of those have chances above 0.5."""
        n_useless = 2 * np.count_nonzero(self.chances > 0.5)
        return _FALSE_KEEPS / n_useless if n_useless >= _FEWEST_USELESS else 1.0


def _standardised(residuals: np.ndarray) -> np.ndarray:
    deviations = residuals.std(axis=1, keepdims=True)
    return (residuals / (deviations + 1e-100))[deviations[:, 0] > 0]


def _unevenness(sums: np.ndarray, counts: np.ndarray, kurtosis: float) -> np.ndarray:
    """How far the bins' mean residuals differ, in standard errors. Bins are on the last axis.

    It is a chi-squared test, widened where bins hold few of a rare class's rows.
    """
    inverses = np.divide(1, counts, where=counts > 0, out=np.zeros(counts.shape))
    freedom = np.maximum(np.count_nonzero(counts, axis=-1) - 1, 1)
    variance = (2 * freedom + max(kurtosis - 3, 0) * inverses.sum(axis=-1)) / freedom**2
    ratio = (sums**2 * inverses).sum(axis=-1) / freedom
    return (np.cbrt(ratio) - 1 + variance / 9) / np.sqrt(variance / 9)  # Wilson and Hilferty.


def _ranks(encoder: Encoder, inputs: Inputs) -> np.ndarray:
    """Each number from 0 to 1: its position, or whether it is above its least. A row for each."""
    scaler, numbers = encoder.scaler, inputs.numbers.T
    curves = np.array(scaler.curves + [-1] * (scaler.n_numbers - len(scaler.curves)), int)
    ranks = np.empty((scaler.n_numbers, inputs.n_rows), np.float32)
    ranks[curves >= 0] = inputs.positions.T
    flags = numbers[np.flatnonzero(curves < 0)]
    ranks[curves < 0] = flags > flags.min(axis=1, keepdims=True)
    return ranks


def _number_scores(ranks: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """The best of three tests for each number, and each row of `residuals`."""
    offsets = np.arange(len(ranks))[:, None] * _BINS
    bins = ((ranks * (_BINS - 1e-3)).astype(np.intp) + offsets).ravel()
    counts = np.bincount(bins, minlength=offsets.size * _BINS).reshape(-1, _BINS)
    line = (
        np.arange(_BINS) - (counts * np.arange(_BINS)).sum(axis=1, keepdims=True) / ranks.shape[1]
    )
    line_size = np.sqrt((counts * line**2).sum(axis=1)) + 1e-100
    scores = [np.full(len(ranks), -np.inf)]
    for own in residuals:
        if np.max(scores, axis=0).min() > _CERTAIN:
            break
        sums = np.bincount(bins, np.tile(own, len(ranks)), counts.size).reshape(counts.shape)
        coarse_sums, coarse_counts = (
            each.reshape(len(ranks), -1, _COARSE).sum(axis=2) for each in (sums, counts)
        )
        kurtosis = float(np.square(own * own).mean())
        slope = _unevenness((sums * line).sum(axis=1, keepdims=True), line_size[:, None] ** 2, 3)
        scores += [
            slope,
            _unevenness(coarse_sums, coarse_counts, kurtosis),
            _unevenness(sums, counts, kurtosis),
        ]
    return np.max(scores, axis=0)


def _category_score(codes: np.ndarray, residuals: np.ndarray) -> float:
    counts = np.bincount(codes)
    return max(
        float(_unevenness(np.bincount(codes, own), counts, np.square(own * own).mean()))
        for own in residuals
    )


def _acts_in_a_product(ranks: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """Two numbers can matter together, and neither alone."""
    if not 1 < len(ranks) <= _MOST_CROSSED:
        return np.zeros(len(ranks), bool)
    centred = ranks - ranks.mean(axis=1, keepdims=True)
    weighted = centred * residuals[0].astype(np.float32)
    scores = abs(weighted @ centred.T) / np.sqrt(weighted**2 @ (centred**2).T + 1e-20)
    np.fill_diagonal(scores, 0)
    return scores.max(axis=1) > _NORMAL.inv_cdf(1 - _FALSE_PRODUCTS / len(ranks) ** 2)


def evidence_for(
    encoder: Encoder, columns: Sequence[int], inputs: Inputs, residuals: np.ndarray
) -> Evidence:
    """residuals : (n_outputs, n_rows)"""
    evidence = Evidence(np.zeros(len(columns)), np.ones(len(columns)))
    if not len(residuals := _standardised(residuals)):
        return evidence
    ranks, scores = _ranks(encoder, inputs), np.zeros(encoder.scaler.n_numbers)
    if numbers := [at for column in columns for at in encoder.indices[column].numbers]:
        scores[numbers] = _number_scores(ranks[numbers], residuals)
        if scores[numbers].min() < _CERTAIN:
            scores = np.maximum(scores, _CERTAIN * _acts_in_a_product(ranks, residuals))
    for at, indices in enumerate(encoder.indices[column] for column in columns):
        if indices.slots:
            codes = inputs.codes[:, indices.slots.start] - indices.codes.start
            score, n_tests = _category_score(codes, residuals), len(residuals)
        else:  # A number's three tests overlap, and count as two.
            score, n_tests = (
                scores[indices.numbers].max(),
                2 * len(residuals) * len(indices.numbers),
            )
        evidence.scores[at], evidence.chances[at] = score, 1 - _NORMAL.cdf(score) ** n_tests
    return evidence
