import numpy as np
import pytest

from nudgenet.engine import Examples, Inputs, Learner, Net


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def random_net(rng):
    def make(shape, dtype=np.float64):
        net = Net(shape, dtype)
        for layer in net.layers:
            layer.weights[:] = rng.normal(0, len(layer.weights) ** -0.5, layer.weights.shape)
            layer.bias[:] = rng.normal(0, 0.3, layer.bias.shape)
        net.direct[:] = rng.normal(0, 0.1, net.direct.shape)
        net.grids[:] = rng.normal(0, 0.3, net.grids.shape)
        return net

    return make


@pytest.fixture
def gradients_of():
    """As a net whose weights are the gradients of the mean loss."""

    def find(net, examples, **options):
        learner = Learner(net, [], examples.inputs.n_rows, **options)
        learner.train(examples, np.arange(examples.inputs.n_rows), 0.0)
        return learner.gradients()

    return find


@pytest.fixture
def random_examples(rng):
    """Rows that suit a shape, with some codes absent and some targets unknown."""

    def make(shape, n_rows, dtype=np.float64):
        inputs = Inputs(
            rng.normal(size=(n_rows, shape.n_numbers)).astype(dtype),
            rng.uniform(-0.1, 1.1, (n_rows, len(shape.curves))).clip(0, 1).astype(dtype),
            rng.integers(-1, shape.n_codes, (n_rows, shape.n_slots), np.int32),
        )
        widths = {head.target: head.width for head in shape.heads}.values()
        targets = [rng.integers(n, size=n_rows) if n > 1 else rng.random(n_rows) for n in widths]
        weights = rng.choice([0, 0.5, 1, 2], (n_rows, len(widths)))
        weights[0] = 1
        return Examples(inputs, np.column_stack(targets).astype(dtype), weights.astype(dtype))

    return make
