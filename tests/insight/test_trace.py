import msgspec
import numpy as np
import pytest

import nudgenet
from nudgenet import NudgeError
from nudgenet.examples.tables import houses
from nudgenet.training.plain import PlainTable

ACTIVATIONS = {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "tanh": np.tanh,
    "silu": lambda x: x / (1 + np.exp(-x)),
}


def descended_loss(model, trace, weights, biases):
    """The loss whose slope the engine follows, in plain float64 NumPy."""
    values = trace.layers[0].inputs.astype(float)
    for layer, own, bias in zip(trace.layers, weights, biases, strict=True):
        values = ACTIVATIONS[layer.activation](own @ values + bias)
    if trace.direct:
        values = values + trace.direct.weights.astype(float) @ trace.direct.inputs
    total = 0.0
    for step in trace.targets:
        output, actual = values[step.output], step.scaled_actual
        error = abs(output - actual)
        if step.loss_name == "huber":
            capped = min(error, model.target(step.name).delta / step.scale)
            total += capped * (error - capped / 2)
        else:
            total += {
                "mse": error**2 / 2,
                "mae": error,
                "poisson": np.exp(output) - actual * output,
                "logistic": np.logaddexp(0, output) - actual * output,
                "softmax": np.logaddexp.reduce(values) - output,
            }[step.loss_name]
    return total


def assert_nudges_are_slopes(model, trace):
    weights = [layer.weights.astype(float) for layer in trace.layers]
    biases = [layer.bias.astype(float) for layer in trace.layers]
    nudges = [layer.nudge for layer in trace.layers] + [layer.bias_nudge for layer in trace.layers]
    rng = np.random.default_rng(0)
    for values, nudge in zip(weights + biases, nudges, strict=True):
        assert nudge.any()
        for place in [np.abs(nudge).argmax(), *rng.integers(nudge.size, size=20)]:
            was, losses = values.flat[place], []
            for shift in (1e-6, -1e-6):
                values.flat[place] = was + shift
                losses.append(descended_loss(model, trace, weights, biases))
            values.flat[place] = was
            slope = (losses[0] - losses[1]) / 2e-6
            assert nudge.flat[place] == pytest.approx(slope, rel=1e-3, abs=1e-6)


@pytest.mark.parametrize("loss", ["mse", "mae", "huber"])
def test_nudges_match_finite_differences_for_each_loss(loss):
    table = houses(300)
    model = nudgenet.train(table, target="price", loss=loss, effort="fast")
    trace = nudgenet.trace(model, table, 5)
    assert trace.targets[0].loss_name == loss
    assert_nudges_are_slopes(model, trace)


def test_nudges_match_finite_differences_for_three_targets(film_model, film_table):
    assert_nudges_are_slopes(film_model, nudgenet.trace(film_model, film_table, 1))


def test_nudges_match_finite_differences_for_every_kind_of_column(mixed_model, mixed_table):
    row = mixed_table["size"].is_null().arg_max() + 1
    trace = nudgenet.trace(mixed_model, mixed_table, row)
    assert_nudges_are_slopes(mixed_model, trace)
    inputs = {each.name: each.value for each in trace.inputs}
    assert inputs["size, is a gap"] == inputs[f"colour = {trace.values['colour']}"] == 1
    assert all(inputs[f"tags has {tag}"] == 1 for tag in trace.values["tags"].split("|"))
    assert trace.values["size"] is None


def test_predictions_are_each_members_own_and_average_to_the_models(film_model, film_table):
    row = film_table.row(6, named=True)
    names = ["probability_liked_yes", "predicted_box_office", "predicted_oscar_odds"]
    whole, together = film_model.predict(row).select(names).row(0), np.zeros(3)
    liked, *others = film_model.targets
    uncalibrated = [msgspec.structs.replace(liked, inverse_temperature=1.0), *others]
    for member, net in enumerate(film_model.members, 1):
        alone = nudgenet.Model(film_model.encoder, uncalibrated, [net], [1], film_model.summary)
        trace = nudgenet.trace(film_model, row, member=member)
        own = [step.prediction for step in trace.targets]
        assert own == pytest.approx(alone.predict(row).select(names).row(0), rel=1e-6)
        assert [step.ensemble_prediction for step in trace.targets] == pytest.approx(whole)
        together += trace.share * np.array(own)
    odds = (together[0] / (1 - together[0])) ** liked.inverse_temperature
    assert [odds / (1 + odds), *together[1:]] == pytest.approx(whole, rel=1e-5)


def test_the_record_holds_the_whole_arithmetic(film_model, film_table):
    trace = nudgenet.trace(film_model, film_table, 1, learning_rate=0.002)
    assert [each.value for each in trace.inputs] == trace.layers[0].inputs.tolist()
    for layer in trace.layers:
        assert layer.sum == pytest.approx(layer.weights @ layer.inputs + layer.bias, abs=1e-5)
        assert layer.nudge == pytest.approx(np.outer(layer.delta, layer.inputs), abs=1e-6)
        assert layer.new_weights == pytest.approx(layer.weights - 0.002 * layer.nudge, abs=1e-6)
    most = trace.most_nudged
    largest = max(np.abs(layer.nudge).max() for layer in trace.layers)
    assert abs(trace.layers[most.layer].nudge[most.unit, most.input]) == largest


def test_the_default_step_lowers_the_loss_and_leaves_the_model_alone(film_model, film_table):
    before = film_model.predict(film_table)
    for row in range(1, 11):
        steps = nudgenet.trace(film_model, film_table, row).targets
        assert sum(step.new_loss for step in steps) < sum(step.loss for step in steps)
    assert film_model.predict(film_table).equals(before)


def test_one_target_fits_one_screen(additive_model, additive_table):
    lines = str(nudgenet.trace(additive_model, additive_table, 1)).splitlines()
    assert len(lines) <= 28
    assert any("nudge = input x delta" in line for line in lines)


def test_only_the_targets_that_the_row_gives_are_learned(film_model, film_table):
    trace = nudgenet.trace(film_model, film_table.drop("liked", "oscar_odds"), 1)
    assert [step.name for step in trace.targets] == ["box_office"]
    assert np.count_nonzero(trace.layers[-1].delta) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "600 rows. Choose one"),
        ({"row": 0}, "from 1 to 600"),
        ({"row": 601}, "from 1 to 600"),
        ({"row": 1, "member": 99}, "member must be"),
        ({"row": 1, "learning_rate": 0}, "above 0"),
        ({"row": 1, "learning_rate": 1e30}, "diverges"),
    ],
)
def test_mistakes_are_named(film_model, film_table, options, message):
    with pytest.raises(NudgeError, match=message):
        nudgenet.trace(film_model, film_table, **options)


@pytest.mark.filterwarnings("ignore:.*training never saw")
def test_a_row_with_no_known_answer_has_no_mistake(mixed_model, mixed_table):
    for grade in (None, "unheard of"):
        with pytest.raises(NudgeError, match="no mistake to learn from"):
            nudgenet.trace(mixed_model, mixed_table.row(0, named=True) | {"grade": grade})


def test_curves_are_mentioned_only_for_a_network_that_has_them(base_table):
    model = nudgenet.train(base_table, target="y", effort="fast", members=1, validation=0)
    plain = PlainTable(base_table, "y").model(nudgenet.Network([3, 4, 1]))
    assert "learned curve" in str(nudgenet.trace(model, base_table, 1))
    assert "curve" not in str(nudgenet.trace(plain, base_table, 1))


def test_only_the_traced_row_is_warned_of(additive_model, additive_table):
    table = [additive_table.row(0, named=True) | {"shop": shop} for shop in ("north", "moon")]
    nudgenet.trace(additive_model, table, 1)
    with pytest.warns(nudgenet.NudgeWarning, match="moon"):
        nudgenet.trace(additive_model, table, 2)


def test_a_grids_points_are_inputs_whose_nudges_are_slopes(patchwork, patchwork_model):
    member = next(at for at, net in enumerate(patchwork_model.members, 1) if net.shape.grids)
    trace = nudgenet.trace(patchwork_model, patchwork(1, 1), member=member)
    net, first = patchwork_model.members[member - 1], trace.layers[0]
    weights = [layer.weights.astype(float) for layer in trace.layers]
    biases = [layer.bias.astype(float) for layer in trace.layers]
    point = len(first.inputs) - 1
    assert set(trace.inputs[point].name.split(", point")[0].split(" by ")) < set(trace.values)
    assert first.nudge[: net.shape.grid_width, point].any()
    for unit in range(net.shape.grid_width):
        before = descended_loss(patchwork_model, trace, weights, biases)
        weights[0][unit, point] += 1e-7
        slope = (descended_loss(patchwork_model, trace, weights, biases) - before) / 1e-7
        assert first.nudge[unit, point] == pytest.approx(slope, rel=1e-3, abs=1e-6)
