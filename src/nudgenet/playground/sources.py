"""The tables on offer: built in, named on the command line, or dropped on the page."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, cast

from nudgenet.errors import NudgeError, NudgeWarning, recording_warnings
from nudgenet.examples import tables
from nudgenet.features.inference import fit_encoder
from nudgenet.io.tables import PolarsTable, open_table
from nudgenet.parsing.cells import as_categorical
from nudgenet.playground import transfers
from nudgenet.playground.messages import Answer, Data
from nudgenet.playground.notices import distinct, notice
from nudgenet.playground.points import PATTERNS, points
from nudgenet.playground.transfers import Transfer
from nudgenet.settings import read_options

_FIRST_INPUTS, _FIRST_WIDTH = 20, 10  # How many inputs to start with: in all, and for one column.
_DOLLARS = {"price": "$", "box_office": "$"}


class Origin(NamedTuple):
    """A table, and the Python that gets it again."""

    name: str
    table: PolarsTable
    code: str
    imports: str = ""  # Only a built-in table has any.
    targets: tuple[str, ...] = ()
    plane: tuple[str, ...] = ()  # The two columns to plot, if the others are worked out from them.
    units: Mapping[str, str] = {}  # Of columns whose cells do not show theirs.
    sheets: tuple[str, ...] = ()
    sheet: str | None = None


def built_in(name: str, noise: float, seed: int) -> Origin:
    if name in PATTERNS:
        frame, code = points(name, noise, seed), f"points({name!r}, noise={noise}, seed={seed})"
        imports = "from nudgenet.playground.points import points"
        return Origin(name, PolarsTable(frame), code, imports, (frame.columns[-1],), ("x", "y"))
    if name not in ("houses", "films"):
        raise NudgeError(f"No table called {name!r} is on offer. Choose one, or drop a file here.")
    table, targets = PolarsTable(getattr(tables, name)(600)), tables.FILM_TARGETS
    imports = f"from nudgenet.examples.tables import {name}"
    chosen = targets if name == "films" else ("price",)
    return Origin(name, table, f"{name}(600)", imports, chosen, units=_DOLLARS)


def from_file(file: Transfer | Path, options: Mapping[str, Any]) -> Origin:
    reading, sheets = read_options(options), transfers.sheets_of(file)
    try:
        if isinstance(file, Transfer):
            table = transfers.read_upload(file, reading)
        else:
            table = cast(PolarsTable, open_table(file, reading))
    except NudgeError as error:
        raise with_sheets(error, sheets) from None
    code = ", ".join([repr(str(file)), *(f"{name}={value!r}" for name, value in options.items())])
    sheet = reading.sheet or transfers.sheet_holding(table.frame, file, sheets)
    return Origin(file.name, table, code, sheets=tuple(sheets), sheet=sheet)


def with_sheets(error: NudgeError, sheets: Iterable[str]) -> NudgeError:
    """Where one sheet of a workbook is refused, another may serve. It lists them as choices."""
    if len(choices := list(sheets)) > 1:
        error.options["sheet"] = choices
    return error


class Source:
    """A table whose columns have been read as `train` would read them."""

    def __init__(
        self, origin: Origin, kinds: Mapping[str, str], warnings: Iterable[NudgeWarning] = ()
    ) -> None:
        self.origin, self.name, self.table = origin, origin.name, origin.table
        self.plane, self._asked_kinds = origin.plane, kinds
        with recording_warnings() as held:
            encoder, cells, self.left_out = fit_encoder(
                self.table, self.table.names, kinds, slice(None)
            )
        self._warnings = distinct([*warnings, *held])
        if len(self.table.names) < 2 or not encoder.columns:
            problem = (
                f"{self.name} needs at least two columns that vary: one to predict, and one to "
                "predict it from. Check that it is a table, with the names in its first row."
            )
            raise with_sheets(NudgeError(problem), origin.sheets)
        self.kinds = {column.name: column.kind for column in encoder.columns}
        self.units = {column.name: column.format.unit for column in encoder.columns}
        self.units |= origin.units
        self.cells = {
            column.name: as_categorical(own) if column.form == "words" else own
            for column, own in zip(encoder.columns, cells, strict=True)
        }
        self._widths = {
            name: len(place.numbers) + len(place.codes)
            for name, place in zip(self.kinds, encoder.indices, strict=True)
        }

    def targets(self, data: Data) -> tuple[str, ...]:
        targets = self.origin.targets if data.targets is None else data.targets
        if unknown := [name for name in targets if name not in self.table.names]:
            raise NudgeError(f"{self.name} has no column {unknown[0]!r}.")
        return tuple(dict.fromkeys(targets))

    def kinds_option(self, targets: tuple[str, ...], inputs: Iterable[str]) -> dict[str, Any]:
        """The kinds that were asked for, as training takes them. A target's labels are classes."""
        used = {*targets, *inputs}
        kinds = {
            name: "class" if name in targets and kind != "number" else kind
            for name, kind in self._asked_kinds.items()
            if name in used
        }
        return {"kinds": kinds} if kinds else {}

    def first_inputs(self, targets: tuple[str, ...]) -> tuple[str, ...]:
        """As many columns, from the left, as make a clear drawing."""
        others = [name for name in self.kinds if name not in targets]
        chosen, room = [], _FIRST_INPUTS
        for name in others:
            if self._widths[name] <= min(room, _FIRST_WIDTH):
                chosen.append(name)
                room -= self._widths[name]
        return self.plane or tuple(chosen or others[:1])

    def news(self, warnings: Iterable[NudgeWarning]) -> list[Answer]:
        """Those that reading did not give. On a plane, an input that tells all is the lesson."""
        known = {(each.cause, each.column) for each in self._warnings}
        return [
            notice(each)
            for each in distinct(warnings)
            if (each.cause, each.column) not in known
            and not (self.plane and each.cause == "leakage")
        ]

    def outline(self, data: Data) -> Answer:
        targets = self.targets(data)
        return {
            "name": self.name,
            "is_synthetic": bool(self.origin.imports),
            "is_points": bool(self.plane),
            "n_rows": self.table.n_rows,
            "columns": [
                {"name": name, "kind": self.kinds.get(name), "why": self.left_out.get(name)}
                for name in self.table.names
            ],
            "targets": targets,
            "first_inputs": self.first_inputs(targets),
            "sheets": self.origin.sheets,
            "sheet": self.origin.sheet,
            "warnings": [
                notice(each)
                for each in self._warnings
                # One warning of a gap marker stands for every column that holds it.
                if each.column not in data.ignore or "missing" in each.options
            ],
        }
