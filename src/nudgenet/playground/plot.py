"""The plane of two columns: the examples on it, and what the network makes of every spot."""

from typing import Any

import numpy as np

from nudgenet.engine import Inputs
from nudgenet.playground.axes import axis_for, is_coarse, typical_row
from nudgenet.playground.experiment import Experiment
from nudgenet.playground.health import first_layers
from nudgenet.playground.messages import View
from nudgenet.playground.points import FEATURES
from nudgenet.playground.sources import Source
from nudgenet.targets import output_slices

_SURFACE_SIDE, _NEURON_SIDE = 80, 24


def _pictures(shades: np.ndarray) -> list[bytes]:
    """A picture for each column of shades from 0 to 1, with a byte for each pixel."""
    return [each.tobytes() for each in (shades.T.clip(0, 1) * 255).round().astype(np.uint8)]


def _signed(values: np.ndarray) -> np.ndarray:
    """Shades with zero in the middle, and each column's larger values near an end."""
    return 0.5 + 0.5 * np.tanh(0.8 * values / np.abs(values).mean(axis=0).clip(1e-9))


def _chosen(wanted: str | None, choices: list[str]) -> str:
    return wanted if wanted in choices else choices[0]


class Plot:
    """Inputs that are not plotted are held at a typical value.

    With only one input, the target itself runs up the side.
    """

    def __init__(self, source: Source, experiment: Experiment, view: View) -> None:
        self._source, self._experiment, self._table = source, experiment, experiment.table
        names = [target.name for target in self._table.targets]
        self.target_index = names.index(_chosen(view.shown, names))
        self.target = self._table.targets[self.target_index]
        self.outputs = output_slices(self._table.targets)[self.target_index]
        self.actual = self._table.actual[experiment.rows, self.target_index]
        test = self.actual[experiment.n_training :]
        self.guessing_scores = self.target.score(self.target.guesses(len(test)), test)

        self._inputs = [column.name for column in self._table.encoder.columns]
        finest_first = sorted(
            self._inputs,
            key=lambda name: (
                is_coarse(source.cells[name][experiment.rows]),
                source.kinds[name] == "date",
            ),
        )
        self._choices = list(source.plane) or finest_first
        across = _chosen(view.across, self._choices)
        others = [name for name in self._choices if name != across]
        up = _chosen(view.up, others or [self.target.name])
        self._axes = [axis_for(name, source.cells[name]) for name in (across, up)]
        self._has_curve = not others and source.kinds[up] == self.target.kind == "number"
        self._fine, self._coarse = self._grid(_SURFACE_SIDE), self._grid(_NEURON_SIDE)

        # The colours of each number target run between these, so that outliers do not pale them.
        self._ends = np.nanquantile(self._table.actual, [0.02, 0.98], axis=0).T

    def _grid(self, side: int) -> Inputs:
        """An input row for each pixel, from the top left."""
        centres = (np.arange(side) + 0.5) / side
        places = np.tile(centres, side), np.repeat(centres[::-1], side)
        varied = {
            axis.name: axis.cells_at(own) for axis, own in zip(self._axes, places, strict=True)
        }
        if self._source.plane:
            x, y = (np.asarray(varied[name]) for name in self._source.plane)
            varied |= {name: feature(x, y) for name, feature in FEATURES.items()}
        cells = [
            varied[name] if name in varied else own[np.full(side**2, typical_row(own))]
            for name, own in zip(self._inputs, self._table.cells, strict=True)
        ]
        return Inputs.plain(self._table.numbers(self._table.encoder.encode_cells(cells, side**2)))

    def _shades(self, index: int, values: np.ndarray) -> np.ndarray:
        low, high = self._ends[index]
        return (values - low) / (high - low or 1)

    def _output_shades(self, grid: Inputs) -> np.ndarray:
        outputs, targets = self._experiment.net.predict(grid), self._table.targets
        for index, (target, own) in enumerate(zip(targets, output_slices(targets), strict=True)):
            if not target.labels:
                outputs[:, own.start] = self._shades(index, target.decode(outputs[:, own]))
        return outputs

    def scene(self) -> dict[str, Any]:
        """What stays the same while the network learns."""
        cells, rows = self._source.cells, self._experiment.rows
        places = [axis.places(cells[axis.name][rows]).round(4) for axis in self._axes]
        classes = self.target.labels or None
        marks = self.actual if classes else self._shades(self.target_index, self.actual).round(3)
        return {
            "choices": [] if self._source.plane else self._choices,
            "axes": [{"name": axis.name, "ticks": axis.ticks()} for axis in self._axes],
            "points": np.column_stack([*places, marks]),
            "target": self.target.name,
            "classes": classes and [str(label) for label in classes],
            "ends": self._ends[self.target_index],
            "holds_others": not self._source.plane and len(self._inputs) > 2,
        }

    def frame(self) -> dict[str, Any]:
        """The prediction surface, and a picture of each input and neuron, layer by layer."""
        net = self._experiment.net
        hidden = [
            first_layers(net, depth).predict(self._coarse) for depth in range(1, len(net.layers))
        ]
        layers = [*map(_signed, [self._coarse.numbers, *hidden]), self._output_shades(self._coarse)]
        curve = None
        if self._has_curve:
            top_row = net.predict(self._fine, np.arange(_SURFACE_SIDE))[:, self.outputs]
            curve = self._axes[1].places(self.target.decode(top_row))
        return {
            "surface": _pictures(self._output_shades(self._fine)[:, self.outputs]),
            "pictures": [_pictures(layer) for layer in layers],
            "curve": curve,
        }
