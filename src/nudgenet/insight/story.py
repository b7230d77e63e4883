"""A trace in words and sums, short enough for one screen.

It follows one path from an input to an output: the one through the most-nudged weight.
"""

import re
from typing import NamedTuple

import numpy as np

from nudgenet.engine import LOSSES
from nudgenet.insight.rows import shortened, written
from nudgenet.insight.trace_record import TargetStep, TraceRecord
from nudgenet.phrasing import count_of, loss_name, readable

_N_COLUMNS = 3
_LONGEST_VALUE = 30


class Stage(NamedTuple):
    title: str
    note: str
    lines: list[str]


def _n(value: float) -> str:
    return readable(float(value) + 0.0)  # Adding zero takes the sign off a negative zero.


def _plus(value: float) -> str:
    return f"{'-' if np.signbit(value) else '+'} {_n(abs(value))}"


def _path(trace: TraceRecord) -> list[int]:
    """The input, and then one unit of each layer."""
    weight, layers = trace.most_nudged, trace.layers
    path = [weight.input, weight.unit]
    for layer in reversed(layers[: weight.layer]):  # Down, by the largest term of each sum.
        path.insert(0, int(np.abs(layer.weights[path[0]] * layer.inputs).argmax()))
    for layer in layers[weight.layer + 1 :]:  # Up, by the unit that passes most back.
        path.append(int(np.abs(layer.weights[:, path[-1]] * layer.delta).argmax()))
    return path


def _unit_names(trace: TraceRecord, path: list[int]) -> list[str]:
    hidden = [f"layer {layer} unit {unit + 1}" for layer, unit in enumerate(path[1:-1], 1)]
    output = "output" if len(trace.layers[-1].sum) == 1 else f"output {path[-1] + 1}"
    return [trace.inputs[path[0]].name, *hidden, output]


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [" ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _encoding(trace: TraceRecord, path: list[int]) -> Stage:
    first = trace.layers[0]
    by_sway = np.argsort(-np.abs(first.weights[path[1]] * first.inputs))
    names = dict.fromkeys(trace.inputs[index].column for index in [path[0], *by_sway])
    rows = []
    for name in list(names)[:_N_COLUMNS]:
        parts = [
            f"{each.value:.3g} ({each.name.removeprefix(name).strip(',:= ()')})"
            for each in trace.inputs
            if each.column == name and abs(each.value) > 1e-5
        ]
        value = shortened(written(trace.values[name]), _LONGEST_VALUE)
        shown = ", ".join(parts[:3]) + " ..." * (len(parts) > 3)
        rows.append([f"{name} = {value}", f"-> {shown or 0}"])
    columns, inputs = count_of(len(trace.values), "column"), count_of(len(trace.inputs), "input")
    has_points = any(re.search(r"point \d+\)", parts) for _, parts in rows)
    curves = "; a point is on a number's learned curve" * has_points
    return Stage("Encode", f"{inputs} from {columns}{curves}", _aligned(rows))


def _forward(trace: TraceRecord, path: list[int], names: list[str]) -> Stage:
    rows = []
    for layer, below, unit, name in zip(trace.layers, path, path[1:], names[1:], strict=False):
        value, weight = layer.inputs[below], layer.weights[unit, below]
        others = np.delete(layer.inputs * layer.weights[unit], below).sum()
        is_plain = layer.activation == "identity"
        rows.append(
            [
                name,
                f" {_n(value)} x {_n(weight)}",
                _plus(others),
                _plus(layer.bias[unit]),
                f"= {_n(layer.sum[unit])}",
                "" if is_plain else f"{layer.activation} {_n(layer.output[unit])}",
            ]
        )
    if (direct := trace.direct) and (terms := direct.inputs * direct.weights[path[-1]]).any():
        largest = int(np.abs(terms).argmax())
        name, before = (
            shortened(trace.direct_inputs[largest], _LONGEST_VALUE),
            trace.layers[-1].output[path[-1]],
        )
        product = f" {_n(direct.inputs[largest])} x {_n(direct.weights[path[-1], largest])}"
        total = f"= {_n(before + direct.sum[path[-1]])}"
        rows.append(
            [
                "direct path",
                product,
                _plus(np.delete(terms, largest).sum()),
                _plus(before),
                total,
                f"({name}; the output above)",
            ]
        )
    note = "input x weight + other inputs + bias = sum, then the activation"
    return Stage("Forward", note, _aligned(rows))


def _subject(step: TargetStep) -> str:
    return step.name if step.label is None else f"P({step.name} = {step.label})"


def _prediction(trace: TraceRecord, step: TargetStep) -> str:
    output, scale = trace.layers[-1].output[step.output], _n(step.scale)
    if trace.direct:
        output += trace.direct.sum[step.output]
    formula = {
        "Exp": f"e^{_n(output)} x {scale} = {_n(step.scaled_prediction)} x {scale}",
        "Sigmoid": f"sigmoid({_n(output)})",
        "Softmax": f"softmax({_n(output)}, among all classes)",
    }.get(LOSSES[step.loss_name].link.onnx, f"{_n(output)} x {scale} {_plus(step.center)}")
    unfloored = step.center + step.scale * step.scaled_prediction
    floor = ", as it is never negative" * (unfloored < 0 == step.prediction)
    return f"{_subject(step)} = {formula} = {_n(step.prediction)}{floor}"


def _loss(step: TargetStep) -> list[str]:
    error = f"{_n(step.scaled_prediction)} {_plus(-step.scaled_actual)}"
    formulas = {"mae": f"the sign of ({error})", "huber": f"{error}, capped,"}
    formulas["quantile"] = f"the slope on this side of ({error})"
    formulas["tweedie"] = f"({error}) x {_n(step.scaled_prediction)}^(1 - power)"
    formulas |= dict.fromkeys(("mse", "poisson", "logistic", "softmax"), error)
    formula = formulas.get(step.loss_name, "the loss's slope")
    loss = loss_name(step.loss_name)
    is_scaled = (step.center, step.scale) != (0, 1)
    scaled = f", or {_n(step.scaled_actual)} on the network's scale" * is_scaled
    return [
        f"{step.name} is really {readable(step.actual)}{scaled}",
        f"delta = {formula} = {_n(step.delta)}, and the {loss} loss is {_n(step.loss)}",
    ]


def _backward(trace: TraceRecord, path: list[int], names: list[str]) -> Stage:
    rows = []
    for index in reversed(range(len(trace.layers) - 1)):
        layer, upper = trace.layers[index : index + 2]
        unit, fed = path[index + 1 : index + 3]
        passed = f"{_n(upper.delta[fed])} x {_n(upper.weights[fed, unit])}"
        if len(upper.delta) > 1:
            passed += " " + _plus(np.delete(upper.delta * upper.weights[:, unit], fed).sum())
        slope, delta = _n(layer.slope[unit]), _n(layer.delta[unit])
        rows.append([names[index + 1], f" [{passed}]", f"x {slope}", f"= {delta}"])
    return Stage("Backward", "[delta above x weight + other units] x slope = delta", _aligned(rows))


def _nudge(trace: TraceRecord, names: list[str]) -> Stage:
    most = trace.most_nudged
    layer, at = trace.layers[most.layer], (most.unit, most.input)
    value, delta, nudge = layer.inputs[most.input], layer.delta[most.unit], layer.nudge[at]
    step = f"{layer.weights[at]:.6g} - {trace.learning_rate:g} x {_n(nudge)}"
    moved = layer.weights[at] - trace.learning_rate * nudge
    is_held = not np.isclose(moved, layer.new_weights[at], atol=1e-7)
    held = f"{moved:.6g}, which monotone makes " * is_held
    return Stage(
        "Nudge",
        f"the largest is to the weight from {names[most.layer]} to {names[most.layer + 1]}",
        [
            f"nudge = input x delta = {_n(value)} x {_n(delta)} = {_n(nudge)}",
            f"weight - learning rate x nudge = {step} = {held}{layer.new_weights[at]:.6g}",
        ],
    )


def heading(trace: TraceRecord) -> str:
    share = "all" if trace.n_members == 1 else f"{trace.share:.0%}"
    return (
        f"Row {trace.row:,} through network {trace.member} of {trace.n_members}, "
        f"which gives {share} of the model's answer"
    )


def stages(trace: TraceRecord) -> list[Stage]:
    path = _path(trace)
    names = _unit_names(trace, path)
    n_nudged = sum(int(np.count_nonzero(layer.nudge)) for layer in trace.layers)
    together = "; ".join(_n(step.ensemble_prediction) for step in trace.targets)
    calibrated = ", calibrated," * any(step.label is not None for step in trace.targets)
    after = [
        f"{_subject(step)} {_n(step.prediction)} -> {_n(step.new_prediction)}, "
        f"loss {_n(step.loss)} -> {_n(step.new_loss)}"
        for step in trace.targets
    ]
    told = [
        _encoding(trace, path),
        _forward(trace, path, names),
        Stage(
            "Predict",
            f"this network alone; the whole model{calibrated} says {together}",
            [_prediction(trace, step) for step in trace.targets],
        ),
        Stage(
            "Loss",
            "how wrong it was, and which way",
            [line for step in trace.targets for line in _loss(step)],
        ),
        _backward(trace, path, names),
        _nudge(trace, names),
        Stage(
            "Again", f"with {count_of(n_nudged, 'weight')} nudged, in a copy of the network", after
        ),
    ]
    return [
        Stage(title, readable(note), list(map(readable, lines)))
        for title, note, lines in told
        if lines
    ]


def as_text(trace: TraceRecord) -> str:
    lines = [heading(trace)]
    for stage in stages(trace):
        lines += [f"{stage.title}: {stage.note}", *(f"  {line}" for line in stage.lines)]
    return "\n".join(lines)
