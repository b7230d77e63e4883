"""`train`: a table in, a model out."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import joblib

from nudgenet.model.model import Model
from nudgenet.settings import split_options
from nudgenet.table.sources import open_table
from nudgenet.training.ensemble import grow
from nudgenet.training.finishing import finish
from nudgenet.training.material import prepare
from nudgenet.training.running import Runner, Watcher


def train(
    table: Any,
    target: str | Sequence[str] | None = None,
    *,
    progress: Watcher | None = None,
    **options: Any,
) -> Model:
    """Train a model to predict the `target` column, or columns, from the others.

    `options` are the fields of `Settings` and `ReadOptions`. `progress` is called now and then
    with the share done and the latest losses.
    """
    settings, reading = split_options({"target": target, **options})
    material = prepare(open_table(table, reading), settings)
    with ThreadPoolExecutor(settings.threads or joblib.cpu_count()) as executor:
        model = finish(material, grow(material, settings, Runner(executor, progress)))
    for each in model.targets:
        model.summary.warn_if_guessing(each.name)
    return model
