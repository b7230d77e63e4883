"""Errors and warnings as the page shows them: the problem, and options for its controls."""

from collections.abc import Iterable, Mapping
from typing import Any

from nudgenet.errors import NudgeError, NudgeWarning
from nudgenet.playground.messages import Answer

# The page has one menu of kinds for a column, whether it is an input or a target.
_MENU_KINDS = {"class": "category", "probability": "number"}


def _gap_markers(missing: Any) -> list[tuple[str | None, str]]:
    by_column = missing if isinstance(missing, Mapping) else {None: missing}
    return [
        (name, marker if isinstance(marker, str) else f"{marker:.15g}")
        for name, own in by_column.items()
        for marker in (own if isinstance(own, list | tuple) else [own])
    ]


def notice(message: NudgeError | NudgeWarning) -> Answer:
    """Its `remedy` is left out, since that speaks of Python and the command line."""
    options = dict(message.options)
    if options.get("kinds"):
        options["kinds"] = {
            name: _MENU_KINDS.get(kind, kind) for name, kind in options["kinds"].items()
        }
    if options.get("missing") is not None:
        options["missing"] = _gap_markers(options["missing"])
    return {"problem": message.problem, "options": options}


def distinct(warnings: Iterable[NudgeWarning]) -> list[NudgeWarning]:
    return list({(each.cause, each.column): each for each in warnings}.values())
