"""The default recipe's two update rules, and smoothed targets, against a few lines of NumPy."""

import pickle

import numpy as np
import pytest

from nudgenet.engine import Curve, Examples, Head, Inputs, Learner, Net, ParameterGroup, Shape

MSE = (Head("mse", 0),)
ROWS = np.arange(20)


def test_a_column_steps_smoothly_and_learns_a_gain(random_net, random_examples, gradients_of):
    shape = Shape(1, (17, 1), ("tanh", "identity"), MSE, (Curve(5),))
    net, examples = random_net(shape, np.float64), random_examples(shape, 20, np.float64)
    n_rows, carry, rate = shape.curves[0].n_rows, 0.7, 0.05
    group = ParameterGroup("curve0", "column", rate=2.0, decay=0.3, carry=carry, gain_rate=1.5)
    learner = Learner(net, [group], 20, betas=(0.9, 0.99))
    carrying = np.tril(carry ** np.subtract.outer(np.arange(n_rows), np.arange(n_rows)))

    mean = square = gain_mean = gain_square = 0
    gain = 1
    for step in range(1, 6):
        weights = net.curves[0].copy()
        gradient = gradients_of(net, examples).curves[0]
        correction = (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        mean = 0.9 * mean + 0.1 * carrying.T @ gradient
        square = 0.99 * square + 0.01 * ((carrying.T @ gradient) ** 2).mean(axis=0)
        move = 2 * gain * (1 - carry**2) ** 0.5 * correction * carrying @ mean / square**0.5
        new_gain = gain - rate * 1.5 * correction * gain_mean / (gain_square**0.5 + 1e-8)
        expected = weights * (1 - rate * 0.3) * new_gain / gain - rate * move
        gain, gain_gradient = new_gain, (gradient * weights).sum()
        gain_mean = 0.9 * gain_mean + 0.1 * gain_gradient
        gain_square = 0.99 * gain_square + 0.01 * gain_gradient**2

        learner.train(examples, ROWS, rate)
        np.testing.assert_allclose(net.curves[0], expected, atol=1e-6)
    assert gain != 1


def refined(factor, move):
    gram = move.T @ move
    product = gram @ factor * 0.2 / np.linalg.norm(gram)
    factor = factor - (product + product.T) / 2
    return factor * len(factor) / np.trace(factor) + 1e-4 * np.eye(len(factor))


@pytest.mark.parametrize(("n_inputs", "n_units"), [(1, 3), (17, 65), (65, 3), (128, 128)])
def test_a_whitened_layer_matches_numpy_across_pauses(
    n_inputs, n_units, random_net, random_examples, gradients_of
):
    shape = Shape(3, (n_inputs, n_units, 1), ("tanh", "tanh", "identity"), MSE)
    examples = random_examples(shape, 20, np.float64)
    group = ParameterGroup("dense1.weights", "whitened", rate=2.0, decay=0.3)
    learner = Learner(random_net(shape, np.float64), [group], 20)

    left, right, mean = np.eye(n_inputs), np.eye(n_units), 0
    for _ in range(6):
        gradient = gradients_of(learner.net, examples).layers[1].weights
        mean = 0.9 * mean + gradient
        move = left @ (0.9 * mean + gradient) @ right
        move *= min(n_inputs, n_units) ** 0.5 / np.linalg.norm(move)
        expected = learner.net.layers[1].weights * (1 - 0.01 * 0.3) - 0.01 * 2 * move
        left, right = refined(left, move.T), refined(right, move)

        learner.train(examples, ROWS, 0.01)
        np.testing.assert_allclose(learner.net.layers[1].weights, expected, atol=1e-9)
        learner = pickle.loads(pickle.dumps(learner))


@pytest.mark.parametrize(
    ("head", "target", "delta"),
    [
        (Head("logistic", 0, smoothing=0.2), 1, [0.5 - 0.9]),
        (Head("softmax", 0, 4, smoothing=0.2), 1, [0.2, 0.25 - 0.85, 0.2, 0.2]),
    ],
)
def test_smoothing_is_shared_evenly_among_the_classes(head, target, delta, gradients_of):
    net, one = Net(Shape(1, (head.width,), ("identity",), (head,)), np.float64), np.ones((1, 1))
    gradients = gradients_of(net, Examples(Inputs.plain(one), one * target, one))
    np.testing.assert_allclose(gradients.layers[0].bias, delta)


def test_a_group_with_a_period_waits_and_then_steps_on_the_summed_gradients(
    random_net, random_examples, gradients_of
):
    net = random_net(Shape(1, (5, 1), ("tanh", "identity"), (Head("mse", 0),), (Curve(3),)))
    examples, before = random_examples(net.shape, 8), net.curves[0].copy()
    gradient = gradients_of(net, examples).curves[0]
    learner = Learner(net, [ParameterGroup("curve0", "sgd", period=4)], 8)
    learner.train(examples, np.tile(np.arange(8), 3), 0.1)
    np.testing.assert_array_equal(net.curves[0], before)
    learner.train(examples, np.arange(8), 0.1)
    np.testing.assert_allclose(net.curves[0], before - 0.1 * 4**0.5 * 4 * gradient)
