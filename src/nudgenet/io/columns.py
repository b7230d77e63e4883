"""What a column's text means: numbers, dates or words."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from nudgenet.errors import NudgeError, warn
from nudgenet.io.conventions import differs_elsewhere, settle
from nudgenet.io.frames import series_of
from nudgenet.io.tables import Table, open_table
from nudgenet.parsing import markers
from nudgenet.parsing.cells import (
    Categorical,
    Cells,
    Label,
    as_categorical,
    is_dates,
    key_of,
    trimmed,
)
from nudgenet.parsing.dates import dates_from_numbers
from nudgenet.parsing.markers import GAPS, TRUTHS, folded
from nudgenet.parsing.notation import (
    DATES,
    NOTATIONS,
    NUMBERS,
    Parsed,
    likely_notation,
    read_if_evident,
    read_markers,
    sample_of,
)
from nudgenet.parsing.numbers import is_measure
from nudgenet.parsing.series import categorical_of
from nudgenet.phrasing import count_of
from nudgenet.settings import read_options

_FEW_VALUES = 10  # So few distinct numbers may as well be labels.
_LONGEST_EXACT = 15  # A float holds this many digits.
_LEADING_ZERO = re.compile(r"\s*0\d+\s*")


class ColumnFormat(Struct, frozen=True, omit_defaults=True):
    """How a column was written in training. It decides how later files are read."""

    form: str = "words"
    decimal: str | None = None
    day_first: bool | None = None
    unit: str = ""
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()  # As NA is among country codes.
    no_and_yes: tuple[Label, ...] = ()
    n_digits: int = 0  # Of codes with leading zeros, which a spreadsheet may since have dropped.
    stands_alone: bool = False  # The table's other columns showed another convention.
    has_namesake: bool = False  # Another column's name differed only in letter case.


def _declared_missing(table: Table, name: str) -> tuple[str, ...]:
    """The option is a marker, a list, or either by column. The key None means every column."""
    missing = table.options.missing
    if missing is None:
        return ()
    found = []
    for column, own in (missing if isinstance(missing, Mapping) else {None: missing}).items():
        if column is None or table.find(str(column)) == name:
            found += list(own) if isinstance(own, Iterable) and not isinstance(own, str) else [own]
    return tuple(map(key_of, found))


def _warn_once(table: Table, key: Any, message: str, **facts: Any) -> None:
    if key not in table.memo:
        table.memo[key] = message
        warn(message, counts_rows=True, **facts)


def _report_strays(table: Table, name: str, form: str, rows: np.ndarray, first: Any) -> None:
    found = (
        f"{name!r} holds {count_of(len(rows), 'value')} that cannot be read as {form}, "
        f"such as {str(first)[:40]!r} in row {rows[0] + 1:,}."
    )
    if len(rows) > max(3, table.n_rows / 2):
        raise NudgeError(
            f"{found} Mend them, declare them with missing, or train with another kind for it.",
            counts_rows=True,
        )
    _warn_once(
        table, (name, "strays"), f"{found} They count as gaps.", cause="unparsed", column=name
    )


def _without_markers(cells: np.ndarray, spelling: ColumnFormat) -> np.ndarray:
    if not spelling.missing:
        return cells
    notation = DATES if is_dates(cells) else NUMBERS
    for marker in read_markers(spelling.missing, notation):
        if (is_marker := cells == marker).any():
            cells = np.where(is_marker, notation.gap, cells)
    return cells


def _from_array(table: Table, name: str, cells: np.ndarray, spelling: ColumnFormat) -> np.ndarray:
    """A source's own numbers or dates, in the form that the spelling names."""
    cells = _without_markers(cells, spelling)
    if (cells.dtype.kind == "M") == (spelling.form == "dates"):
        return cells
    read = np.full(len(cells), np.nan) if is_dates(cells) else dates_from_numbers(cells)
    if (strays := np.flatnonzero(np.isnan(read) & ~np.isnan(cells))).size:
        _report_strays(table, name, spelling.form, strays, cells[strays[0]])
    return _without_markers(read, spelling)


def _convention(table: Table, name: str, parsed: Parsed, spelling: ColumnFormat) -> Any:
    usual = getattr(spelling, parsed.notation.option)
    return settle(table, name, parsed, usual, spelling.unit, spelling.stands_alone)


def _from_text(
    table: Table, name: str, parsed: Parsed, spelling: ColumnFormat
) -> tuple[np.ndarray, ColumnFormat]:
    """Also returns the spelling as this table has it."""
    notation = parsed.notation
    own = {notation.option: _convention(table, name, parsed, spelling), "unit": parsed.unit}
    spelling = replace(spelling, **own)
    if parsed.is_stray.any():
        _report_strays(table, name, notation.form, parsed.stray_rows(), parsed.first_stray())
    return _without_markers(parsed.cells(own[notation.option]), spelling), spelling


def _parse_as(text: Categorical | pl.Series, spelling: ColumnFormat) -> Parsed:
    parsed = Parsed(text, NOTATIONS[spelling.form], spelling.missing, spelling.unit)
    if parsed.is_stray.any():
        parsed.read_strays()
    return parsed


def _as_labels(table: Table, name: str, words: Categorical, spelling: ColumnFormat) -> Categorical:
    """Labels that were numbers or dates in training, so that 2,50 is still the class 2.5."""
    parsed = _parse_as(words, spelling)
    read = _without_markers(parsed.per_value(_convention(table, name, parsed, spelling)), spelling)
    labels = as_categorical(read)
    per_value = labels.per_row(labels.values, None, object)
    # A float would round a long identifier, so that too stays as typed.
    as_typed = parsed.is_stray | (np.abs(read) >= 2**53 if read.dtype.kind == "f" else False)
    per_value[as_typed] = np.array(words.values, object)[as_typed]
    return words.renamed(per_value.tolist())


def _trimmed(words: Categorical) -> Categorical:
    return words.renamed([trimmed(each) if type(each) is str else each for each in words.values])


def _respelled(words: Categorical, spelling: ColumnFormat) -> Categorical:
    """Trimmed words with their gaps found, and yes, no and codes written as in training."""

    def respell(value: Any) -> Any:
        if type(value) is str and value.lower() in GAPS and value not in spelling.not_missing:
            return None
        if spelling.missing and key_of(value) in spelling.missing:
            return None
        if spelling.no_and_yes and (answer := TRUTHS.get(folded(value))) is not None:
            return spelling.no_and_yes[answer]
        if spelling.n_digits and key_of(value).isdigit():
            return key_of(value).zfill(spelling.n_digits)
        return value

    is_plain = not (spelling.missing or spelling.no_and_yes or spelling.n_digits)
    if is_plain and GAPS.isdisjoint(map(str.lower, map(str, words.values))):
        return words
    return words.renamed(list(map(respell, words.values)))


def _is_codes(text: Categorical | pl.Series, sample: list[Any]) -> bool:
    """Digits that lose something as numbers: a leading zero, or the end of a long identifier."""
    digits = [key for value in sample if (key := str(value).strip()).isdigit()]
    if 2 * len(digits) <= len(sample) or any(re.search(r"\d[.,]\d", str(v)) for v in sample):
        return False
    if min(map(len, digits)) > _LONGEST_EXACT:
        return True
    if isinstance(text, Categorical):
        return any(type(value) is str and _LEADING_ZERO.fullmatch(value) for value in text.values)
    zeros = text.filter(text.str.starts_with("0") | text.str.starts_with(" "))
    return bool(zeros.str.contains(f"^{_LEADING_ZERO.pattern}$").any())


def _is_convincing(parsed: Parsed) -> bool:
    """Whether any words are strays among values, rather than labels among labels."""
    is_label_like = parsed.notation is NUMBERS and is_measure(parsed.unit)
    if not (is_label_like or parsed.is_stray.any()):
        return True
    n_strays, (n_read, n_distinct) = len(parsed.stray_rows()), parsed.count_read()
    if n_distinct <= _FEW_VALUES:
        return not is_label_like and 4 * n_strays <= n_read and n_strays <= max(2, n_read / 100)
    return 5 * n_strays <= n_read or (parsed.is_stray.sum() <= 3 and n_strays <= n_read)


def _parse_if_plain(text: Categorical | pl.Series, spelling: ColumnFormat) -> Parsed | None:
    sample = sample_of(text, spelling.missing)
    notation = likely_notation(sample)
    if notation is None or (notation is NUMBERS and _is_codes(text, sample)):
        return None
    parsed = Parsed(text, notation, spelling.missing)
    return parsed if _is_convincing(parsed) else None


def _discover_words(
    text: Categorical | pl.Series, spelling: ColumnFormat
) -> tuple[Categorical, ColumnFormat]:
    words = _trimmed(text if isinstance(text, Categorical) else categorical_of(text))
    spelling = replace(spelling, not_missing=markers.gap_words_in_use(words.values))
    words = _respelled(words, spelling)
    if no_and_yes := markers.no_and_yes(words.values):
        spelling = replace(spelling, no_and_yes=no_and_yes)
        return _respelled(words, spelling), spelling
    if all(type(value) is str and value.isdigit() for value in words.values):
        lengths = set(map(len, words.values))
        if len(lengths) == 1 and any(map(_LEADING_ZERO.fullmatch, words.values)):
            spelling = replace(spelling, n_digits=lengths.pop())
    return words, spelling


def _whole_if_possible(cells: np.ndarray) -> np.ndarray:
    for part in (cells[:20], cells):
        if cells.dtype.kind != "f" or not np.all((part == np.trunc(part)) & (np.abs(part) < 2**53)):
            return cells
    return cells.astype(np.int64)


def _suggest_marker(table: Table, name: str, numbers: np.ndarray) -> None:
    if (marker := markers.likely_marker(numbers)) is not None:
        _warn_once(
            table,
            marker,
            f"{name!r} holds {marker:.10g} in {count_of(int(np.sum(numbers == marker)), 'row')}, "
            f"far from its other values. If that marks a gap, pass missing={marker:.10g} "
            f"(--missing {marker:.10g}).",
            cause="gap marker",
            column=name,
        )


def discover(table: Table, name: str, form: str | None = None) -> tuple[Cells, ColumnFormat]:
    """Read a column for training, as the `form` given or else as whichever it plainly is.

    The forms are `numbers`, `dates` and `words`. `words` leaves a frame's own numbers as they are.
    """
    name = table.find(name)
    raw = table.raw(name)
    spelling = ColumnFormat(
        missing=_declared_missing(table, name), has_namesake=len(table.names_like(name)) > 1
    )
    if isinstance(raw, np.ndarray):
        own_form = "dates" if is_dates(raw) else "numbers"
        spelling = replace(spelling, form=form if form in NOTATIONS else own_form)
        cells = _from_array(table, name, raw, spelling)
    else:
        parsed = None
        if isinstance(raw, pl.Series) and not sample_of(raw, spelling.missing):
            raw = categorical_of(raw)  # It is nearly all gaps.
        if form in NOTATIONS:
            parsed = _parse_as(raw, replace(spelling, form=form))
        elif form is None and not table.is_categorical(name):
            parsed = _parse_if_plain(raw, spelling)
        if parsed is None:
            return _discover_words(raw, spelling)
        notation = parsed.notation
        cells, spelling = _from_text(table, name, parsed, replace(spelling, form=notation.form))
        cells = _whole_if_possible(cells)
        if (own := getattr(spelling, notation.option)) is not None:
            spelling = replace(spelling, stands_alone=differs_elsewhere(table, notation, own))
    if spelling.form == "numbers" and form != "words":
        _suggest_marker(table, name, cells)
    return cells, spelling


def read_as(table: Table, name: str, form: str, spelling: ColumnFormat) -> Cells:
    """Read a column as training read it. `words` may leave a frame's own numbers as they are."""
    found = table.find(name)
    if found != name and spelling.has_namesake:
        raise NudgeError(f"The table has no column {name!r}. The model tells it from {found!r}.")
    if table.options.missing is not None:
        spelling = replace(spelling, missing=spelling.missing + _declared_missing(table, found))
    raw = table.raw(found)
    if form != "words":
        if spelling.form != form:
            spelling = replace(spelling, form=form)
        if isinstance(raw, np.ndarray):
            return _from_array(table, found, raw, spelling)
        if (value := read_if_evident(raw, NOTATIONS[form], spelling.unit)) is not None:
            return _without_markers(value, spelling)
        return _from_text(table, found, _parse_as(raw, spelling), spelling)[0]
    cells = raw if isinstance(raw, Cells) else categorical_of(raw)
    if spelling.form == "words":
        return _respelled(_trimmed(as_categorical(cells)), spelling)
    if isinstance(cells, Categorical):
        return _as_labels(table, found, cells, spelling)
    return _without_markers(cells, spelling)


def read(table: Any, **options: Any) -> pl.DataFrame:
    """The typed Polars frame that training would see. Yes and no become booleans."""
    opened = open_table(table, read_options(options))
    columns = []
    for name in opened.names:
        cells, spelling = discover(opened, name)
        if isinstance(cells, Categorical) and spelling.no_and_yes:
            cells = cells.renamed([TRUTHS[folded(value)] for value in cells.values])
        columns.append(series_of(name, cells))
    return pl.DataFrame(columns)
