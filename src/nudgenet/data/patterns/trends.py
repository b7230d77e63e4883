"""How fast a target is moving with time: in the whole table, and for each value of a category."""

from typing import NamedTuple

import numpy as np

_N_BINS = 40
_HALF_LIVES = (1 / 3, 1 / 10)  # In spans: for the long trend, and for the recent one.
_ORIGINS, _HORIZON = np.linspace(-0.6, -0.1, 11), 0.26
_GROUP_HALF_LIFE = 1 / 4
_DOUBT = 2.0  # A slope of this many standard errors is halved.
_GROUPS_DIFFER = 0.01  # The share of the squared error that their slopes must explain.


class Slopes(NamedTuple):
    """Per span of time, on the scale of the target's logit."""

    long: float = 0.0
    recent: float = 0.0


class TrackRecord(NamedTuple):
    """How those slopes would have done from several earlier times, on the stretch after each.

    moves : (2, n_points), what the long and the recent slope foretold
    noise : the mean square of `actual` that no trend could have foretold
    """

    moves: np.ndarray
    actual: np.ndarray
    distances: np.ndarray
    noise: float

    def losses(self, shares: np.ndarray) -> np.ndarray:
        """shares : (n_choices, 2), of each slope to carry on"""
        return ((np.einsum("cs,sn->cn", shares, self.moves) - self.actual) ** 2).mean(axis=1)

    def wander(self, shares: np.ndarray) -> float:
        """How far the true slope has tended to lie from the one that was carried on."""
        excess = max(float(self.losses(shares[None])[0]) - self.noise, 0)
        return (excess / float(np.mean(self.distances**2))) ** 0.5


class _Stretches(NamedTuple):
    """The mean of each stretch of time, since close rows err together. The last ends at 0."""

    times: np.ndarray
    means: np.ndarray
    counts: np.ndarray
    noise: np.ndarray  # The variance of each mean.

    @classmethod
    def of(cls, ages: np.ndarray, partial: np.ndarray) -> "_Stretches":
        _, bins, counts = np.unique(
            np.minimum((1 - ages) * _N_BINS, _N_BINS - 1).astype(int),
            return_inverse=True,
            return_counts=True,
        )
        times, means = (np.bincount(bins, own) / counts for own in (-ages, partial))
        steps = np.diff(partial[np.argsort(ages)])  # Between neighbours, which no trend parts far.
        return cls(times, means, counts, np.mean(steps**2) / 2 / counts)

    def slope(self, half_life: float) -> float:
        """Weighted towards the latest, and shrunk by its own standard error."""
        half_life = max(half_life * -self.times[0], float(np.median(np.diff(self.times))))
        weights = np.minimum(self.counts, np.median(self.counts)) * 0.5 ** (-self.times / half_life)
        weights /= weights.sum()
        x, y = self.times - weights @ self.times, self.means - weights @ self.means
        influence = weights * x / (weights @ x**2)
        slope, n_effective = influence @ y, 1 / (weights @ weights)
        scatter = weights @ (y - slope * x) ** 2 * n_effective / np.maximum(n_effective - 2, 1)
        variance = influence**2 @ np.maximum(scatter, self.noise)
        return float(slope**3 / (slope**2 + _DOUBT**2 * variance + 1e-300))

    def slopes(self) -> Slopes:
        return Slopes(*map(self.slope, _HALF_LIVES)) if len(self.times) > 1 else Slopes()

    def track_record(self) -> TrackRecord | None:
        points = []
        for last in dict.fromkeys(np.searchsorted(self.times, _ORIGINS).tolist()):
            distances = self.times - self.times[min(last, len(self.times) - 1)]
            if last < 1 or not (ahead := (distances > 0) & (distances <= _HORIZON)).any():
                continue
            known = _Stretches(distances[: last + 1], *(own[: last + 1] for own in self[1:]))
            moves = np.outer(known.slopes(), distances[ahead])
            noise = self.noise[ahead] + self.noise[last]
            points.append(
                np.vstack([moves, self.means[ahead] - self.means[last], distances[ahead], noise])
            )
        if not points:
            return None
        long, recent, actual, distances, noise = np.hstack(points)
        return TrackRecord(np.array([long, recent]), actual, distances, float(noise.mean()))


def fit_slopes(ages: np.ndarray, partial: np.ndarray) -> tuple[Slopes, TrackRecord | None]:
    """`ages` run from 0 at the last time to 1 at the first."""
    stretches = _Stretches.of(ages, partial)
    return stretches.slopes(), stretches.track_record()


def group_slopes(
    ages: np.ndarray, residuals: np.ndarray, codes: np.ndarray
) -> tuple[float, np.ndarray]:
    """The share of squared error that a slope for each code explains, and those slopes.

    They are shrunk towards zero by how much of their scatter is noise (empirical Bayes).
    """
    weights = 0.5 ** (ages / _GROUP_HALF_LIFE)

    def total(values: np.ndarray | float) -> np.ndarray:
        return np.bincount(codes, weights * values)

    mass = total(1.0) + 1e-300
    x, y = (own - (total(own) / mass)[codes] for own in (-ages, residuals))
    moments, n_rows = total(x * x), np.bincount(codes)
    is_fitted = (moments > 1e-9 * mass) & (n_rows > 2)
    if is_fitted.sum() < 2:
        return 0.0, np.zeros(len(mass))
    moments = np.where(is_fitted, moments, np.inf)
    slopes = total(x * y) / moments
    left = total((y - slopes[codes] * x) ** 2) / mass * n_rows / np.maximum(n_rows - 2, 1)
    noise = (
        np.average(left[is_fitted], weights=mass[is_fitted]) * total(weights * x * x) / moments**2
    )
    trust = 1 / (noise[is_fitted] + np.median(noise[is_fitted]) + 1e-100) ** 2
    scatter = max(np.average((slopes**2 - noise)[is_fitted], weights=trust), 0)
    explained = scatter * moments[is_fitted].sum() / (total(y * y).sum() + 1e-300)
    is_clear = scatter > 2 * np.median(noise[is_fitted]) * (2 / is_fitted.sum()) ** 0.5
    if not is_clear or explained < _GROUPS_DIFFER:
        return 0.0, np.zeros(len(mass))
    return float(explained), slopes * scatter / (scatter + noise)
