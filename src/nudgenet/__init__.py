"""Neural networks for tables: train on a spreadsheet in seconds, then predict, rank and explain."""

import importlib.util
from typing import TYPE_CHECKING, Any

from nudgenet.errors import NudgeError as NudgeError
from nudgenet.errors import NudgeWarning as NudgeWarning
from nudgenet.version import __version__ as __version__

if TYPE_CHECKING:
    from nudgenet import losses as losses
    from nudgenet.estimators import NudgeClassifier as NudgeClassifier
    from nudgenet.estimators import NudgeRegressor as NudgeRegressor
    from nudgenet.insight.compare_losses import compare_losses as compare_losses
    from nudgenet.insight.drift import drift as drift
    from nudgenet.insight.effects import effects as effects
    from nudgenet.insight.explain import explain as explain
    from nudgenet.insight.hidden_units import hidden_units as hidden_units
    from nudgenet.insight.importance import importance as importance
    from nudgenet.insight.report import report as report
    from nudgenet.insight.report import row_report as row_report
    from nudgenet.insight.trace import trace as trace
    from nudgenet.io.columns import read as read
    from nudgenet.loading import load as load
    from nudgenet.model.model import Model as Model
    from nudgenet.network import Network as Network
    from nudgenet.onnx_export import export as export
    from nudgenet.recommending.recommender import Recommender as Recommender
    from nudgenet.recommending.train import train_recommender as train_recommender
    from nudgenet.training.train import train as train
    from nudgenet.training.tuning import tune as tune

# Each name is imported on first use, so that `nudgenet --help` need not load NumPy or Numba.
_HOMES = {
    "Model": "model.model",
    "Network": "network",
    "NudgeClassifier": "estimators",
    "NudgeRegressor": "estimators",
    "Recommender": "recommending.recommender",
    "compare_losses": "insight.compare_losses",
    "drift": "insight.drift",
    "effects": "insight.effects",
    "explain": "insight.explain",
    "export": "onnx_export",
    "hidden_units": "insight.hidden_units",
    "importance": "insight.importance",
    "report": "insight.report",
    "row_report": "insight.report",
    "trace": "insight.trace",
    "tune": "training.tuning",
    "load": "loading",
    "read": "io.columns",
    "train": "training.train",
    "train_recommender": "recommending.train",
}
_EXTRAS = {"estimators": "sklearn", "onnx_export": "onnx"}


def __getattr__(name: str) -> Any:
    if name == "losses":
        return importlib.import_module("nudgenet.losses")
    if name not in _HOMES:
        raise AttributeError(f"module 'nudgenet' has no attribute {name!r}")
    return getattr(importlib.import_module(f"nudgenet.{_HOMES[name]}"), name)


def _available() -> list[str]:
    """Without the names whose extra is absent, since `help` fetches every name that is listed."""
    absent = {home for home, extra in _EXTRAS.items() if not importlib.util.find_spec(extra)}
    present = [name for name, home in _HOMES.items() if home not in absent]
    return sorted(["NudgeError", "NudgeWarning", "losses", *present])


__all__ = _available()


def __dir__() -> list[str]:
    return __all__
