"""The optimisers against a few lines of NumPy, dropout, and carrying on after a pause."""

import pickle

import numpy as np
import pytest

from nudgenet.engine import (
    Curve,
    Examples,
    Head,
    Inputs,
    Learner,
    Net,
    ParameterGroup,
    Shape,
    plain_groups,
)

MSE = (Head("mse", 0),)
DENSE = Shape(3, (17, 1), ("tanh", "identity"), MSE)
LOOKING_UP = Shape(3, (17, 1), ("relu", "identity"), MSE, (Curve(4),), n_codes=9, n_slots=2)


def arrays_of(net):
    return [array for layer in net.layers for array in layer]


def plain_gradients(arrays, batch, batch_size):
    (first, first_bias, second, second_bias), inputs = arrays, batch.inputs.numbers
    hidden = np.tanh(inputs @ first + first_bias)
    deltas = (hidden @ second + second_bias - batch.targets) * batch.weights / batch_size
    passed = deltas @ second.T * (1 - hidden**2)
    return inputs.T @ passed, passed.sum(axis=0), hidden.T @ deltas, deltas.sum(axis=0)


@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
@pytest.mark.parametrize(("decay", "l1"), [(0, 0), (0.3, 0), (0.3, 2)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-5), (np.float64, 1e-6)])
def test_steps_match_numpy(
    optimizer, decay, l1, dtype, tolerance, random_net, random_examples, rng
):
    net, examples = random_net(DENSE, dtype), random_examples(DENSE, 65, dtype)
    arrays = arrays_of(net.copy(np.float64))
    order, rates = rng.permutation(65), np.linspace(0.05, 0.01, 5)  # The last batch has one row.
    learner = Learner(
        net, plain_groups(DENSE, optimizer, decay=decay, l1=l1), 16, betas=(0.9, 0.99)
    )
    learner.train(examples, order, rates)

    means, squares = [0] * 4, [0] * 4
    for step, rate in enumerate(rates, 1):
        batch = examples.take(order[16 * (step - 1) : 16 * step])
        for index, direction in enumerate(plain_gradients(arrays, batch, 16)):
            if optimizer == "adamw":
                means[index] = 0.9 * means[index] + 0.1 * direction
                squares[index] = 0.99 * squares[index] + 0.01 * direction**2
                size = np.sqrt(squares[index] / (1 - 0.99**step))
                direction = means[index] / (1 - 0.9**step) / size
            is_weights = arrays[index].ndim == 2
            moved = arrays[index] * (1 - rate * decay * is_weights) - rate * direction
            arrays[index] = np.sign(moved) * np.maximum(abs(moved) - rate * l1 * is_weights, 0)
    assert (net.layers[0].weights == 0).any() == bool(l1)
    for own, expected in zip(arrays_of(net), arrays, strict=True):
        np.testing.assert_allclose(own, expected, atol=tolerance)


@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
@pytest.mark.parametrize("l1", [0, 1])
def test_a_category_steps_once_however_often_it_is_used_and_rests_otherwise(optimizer, l1):
    shape = Shape(0, (1,), ("identity",), MSE, n_codes=3, n_slots=1)
    net = Net.from_layers(shape, [([[1], [1], [1]], [0])], np.float64)
    learner = Learner(net, plain_groups(shape, optimizer, decay=0.5, l1=l1, biases=False), 3)
    inputs = Inputs(np.empty((3, 0)), np.empty((3, 0)), np.array([[0], [0], [1]], np.int32))
    learner.train(Examples(inputs, np.zeros((3, 1)), np.ones((3, 1))), np.arange(3), 0.1)
    directions = np.array([2 / 3, 1 / 3] if optimizer == "sgd" else [1, 1])
    np.testing.assert_allclose(net.embeddings[:, 0], [*(0.95 - 0.1 * (directions + l1)), 1])
    assert not learner.gradients().embeddings.any()


@pytest.mark.parametrize(
    "group",
    [
        ParameterGroup("dense0.weights", "whitened"),
        ParameterGroup("dense1.weights", "whitened", range(2)),
        ParameterGroup("curve0", "adamw", is_sparse=True),
        ParameterGroup("embeddings", "column", is_sparse=True),
        ParameterGroup("embeddings", "adamw", range(5, 10)),
        ParameterGroup("direct", "adamw"),
    ],
)
def test_a_group_that_the_kernels_cannot_serve_is_refused(group):
    with pytest.raises((LookupError, ValueError)):
        Learner(Net(LOOKING_UP), [group], 8)


def test_rows_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="do not fit"):
        Net(DENSE).predict(Inputs.plain(np.zeros((1, 2), np.float32)))


@pytest.mark.parametrize("by_pickle", [True, False])
def test_a_learner_carries_on_as_if_never_stopped(by_pickle, random_net, random_examples):
    net, examples = random_net(LOOKING_UP), random_examples(LOOKING_UP, 64)
    whole, paused, resumed = (
        Learner(net.copy(), plain_groups(LOOKING_UP, decay=0.1), 8, dropout=0.2) for _ in range(3)
    )
    whole.train(examples, np.arange(64), 0.01)
    paused.train(examples, np.arange(24), 0.01)
    if by_pickle:
        resumed = pickle.loads(pickle.dumps(paused))
    else:
        resumed.load_state_dict(paused.state_dict())
    resumed.train(examples, np.arange(24, 64), 0.01)
    assert np.array_equal(resumed.net.parameters, whole.net.parameters)
    assert not np.array_equal(net.parameters, whole.net.parameters)


def masks_of(n_steps, **options):
    """What dropout multiplied 65 units by at each step, going forward and coming back."""
    shape = Shape(1, (65, 1), ("identity", "identity"), MSE)
    net = Net.from_layers(shape, [(0, 1), (1, 0)], np.float64)  # Each unit gives 1, to a plain sum.
    example = Examples(Inputs.plain(np.zeros((1, 1))), np.full((1, 1), -1.0), np.ones((1, 1)))
    learner, forward, backward = Learner(net, [], 1, **options), [], []
    for _ in range(n_steps):
        learner.train(example, np.zeros(1, np.int64), 0.0)
        hidden, output = learner.gradients().layers
        forward.append(output.weights[:, 0] / output.bias)
        backward.append(hidden.bias / output.bias)
    assert net.predict(example.inputs).item() == 65, "Prediction must drop nothing."
    return np.array(forward), np.array(backward)


@pytest.mark.parametrize("rate", [0, 0.1, 0.5])
def test_dropout_silences_its_share_and_keeps_the_mean(rate):
    forward, backward = masks_of(1000, dropout=rate)
    np.testing.assert_allclose(backward, forward)
    np.testing.assert_allclose(forward[forward > 0], 1 / (1 - rate), rtol=1e-3)
    np.testing.assert_allclose((forward == 0).mean(axis=0), rate, atol=0.06)
    assert forward.mean() == pytest.approx(1, abs=0.02)


def test_dropout_is_independent_between_units_and_follows_the_seed():
    masks, again, other = (masks_of(1000, dropout=0.5, seed=seed)[0] for seed in (1, 1, 2))
    assert np.array_equal(masks, again)
    assert not np.array_equal(masks, other)
    assert abs(np.corrcoef(masks.T) - np.eye(65)).max() < 0.2
