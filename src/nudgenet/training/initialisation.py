"""From a recipe to a network that is ready for its first step."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nudgenet.engine import (
    COLUMN,
    DENSE,
    SPARSE,
    WHITENED,
    Curve,
    Head,
    Learner,
    Net,
    ParameterGroup,
    Shape,
    plain_groups,
)
from nudgenet.features.encoder import Encoder
from nudgenet.targets import Target, heads_of, output_slices
from nudgenet.training.recipe import Recipe

_BETAS = (0.9, 0.99)
_SMOOTHING = 0.02
_BIAS_START, _HIDDEN_START = 0.5, 1.4
# Factors on the learning rate.
_NUMBER_RATE, _WHITENED_RATE, _OUTPUT_RATE = 0.5, 2.5, 0.7
_MOST_CODES_UPDATED_TOGETHER = 64
_WIDEST_WHITENED = 256  # Whitening costs the cube of the width, and a step only its square.


def _curve(n_knots: int, bins: int, rng: np.random.Generator) -> Curve:
    """Few knots get a row each. Otherwise bins are shifted at random, so that members differ."""
    return Curve(n_knots - 1) if n_knots - 1 <= bins else Curve(bins, rng.random())


def _smoothed(head: Head, target: Target) -> Head:
    """Scaled to the rarest class, whose probabilities an even share would swamp."""
    if not target.labels:
        return head
    return head._replace(smoothing=_SMOOTHING * len(target.guess) * min(target.guess))


def _shape(
    recipe: Recipe, encoder: Encoder, heads: tuple[Head, ...], rng: np.random.Generator
) -> Shape:
    scales = [scale for scale in encoder.scales if scale.has_curve and recipe.bins]
    return Shape(
        encoder.scaler.n_numbers,
        (*recipe.hidden, sum(head.width for head in heads)),
        (*[recipe.activation] * len(recipe.hidden), "identity"),
        heads,
        tuple(_curve(len(scale.knots), recipe.bins, rng) for scale in scales),
        encoder.n_codes,
        encoder.n_slots,
    )


def _best_constant(target: Target) -> np.ndarray | float:
    """The outputs that would predict the average. Numbers are scaled to make theirs zero."""
    if target.labels:
        logs = np.log(np.maximum(target.guess, 1e-6))
        return logs[1] - logs[0] if len(logs) == 2 else logs - logs.mean()
    if target.is_probability:
        return np.log((target.guess + 1e-6) / (1 - target.guess + 1e-6))
    return 0.0


def _fan_in(shape: Shape) -> int:
    """A text column's slots are mostly empty, so they count only up to a point."""
    return max(shape.n_numbers + min(shape.n_slots, 64), 1)


def _start(recipe: Recipe, shape: Shape, targets: list[Target], rng: np.random.Generator) -> Net:
    """Curves, categories and the last layer start at zero, so the first answer is the average."""
    net = Net(shape)
    *hidden, last = net.layers
    for index, layer in enumerate(hidden):
        if index == 0:
            weights = layer.weights[shape.curve_starts[-1] :]
            size = recipe.start / _fan_in(shape) ** 0.5
        else:
            weights, size = layer.weights, _HIDDEN_START / len(layer.weights) ** 0.5
        weights[:] = rng.standard_normal(weights.shape, np.float32) * size
        layer.bias[:] = rng.normal(0, _BIAS_START * recipe.start, len(layer.bias))
    for target, own in zip(targets, output_slices(targets), strict=True):
        last.bias[own] = _best_constant(target)
    return net


def _rate_for(fan_in: int) -> float:
    """A layer with more inputs needs smaller steps. The learning rate is that for 64."""
    return (64 / fan_in) ** 0.5


def _input_spans(recipe: Recipe, shape: Shape, encoder: Encoder) -> Iterator[ParameterGroup]:
    _, n_table_rows, stride, _ = shape.blocks[0]

    def span(method: int, rows: range, rate: float, carry: float = 0.0) -> ParameterGroup:
        where = rows.start * stride, len(rows), stride, shape.widths[0]
        rate *= _rate_for(_fan_in(shape))
        return ParameterGroup(method, *where, rate, recipe.weight_decay, carry, recipe.gain_rate)

    for codes in (place.codes for place in encoder.places if place.codes):
        method = COLUMN if len(codes) <= _MOST_CODES_UPDATED_TOGETHER else SPARSE
        yield span(method, codes, recipe.code_rate)
    for first, curve in zip(shape.curve_starts, shape.curves, strict=False):
        reach = recipe.smoothness * curve.stretch  # In rows.
        rows = range(first, first + curve.n_rows)
        yield span(COLUMN, rows, recipe.curve_rate / max(reach, 1) ** 0.5, np.exp(-1 / reach))
    for row in range(shape.curve_starts[-1], n_table_rows):
        yield span(COLUMN, range(row, row + 1), _NUMBER_RATE)


def _spans(recipe: Recipe, shape: Shape, encoder: Encoder) -> list[ParameterGroup]:
    if recipe.optimizer == "sgd":
        return plain_groups(shape, recipe.weight_decay)
    spans = list(_input_spans(recipe, shape, encoder))
    for index, (start, n_rows, stride, bias) in enumerate(shape.blocks):
        width = shape.widths[index]
        spans.append(ParameterGroup(DENSE, bias, 1, stride, width))
        if index == 0:
            continue
        if index == len(recipe.hidden):
            method, rate = DENSE, _OUTPUT_RATE * _rate_for(n_rows)
        elif recipe.optimizer == "whitened" and max(n_rows, width) <= _WIDEST_WHITENED:
            method, rate = WHITENED, _WHITENED_RATE * recipe.hidden_rate
        else:
            method, rate = DENSE, _rate_for(n_rows) * recipe.hidden_rate / 2
        spans.append(
            ParameterGroup(method, start, n_rows, stride, width, rate, recipe.weight_decay)
        )
    return spans


def new_learner(
    recipe: Recipe,
    encoder: Encoder,
    targets: list[Target],
    rng: np.random.Generator,
    start: Net | None = None,
) -> Learner:
    """It begins at random, or with the shape and weights of `start`."""
    heads = tuple(_smoothed(head, targets[head.target]) for head in heads_of(targets))
    if start:
        net = Net.from_layers(replace(start.shape, heads=heads), start.layers)
    else:
        net = _start(recipe, _shape(recipe, encoder, heads, rng), targets, rng)
    return Learner(
        net,
        _spans(recipe, net.shape, encoder),
        recipe.batch_size,
        recipe.optimizer,
        _BETAS,
        dropout=recipe.dropout,
        lookup_dropout=recipe.lookup_dropout,
        seed=int(rng.integers(2**32)),
    )
