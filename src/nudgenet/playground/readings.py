"""The figures beside the drawing: losses, a score, a few rows, and one example's arithmetic."""

from typing import Any

import numpy as np

from nudgenet.parsing.cells import Categorical, Cells, is_dates
from nudgenet.playground.experiment import Experiment
from nudgenet.playground.messages import View
from nudgenet.playground.plot import Plot
from nudgenet.playground.scores import amount, score
from nudgenet.playground.sources import Source
from nudgenet.targets import by_target, output_slices

ROWS_PER_PAGE = 4


def _values(cells: Cells) -> list[Any]:
    if isinstance(cells, Categorical):
        return cells.per_row([str(value) for value in cells.values], None, object).tolist()
    return (cells.astype("datetime64[D]") if is_dates(cells) else cells).tolist()


def _rows(experiment: Experiment, outputs: np.ndarray, example: int) -> list[dict[str, Any]]:
    """The page of training rows that holds `example`, with their predictions."""
    table, first = experiment.table, example - example % ROWS_PER_PAGE
    examples = np.arange(first, min(first + ROWS_PER_PAGE, experiment.n_training))
    rows = experiment.rows[examples]
    inputs = [_values(own[rows]) for own in table.cells]
    actual, predicted = [], []
    for index, own in enumerate(output_slices(table.targets)):
        target, values = table.targets[index], table.actual[rows, index].tolist()
        if classes := getattr(target, "classes", None):
            values = [None if np.isnan(value) else str(classes[int(value)]) for value in values]
        answers = target.columns(outputs[examples, own], None)[f"predicted_{target.name}"].tolist()
        actual.append(values)
        predicted.append([str(answer) for answer in answers] if classes else answers)
    parts = {"inputs": inputs, "actual": actual, "predicted": predicted}
    return [
        {"example": int(examples[line]), "number": int(row) + 1}
        | {name: [column[line] for column in columns] for name, columns in parts.items()}
        for line, row in enumerate(rows)
    ]


def _readouts(source: Source, experiment: Experiment, predictions: np.ndarray) -> list[Any]:
    """How each number target's output becomes an amount. Other targets have None."""
    readouts: list[Any] = []
    for target, outputs in by_target(experiment.table.targets, predictions[None]):
        if target.is_probability:
            readouts.append(None)
            continue
        (center, scale), value = target.scaling, float(target.decode(outputs)[0])
        shown = amount(value, target, source.units.get(target.name, ""))
        is_floored = value == 0 and center + scale * outputs[0, 0] < 0
        readouts.append(
            {"center": center, "scale": scale, "amount": shown, "is_floored": bool(is_floored)}
        )
    return readouts


def _step(
    source: Source, experiment: Experiment, example: int, learning_rate: float
) -> dict[str, Any]:
    """What learning from one example would do. `wanted` is None where its target is unknown."""
    watched, wanted = experiment.watch(example, learning_rate), []
    for head in experiment.net.shape.heads:
        target = experiment.examples.targets[example, head.target]
        own = np.arange(head.width) == target if head.loss == "softmax" else [target]
        is_known = experiment.examples.weights[example, head.target]
        wanted += [float(value) if is_known else None for value in own]
    return {
        "example": example,
        "learning_rate": learning_rate,
        "layers": watched.layers,
        "predictions": watched.predictions,
        "readouts": _readouts(source, experiment, watched.predictions),
        "wanted": wanted,
        "losses": watched.losses,
    }


def readings(source: Source, experiment: Experiment, plot: Plot, view: View) -> dict[str, Any]:
    outputs = experiment.net.predict(experiment.examples.inputs)
    training_loss, test_loss = experiment.losses(outputs)
    target, test = plot.target, slice(experiment.n_training, None)
    scores = target.score(target.decode(outputs[test, plot.outputs]), plot.actual[test])
    example = min(view.example, experiment.n_training - 1)
    return {
        "epoch": experiment.epoch,
        "losses": {"training": training_loss, "test": test_loss},
        "score": score(target, source.units.get(target.name, ""), scores, plot.guessing_scores),
        "rows": _rows(experiment, outputs, example),
        "step": _step(source, experiment, example, view.learning_rate),
    }
