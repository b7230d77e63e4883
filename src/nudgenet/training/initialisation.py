"""From a recipe to a network that is ready for its first step."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from nudgenet.data.dataset import Schema
from nudgenet.engine import LOSSES, Curve, Head, Learner, Net, ParameterGroup, Shape, plain_groups
from nudgenet.features.encoder import Encoder
from nudgenet.targets import Target, heads_of, output_slices
from nudgenet.training.direct import direct_path, initialize_direct
from nudgenet.training.recipe import Recipe

_BETAS = (0.9, 0.99)
_SMOOTHING = 0.02
_BIAS_START, _HIDDEN_START = 0.5, 1.4
# Factors on the learning rate.
_NUMBER_RATE, _WHITENED_RATE, _OUTPUT_RATE = 0.5, 2.5, 0.7
_DIRECT_RATE = 0.005  # Its lines start right, and faster steps would trade them with the curves.
_MOST_CODES_UPDATED_TOGETHER = 64
_WIDEST_WHITENED = 256  # Whitening costs the cube of the width, and a step only its square.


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
        encoder.n_numbers,
        (*recipe.hidden, sum(head.width for head in heads)),
        (*[recipe.activation] * len(recipe.hidden), "identity"),
        heads,
        tuple(Curve.over(len(scale.knots), recipe.bins, rng) for scale in scales),
        encoder.n_codes,
        encoder.n_slots,
        direct_path(encoder),
    )


def _best_logits(target: Target) -> np.ndarray | float:
    """Those that would predict the average. Numbers are scaled to make theirs zero."""
    if target.labels:
        logits = LOSSES["softmax"].link.inverse(target.guess)
        return np.diff(logits) if len(logits) == 2 else logits
    if target.is_probability:
        return LOSSES["logistic"].link.inverse(target.guess)
    return 0.0


def _start(recipe: Recipe, shape: Shape, schema: Schema, rng: np.random.Generator) -> Net:
    """Its first answer is the average, and any straight lines."""
    net, targets = Net(shape), schema.targets
    net.initialize(recipe.start, _HIDDEN_START, _BIAS_START * recipe.start, rng)
    for target, own in zip(targets, output_slices(targets), strict=True):
        net.layers[-1].bias[own] = _best_logits(target)
    initialize_direct(net, schema)
    return net


def _rate_for(fan_in: int) -> float:
    """A layer with more inputs needs smaller steps. The learning rate is that for 64."""
    return (64 / fan_in) ** 0.5


def _input_groups(recipe: Recipe, shape: Shape, encoder: Encoder) -> Iterator[ParameterGroup]:
    """A group for each column's embeddings, for each curve, and for each number's weights."""
    group = partial(ParameterGroup, decay=recipe.weight_decay, gain_rate=recipe.gain_rate)
    factor = _rate_for(shape.fan_in)
    for codes in (indices.codes for indices in encoder.indices if indices.codes):
        is_sparse = len(codes) > _MOST_CODES_UPDATED_TOGETHER
        rule = "adamw" if is_sparse else "column"
        yield group("embeddings", rule, codes, recipe.code_rate * factor, is_sparse=is_sparse)
    for index, curve in enumerate(shape.curves):
        reach = recipe.smoothness * curve.stretch  # In rows.
        rate = recipe.curve_rate / max(reach, 1) ** 0.5 * factor
        yield group(f"curve{index}", "column", rate=rate, carry=np.exp(-1 / reach))
    for row in range(len(shape.number_rows)):
        yield group("dense0.weights", "column", range(row, row + 1), _NUMBER_RATE * factor)


def _groups(recipe: Recipe, shape: Shape, encoder: Encoder) -> list[ParameterGroup]:
    if recipe.optimizer == "sgd":
        return plain_groups(shape, "sgd", decay=recipe.weight_decay)
    groups = list(_input_groups(recipe, shape, encoder))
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
    start: Net | None = None,
) -> Learner:
    """It begins at random, or with the shape and weights of `start`."""
    encoder, targets = schema.encoder, schema.targets
    heads = tuple(_smoothed(head, targets[head.target]) for head in heads_of(targets))
    if start:
        net = start.with_heads(heads)
    else:
        net = _start(recipe, _shape(recipe, encoder, heads, rng), schema, rng)
    return Learner(
        net,
        _groups(recipe, net.shape, encoder),
        recipe.batch_size,
        betas=_BETAS,
        dropout=recipe.dropout,
        lookup_dropout=recipe.lookup_dropout,
        seed=int(rng.integers(2**32)),
    )
