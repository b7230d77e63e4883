"""The path from inputs straight to outputs. `test_step` checks its gradients."""

from dataclasses import replace

import numpy as np
import onnxruntime
import pytest

import nudgenet
from nudgenet.engine import (
    Direct,
    Examples,
    Head,
    Inputs,
    Learner,
    Net,
    Shape,
    plain_groups,
    trace_step,
)
from nudgenet.insight.slicing import above, up_to, without_spreads


def test_a_line_goes_on_where_hidden_units_level_off(rng):
    shape = Shape(2, (4, 1), ("tanh", "identity"), (Head("mse", 0),), direct=Direct((1,), n_own=1))
    net, numbers = Net(shape, np.float64), rng.normal(size=(400, 2))
    net.initialize(1, 1, 0.5, rng)
    targets = np.tanh(2 * numbers[:, :1]) + 3 * numbers[:, 1:]
    learner = Learner(net, plain_groups(shape), 20)
    for rate in np.linspace(0.05, 0, 40):
        learner.train(
            Examples(Inputs.plain(numbers), targets, np.ones((400, 1))), np.arange(400), rate
        )
    assert net.predict(Inputs.plain(np.array([[0.0, 100]]))).item() == pytest.approx(300, rel=0.01)


def test_a_fixed_log_exposure_keeps_predictions_proportional(random_net, random_examples):
    direct = Direct(fixed=(2,), n_own=1)
    shape = Shape(3, (5, 1), ("tanh", "identity"), (Head("poisson", 0),), direct=direct)
    net, examples = random_net(shape), random_examples(shape, 64)
    net.direct[:] = 1
    Learner(net, plain_groups(shape, decay=0.1, l1=0.1), 8).train(examples, np.arange(64), 0.05)
    doubled = examples.inputs._replace(numbers=examples.inputs.numbers + np.log([1, 1, 2]))
    np.testing.assert_allclose(net.predict(doubled), 2 * net.predict(examples.inputs))


@pytest.mark.parametrize("last", ["identity", "tanh"])
def test_a_traced_step_shows_its_arithmetic(last, random_net, random_examples):
    heads, direct = (Head("mse", 0), Head("mse", 1)), Direct((2,), (0,), n_own=1)
    shape = Shape(3, (5, 2), ("relu", last), heads, direct=direct)
    net, example = random_net(shape), random_examples(shape, 1)
    step = trace_step(net, example, 0.1)
    own, numbers = step.direct, example.inputs.numbers[0]
    assert step.layers[0].inputs.tolist() == numbers[:2].tolist()
    assert own.inputs.tolist() == numbers[[2, 0]].tolist()
    np.testing.assert_allclose(own.sum, own.weights @ own.inputs)
    np.testing.assert_allclose(step.predictions, step.layers[-1].output + own.sum)
    np.testing.assert_allclose(own.delta, step.predictions - example.targets[0])
    np.testing.assert_allclose(own.nudge, np.outer(own.delta, own.inputs * [1, 0]))
    np.testing.assert_allclose(own.new_weights, own.weights - 0.1 * own.nudge)


@pytest.fixture(scope="module")
def model(base_table):
    """`a` and `b` act in straight lines, which are its fourth and fifth numbers."""
    trained = nudgenet.train(base_table, "y", members=1, epochs=3, hidden=[8])
    assert trained.members[0].shape.direct == Direct((3, 4), (5,), n_own=3)
    return trained


def test_it_is_saved_and_exported(model, base_table, tmp_path):
    expected = model.predict(base_table)
    model.save(tmp_path / "model.nudge")
    loaded = nudgenet.load(tmp_path / "model.nudge")
    assert loaded.members[0].shape.direct == model.members[0].shape.direct
    assert loaded.predict(base_table).equals(expected)

    nudgenet.export(model, tmp_path / "model.onnx")
    feeds = {name: base_table[name].to_numpy() for name in "abc"}
    [exported] = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, feeds)
    np.testing.assert_allclose(exported, expected["predicted_y"], atol=1e-4)


@pytest.mark.parametrize(
    "direct", [Direct((3, 6), (5,), 3), Direct((-1, 4), (5,), 3), Direct((3, 4), (5,), 2)]
)
def test_a_file_whose_path_does_not_fit_is_refused(direct, model, tmp_path):
    [net] = model.members
    broken = net.copy()
    broken.shape = replace(net.shape, direct=direct)
    vars(broken.shape)["layout"] = net.shape.layout  # So that the tensors stay as they were.
    nudgenet.Model(model.encoder, model.targets, [broken], [1.0], model.summary).save(
        tmp_path / "m"
    )
    with pytest.raises(nudgenet.NudgeError, match="does not match"):
        nudgenet.load(tmp_path / "m")


def test_pieces_of_a_network_keep_it(model, base_table, random_examples):
    [net] = model.members
    inputs = random_examples(net.shape, 9, np.float32).inputs
    numbers = np.hstack([up_to(net, 0).predict(inputs), inputs.numbers.take([3, 4, 5], axis=1)])
    assert np.array_equal(above(net, 0).predict(Inputs.plain(numbers)), net.predict(inputs))
    assert np.array_equal(without_spreads(net).predict(inputs), net.predict(inputs)[:, :1])
    assert nudgenet.hidden_units(model, base_table).units
    [traced] = nudgenet.trace(model, base_table, 1).targets
    assert traced.prediction == pytest.approx(model.predict(base_table)["predicted_y"][0])
