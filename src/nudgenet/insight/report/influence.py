"""What moves one target, drawn: the columns' importance and curves, and one row's reasons."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nudgenet.insight.effects import Effect, most_moved
from nudgenet.insight.outcomes import Outcome
from nudgenet.insight.reasons import Answer, Reason
from nudgenet.insight.report.charts import Axis, Bar, Plot, bars
from nudgenet.insight.rows import written
from nudgenet.phrasing import count_of

_N_BARS, _N_EXTREMES = 12, 4


class Panel(NamedTuple):
    """One column's effect: a plot for numbers and dates, or bars for labels."""

    column: str
    outcome: Outcome
    plot: Plot | None
    bars: list[Bar]
    note: str = ""


def importance_bars(sizes: Mapping[str, float], outcome: Outcome) -> list[Bar]:
    largest = list(sizes.items())[:_N_BARS]
    return bars((name, "", outcome.size(size), 0, size) for name, size in largest)


def _curve_panel(column: str, outcome: Outcome, effect: Effect, y: Axis) -> Panel:
    xs = np.array(effect.values, "datetime64[s]" if effect.kind == "date" else float)
    xs = xs.astype(float) / (86_400 if effect.kind == "date" else 1)
    plot = Plot(f"{outcome.title} by {column}", Axis(xs, "", effect.kind, 5), y)
    plot.add("line", "first", xs, effect.predictions)
    return Panel(column, outcome, plot.add("dots", "first small", xs, effect.predictions), [])


def _label_panel(
    column: str, outcome: Outcome, effect: Effect, middle: float, reach: float
) -> Panel:
    """The highest and the lowest, with the average that their bars start from among them."""
    pairs = sorted(zip(effect.predictions, map(written, effect.values), strict=True), reverse=True)
    note = ""
    if (n_tried := len(pairs)) > 2 * _N_EXTREMES:
        del pairs[_N_EXTREMES:-_N_EXTREMES]
        some = f"the {n_tried:,} commonest of " * (n_tried < effect.n_labels)
        labels = count_of(effect.n_labels, "term" if effect.kind == "text" else "value")
        note = f"The {_N_EXTREMES} highest and {_N_EXTREMES} lowest of {some}{labels}."
    rows = [(label, "", outcome.amount(own), middle, own) for own, label in pairs]
    place = sum(own > middle for own, _ in pairs)
    rows.insert(place, ("average", "", outcome.amount(middle), middle, middle))
    drawn = bars(rows, [middle - reach / 2, middle + reach / 2])
    drawn[place] = drawn[place]._replace(style="level average")
    return Panel(column, outcome, None, drawn, note)


def effect_panels(
    curves: Mapping[str, Mapping[str, Effect]], outcomes: Sequence[Outcome], columns: Sequence[str]
) -> list[Panel]:
    """All on one scale, so that a flat curve means a small effect."""
    shown = {column: most_moved(curves, outcomes, column) for column in columns}
    levels = np.concatenate([effect.predictions for _, effect in shown.values()])
    y = Axis(levels, "", "percent" if outcomes[0].target.is_probability else "number", 5)
    return [
        _curve_panel(column, outcome, effect, y)
        if effect.average is None
        else _label_panel(column, outcome, effect, effect.average, np.ptp(levels))
        for column, (outcome, effect) in shown.items()
    ]


def waterfall(answer: Answer) -> list[Bar]:
    """From the baseline to the prediction, each reason starting where the last one ended."""
    outcome, level = answer.outcome, answer.baseline

    def step(reason: Reason, start: float) -> tuple[str, str, str, float, float]:
        size = reason.contribution
        return reason.column, reason.value, outcome.change(size), start, start + size

    rows, word_rows = [("A typical case", "", outcome.amount(level), level, level)], []
    for reason in answer.main_reasons(noun="fact"):
        rows.append(step(reason, start := level))
        level += reason.contribution
        for word in answer.main_words(reason):
            word_rows.append(len(rows))
            rows.append(step(word, start))
            start += word.contribution
    end = answer.prediction
    drawn = bars([*rows, ("This one", "", outcome.amount(end), end, end)])
    for index in word_rows:
        drawn[index] = drawn[index]._replace(style=f"{drawn[index].style} word")
    return drawn
