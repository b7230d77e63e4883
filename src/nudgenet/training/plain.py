"""A table as the plain numbers that a `Network` takes, and that network as a `Model`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nudgenet.data.preparation import prepare
from nudgenet.engine import Examples, Inputs, Net
from nudgenet.errors import NudgeError
from nudgenet.features.encoder import Encoder
from nudgenet.io.tables import open_table
from nudgenet.model.model import Model
from nudgenet.model.summary import Summary
from nudgenet.network import Network
from nudgenet.phrasing import count_of
from nudgenet.settings import Settings, read_options
from nudgenet.targets import Target, heads_of


def _input_names(encoder: Encoder) -> list[str]:
    """A name for each row of a first layer that has no curves: the codes, then the numbers."""
    numbers: dict[int, str] = {}
    for column, place in zip(encoder.columns, encoder.indices, strict=True):
        flags = [f"{column.name} = (gap)"] * len(place.numbers)
        numbers.update(zip(place.numbers, column.series_names + flags, strict=False))
    codes = [name for column in encoder.columns for name in column.code_names]
    return codes + [numbers[index] for index in range(len(numbers))]


def _output_names(target: Target) -> list[str]:
    return [
        target.name if label is None else f"{target.name} = {label}"
        for label in target.outcomes.values()
    ]


class PlainTable:
    """Columns read and scaled as `train` would, with an input of 0 or 1 for each category.

    `inputs` names the columns to use: all of the others, unless given. `loss` applies to number
    targets. `kinds`, and the `options` for reading, are those of `train`.
    """

    def __init__(
        self,
        table: Any,
        target: str | Sequence[str],
        inputs: Sequence[str] | None = None,
        loss: str = "mse",
        kinds: Mapping[str, str] | None = None,
        **options: Any,
    ) -> None:
        source = open_table(table, read_options(options))
        settings = Settings(target=target, kinds=kinds)
        if inputs is not None:
            used = {source.find(name) for name in (*inputs, *settings.target)}
            settings = replace(settings, ignore=[name for name in source.names if name not in used])
        dataset = prepare(source, settings, extrapolates=False)
        # Naming a loss at first would have made a number of every target, even one of 0s and 1s.
        losses = {each.name: loss for each in dataset.targets if "loss" in each.options}
        if any(each.options.get("loss", loss) != loss for each in dataset.targets):
            dataset = prepare(source, replace(settings, loss=losses), extrapolates=False)

        self.encoder, self._left_out = dataset.encoder, dataset.schema.left_out
        self.targets = [each.for_plain_network() for each in dataset.targets]
        self.cells = self.encoder.read(source)
        self.actual = np.column_stack([each.actual(each.read(source)) for each in self.targets])

        # A code that no row has gets no input. In the model its weights are zero.
        names, codes = _input_names(self.encoder), dataset.examples.inputs.codes
        self._n_table_rows = len(names)
        self._used = np.r_[np.unique(codes[codes >= 0]), self.encoder.n_codes : len(names)]
        self.input_names = [names[index] for index in self._used]
        self.output_names = [name for each in self.targets for name in _output_names(each)]

    def numbers(self, inputs: Inputs) -> np.ndarray:
        """Encoded rows as float64 (n_rows, n_inputs)."""
        codes = self._used[self._used < self.encoder.n_codes]
        return np.hstack([(inputs.codes[..., None] == codes).sum(1), inputs.numbers], dtype=float)

    def examples(self, rows: np.ndarray) -> Examples:
        """The chosen rows' inputs, and their targets on the network's own scale."""
        inputs = self.encoder.encode_cells([own[rows] for own in self.cells], len(rows))
        pairs = zip(self.targets, self.actual[rows].T, strict=True)
        scaled = np.column_stack([target.encode(actual) for target, actual in pairs])
        known = ~np.isnan(scaled)
        return Examples(Inputs.plain(self.numbers(inputs)), np.where(known, scaled, 0), known * 1.0)

    def model(self, network: Network, n_rows: int = 0) -> Model:
        """A model that reads tables like this one, and predicts with `network`.

        A class's outputs are taken as log-odds. `n_rows` records how many rows it learned from.
        """
        n_inputs, n_outputs = len(self.input_names), len(self.output_names)
        if (network.sizes[0], network.sizes[-1]) != (n_inputs, n_outputs):
            raise NudgeError(
                f"This table needs a network with {count_of(n_inputs, 'input')} and "
                f"{count_of(n_outputs, 'output')}, not one of sizes {network.sizes}."
            )
        first, *later = network.net.layers
        weights = np.zeros((self._n_table_rows, len(first.bias)))
        weights[self._used] = first.weights
        shape = replace(
            network.net.shape,
            n_numbers=self.encoder.scaler.n_numbers,
            heads=heads_of(self.targets),
            n_codes=self.encoder.n_codes,
            n_slots=self.encoder.n_slots,
        )
        net = Net.from_layers(shape, [(weights, first.bias), *later])
        return Model(self.encoder, self.targets, [net], [1.0], Summary(n_rows, self._left_out))
