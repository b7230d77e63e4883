"""Training speed of one plain network on one thread, beside scikit-learn, PyTorch and JAX.

All four train the same relu layers on the same rows, with the same batches, Adam and MSE.
"""

import os
import time
import warnings
from collections.abc import Callable
from itertools import pairwise

import numba
import numpy as np

from nudgenet.engine import Examples, Head, Inputs, Learner, Net, Shape, plain_groups
from nudgenet.engine.cpu.vectors import at, lanes, loader, multiply_add, store

N_ROWS, N_INPUTS, RATE = 16_384, 32, 1e-3
SHAPES = [((16,) * 2, 32), ((64,) * 2, 32), ((128,) * 3, 128), ((256,) * 3, 256)]

rng = np.random.default_rng(0)
X = rng.standard_normal((N_ROWS, N_INPUTS), np.float32)
Y = X[:, :1] * X[:, 1:2]

Epoch = Callable[[], object]


def start(hidden: tuple[int, ...]) -> list[tuple[np.ndarray, np.ndarray]]:
    return [
        (rng.standard_normal((n, m), np.float32) / n**0.5, np.zeros(m, np.float32))
        for n, m in pairwise((N_INPUTS, *hidden, 1))
    ]


def ours(hidden: tuple[int, ...], batch: int) -> Epoch:
    shape = Shape(
        N_INPUTS, (*hidden, 1), ("relu",) * len(hidden) + ("identity",), (Head("mse", 0),)
    )
    learner = Learner(Net.from_layers(shape, start(hidden)), plain_groups(shape), batch)
    examples = Examples(Inputs.plain(X), Y, np.ones_like(Y))
    return lambda: learner.train(examples, rng.permutation(N_ROWS), RATE)


def sklearn(hidden: tuple[int, ...], batch: int) -> Epoch:
    from sklearn.neural_network import MLPRegressor

    network = MLPRegressor(hidden_layer_sizes=hidden, batch_size=batch, learning_rate_init=RATE)
    return lambda: network.partial_fit(X, Y[:, 0])


def pytorch(hidden: tuple[int, ...], batch: int) -> Epoch:
    import torch

    torch.set_num_threads(1)
    layers = []
    for n, m in pairwise((N_INPUTS, *hidden, 1)):
        layers += [torch.nn.Linear(n, m), torch.nn.ReLU()]
    network, x, y = torch.nn.Sequential(*layers[:-1]), torch.from_numpy(X), torch.from_numpy(Y)
    optimizer = torch.optim.Adam(network.parameters(), RATE, fused=True)

    def epoch() -> None:
        order = torch.randperm(N_ROWS)
        for inputs, targets in zip(x[order].split(batch), y[order].split(batch), strict=True):
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(network(inputs), targets).backward()
            optimizer.step()

    return epoch


def jax_scan(hidden: tuple[int, ...], batch: int) -> Epoch:
    import jax
    import jax.numpy as jnp

    def loss(layers, inputs, targets):
        for weights, bias in layers[:-1]:
            inputs = jax.nn.relu(inputs @ weights + bias)
        return jnp.mean((inputs @ layers[-1][0] + layers[-1][1] - targets) ** 2)

    def step(state, rows):
        layers, means, squares, count = state
        gradients = jax.grad(loss)(layers, *rows)
        means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, means, gradients)
        squares = jax.tree.map(lambda s, g: 0.999 * s + 0.001 * g * g, squares, gradients)
        rate = RATE * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
        layers = jax.tree.map(
            lambda w, m, s: w - rate * m / (jnp.sqrt(s) + 1e-8), layers, means, squares
        )
        return (layers, means, squares, count + 1), None

    scan = jax.jit(lambda state, x, y, order: jax.lax.scan(step, state, (x[order], y[order]))[0])
    layers = jax.tree.map(jnp.asarray, start(hidden))
    zeros = jax.tree.map(jnp.zeros_like, layers)
    state, x, y = (layers, zeros, zeros, jnp.float32(1)), jnp.asarray(X), jnp.asarray(Y)

    def epoch() -> None:
        nonlocal state
        state = jax.block_until_ready(scan(state, x, y, rng.permutation(N_ROWS).reshape(-1, batch)))

    return epoch


_load_eight, _load_four = loader(8), loader(4)


@numba.njit
def _multiply_adds(memory: np.ndarray, n_rounds: int) -> int:
    """Twelve independent chains that never leave the registers."""
    eight, four = _load_eight(at(memory, 0), 0), _load_four(at(memory, 0), 128)
    factor, addend = memory[-1], memory[-2]
    for _ in range(n_rounds):
        eight, four = multiply_add(eight, factor, addend), multiply_add(four, factor, addend)
    store(at(memory, 0), 0, eight)
    store(at(memory, 0), 128, four)
    return 12 * lanes(memory) * n_rounds


def best_seconds(run: Epoch) -> float:
    """The quickest of at least five runs and one second, after a warm-up."""
    run()
    times: list[float] = []
    while len(times) < 5 or sum(times) < 1:
        started = time.perf_counter()
        run()
        times.append(time.perf_counter() - started)
    return min(times)


def peak_multiply_adds() -> float:
    memory = np.full(256, 0.5, np.float32)
    return _multiply_adds(memory, 10**7) / best_seconds(lambda: _multiply_adds(memory, 10**7))


def main() -> None:
    from threadpoolctl import threadpool_limits

    # JAX has no thread setting: it takes one thread only when it is given one core.
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    peak = peak_multiply_adds()
    print(f"Thousands of rows per second. The core's peak is {2 * peak / 1e9:.0f} GFLOP/s.\n")
    print(
        "| Layers, batch | nudgenet | Of peak | scikit-learn | PyTorch | JAX |\n" + "|---" * 6 + "|"
    )
    for hidden, batch in SHAPES:
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            own, *peers = (
                N_ROWS / best_seconds(make(hidden, batch))
                for make in (ours, sklearn, pytorch, jax_scan)
            )
        # Forward, nudges, and deltas passed back to every layer but the inputs.
        per_row = 3 * sum(n * m for n, m in pairwise((N_INPUTS, *hidden, 1))) - N_INPUTS * hidden[0]
        cells = [
            f"{hidden[0]}x{len(hidden)}, {batch}",
            f"{own / 1e3:,.0f}",
            f"{own * per_row / peak:.0%}",
        ]
        cells += [f"{rate / 1e3:,.0f} ({own / rate:.1f}x)" for rate in peers]
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
