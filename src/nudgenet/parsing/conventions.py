"""Settling whether 1,234 is about a thousand, and whether 01/02/2024 is in February."""

from collections.abc import Iterator
from itertools import permutations
from typing import Any, Protocol

import numpy as np

from nudgenet.errors import NudgeError, NudgeWarning
from nudgenet.parsing.notation import NUMBERS, Notation, Parsed, Votes
from nudgenet.parsing.zones import Offsets
from nudgenet.phrasing import count_of


class Context(Protocol):
    """What lies around a column. Little of it is needed for most, so it is found on demand."""

    name: str

    def asked(self, notation: Notation) -> Any:
        """The convention that the user named."""

    def votes(self, notation: Notation) -> Votes | None:
        """The whole column's, if these cells are only a part of it."""

    def shown_elsewhere(self, notation: Notation, beyond_doubt: bool) -> set[Any]:
        """The conventions that the other columns show."""

    def differs_elsewhere(self, notation: Notation, convention: Any) -> bool:
        """Whether a glance at the other columns finds the other convention."""

    def offsets(self) -> Offsets | None:
        """Those of a source's own moments, if they have a zone."""

    def expects_point(self, example: str) -> bool:
        """Whether text from this source has decimal points, unless it shows otherwise."""


def _belies(parsed: Parsed, example: str, convention: Any) -> bool:
    """Beside 980, 1,360 is hardly 1.36, whatever the other columns do."""
    if parsed.notation is not NUMBERS or convention not in example:
        return False
    with_point, with_comma = map(parsed.cells, NUMBERS.conventions)
    return bool(np.any((with_point == with_comma) & (with_point >= 100) & (with_point < 1000)))


def _customary(parsed: Parsed, example: str, context: Context) -> Any:
    is_point = parsed.notation is NUMBERS and context.expects_point(example)
    return parsed.notation.customs.get(parsed.unit, "." if is_point else None)


def _ambiguous_value(parsed: Parsed) -> str:
    return str(parsed.rest.values[parsed.is_ambiguous().argmax()]).strip()


def _votes(parsed: Parsed, context: Context) -> Votes:
    whole = context.votes(parsed.notation) or parsed.votes
    return whole._replace(ambiguous=max(whole.ambiguous, parsed.votes.ambiguous))


def _evidence(parsed: Parsed, context: Context, is_training: bool) -> Iterator[Any]:
    """The convention that each kind of evidence gives, or None, from the strongest down."""
    notation, known, votes = parsed.notation, parsed.known, _votes(parsed, context)
    shown, trained = votes.winner(notation), getattr(known, notation.option)
    yield context.asked(notation)
    # A model's rows must not sway each other, so it takes more than an odd cell or two.
    yield shown if is_training or shown == trained else votes.winner(notation, beyond_doubt=True)
    if not votes.ambiguous:
        yield shown
        return
    if parsed.bulk_convention is not None:
        parsed.read_without_bulk()
    if not parsed.is_ambiguous().any():  # They are all in other parts.
        yield trained
        return
    example = _ambiguous_value(parsed)
    others = set() if known.stands_alone else context.shown_elsewhere(notation, trained is not None)
    if len(others) == 1 and not _belies(parsed, example, *others):
        yield from others
    if parsed.unit == known.unit or parsed.unit not in notation.customs:
        yield trained
    if shown is not None or not (votes.first or votes.second):
        yield _customary(parsed, example, context)
    yield shown
    if not (others or votes.first or votes.second):
        for convention, opposite in permutations(notation.conventions):
            yield convention if _belies(parsed, example, opposite) else None
    raise NudgeError(
        f"{example!r} in the column {context.name!r} can be read in two ways, and the rest of the "
        "table does not tell which.",
        notation.remedy,
        options={notation.option: None},
        cause="ambiguous",
        column=context.name,
    )


def _doubt(parsed: Parsed, convention: Any, context: Context, is_training: bool) -> str:
    """What speaks against the convention that was chosen, if anything does."""
    notation, is_odd = parsed.notation, parsed.is_against(convention)
    votes = _votes(parsed, context)
    is_asked = context.asked(notation) is not None
    if is_odd.any() and (votes.ambiguous or (is_asked and votes.first and votes.second)):
        return (
            f"is read with {notation.option}={convention!r}, but holds "
            f"{count_of(parsed.count(is_odd), 'value')} that can only be read the other way, such "
            f"as {parsed.example(is_odd)}."
        )
    if notation is NUMBERS and not is_asked and votes.first + votes.second == 1:
        n_swayed = parsed.is_ambiguous().sum()
        is_swayed = n_swayed >= 20 if is_training else n_swayed and not parsed.known.decimal
        example = _ambiguous_value(parsed) if is_swayed else ""
        if convention in example and convention != _customary(parsed, example, context):
            is_voter = parsed.is_against("." if convention == "," else ",")
            return (
                f"has {example!r} read as a fraction, only because of {parsed.example(is_voter)}."
            )
    return ""


def settle(parsed: Parsed, context: Context, is_training: bool) -> tuple[Any, list[NudgeWarning]]:
    """The column's convention, or None where it makes no difference."""
    notation = parsed.notation
    evidence = _evidence(parsed, context, is_training)
    convention = next((each for each in evidence if each is not None), None)
    if convention is None:
        return None, []
    if parsed.bulk_convention not in (None, convention):
        parsed.read_without_bulk()
    if not (doubt := _doubt(parsed, convention, context, is_training)):
        shown = parsed.votes.winner(notation)
        return convention if parsed.votes.ambiguous or shown is None else shown, []
    warning = NudgeWarning(
        f"{context.name!r} {doubt}",
        f"Mend what is mistyped. {notation.remedy}",
        options={notation.option: None},
        cause="mixed conventions",
        column=context.name,
        counts_rows=True,
    )
    return convention, [warning]
