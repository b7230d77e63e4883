"""Deciding what kind of target a column is."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, get_args

import numpy as np

from nudgenet.errors import NudgeError, warn
from nudgenet.io.columns import discover
from nudgenet.io.tables import Table
from nudgenet.parsing.cells import Categorical, Cells, gaps_in, is_dates
from nudgenet.parsing.matching import UNKNOWN, Matcher
from nudgenet.phrasing import did_you_mean
from nudgenet.settings import Settings
from nudgenet.targets.base import Target
from nudgenet.targets.classes import ClassTarget
from nudgenet.targets.number import NumberTarget
from nudgenet.targets.probability import ProbabilityTarget

AnyTarget: TypeAlias = NumberTarget | ProbabilityTarget | ClassTarget
TARGET_KINDS: dict[str, type[Target]] = {each.kind: each for each in get_args(AnyTarget)}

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


def _question_classes(target: Target, n_rows: int) -> None:
    """Text is taken for classes, unless it looks like names or like one class typed two ways."""
    name, labels = target.name, target.labels
    if len(labels) > max(_FEW_CLASSES, 0.8 * n_rows):
        raise NudgeError(
            f"The target {name!r} has {len(labels):,} different values in {n_rows:,} rows, such "
            f"as {labels[0]!r}: too few of each to learn it as a class.",
            "Choose another column, or, if it holds numbers, set its kind to 'number'.",
            options={"kinds": {name: "number"}},
            column=name,
        )
    firsts: dict[str, Any] = {}
    for label in labels:
        if (first := firsts.setdefault(str(label).casefold(), label)) != label:
            warn(
                f"The target {name!r} has both {first!r} and {label!r}, which count as two "
                "classes.",
                "Spell them alike if they are one, or set its kind to 'class' if not.",
                options={"kinds": {name: "class"}},
                cause="classes alike",
                column=name,
            )
            return


def fit_target(
    table: Table, name: str, weights: np.ndarray, settings: Settings
) -> tuple[Target, np.ndarray]:
    """The target, and its actual value in every row: NaN where that is unknown."""
    asked = (settings.kinds or {}).get(name)
    if asked and asked not in TARGET_KINDS:
        raise NudgeError(f"{name!r} is a target: its kind is 'number', 'class' or 'probability'.")
    cells, format = discover(table, name, "numbers" if asked in ("number", "probability") else None)
    if asked == "class" and format.unit:  # A label such as $5 comes back as it was written.
        cells, format = discover(table, name, "words")
    if is_dates(cells) and asked != "class":
        raise NudgeError(f"The target {name!r} holds dates. Predict a number of days instead.")
    kind = asked or _infer_kind(cells, settings.for_target("loss", name) is not None)
    has_value = ~gaps_in(cells) if isinstance(cells, Categorical) else np.isfinite(cells)
    if (known := has_value & (weights > 0)).sum() < 2:
        found = "only 1 sample" if known.any() else "no value"
        raise NudgeError(f"The target {name!r} has {found} to learn from; it needs at least 2.")
    target = TARGET_KINDS[kind].fit(name, format, cells[known], weights[known], settings)
    if not asked:
        _question_classes(target, int(known.sum()))
    return target, np.where(known, target.actual(cells), np.nan)


def check_class_weight(targets: Sequence[Target], wanted: str | Mapping[Any, float]) -> None:
    """Refuse weights that would silently apply to nothing."""
    if not (labels := [label for target in targets for label in target.labels]):
        raise NudgeError("class_weight needs a class target. For rows, use weight.")
    if not isinstance(wanted, Mapping):
        if wanted != "balanced":
            raise NudgeError("class_weight must be 'balanced', or a weight for each named class.")
        return
    for label in wanted:
        if all(Matcher(target.labels).index_of(label) == UNKNOWN for target in targets):
            suggestion = did_you_mean(str(label), map(str, labels))
            raise NudgeError(f"No class is called {label!r}.{suggestion}")
