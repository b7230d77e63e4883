"""`trace`: one row through one network's whole learning loop."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from nudgenet.engine import (
    Examples,
    LayerStep,
    Net,
    Shape,
    TracedStep,
    row_losses,
    trace_step,
)
from nudgenet.errors import NudgeError
from nudgenet.features.encoder import Encoder
from nudgenet.insight.history_trace import trace_history
from nudgenet.insight.rows import Rows, read_rows
from nudgenet.insight.slicing import member_index, without_spreads
from nudgenet.insight.story import as_text
from nudgenet.insight.trace_record import Input, TargetStep, TraceRecord, Weight
from nudgenet.model.model import Model
from nudgenet.recommending.recommender import Recommender
from nudgenet.settings import POSITIVE, require
from nudgenet.training.bounds import bounds_for

_RATES = (1e-2, 1e-3, 1e-4, 1e-5)


class Trace(TraceRecord):
    def __str__(self) -> str:
        return as_text(self)


def _first_layer_inputs(encoder: Encoder, shape: Shape, shares: np.ndarray) -> list[Input]:
    """Every number, and the rows that were looked up. The rest are zero, and get no nudge."""
    inputs = []
    for column, place in zip(encoder.columns, encoder.indices, strict=True):
        series = list(zip(column.series_names, column.scales, strict=True))
        numbers = [f"{name}, scaled" for name, _ in series]
        numbers += [f"{name}, is a gap" for name, scale in series if scale.flags_gaps]
        named = zip(place.numbers, numbers, strict=True)
        names = {shape.number_rows[at]: name for at, name in named if at < len(shape.number_rows)}
        looked_up = dict(zip(place.codes, column.code_names, strict=True))
        curved = [name for name, scale in series if scale.has_curve] if shape.curves else []
        for name, curve in zip(curved, place.positions, strict=False):
            points = shape.curve_rows[curve]
            looked_up |= {at: f"{name}, point {n}" for n, at in enumerate(points, 1)}
        names |= {at: name for at, name in looked_up.items() if shares[at]}
        inputs += [Input(column.name, name, float(shares[at]), at) for at, name in names.items()]
    for number, (owner, name) in encoder.extra.names.items():
        if number < len(shape.number_rows) and shares[at := shape.number_rows[number]]:
            inputs.append(Input(encoder.columns[owner].name, name, float(shares[at]), at))
    return inputs + list(_grid_inputs(encoder, shape, shares))


def _grid_inputs(encoder: Encoder, shape: Shape, shares: np.ndarray) -> Iterator[Input]:
    for grid, rows in zip(shape.grids, shape.grid_rows, strict=True):
        first = shape.number_rows.stop + rows.start
        down, across = (encoder.column_of(axis).name for axis in grid)
        for point in np.flatnonzero(shares[first : first + len(rows)]).tolist():
            above, beside = divmod(point, grid.across.n_points)
            name = f"{down} by {across}, point {above + 1},{beside + 1}"
            yield Input(down, name, float(shares[first + point]), first + point)


def _narrowed(layer: LayerStep, used: list[int]) -> LayerStep:
    by_input = ("inputs", "weights", "nudge", "new_weights")
    return replace(layer, **{name: getattr(layer, name)[..., used] for name in by_input})


def _example(rows: Rows, index: int) -> tuple[Examples, list[float]]:
    """The row as training would see it, and its answers: NaN where there is none to learn."""
    targets = rows.model.targets
    actual = np.array([target.learnable(rows.actual(target))[index] for target in targets])
    if np.isnan(actual).all():
        raise NudgeError(
            f"Row {index + 1} has no value that the model knows for "
            f"{' or '.join(repr(target.name) for target in targets)}, so there is no mistake to "
            "learn from. Trace a row that has one, or use explain."
        )
    scaled = np.array([[target.encode(own) for target, own in zip(targets, actual, strict=True)]])
    inputs = rows.inputs.take(slice(index, index + 1))
    weights = np.isfinite(scaled).astype(np.float32)
    return Examples(inputs, np.nan_to_num(scaled).astype(np.float32), weights), actual.tolist()


def _outputs_and_losses(net: Net, example: Examples) -> tuple[np.ndarray, np.ndarray]:
    outputs = net.predict(example.inputs)
    return outputs, row_losses(net.shape.heads, outputs, example.targets, example.weights)[0]


def _step(
    net: Net, encoder: Encoder, example: Examples, rate: float | None
) -> tuple[TracedStep, float]:
    """At the rate given, or else at the first of `_RATES` that does not overshoot."""
    for tried in _RATES if rate is None else [rate]:
        step = trace_step(net, example, tried, bounds=bounds_for(net, encoder))
        outputs, losses = _outputs_and_losses(step.net, example)
        if losses.sum() <= step.losses.sum():
            break
    if not all(np.isfinite(each).all() for each in (outputs, losses, step.net.parameters)):
        raise NudgeError(f"At a learning rate of {tried:g} the step diverges. Use a smaller one.")
    return step, tried


def _target_steps(
    model: Model, net: Net, step: TracedStep, example: Examples, actuals: list[float]
) -> list[TargetStep]:
    before, losses = _outputs_and_losses(net, example)
    after, new_losses = _outputs_and_losses(step.net, example)
    together = model.outputs(example.inputs)
    steps, heads = [], zip(model.targets, net.shape.heads, net.shape.head_outputs, strict=True)
    for index, (target, head, own) in enumerate(heads):
        if np.isnan(actual := actuals[index]):
            continue
        followed, label, scaled_actual = 0, None, float(example.targets[0, index])
        if target.labels:
            followed = 1 if head.width == 1 else int(actual)
            label, scaled_actual = target.labels[followed], float(followed == actual)
        output = own.start + min(followed, head.width - 1)
        whole, old, new = (
            float(target.decode(outputs).flat[followed])
            for outputs in (together[index], before[:, own], after[:, own])
        )
        steps.append(
            TargetStep(
                name=target.name,
                label=label,
                actual=target.labels[int(actual)] if target.labels else actual,
                ensemble_prediction=whole,
                prediction=old,
                new_prediction=new,
                output=output,
                center=target.scaling[0],
                scale=target.scaling[1],
                scaled_prediction=float(before[0, output]),
                scaled_actual=scaled_actual,
                loss_name=head.loss,
                loss=float(losses[index]),
                new_loss=float(new_losses[index]),
                delta=float(step.layers[-1].delta[output]),
            )
        )
    return steps


def _most_nudged(layers: list[LayerStep]) -> Weight:
    index = int(np.argmax([np.abs(layer.nudge).max() for layer in layers]))
    nudges = np.abs(layers[index].nudge)
    return Weight(index, *divmod(int(nudges.argmax()), nudges.shape[1]))


def trace(
    model: Model | Recommender,
    table: Any,
    row: int | None = None,
    *,
    member: int | None = None,
    learning_rate: float | None = None,
    **options: Any,
) -> Any:
    """Follow one row through prediction, loss, backpropagation and one plain step of descent.

    `table` is that row, with its right answer, or else `row` picks it, counting from 1. The step
    is taken on a copy of one `member`, by default the one with the largest share. Print the
    result for a view that fits one screen.

    For a recommender, `table` is a history, and `row` is the choice to hide and predict.
    """
    if learning_rate is not None:
        require("learning_rate", learning_rate, POSITIVE)
    if isinstance(model, Recommender):
        if member is not None:
            raise NudgeError("A recommender is one network.", "Leave member out.")
        return trace_history(model, table, row, learning_rate, **options)
    rows, chosen = read_rows(model, table, options, row), member_index(model, member)
    index, net = rows.index(row), without_spreads(model.members[chosen])
    example, actuals = _example(rows, index)
    step, rate = _step(net, model.encoder, example, learning_rate)
    inputs = _first_layer_inputs(model.encoder, net.shape, step.layers[0].inputs)
    layers = [_narrowed(step.layers[0], [each.table_row for each in inputs]), *step.layers[1:]]
    return Trace(
        index + 1,
        chosen + 1,
        len(model.members),
        model.shares[chosen],
        rate,
        rows.values(index),
        inputs,
        layers,
        _target_steps(model, net, step, example, actuals),
        _most_nudged(layers),
        step.direct,
        tuple(
            model.encoder.extra.names.get(at, (0, "doubt"))[1] for at in net.shape.direct.columns
        ),
    )
