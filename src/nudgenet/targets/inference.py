"""Deciding what each target is: its kind, its classes, its scale and its loss."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nudgenet.errors import NudgeError, warn
from nudgenet.features.inference import LARGEST
from nudgenet.io.columns import ColumnFormat, discover
from nudgenet.io.tables import Table
from nudgenet.parsing.cells import Categorical, Cells, as_categorical, gaps_in, is_dates, key_of
from nudgenet.phrasing import did_you_mean
from nudgenet.settings import Settings
from nudgenet.targets.kinds import MAX_CLASSES, ClassTarget, NumberTarget, ProbabilityTarget, Target

_DEFAULT_DELTA = 0.25  # In robust standard deviations of the target.
_SKEWED = 1.0
_TINY = 1e-4  # A probability's loss cannot tell apart values that are all far smaller.
_FEW_CLASSES = 20


def _infer_kind(cells: Cells, has_loss: bool) -> str:
    if isinstance(cells, Categorical):
        return "class"
    values = cells[np.isfinite(cells)]
    if has_loss or not values.size:
        return "number"
    low, high = values.min(), values.max()
    if low < high and np.all((values == low) | (values == high)) and not np.any(values % 1):
        return "class"
    return "probability" if 0 <= low < high and _TINY < high <= 1 else "number"


def _of_one_type(labels: list[Any]) -> list[Any]:
    """Predictions are one column, and a model file holds only plain values."""
    types = set(map(type, labels))
    if types in ({bool}, {str}) or (types <= {int, float} and max(map(abs, labels)) < 2**63):
        return np.array(labels).tolist() if len(types) > 1 else labels
    return [str(label) for label in labels]


def _class_target(
    name: str, spelling: ColumnFormat, cells: Cells, weights: np.ndarray
) -> ClassTarget:
    words = as_categorical(cells)
    present = [value for value, count in zip(words.values, words.counts(), strict=True) if count]
    labels = _of_one_type(list({key_of(label): label for label in reversed(present)}.values()))
    if len(labels) < 2:
        raise NudgeError(f"The target {name!r} has one class, {labels[0]!r}: nothing to learn.")
    if len(labels) > MAX_CLASSES:
        raise NudgeError(
            f"The target {name!r} has {len(labels):,} classes; the limit is {MAX_CLASSES:,}. "
            f"If it holds numbers, set its kind to 'number'."
        )
    classes = tuple(sorted(labels))
    actual = ClassTarget(name, spelling, classes, ()).actual(words)
    known = ~np.isnan(actual)
    totals = np.bincount(actual[known].astype(int), weights[known], len(classes))
    return ClassTarget(name, spelling, classes, tuple((totals / totals.sum()).tolist()))


def _question_classes(target: ClassTarget, n_rows: int) -> None:
    """Words are taken for classes, unless they look like names or like one class typed two ways."""
    if len(target.classes) > max(_FEW_CLASSES, 0.8 * n_rows):
        raise NudgeError(
            f"The target {target.name!r} has {len(target.classes):,} different values in "
            f"{n_rows:,} rows, such as {target.classes[0]!r}: too few of each to learn it as a "
            "class. Choose another column, or, if it holds numbers, set its kind to 'number'."
        )
    firsts: dict[str, Any] = {}
    for label in target.classes:
        if (first := firsts.setdefault(str(label).casefold(), label)) != label:
            warn(
                f"The target {target.name!r} has both {first!r} and {label!r}, which count as two "
                "classes. Spell them alike if they are one, or set its kind to 'class' if not."
            )
            return


def _number_target(
    name: str, spelling: ColumnFormat, values: np.ndarray, weights: np.ndarray, settings: Settings
) -> NumberTarget:
    delta = settings.for_target("delta", name)
    loss = settings.for_target("loss", name) or ("huber" if delta else None)
    if np.abs(values).max() > LARGEST:
        raise NudgeError(f"The target {name!r} holds {np.abs(values).max():g}, too large to learn.")
    average = float(np.average(values, weights=weights))
    deviation = float(np.average((values - average) ** 2, weights=weights)) ** 0.5
    median = float(np.median(values))
    distances = np.abs(values - median)[values != median]
    robust = 1.4826 * float(np.median(distances)) if distances.size else abs(median) * 1e-6 or 1.0
    never_negative = bool(values.min() >= 0)

    center, scale = median, robust
    if loss not in ("mae", "huber") and deviation:
        center, scale = average, deviation
        skew = np.average(((values - average) / deviation) ** 3, weights=weights)
        if loss is None and never_negative and skew > _SKEWED:
            loss, center, scale = "poisson", 0.0, average
    delta = float(delta or _DEFAULT_DELTA * robust)
    return NumberTarget(
        name, spelling, loss or "mse", delta, center, scale, average, never_negative
    )


def fit_target(
    table: Table, name: str, weights: np.ndarray, settings: Settings
) -> tuple[Target, np.ndarray]:
    """The target, and its actual value in every row: NaN where that is unknown."""
    kind = (settings.kinds or {}).get(name)
    if kind not in (None, "number", "class", "probability"):
        raise NudgeError(f"{name!r} is a target: its kind is 'number', 'class' or 'probability'.")
    cells, spelling = discover(
        table, name, "numbers" if kind in ("number", "probability") else None
    )
    if kind == "class" and spelling.unit:  # A label such as $5 comes back as it was written.
        cells, spelling = discover(table, name, "words")
    if is_dates(cells) and kind != "class":
        raise NudgeError(f"The target {name!r} holds dates. Predict a number of days instead.")
    is_inferred = kind is None
    kind = kind or _infer_kind(cells, settings.for_target("loss", name) is not None)
    known = (weights > 0) & (
        ~gaps_in(cells) if isinstance(cells, Categorical) else np.isfinite(cells)
    )
    if known.sum() < 2:
        found = "only 1 sample" if known.any() else "no value"
        raise NudgeError(f"The target {name!r} has {found} to learn from; it needs at least 2.")

    target: Target
    if kind == "class":
        target = _class_target(name, spelling, cells[known], weights[known])
        if is_inferred:
            _question_classes(target, int(known.sum()))
    else:
        values = np.asarray(cells[known], np.float64)
        if kind == "number":
            target = _number_target(name, spelling, values, weights[known], settings)
        elif values.min() < 0 or values.max() > 1:
            raise NudgeError(
                f"The target {name!r} runs from {values.min():g} to {values.max():g}, but a "
                "probability lies between 0 and 1. Write 90% or 0.9, or make its kind 'number'."
            )
        else:
            average = float(np.average(values, weights=weights[known]))
            target = ProbabilityTarget(name, spelling, average)
    return target, np.where(known, target.actual(cells), np.nan)


def class_weights(target: ClassTarget, wanted: str | Mapping[Any, float]) -> np.ndarray:
    """How much a row of each class counts."""
    if not isinstance(wanted, Mapping):
        return 1 / np.array(target.shares)
    weights = np.ones(len(target.classes) + 1)
    weights[target.index_of(list(wanted))] = list(wanted.values())
    return weights[:-1]


def check_class_weight(targets: list[Target], wanted: str | Mapping[Any, float]) -> None:
    """Refuse weights that would silently apply to nothing."""
    class_targets = [target for target in targets if isinstance(target, ClassTarget)]
    if not class_targets:
        raise NudgeError("class_weight needs a class target. For rows, use weight.")
    if not isinstance(wanted, Mapping):
        if wanted != "balanced":
            raise NudgeError("class_weight must be 'balanced', or a weight for each named class.")
        return
    for label in wanted:
        if all(each.index_of([label]) == [len(each.classes)] for each in class_targets):
            known = [str(own) for each in class_targets for own in each.classes]
            raise NudgeError(f"No class is called {label!r}.{did_you_mean(str(label), known)}")
