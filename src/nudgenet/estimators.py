"""nudgenet as scikit-learn estimators."""

import copy
import inspect
from dataclasses import field, fields, make_dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import joblib
import numpy as np

from nudgenet.errors import NudgeError, require_extra
from nudgenet.insight.importance import importance
from nudgenet.io.columns import read_as
from nudgenet.io.tables import ColumnsTable, open_table
from nudgenet.model.model import Model
from nudgenet.phrasing import count_of
from nudgenet.settings import ReadOptions, Settings, split_options
from nudgenet.training.train import train

require_extra("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin  # noqa: E402
from sklearn.utils import Tags, multiclass, validation  # noqa: E402

_SPELLED = {"seed": "random_state", "threads": "n_jobs"}
_OPTIONS = {
    _SPELLED.get(option.name, option.name): option
    for option in (*fields(Settings), *fields(ReadOptions))
    if option.name not in ("sheet", "encoding")  # Only a file has these.
}

# scikit-learn finds an estimator's parameters in the signature of its `__init__`.
_Parameters: Any = make_dataclass(
    "_Parameters",
    [(name, option.type, field(default=option.default)) for name, option in _OPTIONS.items()],
    kw_only=True,
    eq=False,
    repr=False,
)


def _targets(y: Any, **checks: Any) -> tuple[np.ndarray, list[str]]:
    """`y` as (n_rows, n_targets), and its own names, or else `y`, or `y0`, `y1` and so on."""
    if y is None:
        raise NudgeError("fit requires y to be passed, but the target y is None.")
    targets = validation.check_array(y, ensure_2d=False, input_name="y", **checks)
    targets = targets.reshape(len(targets), -1)
    names: list[Any] = _names_of(y) or [getattr(y, "name", None)]
    if all(name and isinstance(name, str) for name in names):
        return targets, names
    numbered = [f"y{index}" for index in range(targets.shape[1])]
    return targets, numbered if len(numbered) > 1 else ["y"]


def _names_of(X: Any) -> list[str]:
    names = list(getattr(X, "column_names", getattr(X, "columns", [])))
    return names if all(isinstance(name, str) for name in names) else []


def _add_column(columns: dict[str, Any], name: str, values: np.ndarray) -> str:
    """Returns the name that it got: its own, with underscores added if that was taken."""
    while name in columns:
        name += "_"
    columns[name] = values
    return name


def _places(target: Any, labels: np.ndarray) -> np.ndarray:
    """Each label's index among the model's classes, or their number if it has none."""
    table = ColumnsTable({target.name: labels})
    places = target.actual(read_as(table, target.name, target.form, target.format))
    for label, place in zip(labels.tolist(), places, strict=True):
        is_shared = place < len(target.classes) and np.sum(places == place) > 1
        if is_shared or np.isnan(place):
            raise NudgeError(
                f"The label {label!r} reads as {'another label' if is_shared else 'a gap'}.",
                "Respell it, or number the classes with scikit-learn's LabelEncoder.",
                cause="unusable label",
                column=target.name,
            )
    return places.astype(int)


def _alone(per_target: list[np.ndarray]) -> np.ndarray | list[np.ndarray]:
    return per_target[0] if len(per_target) == 1 else per_target


def _stacked(columns: list[np.ndarray]) -> np.ndarray:
    return columns[0] if len(columns) == 1 else np.column_stack(columns)


class _Estimator(_Parameters, BaseEstimator):
    model_: Model
    _target_kind: ClassVar[str]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        entries = (f"{name}\n    {option.metadata['help']}" for name, option in _OPTIONS.items())
        heading = inspect.cleandoc(cls.__doc__ or ""), "", "Parameters", "----------"
        cls.__doc__ = "\n".join((*heading, *entries))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.multi_output = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        """A Dask client cannot be copied or pickled, but its scheduler's address can."""
        scheduler = getattr(self.client, "scheduler", None)
        return super().__getstate__() | {"client": scheduler.address if scheduler else self.client}

    def __sklearn_clone__(self) -> Self:
        return BaseEstimator.__sklearn_clone__(copy.copy(self)).set_params(client=self.client)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _validated(self, X: Any, reset: bool) -> Any:
        """Older scikit-learn sees no names in a Polars frame, and would match it by position."""
        names, fitted = _names_of(X), list(getattr(self, "feature_names_in_", []))
        if names and names == fitted and not reset:
            return X
        is_frame = hasattr(X, "columns")
        if isinstance(X, list) and np.asarray(X).dtype.kind == "U":
            X = np.array(X, object)  # Or NumPy would spell out the numbers and gaps as text.
        X = validation.validate_data(
            self, X, reset=reset, skip_check_array=is_frame, dtype=None, ensure_all_finite=False
        )
        if names and reset:
            self.feature_names_in_ = np.array(names, object)
        elif names and fitted:
            raise NudgeError(
                "The feature names should match those passed during fit, in the same order.",
                "Select the columns of feature_names_in_, or use model_.predict to match by name.",
                cause="feature names",
            )
        return X

    def _columns(self, X: Any, reset: bool) -> dict[str, Any]:
        """The columns of X under their names in `fit`."""
        table = open_table(self._validated(X, reset))
        if reset:
            self._input_names = table.names
        return dict(zip(self._input_names, map(table.cells, table.names), strict=True))

    def _options(self) -> dict[str, Any]:
        options = {option.name: getattr(self, name) for name, option in _OPTIONS.items()}
        if not isinstance(self.random_state, Integral):
            options["seed"] = validation.check_random_state(self.random_state).randint(2**31 - 1)
        return options | {"threads": self._threads()}

    def _threads(self) -> int | None:
        if isinstance(self.n_jobs, int) and self.n_jobs < 0:
            return max(1, joblib.cpu_count() + 1 + self.n_jobs)
        return self.n_jobs

    def _train(self, X: Any, targets: np.ndarray, names: list[str], sample_weight: Any) -> Model:
        columns, options = self._columns(X, reset=True), self._options()
        validation.check_consistent_length(X, targets, sample_weight)
        names = list(split_options(options)[0].target) or names
        if len(names) != targets.shape[1]:
            remedy = f"target must name the {count_of(targets.shape[1], 'column')} of y."
            raise NudgeError("The names do not fit y.", remedy, options={"target": None})
        options["target"] = []
        for name, values in zip(names, targets.T, strict=True):
            options["target"].append(_add_column(columns, name, values))
        if not isinstance(self.kinds, str):  # `train` explains that mistake.
            forced = dict.fromkeys(options["target"], self._target_kind)
            options["kinds"] = {**(self.kinds or {}), **forced}
        if sample_weight is not None:
            if self.weight is not None:
                raise NudgeError(
                    "The rows are given two sets of weights.",
                    "Give sample_weight, or name a weight column, but not both.",
                    options={"weight": None},
                )
            weights = validation.column_or_1d(sample_weight, dtype=np.float64)
            options["weight"] = _add_column(columns, "sample_weight", weights)
        table = ColumnsTable(columns)
        table.options = split_options(options)[1]
        if isinstance(self.validation, tuple) and len(self.validation) == 2:
            options["validation"] = self._table_of(*self.validation, options["target"])
            options["validation"].options = table.options
        return train(table, **options)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of `nudgenet.importance`, averaged over the targets."""
        validation.check_is_fitted(self)
        by_target = importance(self.model_).values()
        sizes = np.array([[own.get(name, 0) for name in self._input_names] for own in by_target])
        shares = (sizes / np.maximum(sizes.sum(axis=1, keepdims=True), 1e-300)).sum(axis=0)
        return shares / (shares.sum() or 1)

    def _table_of(self, X: Any, y: Any, names: list[str]) -> ColumnsTable:
        """For `validation=(X, y)`, under the names that training gave its columns."""
        targets, _ = _targets(y, dtype=None, ensure_all_finite=False)
        validation.check_consistent_length(X, targets)
        if len(names) != targets.shape[1]:
            problem = f"The y of validation must have {count_of(len(names), 'column')}, as y has."
            raise NudgeError(problem, cause="validation")
        columns = self._columns(X, reset=False)
        return ColumnsTable(columns | dict(zip(names, targets.T, strict=True)))

    def _predicted(self, X: Any) -> list[np.ndarray]:
        """For each target, a value per row, or a probability per row and class."""
        validation.check_is_fitted(self)
        model, table = self.model_, ColumnsTable(self._columns(X, reset=False))
        outputs = model.outputs_for(table, self._threads())
        return [each.decode(own) for each, own in zip(model.targets, outputs, strict=True)]


class NudgeRegressor(RegressorMixin, _Estimator):
    """Predicts one number, or several, from an array or a raw frame with text, dates and gaps.

    After `fit`, `model_` is the `nudgenet.Model`. A NaN in `y` is a value that is not known.
    """

    _target_kind = "number"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        targets, names = _targets(y, dtype=np.float64, ensure_all_finite="allow-nan")
        self.model_ = self._train(X, targets, names, sample_weight)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """A value per row, or (n_rows, n_targets) for several targets."""
        return _stacked(self._predicted(X))


class NudgeClassifier(ClassifierMixin, _Estimator):
    """Predicts one class, or several, from an array or a raw frame with text, dates and gaps.

    After `fit`, `model_` is the `nudgenet.Model`. For several targets, `classes_` and the result
    of `predict_proba` are lists with an entry for each.
    """

    _target_kind = "class"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        targets, names = _targets(y, dtype=None)
        is_text = targets.dtype.kind == "U"  # It always names classes, and is slow to sort.
        if not is_text:
            multiclass.check_classification_targets(targets)
        model = self._train(X, targets, names, sample_weight)
        self._classes = [np.unique([*set(own.tolist())] if is_text else own) for own in targets.T]
        self._places = list(map(_places, model.targets, self._classes))
        self.model_, self.classes_ = model, _alone(self._classes)
        return self

    def _probabilities(self, X: Any) -> list[np.ndarray]:
        """In the order of `classes_`. A class whose rows all weighed nothing gets zero."""
        pairs = zip(self._predicted(X), self._places, strict=True)
        return [np.pad(predicted, ((0, 0), (0, 1)))[:, places] for predicted, places in pairs]

    def predict_proba(self, X: Any) -> np.ndarray | list[np.ndarray]:
        """A probability for each row and each of `classes_`."""
        return _alone(self._probabilities(X))

    def predict(self, X: Any) -> np.ndarray:
        """Each row's likeliest class, or its cheapest with `costs`. A column for each target."""
        chosen = []
        for at, probabilities in enumerate(self._predicted(X)):
            places = self._places[at]
            # With start_from, the model may know classes that `y` lacked.
            in_y = np.isin(np.arange(probabilities.shape[1]), places)
            own = self.model_.targets[at].choose(np.where(in_y, probabilities, -1))
            order = np.argsort(places)
            chosen.append(self._classes[at][order[np.searchsorted(places[order], own)]])
        return _stacked(chosen)
