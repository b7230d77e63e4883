"""The textbook numbers, through `Network` and `losses`."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from nudgenet import Network, NudgeError, losses

ERRORS = np.array([20_000, 30_000, 10_000, -30_000, -20_000])
THREE_LAYERS = [[[1], [3]], [[0.5, 0.2]], [[0.5]]]


def linear(weights):
    return Network.from_weights(weights, activation="identity")


def test_five_house_price_errors():
    sold = np.full(5, 280_000)
    assert losses.mae([300_000], [280_000]) == 20_000
    assert losses.mse(sold + ERRORS, sold) == 540_000_000
    assert losses.mae(sold + ERRORS, sold) == 22_000
    assert losses.huber(sold + ERRORS, sold, delta=25_000) == 265_000_000


def test_opposite_errors_do_not_cancel():
    assert losses.mse([0.4, -0.4], [0, 0]) == pytest.approx(0.16)


def test_a_column_is_not_broadcast_against_a_row():
    assert losses.mse([[1], [2], [3]], [1, 2, 3]) == 0


@pytest.mark.parametrize(
    ("weights", "inputs", "outputs"),
    [
        ([[[0.01]]], [90], [0.9]),
        ([[[0.01], [500_000], [0.002]]], [90], [0.9, 45e6, 0.18]),
        (
            [[[0.005, 0.0025, 0.2], [600_000, 500_000, 10_000_000], [0.008, -0.005, 0.01]]],
            [90, 48, 1],
            [0.77, 88e6, 0.49],
        ),
        ([[[0.05]], [[0.25]], [[120]]], [90], [135]),
        ([[[1.5]]], [90], [135]),
    ],
)
def test_a_film(weights, inputs, outputs):
    assert_allclose(linear(weights).predict(inputs), outputs, rtol=1e-14)
    assert_allclose(linear(weights).predict([inputs, inputs]), [outputs, outputs], rtol=1e-14)


def test_one_weight_learns():
    net = linear([[[0.5]]])
    for prediction, error, nudge, new_weight in [
        (0.4, 0.36, -0.48, 0.98),
        (0.784, 0.046656, -0.1728, 1.1528),
        (0.92224, 0.0060466176, -0.062208, 1.215008),
        (0.9720064, 0.000783641641, -0.02239488, 1.23740288),
        (0.989922304, 0.000101559957, -0.0080621568, 1.2454650368),
        (0.99637202944, 0.0000131621704, -0.002902376448, 1.248367413248),
    ]:
        step = net.step([0.8], [1.0], learning_rate=1)
        [layer] = step.layers
        assert step.error == pytest.approx(error, rel=1e-8)
        assert_allclose([step.prediction, step.delta + 1, layer.delta + 1], prediction, 1e-12)
        assert_allclose([layer.nudge.item(), layer.new_weights.item()], [nudge, new_weight], 1e-12)
    assert net.biases is None


@pytest.mark.parametrize(("value", "nudge"), [(0, 0), (-0.8, 1.12), (90, 3960)])
def test_the_nudge_multiplies_by_the_input(value, nudge):
    assert linear([[[0.5]]]).step([value], [1]).layers[0].nudge.item() == pytest.approx(nudge)


def test_a_large_input_diverges_and_says_so():
    net = linear([[[0.5]]])
    with pytest.raises(NudgeError, match=r"diverged.*learning rate below 1"):
        [net.step([90], [1], learning_rate=1) for _ in range(100)]
    assert np.isfinite(net.weights).all()


def test_blame_passes_back_through_the_weights_as_they_were():
    step = linear(THREE_LAYERS).step([1], [0.75], learning_rate=1)
    first, middle, last = step.layers
    assert_allclose([step.prediction, last.delta, middle.delta], [[0.55], [-0.2], [-0.1]])
    assert_allclose([middle.nudge[0, 0], middle.new_weights[0, 0]], [-0.1, 0.6])
    assert_allclose(first.delta, [-0.05, -0.02])


def test_a_neuron_gets_the_sum_of_what_is_passed_back_times_its_slope():
    net = Network.from_weights([[[0.0]], [[2], [4]]], activation="sigmoid")
    hidden, output = net.step([1], [0, 0]).layers
    assert_allclose(output.delta, [1, 2])
    assert_allclose(hidden.delta, (2 * 1 + 4 * 2) * 0.25)


def test_a_neuron_is_weights_sum_bias_activation():
    net = Network.from_weights([[[1, -2], [1, 2]]], activation=["relu"], biases=[[0.5, 0.5]])
    [layer] = net.step([1, 1], [0, 1.5], learning_rate=0.1).layers
    assert_allclose([layer.sum, layer.output, layer.bias_nudge], [[-0.5, 3.5], [0, 3.5], [0, 2]])
    assert_allclose(net.biases, [[0.5, 0.3]])


@pytest.mark.parametrize(
    ("loss", "error", "nudge"), [("mse", 9, 6), ("mae", 3, 2), ("huber", 4, 4)]
)
def test_each_loss_nudges_by_its_own_slope(loss, error, nudge):
    step = linear([[[2]]]).step([2], [1], loss=loss, delta=2)
    assert (step.error, step.layers[0].nudge.item()) == (error, nudge)


def test_a_random_start_is_seeded_and_learns_xor():
    net, inputs, targets = (
        Network([2, 8, 1], "tanh"),
        [[0, 0], [0, 1], [1, 0], [1, 1]],
        [0, 1, 1, 0],
    )
    assert np.array_equal(net.weights[0], Network([2, 8, 1], "tanh").weights[0])
    assert not np.array_equal(net.weights[0], Network([2, 8, 1], "tanh", seed=1).weights[0])
    for row in list(range(4)) * 100:
        net.step(inputs[row], [targets[row]], learning_rate=0.2)
    assert_allclose(pickle.loads(pickle.dumps(net)).predict(inputs)[:, 0], targets, atol=0.1)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Network([3]), "sizes must list"),
        (lambda: Network(3), "sizes must list"),
        (lambda: Network([3, 1], seed=-1), "seed must be"),
        (lambda: Network([3, 1], "rleu"), "activation must be"),
        (lambda: Network([3, 1], None), "activation must be"),
        (lambda: Network([3, 2, 1], ["relu"]), "each of 2 layers"),
        (lambda: linear([]), "weights must be layers"),
        (lambda: linear(0.5), "weights must be layers"),
        (lambda: linear([[0.5]]), "Layer 1's weights must be a list of numbers per neuron"),
        (lambda: linear([[[1], [1, 2]]]), "equally long"),
        (lambda: linear([[[1]], [[1, 2]]]), "Layer 2's weights per neuron: expected 1 number"),
        (lambda: Network.from_weights([[[1]]], biases=[[1, 2]]), "Layer 1's biases"),
        (lambda: Network.from_weights([[[1]]], biases=True), "biases for each of 1 layer"),
        (lambda: linear([[[1]]]).predict([1, 2]), "inputs: expected 1 number, got 2"),
        (lambda: linear([[[1]]]).predict([np.nan]), "finite"),
        (lambda: linear([[[1]]]).step([1], [1, 2]), "target: expected 1 number"),
        (lambda: linear([[[1]]]).step([1], [1], learning_rate=0), "learning_rate must be"),
        (lambda: losses.mse([1, 2], [1]), "same shape"),
        (lambda: losses.mae([], []), "at least one number"),
        (lambda: losses.mae(["one"], [1]), "must hold numbers"),
        (lambda: losses.mae([1, 2], [1, None]), "finite numbers, but number 2"),
        (lambda: losses.huber([1], [1], delta=0), "delta must be"),
    ],
)
def test_mistakes_are_explained(mistake, message):
    with pytest.raises(NudgeError, match=message):
        mistake()
