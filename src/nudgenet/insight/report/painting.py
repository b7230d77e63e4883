"""A heatmap for the page: an outline for each shade, the labels that fit, and a legend."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from nudgenet.insight.heatmap import Heatmap, Side
from nudgenet.insight.report.charts import round_values, tick_label

# Each is darker than the last, so that the order survives colour blindness and a grey printer.
_RAMP = np.array([(250, 232, 160), (140, 200, 150), (45, 150, 175), (40, 85, 165), (45, 35, 110)])
_MOST_SHADES, _MOST_Y_LABELS = 12, 8
_LETTERS_ACROSS, _LETTERS_IN_LEGEND = 36, 44  # That fit on a phone.
_CELL_HEIGHT, _HEIGHTS, _MAP_HEIGHT = 17, (130, 260), 460  # In pixels.


class Shade(NamedTuple):
    color: str
    path: str  # In SVG, in units of cells.
    label: str  # Of its lower bound. Empty where there is no room.


class Painting(NamedTuple):
    heatmap: Heatmap
    shades: list[Shade]
    x_labels: list[tuple[int, str]]  # Each with its cell, counted from 1.
    y_labels: list[tuple[int, str]]
    are_x_labels_turned: bool
    height: int  # A map's shrinks with its width.


def _colors(count: int) -> list[str]:
    places = np.linspace(0, len(_RAMP) - 1, count)
    channels = [np.interp(places, range(len(_RAMP)), own).round().astype(int) for own in _RAMP.T]
    return ["#{:02x}{:02x}{:02x}".format(*color) for color in zip(*channels, strict=True)]


def _paths(levels: np.ndarray, n_shades: int) -> list[str]:
    """A rectangle for each run of one shade. A level of `n_shades` is left blank."""
    paths = [""] * (n_shades + 1)
    for y, row in enumerate(levels.tolist()):
        x = 0
        for level, run in groupby(row):
            width = len(list(run))
            paths[level] += f"M{x} {y}h{width}v1h-{width}z"
            x += width
    return paths[:-1]


def _shades(heatmap: Heatmap) -> list[Shade]:
    low, high = heatmap.usual_range
    margin = max(heatmap.outcome.resolution or 0, 1e-5 * abs(high)) or 1e-30
    bounds = round_values(low - margin, high + margin, _MOST_SHADES)
    labels = [tick_label(bound, heatmap.outcome.target.is_probability) for bound in bounds]
    stride = -(-len(labels) * (max(map(len, labels)) + 2) // _LETTERS_IN_LEGEND)
    shown = ["", *(label * (place % stride == 0) for place, label in enumerate(labels))]
    levels = np.digitize(heatmap.predictions, bounds) + np.isnan(heatmap.predictions)
    return list(map(Shade, _colors(len(shown)), _paths(levels, len(shown)), shown))


def _spaced(side: Side, at_most: int) -> list[tuple[int, str]]:
    stride = -(-len(side.labels) // max(at_most, 1)) if side.is_ordered else 1
    inset = stride // 2 if stride > 3 else 0  # Or a long label would stick out at either end.
    return list(enumerate(side.labels, 1))[inset : len(side.labels) - inset // 2 : stride]


def painting(heatmap: Heatmap) -> Painting:
    x, y = heatmap.x, heatmap.y
    if x.is_ordered:  # A time goes under its date.
        x = x._replace(labels=[label.replace(" ", "\n") for label in x.labels])
    longest = max(map(len, "\n".join(x.labels).splitlines()))
    n_across = _LETTERS_ACROSS * (2 + y.is_ordered) // 3 // (longest + 2)
    n_down, height = _MOST_Y_LABELS, max(_CELL_HEIGHT * len(y.labels), _HEIGHTS[0])
    if heatmap.is_map:
        shape = len(y.labels) / len(x.labels)
        n_across, n_down = int(n_across / max(shape, 1)), int(n_down * min(shape, 1))
        height = _MAP_HEIGHT
    elif y.is_ordered:
        height = min(height, _HEIGHTS[1])
        n_down = max(n_down, len(y.labels) * (height >= _CELL_HEIGHT * len(y.labels)))
    is_turned = not x.is_ordered and len(x.labels) > n_across
    labels = _spaced(x, n_across), _spaced(y, n_down)
    return Painting(heatmap, _shades(heatmap), *labels, is_turned, height)
