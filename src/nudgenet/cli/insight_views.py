"""How explanations, traces and comparisons look in the terminal."""

from collections.abc import Mapping, Sequence

import numpy as np
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from nudgenet.cli.heatmap_view import show_heatmap
from nudgenet.cli.output import console, grid
from nudgenet.insight import story
from nudgenet.insight.compare_losses import LossComparison
from nudgenet.insight.effects import MANY_LABELS, Effect, Effects, effects, most_moved
from nudgenet.insight.heatmap import heatmaps
from nudgenet.insight.hidden_units import HiddenUnits
from nudgenet.insight.outcomes import Outcomes
from nudgenet.insight.pair_effects import usual_pairs
from nudgenet.insight.reasons import Answer
from nudgenet.insight.rows import Rows, shortened, written
from nudgenet.insight.trace import Trace
from nudgenet.model.display import SCORE_NAMES
from nudgenet.model.model import Model
from nudgenet.phrasing import count_of, loss_name, readable

_BAR_WIDTH, _CURVE_WIDTH, _N_COLUMNS, _N_WORST = 12, 12, 15, 10


def _say(text: str, style: str = "") -> None:
    console().print(readable(text), style=style)


def _tint(value: float) -> str:
    return "cyan" if value >= 0 else "yellow"


def _bar(value: float, largest: float) -> str:
    block = "#" if console().options.ascii_only else "■"
    return block * round(_BAR_WIDTH * abs(value) / (largest or 1))


def _listing(rows: Sequence[Sequence[str | Text]], right: Sequence[int] = ()) -> Padding:
    """Columns with no headers, indented. Those in `right` hold amounts."""
    table = Table.grid(padding=(0, 2))
    for index in range(len(rows[0])):
        table.add_column(justify="right" if index in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else readable(cell) for cell in row))
    return Padding(table, (0, 0, 0, 2), expand=False)


def show_answer(answer: Answer, row: int, name: str) -> None:
    outcome, reasons = answer.outcome, answer.main_reasons()
    prediction, headline = outcome.amount(answer.prediction), outcome.headline(answer.prediction)
    _say(f"Row {row}{f', {name}' * bool(name)}: {outcome.title} = {headline}", "bold")
    if answer.decision:
        _say(answer.decision)
    if interval := answer.interval:
        low, high = outcome.amount(interval.low), outcome.amount(interval.high)
        _say(f"{100 * interval.share:g}% interval: {low} to {high}")
    largest = max(abs(reason.contribution) for reason in reasons)
    rows: list[list[str | Text]] = [["baseline", "", outcome.amount(answer.baseline), ""]]
    for reason in reasons:
        size, tint = reason.contribution, _tint(reason.contribution)
        drawn = Text(outcome.change(size), tint), Text(_bar(size, largest), tint)
        rows.append([reason.column, shortened(reason.value, 30), *drawn])
        for word in answer.main_words(reason):
            change = Text(outcome.change(word.contribution), "dim")
            rows.append(["", Text(shortened(readable(word.column), 30), "dim"), change, ""])
    rows.append([Text("prediction", "bold"), "", Text(prediction, "bold"), ""])
    console().print("", _listing(rows, right=[2]), "")


def _sketch(effect: Effect) -> str:
    """A number's curve in one line, or the labels with the lowest and highest predictions."""
    values, levels = (
        [shortened(written(value), 20) for value in effect.values],
        np.array(effect.predictions),
    )
    if effect.kind not in ("number", "date"):
        some = f", of the {len(values):,} commonest" * (len(values) < effect.n_labels)
        return f"lowest {values[levels.argmin()]}, highest {values[levels.argmax()]}{some}"
    blocks = "_.-=^" if console().options.ascii_only else "▁▂▃▄▅▆▇"
    heights = (levels - levels.min()) / (np.ptp(levels) or 1) * (len(blocks) - 1)
    points = np.linspace(0, len(levels) - 1, _CURVE_WIDTH).round().astype(int)
    curve = "".join(blocks[round(height)] for height in heights[points])
    return f"{curve} {values[0]} to {values[-1]}"


def show_importance(rows: Rows, sizes: dict[str, dict[str, float]]) -> None:
    model, outcomes = rows.model, Outcomes(rows.model)
    shown = {target: dict(list(own.items())[:_N_COLUMNS]) for target, own in sizes.items()}
    columns = {each.name for each in model.encoder.columns} & set().union(*shown.values())
    curves = effects(
        model, rows, columns=sorted(columns), pairs=usual_pairs(model), max_labels=MANY_LABELS
    )
    _say("How far a prediction moves when one column takes another row's value, and", "dim")
    _say("how it changes along the column's usual values.", "dim")
    for target in model.targets:
        own, largest = outcomes.of(target), max(shown[target.name].values())
        listed: list[list[str | Text]] = []
        for name, size in shown[target.name].items():
            sketch = ""
            if name in columns:
                outcome, effect = most_moved(curves, own, name)
                sketch = f"{outcome.label}: " * (len(own) > 1) + _sketch(effect)
            listed.append([name, own[0].size(size), Text(_bar(size, largest), "cyan"), sketch])
        if n_more := len(sizes[target.name]) - len(listed):
            listed.append([Text(f"and {n_more:,} more", "dim"), "", "", ""])
        console().print()
        _say(own[0].title if len(own) == 1 else target.name, "bold")
        console().print(_listing(listed, right=[1]))
    show_pairs(model, curves)


def show_pairs(model: Model, found: Mapping[str, Effects]) -> None:
    for target in model.targets:
        for heatmap in heatmaps(found, Outcomes(model).of(target)):
            console().print()
            show_heatmap(heatmap)


def show_units(found: HiddenUnits, model: Model) -> None:
    _say(found.summary)
    for unit in found.units:
        drivers = [f"{driver.column} {driver.excited_by}" for driver in unit.drivers]
        pulls = [
            Text.assemble((outcome.change(pull), _tint(pull)), " ", readable(outcome.title))
            for outcome, pull in unit.main_pulls(Outcomes(model))
        ]
        parts: dict[str, Sequence[str | Text]] = {
            "excited by": drivers,
            "pulls": pulls,
            "most in": [", ".join(row.title for row in unit.rows)],
        }
        rows = [
            [Text("" if index else label, "dim"), line]
            for label, lines in parts.items()
            for index, line in enumerate(lines)
        ]
        alike = f", and {unit.n_alike} like it" * bool(unit.n_alike)
        console().print(Text.assemble((f"\nUnit {unit.unit}", "bold"), (alike, "dim")))
        console().print(_listing(rows))


def show_trace(trace: Trace) -> None:
    _say(story.heading(trace), "bold")
    for stage in story.stages(trace):
        console().print(Text.assemble((f"{stage.title:<9}", "bold cyan"), (stage.note, "dim")))
        for line in stage.lines:
            _say(f"  {line}")


def show_comparison(comparison: LossComparison) -> None:
    screen, scores, worst = console(), comparison.scores, comparison.worst_rows
    _say(f"{comparison.target}, on {count_of(comparison.n_rows, 'held-out row')}", "bold")
    measures = list(next(iter(scores.values())))
    rows = [[loss_name(loss), *own.values()] for loss, own in scores.items()]
    screen.print(grid(["trained with", *map(SCORE_NAMES.__getitem__, measures)], rows))
    _say(f"Nearer zero is better. Huber's delta is {readable(comparison.delta)}.", "dim")
    screen.print()
    some = f"the first {_N_WORST} of " * (len(worst) > _N_WORST)
    _say(f"The worst 1%: {some}{count_of(len(worst), 'row')}", "bold")
    rows = [
        [
            f"{row.row} {shortened(row.name, 28)}",
            row.actual,
            *row.predictions.values(),
        ]
        for row in worst[:_N_WORST]
    ]
    screen.print(grid(["row", "actual", *(f"{loss_name(loss)} says" for loss in scores)], rows))
    screen.print()
    _say(comparison.verdict)
    if comparison.best:
        _say(f"Train with --loss {comparison.best}", "bold")
