"""A column's text as numbers, dates or labels: `infer` in training, and `parse` ever after."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from msgspec.structs import replace

from nudgenet.errors import NudgeWarning
from nudgenet.parsing import inference, zones
from nudgenet.parsing.cells import EXACT_UP_TO, Categorical, Cells, as_categorical, is_dates
from nudgenet.parsing.conventions import Context, settle
from nudgenet.parsing.dates import dates_from_numbers, offsets_of_numbers
from nudgenet.parsing.formats import ColumnFormat
from nudgenet.parsing.labels import infer_labels, read_labels
from nudgenet.parsing.markers import likely_markers
from nudgenet.parsing.notation import DATES, NOTATIONS, NUMBERS, Parsed, read_markers, sample_of
from nudgenet.parsing.numbers import UNRECORDED, has_familiar_unit
from nudgenet.parsing.series import Text, categorical_of
from nudgenet.phrasing import count_of


class Column(NamedTuple):
    cells: Cells
    format: ColumnFormat
    warnings: Sequence[NudgeWarning] = ()
    n_unparsed: int = 0


def _warning(name: str, cause: str, found: str, remedy: str, **facts: Any) -> NudgeWarning:
    return NudgeWarning(f"{name!r} {found}", remedy, cause=cause, column=name, **facts)


def _unparsed(name: str, count: int, reading: str, example: str) -> NudgeWarning:
    found = f"holds {count_of(count, 'value')} that cannot be read as {reading}, such as {example}."
    return _warning(name, "unparsed", found, "They count as gaps.", counts_rows=True)


def _without_markers(cells: np.ndarray, known: ColumnFormat) -> np.ndarray:
    if not known.missing:
        return cells
    notation = DATES if is_dates(cells) else NUMBERS
    for marker in read_markers(known.missing, notation):
        if (is_marker := cells == marker).any():
            cells = np.where(is_marker, notation.gap, cells)
    return cells


def _localised(
    column: Column, written: zones.Offsets | None, name: str, is_training: bool
) -> Column:
    moments: Any = column.cells
    known = zones.with_zone(column.format, moments, written) if is_training else column.format
    if written is None:
        return column._replace(format=known)
    moments, doubt = zones.local_times(moments, written, known)
    warnings = list(column.warnings)
    if doubt:
        trained = zones.zone_note(known) or "times with no zone"
        taken = f"converted to {known.zone}, a guess" if known.zone else "taken as local times"
        found = f"has times in {doubt}, where training had {trained}. They are {taken}."
        remedy = "Give them in local time, or train on a column whose type names its zone."
        warnings.append(_warning(name, "zone", found, remedy))
    return Column(_without_markers(moments, known), known, warnings, column.n_unparsed)


def _from_array(
    cells: np.ndarray, known: ColumnFormat, context: Context, is_training: bool
) -> Column:
    """A source's own numbers or dates, in the form that the format names."""
    cells, name = _without_markers(cells, known), context.name
    column = Column(cells, known)
    if (cells.dtype.kind == "M") != (known.form == "dates"):
        read = np.full(len(cells), np.nan) if is_dates(cells) else dates_from_numbers(cells)
        rows = np.flatnonzero(np.isnan(read) & ~np.isnan(cells))
        examples = [f"{str(cells[row])!r} in row {row + 1:,}" for row in rows[:1]]
        warnings = [_unparsed(name, len(rows), known.form, example) for example in examples]
        column = Column(_without_markers(read, known), known, warnings, len(rows))
    if known.form != "dates":
        return column
    written = context.offsets() if is_dates(cells) else zones.Offsets(offsets_of_numbers(cells))
    return _localised(column, written, name, is_training)


def _from_text(parsed: Parsed, context: Context, is_training: bool, is_kind_known: bool) -> Column:
    notation = parsed.notation
    convention, warnings = settle(parsed, context, is_training)
    if is_kind_known:
        parsed.read_leniently()
    own = replace(
        parsed.known, form=notation.form, unit=parsed.unit, **{notation.option: convention}
    )
    cells, n_unparsed = _without_markers(parsed.cells(convention), own), 0
    if parsed.is_unparsed.any():
        n_unparsed, others = parsed.count(parsed.is_unparsed), list(parsed.readings.in_other_unit)
        warnings.append(
            _unparsed(context.name, n_unparsed, parsed.reading, parsed.example(parsed.is_unparsed))
        )
        if not np.isnan(cells).all():  # However many are in other units, the rest are of use.
            n_unparsed -= parsed.count(others)
    column = Column(cells, own, warnings, n_unparsed)
    if notation is DATES:
        return _localised(column, parsed.offsets(), context.name, is_training)
    return column


def _whole_if_possible(cells: Any) -> np.ndarray:
    for part in (cells[:20], cells):
        if part.dtype.kind != "f" or not np.all(
            (part == np.trunc(part)) & (abs(part) < EXACT_UP_TO)
        ):
            return cells
    return cells.astype(np.int64)


def _infer_from_text(
    text: Text, form: str | None, declared: ColumnFormat, context: Context
) -> Column:
    name = context.name
    sample = sample_of(text, declared.missing)
    if isinstance(text, pl.Series) and not sample:
        text = categorical_of(text)  # It is nearly all gaps.
        sample = sample_of(text, declared.missing)
    parsed, warnings = None, []
    if form in NOTATIONS:
        parsed = Parsed(text, NOTATIONS[form], declared, sample)
    elif form is None:
        parsed = inference.parse_if_likely(text, sample, declared)
        if parsed and not inference.is_convincing(parsed):
            warnings = [_kept_as_text(name, parsed)] if inference.is_mostly_values(parsed) else []
            parsed = None
        if parsed is None and not warnings:
            text = categorical_of(text)
            warnings = _unread_values(name, text, sample)
    if parsed is None:
        return Column(*infer_labels(categorical_of(text), declared), warnings)

    parsed = inference.refined(parsed)
    cells, found, told, n_unparsed = _from_text(parsed, context, True, form is not None)
    if (convention := getattr(found, parsed.notation.option)) is not None:
        found = replace(found, stands_alone=context.differs_elsewhere(parsed.notation, convention))
    if form is None:
        if 2 * n_unparsed > len(cells):  # Later tables will be as full of those words.
            found, n_unparsed = replace(found, missing=found.missing + parsed.unparsed_values()), 0
        warnings = [_warning(name, *guess, counts_rows=True) for guess in inference.guesses(parsed)]
    return Column(_whole_if_possible(cells), found, [*told, *warnings], n_unparsed)


def _kept_as_text(name: str, parsed: Parsed) -> NudgeWarning:
    form, kind = parsed.notation.form, parsed.notation.form.removesuffix("s")
    example = parsed.example(parsed.is_unparsed)
    return _warning(
        name,
        "mixed values",
        f"is mostly {form}, but is taken for text: {parsed.count(parsed.is_unparsed):,} of its "
        f"values cannot be read as {parsed.reading}, such as {example}.",
        f"Write them all alike, or pass kinds={{{name!r}: {kind!r}}} to make gaps of those, or "
        "'category' if they are labels.",
        options={"kinds": {name: kind}},
        counts_rows=True,
    )


def _unread_values(name: str, labels: Categorical, sample: list[Any]) -> list[NudgeWarning]:
    if not (form := inference.resemblance(labels, sample)):
        return []
    found = f"looks like {form}, such as {str(sample[0])[:40]!r}, but cannot be read as such."
    example = "2024-01-31 17:30" if form == "dates" else "1234.5"
    remedy = f"Write each as {example} is written, or pass kinds={{{name!r}: 'category'}}."
    facts = {"options": {"kinds": {name: "category"}}}
    return [_warning(name, "unread values", f"{found} It is taken for text.", remedy, **facts)]


def _undeclared_markers(name: str, numbers: Any) -> list[NudgeWarning]:
    if not (markers := likely_markers(numbers)):
        return []
    codes = [f"{marker:.10g}" for marker in markers]
    listed = codes[0] if len(codes) == 1 else f"[{', '.join(codes)}]"
    rows = count_of(int(np.isin(numbers, markers).sum()), "row")
    found = f"holds {' and '.join(codes)} in {rows}, far from its other values."
    flags = " ".join(f"--missing {code}" for code in codes)
    remedy = f"If that marks a gap, pass missing={listed} ({flags})."
    facts = {"options": {"missing": markers}, "counts_rows": True}
    return [_warning(name, "gap marker", found, remedy, **facts)]


def infer(
    raw: Cells | pl.Series, form: str | None, declared: ColumnFormat, context: Context
) -> Column:
    """Read a column as the `form` given, or else as whichever it plainly is."""
    if isinstance(raw, np.ndarray):
        own_form = form if form in NOTATIONS else "dates" if is_dates(raw) else "numbers"
        column = _from_array(raw, replace(declared, form=own_form), context, True)
    else:
        column = _infer_from_text(raw, form, declared, context)
    if column.format.form != "numbers" or form == "words":
        return column
    markers = _undeclared_markers(context.name, column.cells)
    magnitude = None if column.format.unit else inference.magnitude_of(column.cells)
    return column._replace(
        format=replace(column.format, magnitude=magnitude), warnings=[*column.warnings, *markers]
    )


def _parse_lone_cell(text: Text, known: ColumnFormat) -> np.ndarray | None:
    """A service sends one row at a time. Most such cells need none of the work of `Parsed`."""
    if not isinstance(text, Categorical) or len(text) != 1 or text.codes[0] != 0:
        return None
    value = text.values[0]
    if known.missing and str(value).strip() in known.missing:
        return None
    cell = NOTATIONS[known.form].if_evident(value, known)
    return cell if cell is None else _without_markers(cell, known)


def _parse_values(text: Text, known: ColumnFormat, context: Context) -> Column:
    if (cell := _parse_lone_cell(text, known)) is not None:
        return Column(cell, known)
    parsed = Parsed(text, NOTATIONS[known.form], known)
    column = _from_text(parsed, context, False, True)
    if not (known.is_bare and (dressed := list(parsed.readings.converted))):
        return column
    number = np.fmin(*parsed.readings.pairs[dressed[0]])
    example = parsed.example(dressed[:1])
    found = f"had no unit in training, so {example} is read as {number:.10g}."
    remedy = "If training's numbers meant something else, write these as those were written."
    return column._replace(
        warnings=[*column.warnings, _warning(context.name, "unit", found, remedy, counts_rows=True)]
    )


def _parse_numeric_labels(labels: Categorical, known: ColumnFormat, context: Context) -> Column:
    """Labels that were numbers or dates in training, so that 2,50 is still the class 2.5."""
    parsed = Parsed(labels, NOTATIONS[known.form], known)
    convention, warnings = settle(parsed, context, is_training=False)
    parsed.read_leniently()
    read = parsed.per_value(convention)
    if parsed.notation is DATES:
        read, _ = zones.local_times(read, zones.Offsets(parsed.readings.offsets), known)
    read = _without_markers(read, known)
    distinct = as_categorical(read)
    per_value = distinct.per_row(distinct.values, None, object)
    as_typed = parsed.is_unparsed
    if parsed.notation is NUMBERS:
        # A float would round a long identifier, and A1 or 4+ is a label of its own.
        as_typed |= np.abs(read) >= EXACT_UP_TO
        as_typed[list(parsed.readings.bounds)] = True
        if known.is_bare:
            dressed = parsed.readings.converted
            as_typed[[at for at in dressed if not has_familiar_unit(labels.values[at])]] = True
    per_value[as_typed] = np.array(labels.values, object)[as_typed]
    return Column(labels.renamed(per_value.tolist()), known, warnings)


def parse(raw: Cells | pl.Series, form: str, known: ColumnFormat, context: Context) -> Column:
    """Read a column by the format that training found. `words` may leave numbers as they are."""
    if form != "words" and known.form != form:
        known = replace(known, form=form)
    if known.form == "numbers" and not (known.unit or known.is_bare):
        known = replace(known, magnitude=UNRECORDED)
    if form != "words":
        if isinstance(raw, np.ndarray):
            return _from_array(raw, known, context, False)
        return _parse_values(raw, known, context)
    cells = raw if isinstance(raw, np.ndarray) else categorical_of(raw)
    if known.form == "words":
        return Column(read_labels(as_categorical(cells), known), known)
    if isinstance(cells, Categorical):
        return _parse_numeric_labels(cells, known, context)
    if is_dates(cells) and known.form == "dates":
        return _from_array(cells, known, context, False)
    return Column(_without_markers(cells, known), known)
