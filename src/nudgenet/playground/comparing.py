"""The same small network, fitted to the same points with each of the three losses."""

from typing import Any

import numpy as np

from nudgenet.engine import Examples, Head, Inputs, Learner, Net, plain_groups, row_losses
from nudgenet.examples.tables import houses
from nudgenet.network import Network
from nudgenet.playground.messages import Compare

LOSSES = ("mse", "mae", "huber")
# The plot's corners, in square feet and dollars. The network sees sizes and prices near 1.
SIZES, PRICES = (600, 3000), (0, 1_000_000)
_PRICE_UNIT = 250_000
_RATES = np.geomspace(0.1, 1e-4, 1200)
_ERRORS = np.linspace(-200_000, 200_000, 81)


def _first_points() -> np.ndarray:
    sales = houses(200).filter(location="suburb").unique("size", keep="first", maintain_order=True)
    points = sales.select("size", "price").to_numpy()
    return points[(SIZES[0] < points[:, 0]) & (points[:, 0] < SIZES[1])][:18]


def _inputs(sizes: np.ndarray) -> Inputs:
    return Inputs.plain(np.interp(sizes, SIZES, (-2, 2))[:, None])


def _fit(head: Head, points: np.ndarray, bends: bool) -> Net:
    start = Network([1, 3, 1] if bends else [1, 1], "tanh").net
    net, n_points = start.with_heads([head._replace(delta=head.delta / _PRICE_UNIT)]), len(points)
    examples = Examples(_inputs(points[:, 0]), points[:, 1:] / _PRICE_UNIT, np.ones((n_points, 1)))
    order = np.tile(np.arange(n_points), len(_RATES))
    Learner(net, plain_groups(net.shape), n_points).train(examples, order, _RATES)
    return net


def _costs(head: Head, errors: np.ndarray) -> np.ndarray:
    column = errors.reshape(-1, 1)
    return row_losses([head], column, np.zeros_like(column), np.ones_like(column))[:, 0]


def compare(request: Compare) -> dict[str, Any]:
    """Each loss's fit, what it charges for an error, and the worst point's share of the pull."""
    points = np.array(request.points or sorted(_first_points().tolist()), np.float64)
    sizes, fits = np.linspace(*SIZES, 49), {}
    for loss in LOSSES:
        head = Head(loss, 0, delta=request.delta)
        net = _fit(head, points, request.bends)
        errors = net.predict(_inputs(points[:, 0]))[:, 0] * _PRICE_UNIT - points[:, 1]
        pulls = np.abs(_costs(head, errors + 1) - _costs(head, errors - 1))  # The loss's slope.
        fits[loss] = {
            "curve": np.column_stack([sizes, net.predict(_inputs(sizes)) * _PRICE_UNIT]),
            "costs": np.column_stack([_ERRORS, _costs(head, _ERRORS)]),
            "typical_error": float(np.median(np.abs(errors))),
            "worst_pull": float(pulls.max() / (pulls.sum() or 1)),
        }
    return {"points": points, "sizes": SIZES, "prices": PRICES, "fits": fits}
