"""A model as one ONNX file, which takes a table's own columns and answers as `predict` does."""

import os

from nudgenet.errors import NudgeError, require_extra, warn
from nudgenet.features.columns import Column, TextColumn
from nudgenet.io.tables import open_table
from nudgenet.io.writing import replacing
from nudgenet.model.model import Model
from nudgenet.parsing.units import POINTS, is_measure, unit_note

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


def export(
    model: Model, path: str | os.PathLike[str], *, interval: float | None = None
) -> dict[str, str]:
    """Write an ONNX file with an input for each column, and the outputs of `predict`.

    Returns each input's name, and what to feed it.
    """
    require_extra("onnx", "onnx")
    from nudgenet.onnx_export.graph import Graph
    from nudgenet.onnx_export.networks import answers
    from nudgenet.onnx_export.preparation import prepared

    if not isinstance(model, Model):
        raise NudgeError(
            f"export takes a Model, not a {type(model).__name__}.",
            "Pass what train or load returns, or an estimator's model_.",
            cause="not a model",
        )
    if sum(net.n_weights for net in model.members) > _MOST_WEIGHTS:
        raise NudgeError(
            "The model is too large for ONNX's 2 GB.",
            "Train fewer or smaller members.",
            options={"members": None, "hidden": None},
            cause="model size",
        )
    no_rows = open_table({column.name: [] for column in model.encoder.columns})
    outputs = list(model.predict_columns(no_rows, interval))
    feeds = _feeds(model, outputs)
    graph = Graph([*feeds, *outputs])
    whole = graph.finish(answers(model, prepared(graph, model.encoder, feeds), interval))
    with replacing(path) as draft:
        draft.write_bytes(whole.SerializeToString())
    for column in model.encoder.columns:
        _warn_of_tokenizer(column)
        _warn_of_conversions(column)
    return feeds
