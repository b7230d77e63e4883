"""A pair's effect in the terminal: amounts where they fit, and shades where they do not."""

from string import ascii_lowercase

import numpy as np
from rich.padding import Padding
from rich.text import Text

from nudgenet.cli.output import console, grid
from nudgenet.insight.heatmap import Heatmap
from nudgenet.phrasing import readable

_MOST_AMOUNTS, _WIDEST_CELL = 8, 4


def _amounts(heatmap: Heatmap) -> Padding:
    rows = [
        [label, *("" if np.isnan(own) else heatmap.outcome.amount(own) for own in row)]
        for label, row in zip(heatmap.y.labels, heatmap.predictions.tolist(), strict=True)
    ]
    table = grid(["", *heatmap.x.labels], rows)
    for column in table.columns[1:]:
        column.justify = "right"
    return Padding(table, (0, 0, 0, 2), expand=False)


def _merged(predictions: np.ndarray, height: int, width: int) -> np.ndarray:
    """The mean of each block of cells."""
    n_rows, n_columns = predictions.shape
    room = (0, -n_rows % height), (0, -n_columns % width)
    padded = np.ma.masked_invalid(np.pad(predictions, room, constant_values=np.nan))
    return padded.reshape(len(padded) // height, height, -1, width).mean(axis=(1, 3)).filled(np.nan)


def _ruler(labels: list[str], cell_width: int, space: int) -> str:
    """As many of the labels as fit, each starting under its own cell."""
    line = ""
    for place, label in enumerate(labels):
        if not line or place * cell_width >= len(line) + space:
            line = line.ljust(place * cell_width) + label
    return line


def _shaded(heatmap: Heatmap) -> Text:
    screen, (low, high) = console(), heatmap.usual_range
    shades = ".:+#@" if screen.options.ascii_only else "·░▒▓█"
    margin, n_across = max(len(readable(own)) for own in heatmap.y.labels), len(heatmap.x.labels)
    room = max(screen.width - margin - 4, 10)
    merged = -(-n_across // room)
    cell_width = min(max(room // n_across, 1), 2 if heatmap.is_map else _WIDEST_CELL)
    height = 2 * merged // cell_width if heatmap.is_map else 1  # A letter is twice as tall as wide.
    bounds = np.linspace(low, high, len(shades) + 1)[1:-1]
    predictions = _merged(heatmap.predictions, height, merged)
    levels = np.digitize(predictions, bounds) + np.isnan(predictions)

    text = Text(no_wrap=True, overflow="crop")
    for place, row in enumerate(levels):
        is_named = not heatmap.is_map or place % 4 == 0
        label = Text(readable(heatmap.y.labels[place * height]) * is_named, "dim")
        label.align("right", margin + 2)
        cells = "".join((shades + " ")[level] * cell_width for level in row)
        text.append_text(Text.assemble(label, " ", (cells, "cyan"), "\n"))
    ruler = _ruler(heatmap.x.labels[::merged], cell_width, 2 * heatmap.x.is_ordered)
    text.append(" " * (margin + 3) + ruler + "\n ", "dim")
    for shade, bound in zip(shades, [*bounds, None], strict=True):
        text.append(f" {shade * 2} ", "cyan")
        text.append("" if bound is None else heatmap.outcome.amount(bound))
    return text


def show_heatmap(heatmap: Heatmap) -> None:
    screen, x = console(), heatmap.x
    screen.print(readable(f"{heatmap.outcome.title}: {heatmap.title}"), style="bold")
    notes, amounts = [heatmap.extremes, *heatmap.notes], _amounts(heatmap)
    needed = screen.measure(amounts, options=screen.options.update_width(10_000)).maximum
    if len(x.labels) <= _MOST_AMOUNTS and needed <= screen.width and not heatmap.is_map:
        screen.print(amounts)
    elif x.is_ordered:
        screen.print(_shaded(heatmap))
    else:
        letters = list(ascii_lowercase[: len(x.labels)])
        screen.print(_shaded(heatmap._replace(x=x._replace(labels=letters))))
        notes.insert(0, "; ".join(map(": ".join, zip(letters, x.labels, strict=True))) + ".")
    screen.print(Padding(Text(readable(" ".join(notes)), "dim"), (0, 0, 0, 2), expand=False))
