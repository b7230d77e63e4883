"""From a recipe to a network that is ready for its first step."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from nudgenet.data.dataset import Schema
from nudgenet.engine import LOSSES, Curve, Head, Learner, Net, ParameterGroup, Shape, plain_groups
from nudgenet.features.encoder import Encoder
from nudgenet.targets import Target, heads_of, output_slices
from nudgenet.training.bounds import activation_for, bounds_for, start_within
from nudgenet.training.direct import direct_path, initialize_direct
from nudgenet.training.inputs.choice import InputChoice
from nudgenet.training.inputs.pairs import grid_of
from nudgenet.training.recipe import Recipe

_BETAS = (0.9, 0.99)
_SMOOTHING = 0.02
_BIAS_START, _HIDDEN_START = 0.5, 1.4
# Factors on the learning rate.
_NUMBER_RATE, _WHITENED_RATE, _OUTPUT_RATE = 0.5, 2.5, 0.7
_DIRECT_RATE = 0.005  # Its lines start right, and faster steps would trade them with the curves.
_MOST_CODES_UPDATED_TOGETHER = 64
_MAX_CURVE_ROWS = 8192  # In all: past this, updating the curves would cost more than the rest.
_GRID_WIDTH = 16
_CURVE_PERIOD, _FINE_CURVE_PERIOD, _GRID_PERIOD = 2, 4, 8  # Steps between updates.
_WIDEST_WHITENED = 256  # Whitening costs the cube of the width, and a step only its square.


def _smoothed(head: Head, target: Target) -> Head:
    """Scaled to the rarest class, whose probabilities an even share would swamp."""
    if not target.labels:
        return head
    return head._replace(smoothing=_SMOOTHING * len(target.guess) * min(target.guess))


def _curves(
    recipe: Recipe, encoder: Encoder, unused: frozenset[int], rng: np.random.Generator
) -> tuple[Curve, ...]:
    scales = [
        (scale, index not in unused)
        for index, column in enumerate(encoder.columns)
        for scale in column.scales
        if scale.has_curve and recipe.bins
    ]
    n_used = sum(is_used for _, is_used in scales)
    bins = min(recipe.bins, max(_MAX_CURVE_ROWS // max(n_used, 1), 4))
    return tuple(
        Curve.over(len(scale.knots), bins, rng, bool(scale.direction)) if is_used else Curve(0.0)
        for scale, is_used in scales
    )


def _shape(
    recipe: Recipe,
    encoder: Encoder,
    heads: tuple[Head, ...],
    choice: InputChoice,
    rng: np.random.Generator,
) -> Shape:
    widths = (*recipe.hidden, sum(head.width for head in heads))
    grids = tuple(grid_of(encoder, pair, rng) for pair in choice.pairs)
    return Shape(
        encoder.n_numbers,
        widths,
        (*[activation_for(encoder, recipe.activation)] * len(recipe.hidden), "identity"),
        heads,
        _curves(recipe, encoder, choice.unused, rng),
        encoder.n_codes,
        encoder.n_slots,
        direct_path(encoder),
        grids,
        min(_GRID_WIDTH, widths[0]) if grids else 0,
    )


def _best_logits(target: Target) -> np.ndarray | float:
    """Those that would predict the average. Numbers are scaled to make theirs zero."""
    if target.labels:
        logits = LOSSES["softmax"].link.inverse(target.guess)
        return np.diff(logits) if len(logits) == 2 else logits
    if target.is_probability:
        return LOSSES["logistic"].link.inverse(target.guess)
    return 0.0


def _fan_in(shape: Shape, encoder: Encoder, unused: frozenset[int]) -> int:
    n_unused = sum(len(encoder.indices[column].numbers) or 1 for column in unused)
    return max(shape.fan_in - n_unused, 1)


def _unused_numbers(encoder: Encoder, unused: frozenset[int]) -> list[int]:
    return [at for column in unused for at in encoder.indices[column].numbers]


def _start(
    recipe: Recipe, shape: Shape, schema: Schema, unused: frozenset[int], rng: np.random.Generator
) -> Net:
    """Its first answer is the average, and any straight lines."""
    net, targets = Net(shape), schema.targets
    gain = recipe.start * (shape.fan_in / _fan_in(shape, schema.encoder, unused)) ** 0.5
    net.initialize(gain, _HIDDEN_START, _BIAS_START * recipe.start, rng)
    net.number_weights[_unused_numbers(schema.encoder, unused)] = 0
    for target, own in zip(targets, output_slices(targets), strict=True):
        net.layers[-1].bias[own] = _best_logits(target)
    initialize_direct(net, schema)
    return net


def _rate_for(fan_in: int) -> float:
    """A layer with more inputs needs smaller steps. The learning rate is that for 64."""
    return (64 / fan_in) ** 0.5


def _input_groups(
    recipe: Recipe, shape: Shape, encoder: Encoder, choice: InputChoice
) -> Iterator[ParameterGroup]:
    """A group for each column's embeddings, each curve, each grid, and each number's weights."""
    group = partial(ParameterGroup, decay=recipe.weight_decay, gain_rate=recipe.gain_rate)
    lookup = partial(group, decay=recipe.weight_decay + recipe.lookup_decay)
    factor = _rate_for(_fan_in(shape, encoder, choice.unused))
    for column, codes in enumerate(indices.codes for indices in encoder.indices):
        if codes and column not in choice.unused:
            is_sparse = len(codes) > _MOST_CODES_UPDATED_TOGETHER
            rate = recipe.code_rate * factor * choice.rates.get(column, 1)
            rule = "adamw" if is_sparse else "column"
            yield lookup("embeddings", rule, codes, rate, is_sparse=is_sparse)
    for index, curve in enumerate(shape.curves):
        if reach := recipe.smoothness * curve.stretch:  # In rows.
            rate, carry = recipe.curve_rate / max(reach, 1) ** 0.5 * factor, np.exp(-1 / reach)
            period = _FINE_CURVE_PERIOD if recipe.bins > 100 else _CURVE_PERIOD
            yield lookup(f"curve{index}", "column", rate=rate, period=period, carry=carry)
    for index, rate in enumerate(recipe.grid_rate * np.sqrt([pair.gain for pair in choice.pairs])):
        yield ParameterGroup(
            f"grid{index}", "column", None, rate, recipe.grid_decay, period=_GRID_PERIOD
        )
    for row in sorted(
        {*range(len(shape.number_rows))} - {*_unused_numbers(encoder, choice.unused)}
    ):
        yield group("dense0.weights", "column", range(row, row + 1), _NUMBER_RATE * factor)


def _groups(
    recipe: Recipe, shape: Shape, encoder: Encoder, choice: InputChoice
) -> list[ParameterGroup]:
    if recipe.optimizer == "sgd":
        return plain_groups(shape, "sgd", decay=recipe.weight_decay)
    groups = list(_input_groups(recipe, shape, encoder, choice))
    if shape.direct.learned:
        groups.append(ParameterGroup("direct", "adamw", rate=_DIRECT_RATE))
    for index, (n_inputs, width) in enumerate(shape.layer_sizes):
        groups.append(ParameterGroup(f"dense{index}.bias", "adamw"))
        if index == 0:
            continue
        if index == len(recipe.hidden):
            rule, rate = "adamw", _OUTPUT_RATE * _rate_for(n_inputs)
        elif recipe.optimizer == "whitened" and max(n_inputs, width) <= _WIDEST_WHITENED:
            rule, rate = "whitened", _WHITENED_RATE * recipe.hidden_rate
        else:
            rule, rate = "adamw", _rate_for(n_inputs) * recipe.hidden_rate / 2
        name = f"dense{index}.weights"
        groups.append(ParameterGroup(name, rule, rate=rate, decay=recipe.weight_decay))
    return groups


def new_learner(
    recipe: Recipe,
    schema: Schema,
    rng: np.random.Generator,
    choice: InputChoice,
    start: Net | None = None,
) -> Learner:
    """It begins at random, or with the shape and weights of `start`."""
    encoder, targets, choice = schema.encoder, schema.targets, choice.for_recipe(recipe)
    heads = tuple(_smoothed(head, targets[head.target]) for head in heads_of(targets))
    if start:
        net = start.with_heads(heads)
    else:
        net = _start(
            recipe, _shape(recipe, encoder, heads, choice, rng), schema, choice.unused, rng
        )
    if (bounds := bounds_for(net, encoder)) and not start:
        start_within(bounds, net)
    return Learner(
        net,
        _groups(recipe, net.shape, encoder, choice),
        recipe.batch_size,
        betas=_BETAS,
        dropout=recipe.dropout,
        seed=int(rng.integers(2**32)),
        bounds=bounds,
    )
