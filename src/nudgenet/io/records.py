"""JSON and JSON Lines. msgspec places a fault and takes any mix of types, unlike Polars."""

import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import NoneType
from typing import Any

import msgspec
import polars as pl

from nudgenet.errors import NudgeError
from nudgenet.io import grid
from nudgenet.io.frames import series_of
from nudgenet.parsing.cells import from_objects

# Outside strings: comments, the fence of a paste, and what Python writes for NaN and infinity.
_LOOSE = re.compile(
    rb'((?:"(?:[^"\\]++|\\.)*+"|[^"NI/`-]++|-(?!I))*+)(?://.*|```.*|(NaN|-?Infinity))?'
)
_STRICT = {None: b"", b"NaN": b"null", b"Infinity": b'"inf"', b"-Infinity": b'"-inf"'}
_SPLITTER, _DECODER = msgspec.json.Decoder(msgspec.Raw), msgspec.json.Decoder()
_BATCH = 1000  # A record takes far more memory than its values do in columns.


def _all_are(values: Iterable[Any], kind: type) -> bool:
    return set(map(type, values)) == {kind}


def _records_in(document: Any) -> Iterable[Any]:
    """The rows of a lone document, in any layout that pandas or a web service would give it."""
    if isinstance(document, list):
        if _all_are(document, list) and _all_are(document[0], str):
            return _records_in({"columns": document[0], "data": document[1:]})
        return document
    lists = [value for value in document.values() if isinstance(value, list)]
    names, rows = document.get("columns"), document.get("data")
    if names in lists and rows in lists and _all_are(rows, list):
        if set(map(len, rows)) != {len(names)}:
            return rows
        names = grid.distinct_names(map(str, names))
        return (dict(zip(names, row, strict=True)) for row in rows)
    if tables := [each for each in lists if _all_are(each, dict)]:
        return max(tables, key=len)
    if len(lists) == len(document) and len(set(map(len, lists))) == 1:
        return (dict(zip(document, row, strict=True)) for row in zip(*lists, strict=True))
    if not _all_are(document.values(), dict):
        return [document]
    first = next(iter(document.values()))
    if len(document) == 1 and any(isinstance(each, list | dict) for each in first.values()):
        return _records_in(first)
    is_mixed = len({isinstance(each, str) for each in first.values() if each is not None}) > 1
    if not all(map(str.isdigit, first)) and (is_mixed or all(map(str.isdigit, document))):
        return document.values()
    labels = dict.fromkeys(itertools.chain.from_iterable(document.values()))
    return ({name: own[row] for name, own in document.items() if row in own} for row in labels)


def _series(name: str, values: list[Any]) -> pl.Series:
    kinds = set(map(type, values)) - {NoneType}
    if len(kinds) == 1:
        with suppress(TypeError, OverflowError, pl.exceptions.PolarsError):
            series = pl.Series(name, values)
            # Polars may drop the keys of nested records that differ.
            if not series.dtype.is_nested() or series.to_list() == values:
                return series
    return series_of(name, from_objects(values))


def _records(text: bytes, source: str, is_lines: bool) -> Iterator[Any]:
    """Of values that follow one another, or of a lone document."""

    def error(place: int, problem: str) -> NudgeError:
        line = text[: place + 1].rstrip().count(b"\n") + 1
        return NudgeError(f"{source}, line {line}, {problem}.", cause="invalid JSON")

    try:
        try:
            values = _SPLITTER.decode_lines(text)
        except msgspec.DecodeError:
            text = _LOOSE.sub(lambda found: found[1] + _STRICT[found[2]], text)
            values = _SPLITTER.decode_lines(text)
        for index, value in enumerate(map(_DECODER.decode, values)):
            if type(value) not in (dict, list):
                end = 0
                for each in map(bytes, values[: index + 1]):
                    end = text.index(each, end) + len(each)
                raise error(end - 1, 'must hold an object, as in {"a": 1}')
            if len(values) == 1 and (isinstance(value, list) or not is_lines):
                yield from _records_in(value)
            else:
                yield value
    except (msgspec.DecodeError, RecursionError) as fault:
        reason, _, place = str(fault).removeprefix("JSON is malformed: ").partition(" (byte ")
        raise error(int(place[:-1] or len(text)), f"is not valid JSON: {reason}") from None
    if not values:
        raise NudgeError(f"{source} is empty.", "It needs one JSON object a row.", cause="empty")


def read_json(text: bytes, source: str, is_lines: bool) -> pl.DataFrame:
    """`is_lines` says that a lone object is one row, whatever it holds."""
    records = _records(text, source, is_lines)
    columns: dict[str, list[Any]] = {}
    n_rows = n_cells = 0
    while batch := list(itertools.islice(records, _BATCH)):
        if not _all_are(batch, dict):
            remedy = 'Write each row as an object, as in {"a": 1}.'
            raise NudgeError(f"{source} is JSON, but not a table.", remedy, cause="not a table")
        keys = list(itertools.chain.from_iterable(batch))
        is_even = keys == list(columns) * len(batch)  # As it usually is.
        added = [] if is_even else [key for key in dict.fromkeys(keys) if key not in columns]
        n_cells += sum(map(len, batch))
        grid.check_width(width := len(columns) + len(added), source)
        n_absent = (n_rows + len(batch)) * width - n_cells
        grid.check_absent(n_absent, source, "Drop the keys that few records have.")
        columns |= {name: [None] * n_rows for name in added}
        cells = list(itertools.chain.from_iterable(map(dict.values, batch))) if is_even else []
        for place, (name, column) in enumerate(columns.items()):
            column += cells[place::width] or map(dict.get, batch, itertools.repeat(name))
        n_rows += len(batch)
    return pl.DataFrame(list(itertools.starmap(_series, columns.items())))
