"""What moves one target, drawn: the columns' importance and curves, and one row's reasons."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from nudgenet.insight.effects import Effect, most_moved
from nudgenet.insight.outcomes import Outcome
from nudgenet.insight.reasons import Answer
from nudgenet.insight.report.charts import Axis, Bar, Plot, bars
from nudgenet.insight.rows import written

_N_BARS, _N_WORDS = 12, 7


class Panel(NamedTuple):
    """One column's effect: a plot for numbers and dates, or bars for labels."""

    column: str
    outcome: Outcome
    plot: Plot | None
    bars: list[Bar]


def importance_bars(sizes: Mapping[str, float], outcome: Outcome) -> list[Bar]:
    largest = list(sizes.items())[:_N_BARS]
    return bars((name, "", outcome.size(size), 0, size) for name, size in largest)


def _panel(column: str, outcome: Outcome, effect: Effect, y: Axis, reach: float) -> Panel:
    if effect.kind in ("number", "date"):
        xs = np.array(effect.values, "datetime64[s]" if effect.kind == "date" else float)
        xs = xs.astype(float) / (86_400 if effect.kind == "date" else 1)
        plot = Plot(f"{outcome.title} by {column}", Axis(xs, "", effect.kind, 5), y)
        plot.add("line", "first", xs, effect.predictions)
        return Panel(column, outcome, plot.add("dots", "first small", xs, effect.predictions), [])
    pairs = sorted(
        list(zip(effect.predictions, map(written, effect.values), strict=True))[:_N_WORDS]
    )
    middle = float(np.mean([prediction for prediction, _ in pairs]))
    rows = ((value, "", outcome.amount(own), middle, own) for own, value in reversed(pairs))
    return Panel(column, outcome, None, bars(rows, [middle - reach / 2, middle + reach / 2]))


def effect_panels(
    curves: Mapping[str, Mapping[str, Effect]], outcomes: Sequence[Outcome], columns: Sequence[str]
) -> list[Panel]:
    """All on one scale, so that a flat curve means a small effect."""
    shown = {column: most_moved(curves, outcomes, column) for column in columns}
    levels = np.concatenate([effect.predictions for _, effect in shown.values()])
    y = Axis(levels, "", "percent" if outcomes[0].target.is_probability else "number", 5)
    return [_panel(column, *own, y, np.ptp(levels)) for column, own in shown.items()]


def waterfall(answer: Answer) -> list[Bar]:
    """From the baseline to the prediction, each reason starting where the last one ended."""
    reasons, outcome = answer.main_reasons(noun="fact"), answer.outcome
    levels = list(accumulate((each.contribution for each in reasons), initial=answer.baseline))
    steps = [
        (reason.column, reason.value, outcome.change(reason.contribution), start, end)
        for reason, start, end in zip(reasons, levels, levels[1:], strict=False)
    ]
    first, last = (
        (label, "", outcome.amount(level), level, level)
        for label, level in (("A typical case", answer.baseline), ("This one", answer.prediction))
    )
    return bars([first, *steps, last])
