"""What the rest of a table or file says about the way in which one column is written."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from nudgenet.io.tables import Table
from nudgenet.parsing.cells import Cells
from nudgenet.parsing.inference import parse_if_likely
from nudgenet.parsing.notation import NO_FORMAT, NOTATIONS, Notation, Votes, sample_of
from nudgenet.parsing.zones import Offsets

Survey: TypeAlias = dict[tuple[str, str], Votes]  # By column and form.

FILE_SURVEY = "file survey"  # In the memo of a table that is one part of a file.
_GLANCE_ROWS, _GLANCE_COLUMNS = 32, 200


def _survey(columns: Iterable[tuple[str, Cells | pl.Series]]) -> Survey:
    survey = {}
    for name, text in columns:
        if isinstance(text, np.ndarray):
            continue
        parsed = parse_if_likely(text, sample_of(text), NO_FORMAT)
        if parsed and 2 * parsed.count(parsed.is_unparsed) < len(text):
            survey[name, parsed.notation.form] = parsed.votes
    return survey


def survey_of(table: Table) -> Survey:
    if "survey" not in table.memo:
        table.memo["survey"] = _survey((name, table.raw(name)) for name in table.names)
    return table.memo["survey"]


def _glance_at(table: Table) -> Survey:
    if "glance" not in table.memo:
        rows = slice(None, None, table.n_rows // _GLANCE_ROWS + 1)
        names = table.names[:_GLANCE_COLUMNS]
        table.memo["glance"] = _survey((name, table.cells(name, rows)) for name in names)
    return table.memo["glance"]


def is_conclusive(survey: Survey) -> bool:
    return all(
        not votes.ambiguous or votes.winner(NOTATIONS[form], beyond_doubt=True) is not None
        for (_, form), votes in survey.items()
    )


class TableContext:
    """The `Context` that parsing needs, for a column of a table."""

    __slots__ = ("name", "table")

    def __init__(self, table: Table, name: str) -> None:
        self.table, self.name = table, name

    def asked(self, notation: Notation) -> Any:
        return getattr(self.table.options, notation.option)

    def votes(self, notation: Notation) -> Votes | None:
        votes = self.table.memo.get(FILE_SURVEY, {}).get((self.name, notation.form))
        return votes if votes and any(votes) else None

    def _shown_in(self, survey: Survey, notation: Notation, beyond_doubt: bool) -> set[Any]:
        return {
            votes.winner(notation, beyond_doubt)
            for (name, form), votes in survey.items()
            if form == notation.form and name != self.name
        } - {None}

    def shown_elsewhere(self, notation: Notation, beyond_doubt: bool) -> set[Any]:
        if (survey := self.table.memo.get(FILE_SURVEY)) is not None:
            return self._shown_in(survey, notation, beyond_doubt)
        has_neighbours = self.table.n_rows > 1
        return self._shown_in(survey_of(self.table), notation, beyond_doubt and has_neighbours)

    def differs_elsewhere(self, notation: Notation, convention: Any) -> bool:
        return bool(self._shown_in(_glance_at(self.table), notation, False) - {convention})

    def offsets(self) -> Offsets | None:
        return self.table.offsets(self.name)

    def expects_point(self, example: str) -> bool:
        """Commas between fields go with decimal points, as does text that a program wrote."""
        separator = self.table.separator
        return separator == "," or (separator is None and "," not in example)
