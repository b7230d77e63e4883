"""An additive model: a bent line for each number and a level for each category that matters."""

from collections.abc import Sequence

import numpy as np

_BENDS = (0, 0.1, 0.35, 0.65, 0.9, 1)  # Quantiles.
_MOST_CANDIDATES, _MOST_TERMS = 24, 12
_WORTHWHILE = 0.04  # The share of the remaining squared error that a term must explain.
_DISTINCT = 0.15  # That share for a number that all but repeats the chosen ones.
_SIGNIFICANT = 4.0  # Its F statistic.


def _inverse_gram(basis: np.ndarray) -> np.ndarray:
    """basis : (..., n_terms, n_rows). Unlike `@`, einsum wakes no BLAS threads to spin on."""
    gram = np.einsum("...an,...bn->...ab", basis, basis)
    return np.linalg.inv(gram + np.eye(gram.shape[-1]) * (1e-9 * gram + 1e-30))


def _ramps(series: np.ndarray) -> np.ndarray:
    """For each series, a centred ramp between each pair of neighbouring bends."""
    places = (np.array(_BENDS) * (series.shape[1] - 1)).astype(int)
    bends = np.sort(series)[:, places, None]
    widths = np.diff(bends, axis=1)
    ramps = series[:, None] - bends[:, :-1]
    ramps *= np.divide(1, widths, where=widths > 1e-100, out=np.zeros_like(widths))
    np.clip(ramps, 0, 1, out=ramps)
    return ramps - ramps.mean(axis=2, keepdims=True)


class Terms:
    """The candidates, which a target's two scales share.

    series : (n_series, n_rows), with no gaps; codes : (n_categories, n_rows), from 0
    """

    def __init__(
        self,
        series: np.ndarray,
        codes: Sequence[np.ndarray],
        numbers: list[int],
        response: np.ndarray,
    ) -> None:
        """Of the series that `numbers` lists, the first and the likeliest others are candidates."""
        self.series, self.codes = series, codes
        self.counts = [np.bincount(own) for own in codes]
        if len(numbers) > _MOST_CANDIDATES:
            centred = series[numbers] - series[numbers].mean(axis=1, keepdims=True)
            strengths = np.abs(np.einsum("sn,n->s", centred, response)) / centred.std(axis=1)
            strengths[0] = np.inf
            numbers = [numbers[at] for at in np.argsort(-strengths)[:_MOST_CANDIDATES]]
        self.numbers, self.ramps = numbers, _ramps(series[numbers])
        centred = series[numbers] - series[numbers].mean(axis=1, keepdims=True)
        self.lines = centred / centred.std(axis=1, keepdims=True)
        self._inverses = _inverse_gram(self.ramps)

    def explained_by_numbers(self, response: np.ndarray) -> np.ndarray:
        moments = np.einsum("san,n->sa", self.ramps, response)
        return np.einsum("sa,sab,sb->s", moments, self._inverses, moments)

    def levels(self, index: int, response: np.ndarray) -> np.ndarray:
        """The mean response at each value of a category."""
        return np.bincount(self.codes[index], response) / self.counts[index].clip(1)


class AdditiveModel:
    """Terms are added greedily, after those that are given, and then fitted together.

    So of columns that repeat each other, one speaks for all, unless what parts them matters.
    """

    def __init__(
        self,
        terms: Terms,
        response: np.ndarray,
        series: Sequence[int] = (),
        categories: Sequence[int] = (),
    ) -> None:
        self.terms, self.residuals = terms, response - response.mean()
        self.variance = float(response.var()) + 1e-300
        zeros, self._inverse = np.zeros(len(response)), np.empty((0, 0))
        self.bent = dict.fromkeys(series, zeros)  # Each chosen term's part of each row.
        self.levelled = dict.fromkeys(categories, zeros)
        self._refit(2)
        # Numbers come first: a new town's distance from the city says what its name cannot.
        for n_categories in (0, len(terms.codes)):
            for _ in range(_MOST_TERMS):
                if not self._add_best(n_categories):
                    break
                self._refit(1)
        self._refit(4 if self.levelled else 0)

    def _explained_apart(self) -> np.ndarray:
        """By a line in what each candidate does not share with the chosen numbers."""
        terms = self.terms
        lines = terms.lines
        chosen = lines[[terms.numbers.index(index) for index in self.bent]]
        shared = np.einsum("sn,an->sa", lines, chosen)
        squares = np.einsum("sn,sn->s", lines, lines)
        apart = squares - np.einsum("sa,ab,sb->s", shared, _inverse_gram(chosen), shared)
        return np.einsum("sn,n->s", lines, self.residuals) ** 2 / np.maximum(
            apart, 1e-4 * squares + 1e-300
        )

    def _add_best(self, n_categories: int) -> bool:
        terms, residuals = self.terms, self.residuals
        squares, options = float(np.einsum("n,n", residuals, residuals)), []
        apart = self._explained_apart()
        by_numbers = np.maximum(
            terms.explained_by_numbers(residuals), apart * (apart > _DISTINCT * squares)
        )
        for index, explained in zip(terms.numbers, by_numbers, strict=True):
            options += [(explained, len(_BENDS) - 1, self.bent, index)] * (index not in self.bent)
        for index in (each for each in range(n_categories) if each not in self.levelled):
            explained = (terms.levels(index, residuals) ** 2 * terms.counts[index]).sum()
            options.append(
                (explained, int(np.count_nonzero(terms.counts[index])) - 1, self.levelled, index)
            )
        best, most = None, _WORTHWHILE * squares + 1e-12 * len(residuals)
        for explained, n_weights, chosen, index in options:
            noise = (squares - explained) / max(len(residuals) - n_weights - 1, 1)
            if (
                explained > _SIGNIFICANT * n_weights * noise
                and explained - n_weights * noise > most
            ):
                best, most = (chosen, index), explained - n_weights * noise
        if best:
            best[0][best[1]] = np.zeros(len(residuals))
        return bool(best)

    def _refit(self, n_sweeps: int) -> None:
        """Backfitting: each category in turn, and then all the numbers at once."""
        ramps = self.terms.ramps[[self.terms.numbers.index(index) for index in self.bent]]
        basis = ramps.reshape(-1, len(self.residuals))
        if len(self._inverse) != len(basis):
            self._inverse = _inverse_gram(basis)
        for _ in range(n_sweeps):
            for index, part in self.levelled.items():
                partial = self.residuals + part
                self.levelled[index] = self.terms.levels(index, partial)[self.terms.codes[index]]
                self.residuals = partial - self.levelled[index]
            if self.bent:
                partial = self.residuals + sum(self.bent.values())
                weights = (self._inverse * np.einsum("an,n->a", basis, partial)).sum(axis=1)
                parts = np.einsum("sa,san->sn", weights.reshape(len(ramps), -1), ramps)
                self.bent = dict(zip(self.bent, parts, strict=True))
                self.residuals = partial - sum(self.bent.values())

    def partial(self, index: int) -> np.ndarray:
        """The response, less what every other term explains."""
        return self.residuals + self.bent[index]

    def straight_residuals(self) -> np.ndarray:
        """What is left if each number's term had to be a straight line, in it or its logarithm."""
        partial, rows = self.residuals + sum(self.bent.values()), [np.ones(len(self.residuals))]
        for values in (self.terms.series[index] for index in self.bent):
            rows += [values, np.log(values)] if values.min() > 0 else [values]
        basis = np.array([rows[0], *(row - row.mean() for row in rows[1:])])
        weights = (_inverse_gram(basis) * np.einsum("an,n->a", basis, partial)).sum(axis=1)
        return partial - np.einsum("a,an->n", weights, basis)
