"""The geometry of the two kinds of chart, in percent of their box. The templates draw them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

_MARGIN = 0.04


def tick_label(value: float, is_percent: bool) -> str:
    if is_percent:
        return f"{100 * value:.6g}%"
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= max(size, 10_000) and abs(value) < 1e15:
            return f"{value / size:.9g}{suffix}"
    return f"{value:.9g}"


def round_values(low: float, high: float, at_most: int) -> list[float]:
    unit = 10.0 ** math.floor(math.log10((high - low) / at_most))
    step = next(unit * n for n in (1, 2, 5, 10, 20) if (high - low) / (unit * n) < at_most)
    return [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]


class Axis:
    """Spans its values. Their `form` is `number`, `percent`, or `date` for days since 1970."""

    def __init__(
        self, values: Any, title: str = "", form: str = "number", n_ticks: int = 6
    ) -> None:
        low, high = float(np.min(values)), float(np.max(values))
        margin = max(_MARGIN * (high - low), 1e-7 * abs(high)) or 1.0
        self.title, self._low, self._span = title, low - margin, high - low + 2 * margin
        if form == "date":
            ticks = [low + (high - low) * share for share in (0.15, 0.85)]
            labels = [str(np.datetime64(round(tick), "D")) for tick in ticks]
        else:
            ticks = round_values(low - margin, high + margin, n_ticks)
            labels = [tick_label(tick, form == "percent") for tick in ticks]
        self.ticks = list(zip(self.places(ticks), labels, strict=True))

    def places(self, values: Any) -> list[float]:
        return (100 * (np.asarray(values, float) - self._low) / self._span).round(2).tolist()


class Mark(NamedTuple):
    shape: str  # `line` or `dots`.
    style: str  # A class in the style sheet.
    points: list[tuple[float, float]]


@dataclass
class Plot:
    description: str  # For those who cannot see it.
    x: Axis
    y: Axis
    marks: list[Mark] = field(default_factory=list)

    def add(self, shape: str, style: str, xs: Any, ys: Any) -> "Plot":
        downwards = [round(100 - place, 2) for place in self.y.places(ys)]
        points = list(zip(self.x.places(xs), downwards, strict=True))
        self.marks.append(Mark(shape, style, points))
        return self


class Bar(NamedTuple):
    label: str
    note: str
    text: str
    left: float
    width: float
    style: str


def bars(
    rows: Iterable[tuple[str, str, str, float, float]], also_span: Sequence[float] = ()
) -> list[Bar]:
    """Each row is a label, a note beside it, the amount in words, and the bar's start and end."""
    listed = list(rows)
    ends = [*also_span, *(end for row in listed for end in row[3:])]
    low, percent = min(ends), 100 / ((max(ends) - min(ends)) or 1)
    return [
        Bar(
            *(label, note, text),
            round((min(start, end) - low) * percent, 2),
            round(abs(end - start) * percent, 2),
            "up" if end > start else "down" if end < start else "level",
        )
        for label, note, text, start, end in listed
    ]
