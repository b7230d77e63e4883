"""The forward pass against NumPy, and the backward pass against central differences.

They run off the tables of losses and activations, and over every named parameter.
"""

import numpy as np
import pytest

import nudgenet
from nudgenet.engine import (
    ACTIVATIONS,
    LOSSES,
    Axis,
    Curve,
    Direct,
    Grid,
    Head,
    Inputs,
    Net,
    Shape,
    row_losses,
)
from nudgenet.engine.losses import SPREAD_WEIGHT
from nudgenet.examples.tables import FILM_TARGETS, films

SIZES = (1, 3, 17, 65)
PLAIN = {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "tanh": np.tanh,
    "silu": lambda x: x / (1 + np.exp(-x)),
    "smelu": lambda x: np.where(abs(x) < 1.25, (x + 1.25) ** 2 / 5, np.maximum(x, 0)) - 1.25 / 4,
    # Links, by their ONNX names.
    "Identity": lambda x: x,
    "Exp": np.exp,
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Softmax": lambda x: np.exp(x) / np.exp(x).sum(axis=1, keepdims=True),
}


def heads_for(loss, size):
    if LOSSES[loss].predicts == "class":
        return (Head(loss, 0, max(size, 2)),)
    losses = ("mae", loss) if LOSSES[loss].predicts == "spread" else (loss,)
    return tuple(Head(each, target, delta=0.5) for target in range(size) for each in losses)


def shape_of(size, activation, loss, last="identity"):
    """`size` numbers, curves, category slots, units and outputs.

    Some have a direct path, and some have grids, which leave out some rows and some units.
    """
    heads = heads_for(loss, size)
    widths = (size, size + 1, sum(head.width for head in heads))
    curves = tuple(Curve(index % 5, index % 3 / 3) for index in range(1, size + 1))
    direct = Direct((size - 1, 0), (1,), n_own=1) if size in (3, 17) else Direct()
    along, aslant = Axis(0, False, 3, 0.0, 3.0001), Axis(size - 1, False, 4, 0.3, 3.5)
    grids = Grid(along, aslant), Grid(Axis(size - 1, True, 1, -1, size), along)
    with_grids = (grids, min(size, 16)) if size != 17 else ()
    activations = activation, activation, last
    return Shape(size, widths, activations, heads, curves, 2 * size, size, direct, *with_grids)


def tents(places, n_points):
    return np.maximum(0, 1 - abs(places[:, None] - np.arange(n_points)))


def grid_shares(grid, inputs):
    sides = []
    for axis in grid:
        values = (inputs.codes if axis.is_code else inputs.positions)[:, axis.source]
        places = values.astype(float) * axis.stretch + axis.shift
        sides.append(tents(places, axis.n_points) * ((places >= 0) & (places < axis.end))[:, None])
    return np.einsum("rd,ra->rda", *sides).reshape(inputs.n_rows, -1)


def plain_forward(net, inputs):
    shape = net.shape
    categories = (inputs.codes[:, :, None] == np.arange(shape.n_codes)).sum(axis=1)
    blends = [
        tents(own * curve.stretch + curve.shift, curve.n_rows)
        for own, curve in zip(inputs.positions.T.astype(float), shape.curves, strict=True)
    ]
    values = np.hstack([categories, *blends, inputs.numbers[:, : len(shape.number_rows)]])
    for index, (layer, activation) in enumerate(zip(net.layers, shape.activations, strict=True)):
        sums = values @ layer.weights + layer.bias
        if index == 0 and shape.grids:
            shares = np.hstack([grid_shares(grid, inputs) for grid in shape.grids])
            sums[:, : shape.grid_width] += shares @ net.grids
        values = PLAIN[activation](sums)
    logits = values + inputs.numbers[:, shape.direct.columns] @ net.direct
    heads = zip(shape.heads, shape.head_outputs, strict=True)
    return np.hstack([PLAIN[LOSSES[head.loss].link.onnx](logits[:, own]) for head, own in heads])


def objective(net, examples, predictions_before):
    """What the engine descends: the mean loss, each times its entry's `gradient_scale`.

    A spread reports no loss. It descends the Laplace log-likelihood of an error that it takes as
    given, which past four spreads grows only as a logarithm.
    """
    heads, (inputs, targets, weights) = net.shape.heads, examples
    predictions = net.predict(inputs)
    losses = row_losses(heads, predictions, targets, weights)
    for head, own in zip(heads, net.shape.head_outputs, strict=True):
        losses[:, head.target] *= LOSSES[head.loss].gradient_scale
        if head.loss == "spread":
            spread = predictions[:, own.start]
            ratio = abs(predictions_before[:, own.start - 1] - targets[:, head.target]) / spread
            likelihood = np.log(spread) + np.where(ratio < 4, ratio, 4 + 4 * np.log(ratio / 4))
            losses[:, head.target] += SPREAD_WEIGHT * weights[:, head.target] * likelihood
    return losses.sum() / len(losses)


@pytest.fixture
def assert_gradients_match(gradients_of, rng):
    def check(net, examples, **options):
        """Move each matrix along a random direction: a wrong slope anywhere in it would show."""
        before = net.predict(examples.inputs)
        gradients = gradients_of(net, examples, **options).named_parameters()
        for name, values in net.named_parameters().items():
            start, direction, sides = values.copy(), rng.normal(size=values.shape), []
            for distance in (1e-7, -1e-7):
                values[:] = start + distance * direction
                sides.append(objective(net, examples, before))
            values[:] = start
            slope = pytest.approx((sides[0] - sides[1]) / 2e-7, rel=1e-5, abs=1e-6)
            assert np.sum(gradients[name] * direction) == slope, name

    return check


def test_every_weight_but_the_fixed_has_one_name():
    net = Net(shape_of(17, "relu", "mse"))
    for values in net.named_parameters().values():
        values += 1
    net.direct[-1] += 1
    assert net.parameters.max() == 1
    assert net.parameters.sum() == net.n_weights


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
def test_gradients_match_central_differences(
    activation, loss, random_net, random_examples, assert_gradients_match
):
    for size in SIZES:
        net = random_net(shape_of(size, activation, loss))
        assert_gradients_match(net, random_examples(net.shape, size))


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("keep_all", [False, True])
def test_gradients_through_an_activated_output(
    activation, keep_all, random_net, random_examples, assert_gradients_match
):
    net = random_net(shape_of(17, "tanh", "mse", last=activation))
    assert_gradients_match(net, random_examples(net.shape, 3), keep_all=keep_all)


def test_gradients_of_a_trained_model_with_every_kind_of_target(
    random_examples, assert_gradients_match
):
    table = films(400)
    table = table.with_columns(verdict=np.digitize(table["box_office"], [4e7, 9e7]))
    model = nudgenet.train(
        table, [*FILM_TARGETS, "verdict"], kinds={"verdict": "class"}, effort="fast", hidden=[17, 3]
    )
    assert {target.kind for target in model.targets} == {"number", "probability", "class"}
    net = model.members[0].copy(np.float64)
    net.layers[-1].weights[:] /= 10  # Or random answers would reach the floor on probabilities.
    assert_gradients_match(net, random_examples(net.shape, 17))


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
    ("activation", "loss"),
    [
        *((name, "mse") for name in ACTIVATIONS if name != "silu"),
        *(("identity", name) for name in ("poisson", "logistic")),
    ],
)
def test_what_monotone_rests_on_never_falls_between_neighbouring_floats(activation, loss):
    net = Net(Shape(1, (1,), (activation,), (Head(loss, 0),)))
    net.layers[0].weights[:] = 1
    starts = np.linspace(-3, 3, 200, dtype=np.float32).view(np.int32)
    x = np.sort((starts[:, None] + np.arange(2000, dtype=np.int32)).view(np.float32), axis=None)
    assert np.diff(net.predict(Inputs.plain(x[:, None]))[:, 0]).min() >= 0
