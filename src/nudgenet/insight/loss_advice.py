"""Which loss suits a table, from each one's errors on held-out rows, and why, in words."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from nudgenet.phrasing import loss_name
from nudgenet.targets.significance import paired_gain

_ROBUST = ("huber", "mae")  # The others aim at the mean.
_CLEARLY = 2.5  # Standard errors.
_SMALLEST_GAIN = 0.03  # A smaller one could be the luck of the starting weights.


def _clear_gain(ours: np.ndarray, theirs: np.ndarray, weights: np.ndarray, power: int) -> float:
    """The share by which our errors beat theirs, in MAE or RMSE, or zero if that could be luck."""
    own, other = weights * np.abs(ours) ** power, weights * np.abs(theirs) ** power
    if abs(lead := paired_gain(own, other)) <= _CLEARLY:
        return 0.0
    gain = 1 - (min(own.sum(), other.sum()) / max(own.sum(), other.sum())) ** (1 / power)
    return float(np.copysign(gain, lead)) if gain >= _SMALLEST_GAIN else 0.0


@dataclass(frozen=True)
class Contest:
    errors: Mapping[str, np.ndarray]  # By loss. NaN for a row that it left out.
    weights: np.ndarray
    default: str
    worst_share: float
    is_mostly_zero: bool  # Then the average error is least for a model that predicts nothing.

    def _gains(self, loss: str, other: str) -> dict[str, float]:
        """By measure, on the rows where both have an error."""
        ours, theirs = self.errors[loss], self.errors[other]
        both = ~np.isnan(ours + theirs)
        powers = {"RMSE": 2} if self.is_mostly_zero else {"average error": 1, "RMSE": 2}
        return {
            name: _clear_gain(ours[both], theirs[both], self.weights[both], power)
            for name, power in powers.items()
        }

    def _lead(self, loss: str, other: str) -> float:
        return sum(self._gains(loss, other).values())

    def _size(self, loss: str) -> float:
        """The MAE times the RMSE, but for a constant."""
        errors = np.abs(self.errors[loss])
        return float((self.weights * errors).sum() * (self.weights * errors**2).sum() ** 0.5)

    def _won(self, best: str, other: str, why: str = "") -> tuple[str | None, str]:
        gains, is_default = self._gains(best, other), best == self.default not in ("mse", *_ROBUST)
        cuts = " and ".join(f"the {name} by {gain:.0%}" for name, gain in gains.items() if gain > 0)
        subject = f"The default loss, {loss_name(best)}," if is_default else loss_name(best)
        verdict = f"{subject} suits this table{why}. Against {loss_name(other)}, it cuts {cuts}."
        for name in (name for name, gain in gains.items() if gain < 0):
            matters = "totals or the largest misses" if name == "RMSE" else "the typical rows"
            verdict += f" But if {matters} matter most, {loss_name(other)} has the lower {name}."
        return None if is_default else best, verdict

    def advice(self) -> tuple[str | None, str]:
        """The loss to name, or None to keep the default, and the verdict."""
        usual = "mse" if self.default in _ROBUST else self.default
        for_means = [usual, *(loss for loss in self.errors if loss not in _ROBUST)]
        leader = max(for_means, key=lambda loss: self._lead(loss, usual))
        worst = f"the worst 1% of rows make {self.worst_share:.0%} of the squared error"
        if "mae" in self.errors and not self.is_mostly_zero:
            robust = min(_ROBUST, key=self._size)
            if (lead := self._lead(robust, leader)) > 0:
                return self._won(
                    robust, leader, f": {worst}, and {loss_name(leader)} bends to fit them"
                )
            if lead < 0 and leader == usual:
                return self._won(leader, robust, f": {worst}, and discounting them does not pay")
        other = (
            usual if leader != usual else max(for_means, key=lambda loss: self._lead(usual, loss))
        )
        if other != leader:
            return self._won(leader, other)
        if self.is_mostly_zero and "mae" in self.errors:
            return None, (
                "Most values are zero, so MAE and Huber fall far short of the total. The "
                f"difference between the other losses is within noise, and {worst}."
            )
        return None, f"The difference between the losses is within noise, and {worst}."
