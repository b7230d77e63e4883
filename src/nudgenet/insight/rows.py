"""A table as one model sees it: read once, for all the questions that are asked of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np

from nudgenet.engine import Inputs
from nudgenet.errors import NudgeError
from nudgenet.features.drift import warn_of_drift
from nudgenet.insight.names import Names
from nudgenet.insight.typical import typical_cells
from nudgenet.io.files import row_for_row
from nudgenet.io.tables import Table, open_table
from nudgenet.model.model import Model
from nudgenet.parsing.cells import Categorical, Cells, gaps_in, is_dates
from nudgenet.parsing.matching import UNKNOWN, Matcher
from nudgenet.phrasing import count_of, readable
from nudgenet.targets import Target

GAP = "(gap)"


def value_at(cells: Cells, index: int) -> Any:
    """One cell as a number, a label, a date in ISO form, or None for a gap."""
    cell = cells[index : index + 1]
    if gaps_in(cell)[0]:
        return None
    if isinstance(cell, Categorical):
        return cell.values[cell.codes[0]]
    if is_dates(cell):
        return str(cell.astype("datetime64[s]")[0]).removesuffix("T00:00:00")
    return float(cell[0]) if np.isfinite(cell[0]) else None


def written(value: Any, gap: str = GAP) -> str:
    """An input's value. A year takes no comma, and a latitude keeps its digits."""
    if value is None:
        return gap
    return f"{value:.6g}" if isinstance(value, float) and abs(value) < 10_000 else readable(value)


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3].rstrip() + "..."


def position_of(option: str, number: int, count: int, counted: str) -> int:
    """The index of a row, member or layer that a user counts from 1."""
    if not isinstance(number, Integral) or not 1 <= number <= count:
        raise NudgeError(
            f"There is no {option} {number!r}.",
            f"{option} must be from 1 to {count:,} ({counted}).",
            options={option: None},
            cause=f"no such {option}",
        )
    return number - 1


def at_most(count: int, n_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Every row if they are few enough, or else a sample, in order."""
    return np.sort(rng.choice(n_rows, min(count, n_rows), replace=False))


@dataclass(frozen=True)
class Rows:
    model: Model
    table: Table
    cells: list[Cells]  # One per input column.
    inputs: Inputs
    _actuals: dict[str, np.ndarray] = field(default_factory=dict)

    def index(self, row: int | None) -> int:
        """The index of a row counted from 1. A table of one row needs no number."""
        n_rows = self.table.n_rows
        if row is None and n_rows > 1:
            raise NudgeError(
                f"The table has {count_of(n_rows, 'row')}.",
                "Choose one with row.",
                options={"row": None},
                cause="which row",
            )
        return position_of("row", 1 if row is None else row, n_rows, "the table's rows")

    def values(self, index: int, names: Iterable[str] | None = None) -> dict[str, Any]:
        """One row's value in every input column, or in those named."""
        cells = dict(
            zip((each.name for each in self.model.encoder.columns), self.cells, strict=True)
        )
        return {name: value_at(cells[name], index) for name in (cells if names is None else names)}

    def names(self, title: str | None = None) -> Names:
        """For the analyst, and never for a client: from `title`, or else a plain identifier."""
        return Names.for_analyst(self.table, self.model.encoder, self.model.summary.left_out, title)

    def actual(self, target: Target) -> np.ndarray:
        """The right answers: NaN where, or if, the table gives none."""
        if target.name not in self._actuals:
            is_given = Matcher(self.table.names).index_of(target.name) != UNKNOWN
            self._actuals[target.name] = (
                target.actual(target.read(self.table))
                if is_given
                else np.full(self.table.n_rows, np.nan)
            )
        return self._actuals[target.name]


def read_rows(model: Model, table: Any, options: Mapping[str, Any], row: int | None = None) -> Rows:
    """With `row`, it warns only of what is surprising in that one."""
    if isinstance(table, Rows):
        return table
    if not isinstance(model, Model):
        raise NudgeError(
            f"This needs a Model, from train, load or an estimator's model_, not a "
            f"{type(model).__name__}."
        )
    opened = open_table(table, row_for_row(options))
    if not opened.n_rows:
        raise NudgeError("The table has no rows to look at.")
    cells = model.encoder.read(opened)
    rows = Rows(model, opened, cells, model.encoder.encode_cells(cells, opened.n_rows))
    asked = slice(None) if row is None else slice(rows.index(row), row)
    warn_of_drift(model.encoder.columns, [own[asked] for own in cells])
    return rows


def background_of(
    model: Model, table: Any, n_rows: int, rng: np.random.Generator, options: Mapping[str, Any]
) -> Inputs:
    """At most `n_rows` of a table's rows or, with no table, that many typical ones."""
    if table is None:
        return model.encoder.encode_cells(typical_cells(model.encoder, n_rows, rng), n_rows)
    inputs = read_rows(model, table, options).inputs
    return inputs.take(at_most(n_rows, inputs.n_rows, rng))
