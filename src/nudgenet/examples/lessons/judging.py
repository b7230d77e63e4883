"""Lessons on measuring a mistake."""

import numpy as np

from nudgenet import losses
from nudgenet.examples.lessons.records import Figures, Lesson, Part, Working, plain
from nudgenet.network import Network

_ASKED, _DELTA = 300_000, 25_000


def loss(input: float = 2, weight: float = 0.7, target: float = 1) -> Lesson:
    """How a loss differs from an activation"""
    rows = []
    for activation in ("sigmoid", "tanh", "relu"):
        for actual in (target, 1 - target):
            step = Network.from_weights([[[weight]]], [activation]).step([input], [actual])
            rows.append((activation, actual, step.prediction.item(), step.error))
    total, (_, _, prediction, error) = plain(step.layers[0].sum.item()), rows[0]
    parts: list[Part] = [
        "An activation and a loss are both small formulas near the end of a network, and they are "
        "easy to mix up. Follow one neuron to the end.",
        Working(
            [
                f"sum          {plain(input)} x {plain(weight)} = {total}",
                f"activation   sigmoid({total}) = {plain(prediction)}",
                "------------ the prediction is made; only now do we see the target",
                f"loss         ({plain(prediction)} - {plain(target)})² = {plain(error)}",
            ]
        ),
        "The activation is part of the network: it shapes the answer. The loss stands outside, "
        "like an examiner, and marks that answer against the truth. Change each in turn.",
        Figures(["activation", "target", "prediction", "loss"], rows),
        "A new activation can change the prediction. A new target changes only the loss. Once "
        "training is over the examiner goes home, but the activation works on every prediction.",
        "Why square the miss? Misses of 0.4 and -0.4 average 0, which hides both. Their squares "
        f"average {plain(losses.mse([0.4, -0.4], [0, 0]))}.",
    ]
    python = f"""
        from nudgenet import Network, losses

        net = Network.from_weights([[[{weight}]]], activation=["sigmoid"])
        prediction = net.predict([{input}])  # No target is needed for this.
        print(*prediction, losses.mse(prediction, [{target}]))
    """
    return Lesson("A loss is not an activation", parts, python, {"weight": -0.7})


def _scores(sold: list[float]) -> tuple[float, float, float]:
    asked = [_ASKED] * len(sold)
    return losses.mse(asked, sold), losses.mae(asked, sold), losses.huber(asked, sold, delta=_DELTA)


def _last_share_of_pull(sold: list[float], loss: str) -> float:
    net = Network.from_weights([[[_ASKED]] * len(sold)])  # An output for each house.
    pulls = np.abs(net.step([1], sold, loss=loss, delta=_DELTA).layers[0].delta)
    return round(100 * float(pulls[-1] / pulls.sum()), 1)


def outlier(target: float = 3_200_000) -> Lesson:
    """MSE, MAE and Huber meet one wild number"""
    sold: list[float] = [280_000, 270_000, 290_000, 330_000, 320_000]
    mistyped, names = [*sold[:-1], target], ("MSE", "MAE", "Huber")
    scores = zip(names, _scores(sold), _scores(mistyped), strict=True)
    pulls = [(name, _last_share_of_pull(mistyped, name.lower())) for name in names]
    parts: list[Part] = [
        f"A network prices five houses at ${_ASKED:,} each. Then they sell.",
        Figures(["sold for", "error"], [(price, _ASKED - price) for price in sold]),
        "A loss boils those five errors down to one number. There is more than one recipe.",
        Working(
            [
                "MSE     the mean of error²",
                "MAE     the mean of |error|",
                f"Huber   the mean of error² / 2, turning straight past {_DELTA:,}",
            ]
        ),
        f"Now a finger slips, and the last sale is typed in as {plain(target)}.",
        Figures(
            ["loss", "times larger", "as sold", "as typed"],
            [(name, round(after / before, 1), before, after) for name, before, after in scores],
        ),
        "In training, every house pulls the weights towards its own price, as hard as the loss "
        "tells it to. A fair share of the pull would be 20%. The mistyped house gets:",
        Figures(["loss", "% of the pull"], pulls, bars="% of the pull"),
        "Under MSE the pull grows with the error, so one wild row can shout down the rest. Under "
        "MAE every row has one vote. Huber listens like MSE to small errors, and caps the large.",
        "Choose MSE when the big misses are real and costly. Choose MAE or Huber when they may be "
        "mistakes in the data.",
    ]
    python = f"""
        from nudgenet import losses

        predicted = [{_ASKED}] * 5
        sold = {sold}
        typed = sold[:4] + [{target}]
        print(losses.mse(predicted, sold), losses.mse(predicted, typed))
        print(losses.mae(predicted, sold), losses.mae(predicted, typed))
        print(*(losses.huber(predicted, y, delta={_DELTA}) for y in (sold, typed)))
    """
    return Lesson("Three losses and one outlier", parts, python, {"target": 32_000_000})
