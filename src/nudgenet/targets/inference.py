"""Deciding what kind of target a column is."""

import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias, get_args

import numpy as np

from nudgenet.errors import NudgeError, warn
from nudgenet.features.identifiers import plain_name
from nudgenet.io.columns import ColumnFormat, discover
from nudgenet.io.tables import Table
from nudgenet.parsing.cells import Categorical, Cells, as_categorical, gaps_in, is_dates, key_of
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
_NAMES_CLASSES = re.compile(
    r"(?!(n|no|nr|num|number|count|total|avg|mean) )(?!.* (per|in|of|by) )(.* )?"
    r"(class|category|cat|label|type|kind|species|cluster|segment|genre|variety|status|id|code"
    r"|klasse|kategorie|classe|cat[eé]gorie|clase|categor[ií]a|tipo)( ?(id|no|nr|index|idx))?"
)


def _is_named_as_classes(name: str, values: np.ndarray) -> bool:
    """Whole numbers do not show whether they count or label, so the column's name must say."""
    is_named = _NAMES_CLASSES.fullmatch(plain_name(name))
    return bool(is_named) and not np.any(values % 1) and 1 < len(np.unique(values)) <= _FEW_CLASSES


def _infer_kind(name: str, cells: Cells) -> str:
    if isinstance(cells, Categorical):
        return "class"
    if is_dates(cells) or not (values := cells[np.isfinite(cells)]).size:
        return "number"
    low, high = values.min(), values.max()
    is_binary = low < high and np.all((values == low) | (values == high)) and not np.any(values % 1)
    if is_binary or _is_named_as_classes(name, values):
        return "class"
    return "probability" if 0 <= low < high and _TINY < high <= 1 else "number"


def _is_given_a_loss(table: Table, name: str, settings: Settings) -> bool:
    """One loss for all is meant for the number targets. Only if there are none does it make any."""
    asked = [own for own in (settings.loss, settings.quantile, settings.tweedie_power) if own]
    if settings.exposure or any(name in own for own in asked if isinstance(own, Mapping)):
        return True
    if all(isinstance(own, Mapping) for own in asked):
        return False
    kinds = (
        settings.for_target("kinds", other) or _infer_kind(other, discover(table, other)[0])
        for other in settings.target
        if other != name
    )
    return "number" not in kinds


def _read_classes(table: Table, name: str) -> tuple[Cells, ColumnFormat]:
    """As numbers or dates, unless that would change a label: $5, or 1.10 beside 1.1."""
    parsed, as_typed = discover(table, name), discover(table, name, "words")
    n_parsed, n_typed = (
        len(set(map(key_of, as_categorical(cells).values))) for cells, _ in (parsed, as_typed)
    )
    loses_labels = n_parsed < n_typed and gaps_in(parsed[0]).sum() == gaps_in(as_typed[0]).sum()
    return as_typed if parsed[1].unit or loses_labels else parsed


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
    if asked == "class":
        cells, format = _read_classes(table, name)
    else:
        cells, format = discover(table, name, "numbers" if asked else None)
    if is_dates(cells) and asked != "class":
        raise NudgeError(f"The target {name!r} holds dates. Predict a number of days instead.")
    kind = asked or _infer_kind(name, cells)
    if not (asked or isinstance(cells, Categorical)) and _is_given_a_loss(table, name, settings):
        kind = "number"
    if settings.exposure and kind != "number":
        raise NudgeError(
            f"{name!r} is a {kind}, which cannot be proportional to {settings.exposure!r}.",
            "Predict a count or an amount, or leave exposure out.",
            options={"exposure": None},
            column=name,
        )
    has_value = ~gaps_in(cells) if isinstance(cells, Categorical) else np.isfinite(cells)
    if (known := has_value & (weights > 0)).sum() < 2:
        found = "only 1 sample" if known.any() else "no value"
        raise NudgeError(f"The target {name!r} has {found} to learn from; it needs at least 2.")
    target = TARGET_KINDS[kind].fit(name, format, cells[known], weights[known], settings)
    if not asked:
        _question_classes(target, int(known.sum()))
    return target, np.where(known, target.actual(cells), np.nan)


def check_class_options(targets: Sequence[Target], settings: Settings) -> None:
    """Refuse weights and costs that would silently apply to nothing."""
    labels = [label for target in targets for label in target.labels]
    if settings.class_weight and not labels:
        raise NudgeError("class_weight needs a class target. For rows, use weight.")
    if settings.costs and not labels:
        raise NudgeError("costs needs a class target.")
    if isinstance(settings.class_weight, Real):
        raise NudgeError("class_weight must be 'balanced', or a weight for each named class.")
    for by_class in (settings.class_weight, settings.costs):
        for label in by_class if isinstance(by_class, Mapping) else ():
            if all(Matcher(target.labels).index_of(label) == UNKNOWN for target in targets):
                suggestion = did_you_mean(str(label), map(str, labels))
                raise NudgeError(f"No class is called {label!r}.{suggestion}")
