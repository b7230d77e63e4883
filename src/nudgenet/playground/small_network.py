"""The network that the page draws. It trains only when asked, so a closed tab costs nothing."""

from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec.structs import asdict

from nudgenet.errors import NudgeError, recording_warnings
from nudgenet.playground import messages
from nudgenet.playground.experiment import Diverged, Experiment
from nudgenet.playground.health import Health
from nudgenet.playground.messages import Answer
from nudgenet.playground.plot import Plot
from nudgenet.playground.readings import ROWS_PER_PAGE, readings
from nudgenet.playground.script import script
from nudgenet.playground.sources import Source
from nudgenet.training.plain import PlainTable

_NETWORK_SETTINGS = ("hidden", "activation", "test_share", "seed")


class _Prepared(NamedTuple):
    source: Source
    columns: dict[str, Any]  # The arguments of `PlainTable`.
    table: PlainTable
    warnings: list[Answer]


def _columns(source: Source, setup: messages.Setup) -> dict[str, Any]:
    targets = source.targets(setup)
    ticked = source.first_inputs(targets) if setup.inputs is None else setup.inputs
    usable = source.kinds.keys() - {*targets, *setup.ignore}
    inputs = tuple(name for name in source.kinds if name in usable and name in ticked)
    if not (inputs and targets):
        raise NudgeError("Choose a column to predict, and tick at least one to predict it from.")
    columns = {"target": targets, "inputs": inputs, "loss": setup.loss}
    return columns | source.kinds_option(targets, inputs)


def _prepare(source: Source, columns: dict[str, Any]) -> _Prepared:
    with recording_warnings() as held:
        table = PlainTable(source.table, **columns)
    for what, names, limit in (
        ("inputs", table.input_names, messages.MAX_INPUTS),
        ("outputs", table.output_names, messages.MAX_OUTPUTS),
    ):
        if len(names) > limit:
            raise NudgeError(
                f"Those columns need {len(names):,} {what}, since each category takes one, and "
                f"only {limit} can be drawn. Choose others, or train the real model."
            )
    return _Prepared(source, columns, table, source.news(held))


class SmallNetwork:
    """The `previous` one lends its table, if the columns are the same."""

    def __init__(
        self, source: Source, setup: messages.Setup, previous: "SmallNetwork | None"
    ) -> None:
        columns = _columns(source, setup)
        lent = previous._prepared if previous else None
        self._prepared: _Prepared = (
            lent if lent and lent[:2] == (source, columns) else _prepare(source, columns)
        )
        self.source = source
        self._settings = {name: getattr(setup, name) for name in _NETWORK_SETTINGS}
        self.experiment = Experiment(self._prepared.table, **self._settings)
        self._health = Health(self.experiment)

    def scene(self) -> Answer:
        """What stays the same until it starts again."""
        experiment, table = self.experiment, self.experiment.table
        return {
            "hidden": self._settings["hidden"],
            "targets": [target.name for target in table.targets],
            "n_training": experiment.n_training,
            "n_test": len(experiment.rows) - experiment.n_training,
            "rows_per_page": ROWS_PER_PAGE,
            "input_columns": [column.name for column in table.encoder.columns],
            "inputs": table.input_names,
            "outputs": table.output_names,
            "heads": [head._asdict() for head in experiment.net.shape.heads],
            "max_layers": messages.MAX_LAYERS,
            "max_neurons": messages.MAX_NEURONS,
            "warnings": self._prepared.warnings,
        }

    def _frame(self) -> Answer:
        return readings(self.source, self.experiment, self._plot, self._view) | self._plot.frame()

    def look(self, view: messages.View) -> Answer:
        self._view, self._plot = view, Plot(self.source, self.experiment, view)
        return {"frame": self._frame(), "plot": self._plot.scene()}

    def _change(self, method: Callable[..., None], request: Any) -> Answer:
        try:
            method(**asdict(request))
        except Diverged as error:
            trouble = {"problem": error.problem, "cause": "rate", "is_final": True}
            return {"frame": self._frame(), "trouble": trouble}
        return {"frame": self._frame(), "trouble": self._health.trouble()}

    def train(self, request: messages.Train) -> Answer:
        """`losses` has every epoch, so that the curve has the same shape at any speed."""
        losses = []

        def train_each(epochs: int, **settings: Any) -> None:
            for _ in range(epochs):
                self.experiment.train(1, **settings)
                training, test = self.experiment.losses()
                losses.append({"epoch": self.experiment.epoch, "training": training, "test": test})
                self._health.record(training, request)

        return self._change(train_each, request) | {"losses": losses}

    def step(self, request: messages.Step) -> Answer:
        return self._change(self.experiment.step, request)

    def set_weight(self, request: messages.SetWeight) -> Answer:
        return self._change(self.experiment.set_weight, request)

    def python(self, file_name: str) -> str:
        origin, columns = self.source.origin, self._prepared.columns
        return script(origin, columns, self._settings, self.experiment, file_name)
