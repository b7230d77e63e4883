"""For two classes: what flagging the rows above each probability would catch, and cost."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nudgenet.insight.report.charts import Axis, Plot
from nudgenet.targets.classes import ClassTarget

_THRESHOLDS = (0.9, 0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001)
_N_POINTS = 200


class Threshold(NamedTuple):
    probability: float
    n_caught: int
    n_missed: int
    n_false_alarms: int
    cost: float  # Per row.
    is_used: bool  # By the model's own predictions.


@dataclass(frozen=True)
class Thresholds:
    label: str  # The class that is looked for.
    costs: tuple[float, float] | None  # Of a miss and of a false alarm, if the model has any.
    rows: list[Threshold]
    plot: Plot


def _gains(label: str, said: np.ndarray, is_positive: np.ndarray, used: Threshold) -> Plot:
    """The share that is caught, against the share of all rows that is flagged."""
    _, ranks, counts = np.unique(-said, return_inverse=True, return_counts=True)
    flagged = np.r_[0, np.cumsum(counts)] / len(said)
    caught = np.r_[0, np.cumsum(np.bincount(ranks, is_positive))] / is_positive.sum()
    own = (used.n_caught + used.n_false_alarms) / len(said), used.n_caught / is_positive.sum()
    # Closer together at first, where a rare class is caught.
    shown = np.sort(np.r_[np.linspace(0, 1, _N_POINTS) ** 2, own[0]])
    x, y = (Axis([0, 1], title, "percent") for title in ("rows flagged", f"{label} caught"))
    plot = Plot(f"The share of {label} that is caught as more rows are flagged", x, y)
    plot.add("line", "guide", [0, 1], [0, 1])
    plot.add("line", "first", shown, np.interp(shown, flagged, caught))
    return plot.add("dots", "second", [own[0]], [own[1]])


def thresholds_of(
    target: ClassTarget, probabilities: np.ndarray, actual: np.ndarray
) -> Thresholds | None:
    """None unless there are two classes, and these known rows hold both."""
    positive = target.positive
    if len(target.labels) != 2 or not {0, 1} <= {*np.unique(actual)}:
        return None
    said, is_positive = probabilities[:, positive], actual == positive
    miss, false_alarm = ((target.costs or (1.0, 1.0))[each] for each in (positive, 1 - positive))
    own = false_alarm / (miss + false_alarm)

    def at(probability: float, is_flagged: np.ndarray) -> Threshold:
        n_caught = int((is_flagged & is_positive).sum())
        n_missed, n_false = int(is_positive.sum()) - n_caught, int(is_flagged.sum()) - n_caught
        cost = (miss * n_missed + false_alarm * n_false) / len(said)
        return Threshold(probability, n_caught, n_missed, n_false, cost, probability == own)

    used = at(own, target.choose(probabilities) == positive)
    # A threshold that flags every row or none, or is all but the model's own, says nothing more.
    telling = [
        at(each, said > each)
        for each in _THRESHOLDS
        if said.min() <= each < said.max() and abs(each / own - 1) > 0.1
    ]
    del telling[1 + sum(each.n_missed > 0 for each in telling) :]  # Nothing is left to catch.
    label = str(target.labels[positive])
    return Thresholds(
        label,
        (miss, false_alarm) if target.costs else None,
        sorted([used, *telling], reverse=True),
        _gains(label, said, is_positive, used),
    )
