"""Ordering candidates by a prediction."""

from collections.abc import Sequence

from nudgenet.errors import NudgeError
from nudgenet.model.targets import ClassTarget, Target

_YES = ("true", "yes", "y", "1")


def column_for(targets: Sequence[Target], by: str | None) -> str:
    """The prediction that `by` names: a target, or `target=class`. The first target by default."""
    by = targets[0].name if by is None else by
    for target in targets:
        if not isinstance(target, ClassTarget):
            if by == target.name:
                return f"predicted_{target.name}"
            continue
        for label in target.classes:
            is_yes = len(target.classes) == 2 and str(label).casefold() in _YES
            if by == f"{target.name}={label}" or (by == target.name and is_yes):
                return f"probability_{target.name}_{label}"
        if by.partition("=")[0] == target.name:
            choices = ", ".join(f"'{target.name}={label}'" for label in target.classes[:10])
            raise NudgeError(f"Say which class is best, with by set to one of {choices}.")
    names = ", ".join(repr(target.name) for target in targets)
    raise NudgeError(f"Cannot rank by {by!r}: the model predicts {names}.")
