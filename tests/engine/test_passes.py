"""The forward pass against NumPy, and the backward pass against central differences."""

import numpy as np
import pytest

import nudgenet
from nudgenet.engine.activations import ACTIVATIONS
from nudgenet.engine.layout import Curve, Examples, Inputs, Shape
from nudgenet.engine.learner import Learner, plain_groups
from nudgenet.engine.losses import LOSSES, SPREAD_WEIGHT, Head, head_records, row_losses
from nudgenet.engine.net import Net, layers_of
from nudgenet.examples.tables import FILM_TARGETS, films

SIZES = (1, 3, 17, 65)
PLAIN = {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "tanh": np.tanh,
    "silu": lambda x: x / (1 + np.exp(-x)),
    "mse": lambda x: x,
    "mae": lambda x: x,
    "huber": lambda x: x,
    "poisson": np.exp,
    "spread": np.exp,
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "softmax": lambda x: np.exp(x) / np.exp(x).sum(axis=1, keepdims=True),
}


def heads_for(loss, size):
    if loss == "softmax":
        return (Head(loss, 0, max(size, 2)),)
    losses = ("mae", loss) if loss == "spread" else (loss,)
    return tuple(Head(each, target, delta=0.5) for target in range(size) for each in losses)


def shape_of(size, activation, loss, last="identity"):
    """`size` numbers, curves, category slots, units and outputs."""
    heads = heads_for(loss, size)
    widths = (size, size + 1, sum(head.width for head in heads))
    curves = tuple(Curve(1 + index % 5, index % 3 / 3) for index in range(size))
    return Shape(size, widths, (activation, activation, last), heads, curves, 2 * size, size)


def plain_forward(net, inputs):
    shape = net.shape
    categories = (inputs.codes[:, :, None] == np.arange(shape.n_codes)).sum(axis=1)
    tents = [
        np.maximum(0, 1 - abs(own[:, None] * curve.stretch + curve.shift - np.arange(curve.n_rows)))
        for own, curve in zip(inputs.positions.T.astype(float), shape.curves, strict=True)
    ]
    values = np.hstack([categories, *tents, inputs.numbers])
    for layer, activation in zip(net.layers, shape.activations, strict=True):
        values = PLAIN[activation](values @ layer.weights + layer.bias)
    parts = np.split(values, head_records(shape.heads)["first"][1:], axis=1)
    return np.hstack([PLAIN[head.loss](own) for head, own in zip(shape.heads, parts, strict=True)])


def objective(net, examples, predictions_before):
    """What the engine descends: the mean loss, with half of any squared error.

    A spread reports no loss. It descends the Laplace log-likelihood of an error that it takes as
    given, which past four spreads grows only as a logarithm.
    """
    heads, (inputs, targets, weights) = net.shape.heads, examples
    predictions = net.predict(inputs)
    losses = row_losses(heads, predictions, targets, weights)
    for head, first in zip(heads, head_records(heads)["first"], strict=True):
        if head.loss == "mse":
            losses[:, head.target] /= 2
        if head.loss == "spread":
            spread = predictions[:, first]
            ratio = abs(predictions_before[:, first - 1] - targets[:, head.target]) / spread
            likelihood = np.log(spread) + np.where(ratio < 4, ratio, 4 + 4 * np.log(ratio / 4))
            losses[:, head.target] += SPREAD_WEIGHT * weights[:, head.target] * likelihood
    return losses.sum() / len(losses)


def assert_gradients_match(net, examples, rng, **options):
    """Move each array along random directions: a wrong slope anywhere in it would show."""
    n_rows, before = examples.inputs.n_rows, net.predict(examples.inputs)
    learner = Learner(net, [], n_rows, **options)
    learner.train(examples, np.arange(n_rows), 0.0)
    gradients = layers_of(net.shape, learner.optimizer.gradients)
    for layer, layer_gradients in zip(net.layers, gradients, strict=True):
        for values, gradient in zip(layer, layer_gradients, strict=True):
            start, direction, sides = values.copy(), rng.normal(size=values.shape), []
            for distance in (1e-7, -1e-7):
                values[:] = start + distance * direction
                sides.append(objective(net, examples, before))
            values[:] = start
            slope = (sides[0] - sides[1]) / 2e-7
            assert np.sum(gradient * direction) == pytest.approx(slope, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-4), (np.float64, 1e-11)])
def test_predictions_match_numpy(activation, loss, dtype, tolerance, random_net, random_examples):
    for size in SIZES:
        net = random_net(shape_of(size, activation, loss), dtype)
        inputs = random_examples(net.shape, size, dtype).inputs
        expected = plain_forward(net, inputs)
        np.testing.assert_allclose(net.predict(inputs), expected, tolerance, tolerance)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_gradients_match_central_differences(activation, loss, random_net, random_examples, rng):
    for size in SIZES:
        net = random_net(shape_of(size, activation, loss))
        assert_gradients_match(net, random_examples(net.shape, size), rng)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("keep_all", [False, True])
def test_gradients_through_an_activated_output(
    activation, keep_all, random_net, random_examples, rng
):
    net = random_net(shape_of(17, "tanh", "mse", last=activation))
    assert_gradients_match(net, random_examples(net.shape, 3), rng, keep_all=keep_all)


def test_gradients_of_a_trained_model_with_every_kind_of_target(random_examples, rng):
    table = films(400)
    table = table.with_columns(verdict=np.digitize(table["box_office"], [4e7, 9e7]))
    model = nudgenet.train(
        table, [*FILM_TARGETS, "verdict"], kinds={"verdict": "class"}, effort="fast", hidden=[17, 3]
    )
    assert {target.kind for target in model.targets} == {"number", "probability", "class"}
    net = model.members[0].copy(np.float64)
    net.layers[-1].weights[:] /= 10  # Or random answers would reach the floor on probabilities.
    assert_gradients_match(net, random_examples(net.shape, 17), rng)


def test_a_row_does_not_depend_on_its_neighbours(random_net, random_examples):
    net = random_net(shape_of(17, "silu", "softmax"), np.float32)
    inputs = random_examples(net.shape, 65, np.float32).inputs
    alone = [net.predict(inputs, np.array([row])) for row in range(65)]
    assert np.array_equal(np.vstack(alone), net.predict(inputs))


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_huge_sums_give_finite_probabilities(activation, random_net):
    net = random_net(Shape(1, (3, 4), (activation, "identity"), (Head("softmax", 0, 4),)), "f4")
    probabilities = net.predict(Inputs.plain(np.array([[1e15], [-1e15]], np.float32)))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-6)


@pytest.mark.parametrize(
    ("head", "predicted", "target", "loss"),
    [
        (Head("logistic", 0), [0.8], 1, -np.log(0.8)),
        (Head("logistic", 0), [0.8], 0.25, -0.25 * np.log(0.8) - 0.75 * np.log(0.2)),
        (Head("softmax", 0, 3), [0.1, 0.2, 0.7], 1, -np.log(0.2)),
        (Head("poisson", 0), [2.0], 0, 2),
        (Head("poisson", 0), [2.0], 2, 0),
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
