"""From a recipe to a network that is ready for its first step."""

import numpy as np

from nudgenet.engine.layout import Curve, Shape
from nudgenet.engine.learner import Learner, plain_spans
from nudgenet.engine.net import Net
from nudgenet.engine.optimizers import COLUMN, DENSE, ORTHOGONAL, SPARSE, Span
from nudgenet.model.targets import ClassTarget, ProbabilityTarget, Target, heads_of, output_slices
from nudgenet.table.encoder import Encoder
from nudgenet.training.recipe import Recipe


def _curve(n_knots: int, bins: int, rng: np.random.Generator) -> Curve:
    """Few knots get a row each. Otherwise bins are shifted at random, so that members differ."""
    return Curve(n_knots - 1) if n_knots - 1 <= bins else Curve(bins, rng.random())


def _shape(
    recipe: Recipe, encoder: Encoder, targets: list[Target], rng: np.random.Generator
) -> Shape:
    heads = heads_of(targets)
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
    if isinstance(target, ClassTarget):
        logs = np.log(np.maximum(target.shares, 1e-6))
        return logs[1] - logs[0] if len(logs) == 2 else logs - logs.mean()
    if isinstance(target, ProbabilityTarget):
        return np.log((target.average + 1e-6) / (1 - target.average + 1e-6))
    return 0.0


def _carry(recipe: Recipe, curve: Curve) -> float:
    return float(np.exp(-1 / (recipe.smoothness * curve.stretch)))


def _fan_in(shape: Shape) -> int:
    return max(shape.n_numbers + min(shape.n_slots, 64), 1)


def _start(recipe: Recipe, shape: Shape, targets: list[Target], rng: np.random.Generator) -> Net:
    net = Net(shape)
    *hidden, last = net.layers
    for index, layer in enumerate(hidden):
        weights = layer.weights if index else layer.weights[shape.curve_starts[-1] :]
        size = (
            recipe.hidden_start / len(weights) ** 0.5
            if index
            else recipe.number_start / _fan_in(shape) ** 0.5
        )
        weights[:] = rng.standard_normal(weights.shape, np.float32) * size
        layer.bias[:] = rng.normal(0, recipe.bias_start, len(layer.bias))
    table = net.layers[0].weights
    if recipe.code_start:
        table[: shape.n_codes] = rng.normal(
            0, recipe.code_start / _fan_in(shape) ** 0.5, table[: shape.n_codes].shape
        )
    if recipe.curve_start:
        for first, curve in zip(shape.curve_starts, shape.curves):
            i = np.arange(curve.n_rows)
            chol = np.linalg.cholesky(_carry(recipe, curve) ** np.abs(i[:, None] - i))
            table[first : first + curve.n_rows] = chol @ rng.normal(
                0, recipe.curve_start / _fan_in(shape) ** 0.5, (curve.n_rows, table.shape[1])
            )
    for target, own in zip(targets, output_slices(targets), strict=True):
        last.bias[own] = _best_constant(target)
    return net


def _spans(recipe: Recipe, shape: Shape, encoder: Encoder) -> list[Span]:
    if recipe.optimizer == "sgd":
        return plain_spans(shape, recipe.weight_decay)
    spans = []
    for index, (start, n_rows, stride, bias) in enumerate(shape.blocks):
        width, decay = shape.widths[index], recipe.weight_decay
        spans.append(Span(DENSE, bias, 1, stride, width, recipe.bias_rate))
        if index == len(shape.widths) - 1 and index:
            spans.append(
                Span(DENSE, start, n_rows, stride, width, recipe.out_rate * 8 / n_rows**0.5, decay)
            )
        elif index and recipe.muon:
            spans.append(Span(ORTHOGONAL, start, n_rows, stride, width, recipe.muon, decay))
        elif index:
            spans.append(Span(DENSE, start, n_rows, stride, width, 8 / n_rows**0.5, decay))
        else:
            rate = 8 / _fan_in(shape) ** 0.5
            decay *= recipe.first_decay
            lazy = not recipe.eager_codes
            for place in encoder.places:
                if place.codes and len(place.codes) <= recipe.eager_codes:
                    spans.append(
                        Span(
                            COLUMN,
                            place.codes.start * stride,
                            len(place.codes),
                            stride,
                            width,
                            rate * recipe.code_rate,
                            decay * recipe.code_decay,
                            0.0,
                            recipe.gain_rate,
                        )
                    )
                elif place.codes and not lazy:
                    spans.append(
                        Span(
                            SPARSE,
                            place.codes.start * stride,
                            len(place.codes),
                            stride,
                            width,
                            rate * recipe.code_rate,
                            decay * recipe.code_decay,
                        )
                    )
            if shape.n_codes and lazy:
                spans.append(
                    Span(
                        SPARSE,
                        0,
                        shape.n_codes,
                        stride,
                        width,
                        rate * recipe.code_rate,
                        decay * recipe.code_decay,
                    )
                )
            for first, curve in zip(shape.curve_starts, shape.curves, strict=False):
                spans.append(
                    Span(
                        COLUMN,
                        first * stride,
                        curve.n_rows,
                        stride,
                        width,
                        rate * recipe.curve_rate / max(1, recipe.smoothness * curve.stretch) ** 0.5,
                        decay,
                        _carry(recipe, curve),
                        recipe.gain_rate,
                    )
                )
            for row in range(shape.curve_starts[-1], n_rows):
                spans.append(
                    Span(
                        COLUMN,
                        row * stride,
                        1,
                        stride,
                        width,
                        rate * recipe.number_rate,
                        decay,
                        0.0,
                        recipe.gain_rate,
                    )
                )
    return spans


def new_learner(
    recipe: Recipe, encoder: Encoder, targets: list[Target], rng: np.random.Generator
) -> Learner:
    shape = _shape(recipe, encoder, targets, rng)
    return Learner(
        _start(recipe, shape, targets, rng),
        _spans(recipe, shape, encoder),
        recipe.batch_size,
        recipe.optimizer,
        (recipe.beta1, recipe.beta2),
        dropout=recipe.dropout,
        lookup_dropout=recipe.lookup_dropout,
        seed=int(rng.integers(2**32)),
        coefs=recipe.coefs,
    )
