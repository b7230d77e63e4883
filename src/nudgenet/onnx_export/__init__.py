"""A model as one ONNX file, which takes a table's own columns and answers as `predict` does."""

import os
from typing import Any

from nudgenet.errors import NudgeError, require_extra, warn
from nudgenet.features.columns import Column, TextColumn
from nudgenet.io.tables import open_table
from nudgenet.io.writing import replacing
from nudgenet.model.model import Model
from nudgenet.model.ranking import TOP
from nudgenet.onnx_export.metadata import write_provenance
from nudgenet.parsing.units import POINTS, is_measure, unit_note
from nudgenet.parsing.zones import zone_note
from nudgenet.recommending.recommender import Recommender
from nudgenet.settings import require

_MOST_WEIGHTS = 480_000_000  # One ONNX file holds 2 GB.
_FEEDS = {
    "number": "doubles, with NaN for a gap",
    "category": 'strings, with "" for a gap',
    "date": "doubles: seconds since 1970-01-01 UTC, with NaN for a gap",
}
_WORDS = {
    "simple": r"words (\w+)",
    "unicode": "words with their combining marks, and in scripts without spaces each character "
    "and each pair of neighbours",
}


def _conversions(column: Column) -> list[str]:
    """What `predict` does to a column's text, and the graph's caller must do instead."""
    known = column.format
    notes = [unit_note(known.unit), "a dash is 0" * known.dash_is_zero]
    return list(filter(None, notes)) if column.kind == "number" else []


def _what_to_feed(column: Column) -> str:
    if column.kind == "date" and (clock := zone_note(column.format)):
        return f"doubles: seconds from 1970-01-01 00:00 to the {clock}, with NaN for a gap"
    if not isinstance(column, TextColumn):
        return "; ".join([_FEEDS[column.kind], *_conversions(column)])
    tags = f'tags (split at "{column.separator}", trimmed)'
    terms = tags if column.separator else _WORDS[column.tokenizer]
    return f'strings in 2-D: each row\'s {terms}, case-folded, padded with ""'


def _warn_of_tokenizer(column: Column) -> None:
    if isinstance(column, TextColumn) and column.tokenizer != "simple":
        warn(
            rf"{column.name!r} holds text that \w+ does not cut into the model's words.",
            f"Feed the ONNX file its {_WORDS[column.tokenizer]}. In Python, "
            "nudgenet.features.tokenizers.terms_of(text) gives them.",
            cause="tokenizer",
            column=column.name,
        )


def _warn_of_conversions(column: Column) -> None:
    """Nobody would guess these from the column's text, and the graph cannot tell a mistake."""
    known, notes = column.format, _conversions(column)
    if notes and (is_measure(known.unit) or known.unit == POINTS or known.dash_is_zero):
        warn(
            f"{column.name!r} was text in training, but the ONNX file takes it as numbers.",
            f"Feed it doubles, not strings: {'; '.join(notes)}.",
            cause="feed",
            column=column.name,
        )


def _warn_of_zone(column: Column) -> None:
    if column.kind == "date" and (clock := zone_note(column.format)):
        warn(
            f"The model reads {column.name!r} in {clock}, and the ONNX file knows no zones.",
            "Feed it seconds since 1970-01-01 UTC plus the offset: 3,600 more for +01:00.",
            cause="feed",
            column=column.name,
        )


def _feeds(model: Model, outputs: list[str]) -> dict[str, str]:
    """ONNX allows no empty name, and no input with the name of an output."""
    feeds, taken = {}, {"", *outputs, *(column.name for column in model.encoder.columns)}
    for column in model.encoder.columns:
        name, note = column.name, _what_to_feed(column)
        if not name or name in outputs:
            while name in taken:
                name = f"input_{name}"
            note = f"the column {column.name!r}, as {note}"
        feeds[name] = note
    return feeds


def _require_room(n_weights: int, remedy: str, options: dict[str, None]) -> None:
    if n_weights > _MOST_WEIGHTS:
        problem = "The model is too large for ONNX's 2 GB."
        raise NudgeError(problem, remedy, options=options, cause="model size")


def _write(graph: Any, model: Model | Recommender, path: str | os.PathLike[str]) -> None:
    write_provenance(model.summary.provenance, graph)
    with replacing(path) as draft:
        draft.write_bytes(graph.SerializeToString())


def _export_recommender(
    model: Recommender, path: str | os.PathLike[str], top: int
) -> dict[str, str]:
    from nudgenet.onnx_export.recommender import feeds_of, n_weights, recommender_graph

    require("top", top, TOP)
    _require_room(n_weights(model), "Train with less effort.", {"effort": None})
    _write(recommender_graph(model, top), model, path)
    return feeds_of(model)


def export(
    model: Model | Recommender,
    path: str | os.PathLike[str],
    *,
    interval: float | None = None,
    top: int | None = None,
) -> dict[str, str]:
    """Write an ONNX file with an input for each column, and the outputs of `predict`.

    A recommender's takes one person's history, and gives their `top` items: 10, unless set.
    Returns each input's name, and what to feed it.
    """
    require_extra("onnx", "onnx")
    from nudgenet.onnx_export.graph import Graph
    from nudgenet.onnx_export.networks import answers
    from nudgenet.onnx_export.preparation import prepared

    if isinstance(model, Recommender):
        if interval is not None:
            raise NudgeError("A recommender has no intervals.", "Leave interval out.")
        return _export_recommender(model, path, 10 if top is None else top)
    if not isinstance(model, Model):
        raise NudgeError(
            f"export takes a Model, not a {type(model).__name__}.",
            "Pass what train or load returns, or an estimator's model_.",
            cause="not a model",
        )
    if top is not None:
        raise NudgeError("Only a recommender's file gives a list.", "Leave top out.")
    n_weights = sum(net.n_weights for net in model.members)
    _require_room(n_weights, "Train fewer or smaller members.", {"members": None, "hidden": None})
    no_rows = open_table({column.name: [] for column in model.encoder.columns})
    outputs = list(model.predict_columns(no_rows, interval))
    feeds = _feeds(model, outputs)
    graph = Graph([*feeds, *outputs])
    results = answers(model, prepared(graph, model.encoder, feeds), interval)
    _write(graph.finish(results), model, path)
    for column in model.encoder.columns:
        _warn_of_tokenizer(column)
        _warn_of_conversions(column)
        _warn_of_zone(column)
    return feeds
