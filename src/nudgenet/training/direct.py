"""The direct path, a linear skip connection: its weights before training, and those set after."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nudgenet.data.dataset import Schema
from nudgenet.data.patterns.levels import level_weights
from nudgenet.engine import Direct, Examples, Inputs, Net
from nudgenet.features.encoder import Encoder
from nudgenet.features.extrapolation import DISTANCE, IS_LATER, LOG_DISTANCE, TREND, Trend
from nudgenet.features.scales import scaled
from nudgenet.targets import output_slices
from nudgenet.training.spreads import spread_outputs

_LEVEL_ROWS = 2000
# Of an exposure. Errors grow as its root where events are many, and in proportion where rare.
_SPREAD_POWER = 0.7


class Outlook(NamedTuple):
    """What becomes of one target after the last time.

    Its logit moves by `slope` per span, and by `group_share` of each group's own slope. The
    logarithm of its spread rises by `jump` at once, and by `growth` times the log distance.
    """

    slope: float
    group_share: float
    jump: float
    growth: float


def _trend_of(encoder: Encoder) -> Trend:
    assert encoder.extrapolation.trend
    return encoder.extrapolation.trend


def direct_path(encoder: Encoder) -> Direct:
    """While training. The other numbers would only cost time: their weights are set after it."""
    first, extra = encoder.scaler.n_numbers, encoder.extrapolation
    lines = tuple(first + at for at in extra.line_numbers)
    return Direct(lines, (first + TREND, first + DISTANCE) if extra.trend else (), extra.n_direct)


def initialize_direct(net: Net, schema: Schema) -> None:
    if (exposure := schema.encoder.extra.exposure_line) is not None:
        net.direct[exposure] = _SPREAD_POWER
    for patterns, own in zip(schema.patterns, output_slices(schema.targets), strict=True):
        for line, weight in patterns.lines.items():
            net.direct[line, own.start] = weight
        if schema.encoder.extrapolation.trend:
            net.direct[-2:, own.start] = patterns.detrending  # A validation table may be later.
            net.number_weights[schema.encoder.scaler.n_numbers + IS_LATER] = 0


def _with_fixed(net: Net, rows: dict[int, np.ndarray]) -> Net:
    """A copy whose direct path also takes these numbers, with these weights."""
    direct = net.shape.direct
    weights = dict(zip(direct.columns, net.direct, strict=True)) | rows
    direct = direct._replace(fixed=tuple(at for at in weights if at not in direct.learned))
    shape = replace(net.shape, direct=direct)
    return net.rebuilt(shape, direct=[weights[at] for at in direct.columns])


def with_doubts(net: Net, schema: Schema) -> Net:
    """Each doubt multiplies its target's spread."""
    first, numbers = schema.encoder.scaler.n_numbers, schema.encoder.extrapolation.doubt_numbers
    rows = np.eye(net.shape.widths[-1])[list(spread_outputs(schema.targets).values())]
    return _with_fixed(net, {first + at: row for at, row in zip(numbers, rows, strict=False)})


def _mean_first_layer(
    net: Net, encoder: Encoder, inputs: Inputs, weights: np.ndarray
) -> np.ndarray:
    """What the time adds to the first layer's sums in these rows, less what the last time adds."""
    indices = encoder.indices[_trend_of(encoder).column]
    number, last = (
        indices.series.start,
        scaled([encoder.scales[indices.series.start]], np.array([_trend_of(encoder).last]))[0],
    )
    shift = (weights @ inputs.numbers[:, number] - last) * net.number_weights[number]
    if net.shape.curves and any(
        len(net.curves[at]) for at in indices.positions[: encoder.scales[number].has_curve]
    ):
        curve, table = net.shape.curves[at := indices.positions[0]], net.curves[at]
        places = np.append(inputs.positions[:, at], 1) * curve.stretch + curve.shift
        below, shares = places.astype(int), np.append(weights, -1)
        blend = np.bincount(below, shares * (below + 1 - places), len(table))
        blend += np.bincount(below + 1, shares * (places - below), len(table))
        shift = shift + blend @ table
    return shift


def with_outlooks(net: Net, schema: Schema, outlooks: Sequence[Outlook], examples: Examples) -> Net:
    """`examples` are some of the rows that it was trained on, the latest among them."""
    encoder, spreads = schema.encoder, spread_outputs(schema.targets)
    first, extra = encoder.scaler.n_numbers, encoder.extrapolation
    numbers = (IS_LATER, DISTANCE, LOG_DISTANCE, *extra.group_numbers)
    rows = {at: np.zeros(net.shape.widths[-1]) for at in numbers}
    for index, (outlook, own) in enumerate(
        zip(outlooks, output_slices(schema.targets), strict=True)
    ):
        rows[DISTANCE][own.start] = outlook.slope
        if (group := schema.patterns[index].group) is not None:
            rows[extra.group_numbers[group]][own.start] = outlook.group_share
        if index in spreads:
            rows[IS_LATER][spreads[index]] = outlook.jump
            rows[LOG_DISTANCE][spreads[index]] = outlook.growth
    return with_level(
        _with_fixed(net, {first + at: row for at, row in rows.items()}), schema, examples
    )


def _correct_level(net: Net, schema: Schema, recent: Examples, shares: np.ndarray) -> None:
    """Leave no bias in these rows when the hidden layers take them for later ones."""
    encoder, (inputs, targets, weights) = schema.encoder, recent
    is_later, indices = (
        encoder.scaler.n_numbers + IS_LATER,
        encoder.indices[_trend_of(encoder).column],
    )
    number, scale = indices.series.start, encoder.scales[indices.series.start]
    inputs.numbers[:, number] = scaled([scale], np.array([scale.ends[1]]))[0]
    inputs.numbers[:, is_later] = 1
    inputs.positions[:, indices.positions[: scale.has_curve]] = 1
    row, outputs = net.direct[net.shape.direct.columns.index(is_later)], net.predict(inputs)
    for index, (target, own) in enumerate(
        zip(schema.targets, output_slices(schema.targets), strict=True)
    ):
        counts, predicted = shares * weights[:, index], outputs[:, own.start].astype(np.float64)
        if len(target.labels) > 2 or not counts.any():
            continue
        errors = targets[:, index] - predicted
        if target.options.get("loss") in ("mae", "huber", "quantile"):  # They aim at no mean.
            level = target.options.get("quantile") or 0.5
            row[own.start] += np.quantile(errors, level, weights=counts, method="inverted_cdf")
        else:
            slopes = (target.shifted(predicted, np.array(1e-3)) - predicted) / 1e-3
            row[own.start] += np.clip(
                (counts * errors).sum() / ((counts * slopes).sum() + 1e-100), -0.5, 0.5
            )


def with_level(net: Net, schema: Schema, examples: Examples) -> Net:
    """Give later rows the level of the latest few.

    They would otherwise get that of the last time alone, which may be a holiday or a storm.
    """
    if not (trend := schema.encoder.extrapolation.trend):
        return net
    first = schema.encoder.scaler.n_numbers
    shares = level_weights(trend, trend.times_of(examples.inputs.numbers[:, first + TREND]))
    rows = np.flatnonzero(shares >= shares.max() / 50)
    rows = rows[:: 1 + len(rows) // _LEVEL_ROWS]
    recent, shares = examples.take(rows), (shares[rows] + 1e-300) / (shares[rows] + 1e-300).sum()
    net.number_weights[first + IS_LATER] = _mean_first_layer(
        net, schema.encoder, recent.inputs, shares
    )
    _correct_level(net, schema, recent, shares)
    return net


def rebased(net: Net, old: Encoder, new: Encoder) -> Net:
    """A copy for an encoder whose last time has moved on. Its line stays where it was."""
    net = net.copy()
    if (before := old.extrapolation.trend) and (after := new.extrapolation.trend):
        rows = {
            at - old.scaler.n_numbers: row
            for at, row in zip(net.shape.direct.columns, net.direct, strict=True)
        }
        net.layers[-1].bias[:] += rows[TREND] * (after.last - before.last) / before.span
    return net
