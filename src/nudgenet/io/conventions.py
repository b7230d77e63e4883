"""Settling whether 1,234 is about a thousand, and whether 01/02/2024 is in February."""

from typing import Any

import numpy as np

from nudgenet.errors import NudgeError
from nudgenet.io.tables import Table
from nudgenet.parsing.notation import NUMBERS, Notation, Parsed, likely_notation, sample_of

_GLANCE_ROWS, _GLANCE_COLUMNS = 32, 200


def _shown_in(
    table: Table, notation: Notation, at_a_glance: bool, silent: str | None = None
) -> set[Any]:
    """The conventions that the table's columns show. `silent` is known to show none."""
    key = (notation, at_a_glance)
    if key not in table.memo:
        shown = set()
        spaced = slice(None, None, table.n_rows // _GLANCE_ROWS + 1)
        for name in table.names[: _GLANCE_COLUMNS if at_a_glance else None]:
            text = table.cells(name, spaced) if at_a_glance else table.raw(name)
            if name == silent or isinstance(text, np.ndarray):
                continue
            if likely_notation(sample_of(text)) is notation:
                parsed = Parsed(text, notation)
                if 2 * len(parsed.stray_rows()) < len(text):
                    shown.add(parsed.shown)
        table.memo[key] = shown - {None}
    return table.memo[key]


def differs_elsewhere(table: Table, notation: Notation, own: Any) -> bool:
    """If so, the table's other columns say nothing about this one."""
    return bool(_shown_in(table, notation, at_a_glance=True) - {own})


def _belies(parsed: Parsed, convention: Any) -> bool:
    """Beside 980, 1,360 is hardly 1.36, whatever the other columns do."""
    if parsed.notation is not NUMBERS or convention not in str(parsed.ambiguous_value()):
        return False
    with_point, with_comma = map(parsed.cells, NUMBERS.conventions)
    return bool(np.any((with_point == with_comma) & (with_point >= 100) & (with_point < 1000)))


def settle(
    table: Table, name: str, parsed: Parsed, usual: Any, usual_unit: str, stands_alone: bool
) -> Any:
    """The column's convention, or None where it makes no difference. `usual` is training's."""
    notation = parsed.notation
    asked, example = getattr(table.options, notation.option), parsed.ambiguous_value()
    if parsed.shown is not None:
        return parsed.shown
    if asked is not None or example is None:
        return asked
    if not stands_alone:
        shown = _shown_in(table, notation, at_a_glance=False, silent=name)
        if len(shown) == 1 and not _belies(parsed, *shown):
            return next(iter(shown))
    if usual is not None and (parsed.unit == usual_unit or parsed.unit not in notation.hints):
        return usual
    if not parsed.is_mixed:
        if parsed.unit in notation.hints:
            return notation.hints[parsed.unit]
        # Commas between fields go with decimal points, as does text that a program wrote.
        is_from_a_program = table.separator is None and "," not in str(example)
        if notation is NUMBERS and (table.separator == "," or is_from_a_program):
            return "."
    raise NudgeError(
        f"{str(example).strip()!r} in the column {name!r} can be read in two ways, and the rest "
        f"of the table does not tell which. {notation.remedy}"
    )
