"""The Python that repeats an experiment."""

from collections.abc import Mapping
from typing import Any

from nudgenet.playground.experiment import Experiment
from nudgenet.playground.sources import Origin


def _arguments(values: Mapping[str, Any]) -> str:
    return ", ".join(
        f"{name}={list(value) if isinstance(value, tuple) else value!r}"
        for name, value in values.items()
    )


def script(
    origin: Origin,
    columns: Mapping[str, Any],
    network: Mapping[str, Any],
    experiment: Experiment,
    file_name: str,
) -> str:
    """`columns` and `network` are the arguments that made the table and the experiment."""
    imports = {
        "from nudgenet.playground.experiment import Experiment",
        "from nudgenet.training.plain import PlainTable",
        origin.imports,
    }
    lines = [
        *sorted(imports - {""}),
        "",
        f"table = PlainTable({origin.code}, {_arguments(columns)})",
        f"experiment = Experiment(table, {_arguments(network)})",
        *(f"experiment.{name}({_arguments(each)})" for name, each in experiment.journal),
        "model = experiment.model()",
        f"print('Saved', experiment.save_new({file_name!r}))",
    ]
    return "\n".join(lines) + "\n"
