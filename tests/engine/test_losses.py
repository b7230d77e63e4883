"""Every entry of the table of losses, and the lists of names that must agree with it."""

import re

import numpy as np
import pytest

from nudgenet import settings
from nudgenet.engine import (
    ACTIVATIONS,
    LOSSES,
    Examples,
    Head,
    Inputs,
    Learner,
    Net,
    Shape,
    plain_groups,
    row_losses,
)


@pytest.mark.parametrize("name", LOSSES)
def test_no_gradient_is_left_at_the_best_constant(name, gradients_of, rng):
    loss, n_rows = LOSSES[name], 8001
    head = Head(name, 0, width=4 if loss.predicts == "class" else 1, delta=0.5, quantile=0.8)
    targets = (rng.lognormal(size=n_rows) - 0.5).clip(*loss.domain)
    if loss.predicts == "class":
        targets = targets.astype(int) % head.width * 1.0
    weights = rng.uniform(0.5, 2, n_rows)
    heads = (Head("mse", 0), head) if loss.predicts == "spread" else (head,)
    net = Net(Shape(0, (sum(each.width for each in heads),), ("identity",), heads), np.float64)
    examples = Examples(Inputs.plain(np.empty((n_rows, 0))), targets[:, None], weights[:, None])

    best, own = loss.best_constant(head, targets, weights), net.shape.head_outputs[-1]
    net.layers[0].bias[own] = loss.link.inverse(best)
    np.testing.assert_allclose(net.predict(examples.inputs)[0, own], best, rtol=1e-4)
    at_best = abs(gradients_of(net, examples).layers[0].bias[own]).max()
    net.layers[0].bias[own.start] += 0.3
    assert at_best < 0.01 * abs(gradients_of(net, examples).layers[0].bias[own]).max()


def names_in(rule):
    return set(re.findall(r"'(\w+)'", rule.expected))


def test_settings_name_only_what_the_engine_has():
    """They cannot import it, since `--help` must not wait for NumPy."""
    assert {LOSSES[name].predicts for name in names_in(settings.LOSS)} == {"number"}
    assert names_in(settings.ACTIVATION) == set(ACTIVATIONS)


@pytest.mark.parametrize(
    ("head", "predicted", "target", "loss"),
    [
        (Head("logistic", 0), [0.8], 1, -np.log(0.8)),
        (Head("logistic", 0), [0.8], 0.25, -0.25 * np.log(0.8) - 0.75 * np.log(0.2)),
        (Head("softmax", 0, 3), [0.1, 0.2, 0.7], 1, -np.log(0.2)),
        (Head("poisson", 0), [2.0], 0, 2),
        (Head("poisson", 0), [2.0], 2, 0),
        (Head("tweedie", 0), [4.0], 9, 1),
        (Head("tweedie", 0, power=1.2), [1.0], 0, 1.25),
        (Head("quantile", 0, quantile=0.9), [2.0], 12, 9),
        (Head("quantile", 0, quantile=0.9), [12.0], 2, 1),
    ],
)
def test_losses_worked_by_hand(head, predicted, target, loss):
    losses = row_losses([head], np.array([predicted]), np.array([[target]]), np.array([[3]]))
    assert losses.item() == pytest.approx(3 * loss)


def test_a_spread_learns_the_size_of_the_errors_and_adds_no_loss(rng):
    is_noisy = np.arange(4000) % 2
    targets = rng.uniform(-2, 2, 4000) * np.where(is_noisy, 3, 0.5)
    examples = Examples(Inputs.plain(is_noisy[:, None] * 1.0), targets[:, None], np.ones((4000, 1)))
    net = Net(Shape(1, (2,), ("identity",), (Head("mse", 0), Head("spread", 0))), np.float64)
    learner = Learner(net, plain_groups(net.shape), 200)
    for rate in np.linspace(0.05, 0, 30):
        losses = learner.train(examples, np.arange(4000), rate)
    predictions = net.predict(examples.inputs)
    np.testing.assert_allclose(predictions[:2, 1], [0.5, 3], rtol=0.05)
    assert losses.item() == pytest.approx(np.sum((predictions[:, 0] - targets) ** 2))
