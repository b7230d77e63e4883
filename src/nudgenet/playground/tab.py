"""All that one browser tab has open. It trains only when asked, so a closed tab costs nothing."""

import re
import threading
from collections.abc import Callable
from typing import Any

from msgspec.structs import asdict, replace

from nudgenet.errors import NudgeError, recording_warnings
from nudgenet.model.file import to_bytes
from nudgenet.playground import messages, sources
from nudgenet.playground.axes import is_coarse
from nudgenet.playground.experiment import Diverged, Experiment
from nudgenet.playground.plot import Plot
from nudgenet.playground.readings import ROWS_PER_PAGE, readings
from nudgenet.training.plain import PlainTable

Answer = dict[str, Any]

_NETWORK_SETTINGS = ("hidden", "activation", "test_share", "seed")


def _require_drawable(table: PlainTable) -> None:
    for what, names, limit in (
        ("inputs", table.input_names, messages.MAX_INPUTS),
        ("outputs", table.output_names, messages.MAX_OUTPUTS),
    ):
        if len(names) > limit:
            raise NudgeError(
                f"Those columns need {len(names):,} {what}, since each category takes one, and "
                f"the playground draws up to {limit}. Choose fewer, or use nudgenet train."
            )


def _arguments(values: dict[str, Any]) -> str:
    return ", ".join(
        f"{name}={list(value) if isinstance(value, tuple) else value!r}"
        for name, value in values.items()
    )


class Tab:
    """A request that fails leaves it as it was. Hold `lock` to use it."""

    def __init__(self, own: sources.Source | None) -> None:
        self.lock, self.own = threading.Lock(), own
        self._table_key: object = None
        self._told: set[str] = set()  # The page shows a warning once.

    @property
    def is_built(self) -> bool:
        return self._table_key is not None

    def upload(self, name: str, content: bytes) -> Answer:
        self.own = sources.from_upload(name, content)
        self._told.clear()
        return {}

    def build(self, request: messages.Build) -> Answer:
        """Start again, with a new network."""
        setup = request.setup
        if setup.table == "own" and self.own:
            source = self.own
        else:
            source = sources.built_in(setup.table, setup.noise, setup.seed)
        targets = source.targets if setup.targets is None else setup.targets
        inputs = source.first_inputs(targets) if setup.inputs is None else setup.inputs
        if not (inputs and targets):
            raise NudgeError("Keep at least one input and one target.")
        if unusable := [name for name in (*inputs, *targets) if name not in source.kinds]:
            raise NudgeError(f"{source.name} has no column {unusable[0]!r} to learn from.")

        columns: dict[str, Any] = {"target": targets, "inputs": inputs, "loss": setup.loss}
        if kinds := {name: "class" for name in setup.classes if name in targets}:
            columns["kinds"] = kinds
        heard: list[str] = []
        if (source, columns) == self._table_key:
            table: PlainTable = self._experiment.table
        else:
            with recording_warnings() as held:
                table = PlainTable(source.table, **columns)
            _require_drawable(table)
            heard = list(map(str, held))
        network = {name: getattr(setup, name) for name in _NETWORK_SETTINGS}
        experiment = Experiment(table, **network)

        warnings = [
            each for each in dict.fromkeys(source.warnings + heard) if each not in self._told
        ]
        self._told.update(warnings)
        self._source, self._table_key = source, (source, columns)
        self._experiment: Experiment = experiment
        self._setup = replace(setup, inputs=inputs, targets=targets)
        self._opening = [
            f"table = PlainTable({source.code}, {_arguments(columns)})",
            f"experiment = Experiment(table, {_arguments(network)})",
        ]
        return self.look(request.view) | {"scene": self._scene(), "warnings": warnings}

    def _scene(self) -> Answer:
        source, experiment, table = self._source, self._experiment, self._experiment.table
        return {
            "setup": self._setup,
            "name": source.name,
            "own_name": self.own and self.own.name,
            "is_points": bool(source.plane),
            "columns": [
                {"name": name, "kind": source.kinds.get(name), "why": source.left_out.get(name)}
                for name in source.table.names
            ],
            "may_be_classes": [
                each.name
                for each in table.targets
                if each.name in self._setup.classes
                or (not each.labels and is_coarse(source.cells[each.name]))
            ],
            "n_rows": source.table.n_rows,
            "n_training": experiment.n_training,
            "n_test": len(experiment.rows) - experiment.n_training,
            "rows_per_page": ROWS_PER_PAGE,
            "input_columns": [column.name for column in table.encoder.columns],
            "inputs": table.input_names,
            "outputs": table.output_names,
            "heads": [head._asdict() for head in experiment.net.shape.heads],
            "max_layers": messages.MAX_LAYERS,
            "max_neurons": messages.MAX_NEURONS,
        }

    def _frame(self) -> Answer:
        return {"frame": readings(self._experiment, self._plot, self._view) | self._plot.frame()}

    def look(self, view: messages.View) -> Answer:
        self._view, self._plot = view, Plot(self._source, self._experiment, view)
        return self._frame() | {"plot": self._plot.scene()}

    def _change(self, method: Callable[..., None], request: Any) -> Answer:
        try:
            method(**asdict(request))
        except Diverged as error:
            return self._frame() | {"divergence": str(error)}
        return self._frame()

    def train(self, request: messages.Train) -> Answer:
        return self._change(self._experiment.train, request)

    def step(self, request: messages.Step) -> Answer:
        return self._change(self._experiment.step, request)

    def set_weight(self, request: messages.SetWeight) -> Answer:
        return self._change(self._experiment.set_weight, request)

    def take_home(self, request: None) -> Answer:
        """The model's file, and the Python that makes the same model."""
        # The page puts this name in a command, where it must stay a name.
        stem = re.sub(r"\W+", "_", self._source.name.partition(".")[0])
        file_name = f"{stem or 'model'}.nudge"
        imports = {
            "from nudgenet.playground.experiment import Experiment",
            "from nudgenet.training.plain import PlainTable",
            self._source.imports,
        }
        calls = [
            f"experiment.{name}({_arguments(each)})" for name, each in self._experiment.journal
        ]
        ending = ["model = experiment.model()", f"model.save({file_name!r})", ""]
        lines = [*sorted(imports - {""}), "", *self._opening, *calls, *ending]
        model = to_bytes(self._experiment.model())
        return {"file_name": file_name, "model": model, "python": "\n".join(lines)}
