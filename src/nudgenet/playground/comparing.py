"""The same neuron, fitted to the same points with each of the three losses."""

from collections.abc import Sequence

import numpy as np

from nudgenet.engine import Examples, Head, Inputs, Learner, Net, plain_groups, row_losses
from nudgenet.errors import NudgeError
from nudgenet.network import Network
from nudgenet.playground import messages
from nudgenet.playground.messages import Answer
from nudgenet.playground.sources import Source

LOSSES = ("mse", "mae", "huber")
_RATES = np.geomspace(0.1, 1e-4, 1200)
_PLACES = np.linspace(0, 1, 49)
_ERRORS = np.linspace(-0.2, 0.2, 81)  # As shares of the plot's height.
_DELTA_IN_ERRORS = 3.0  # Times the median error: past the usual ones, and short of an outlier.

# Synthetic sales: square feet, and how far each price lies off one line, in thousands of dollars.
# MAE's fit runs through some of the points, and jumps when another crosses it. Those here that lie
# close to the line leave it only short jumps, as a larger table would.
_SIZES = np.linspace(750, 2850, 19)
_OFF_THE_LINE = np.array([1, -22, -1, 34, 0, -38, 1, 30, -1, -18, 1, 26, 0, -41, -1, 33, 1, -4, -1])


def _costs(head: Head, errors: np.ndarray) -> np.ndarray:
    column = errors.reshape(-1, 1)
    return row_losses([head], column, np.zeros_like(column), np.ones_like(column))[:, 0]


class Comparison:
    """Points that may be moved up and down a plot. The network sees both of its axes as -2 to 2."""

    def __init__(
        self,
        points: np.ndarray,
        names: Sequence[str],
        ranges: np.ndarray,
        delta: float | None = None,
        choices: Sequence[str] = (),
    ) -> None:
        self._points, self._names, self._choices = points, names, choices
        self._across, self._up = ranges
        self._height = float(np.ptp(self._up))
        self._xs = self._across[0] + _PLACES * np.ptp(self._across)
        self._first_curves: dict[tuple[Head, bool], np.ndarray] = {}
        self._delta = delta or self._usual_delta()

    def _usual_delta(self) -> float:
        xs, ys = self._points.T
        line = self._fit(Head("mae", 0), self._points, bends=False)
        typical = float(np.median(np.abs(self._predict(line, xs, bends=False) - ys)))
        return float(f"{max(_DELTA_IN_ERRORS * typical, self._height / 100):.1g}")

    def _inputs(self, xs: np.ndarray, bends: bool) -> Inputs:
        """It bends by way of a square. A hidden layer would reach a lone point under any loss."""
        scaled = np.interp(xs, self._across, (-2, 2))
        return Inputs.plain(np.column_stack([scaled, (scaled**2 - 1) * bends]))

    def _fit(self, head: Head, points: np.ndarray, bends: bool) -> Net:
        start = Network([2, 1]).net
        net = start.with_heads([head._replace(delta=4 * head.delta / self._height)])
        n_points, targets = len(points), np.interp(points[:, 1:], self._up, (-2, 2))
        examples = Examples(self._inputs(points[:, 0], bends), targets, np.ones((n_points, 1)))
        order = np.tile(np.arange(n_points), len(_RATES))
        Learner(net, plain_groups(net.shape), n_points).train(examples, order, _RATES)
        return net

    def _predict(self, net: Net, xs: np.ndarray, bends: bool) -> np.ndarray:
        return self._up.mean() + net.predict(self._inputs(xs, bends))[:, 0] * self._height / 4

    def _first_curve(self, head: Head, bends: bool) -> np.ndarray:
        """The fit to the points before any was moved."""
        if (head, bends) not in self._first_curves:
            net = self._fit(head, self._points, bends)
            self._first_curves[head, bends] = self._predict(net, self._xs, bends)
        return self._first_curves[head, bends]

    def scene(self) -> Answer:
        return {
            "points": self._points,
            "names": self._names,
            "choices": self._choices,
            "across": self._across,
            "up": self._up,
            "delta": self._delta,
        }

    def compare(self, request: messages.Compare) -> Answer:
        """Each loss's fit, how far that has moved, its costs, and the worst point's pull."""
        points, fits = np.array(request.points), {}
        charted, nearby = _ERRORS * self._height, 1e-6 * self._height
        for loss in LOSSES:
            delta = (request.delta or self._delta) if loss == "huber" else self._delta
            head = Head(loss, 0, delta=delta)
            net = self._fit(head, points, request.bends)
            curve = self._predict(net, self._xs, request.bends)
            errors = self._predict(net, points[:, 0], request.bends) - points[:, 1]
            pulls = np.abs(_costs(head, errors + nearby) - _costs(head, errors - nearby))
            fits[loss] = {
                "curve": np.column_stack([self._xs, curve]),
                "moved": float(np.abs(curve - self._first_curve(head, request.bends)).max()),
                "costs": np.column_stack([charted, _costs(head, charted)]),
                "worst_pull": float(pulls.max() / (pulls.sum() or 1)),
            }
        return fits


def lesson() -> Comparison:
    prices = 95_000 + 170 * _SIZES + 1000 * _OFF_THE_LINE
    points, ranges = np.column_stack([_SIZES, prices]).round(), np.array([[600, 3000], [0, 1e6]])
    return Comparison(points, ("size in square feet", "price in dollars"), ranges, 100_000)


def of_table(source: Source, request: messages.Scatter) -> Comparison:
    """A sample of its rows: the first number target, against one number input."""
    targets = source.targets(request)
    numbers = {
        name: np.asarray(source.cells[name], np.float64)
        for name, kind in source.kinds.items()
        if kind == "number"
    }
    up = next((name for name in targets if name in numbers), None)
    choices = [name for name in numbers if name not in (*targets, *request.ignore)]
    if up is None or not choices:
        raise NudgeError(
            f"These losses are for numbers. Choose a column of {source.name} that holds numbers "
            "to predict, and tick another to predict it from."
        )
    order = np.random.default_rng(request.seed).permutation(source.table.n_rows)

    def sample(name: str) -> np.ndarray:
        points = np.column_stack([numbers[name][order], numbers[up][order]])
        return points[np.isfinite(points).all(axis=1)][: messages.MAX_POINTS]

    def closeness(name: str) -> float:
        points = sample(name)
        return abs(np.corrcoef(points.T)[0, 1]) if _varies(points) else -1

    across = request.across if request.across in choices else max(choices, key=closeness)
    if not _varies(points := sample(across)):
        raise NudgeError(f"{across!r} and {up!r} vary in too few rows to draw a line through.")
    low, high = points.min(axis=0), points.max(axis=0)
    margins = (high - low) * (0.05, 0.5)  # Above and below, there is room for an outlier.
    ranges = np.column_stack([low - margins, high + margins])
    return Comparison(points[points[:, 0].argsort()], (across, up), ranges, choices=choices)


def _varies(points: np.ndarray) -> bool:
    return len(points) > 2 and bool(np.ptp(points, axis=0).all())
