"""The encoder's work, inside the graph: from a table's columns to what the first layer takes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nudgenet.engine import Scale
from nudgenet.features.columns import GAP, OTHER, CategoryColumn, DateColumn, TextColumn, days_of
from nudgenet.features.encoder import Encoder
from nudgenet.features.imputing import SOLVER_STEPS
from nudgenet.features.scales import scaled
from nudgenet.io.columns import ColumnFormat, read_as
from nudgenet.io.tables import open_table
from nudgenet.onnx_export.graph import Graph, Tensor
from nudgenet.parsing.markers import GAPS, TRUTHS
from nudgenet.parsing.notation import NOTATIONS, read_markers
from nudgenet.settings import ReadOptions


class Prepared(NamedTuple):
    """The engine's `Inputs` as tensors. A part that the model lacks is None."""

    numbers: Any
    positions: Any
    codes: Any


def _without_markers(values: Any, column_format: ColumnFormat) -> Any:
    for marker in read_markers(column_format.missing, NOTATIONS[column_format.form]):
        number = days_of(marker) if column_format.form == "dates" else marker
        values = np.where(values == number, np.nan, values)
    return values


def _category_codes(column: CategoryColumn, values: Tensor, first: int) -> Any:
    """A graph can only match whole strings, so it is told how the likely spellings are read."""
    texts = [*column.values, *column.format.missing, *sorted(GAPS), *TRUTHS, "NaN", "NaT"]
    texts += [text.lstrip("0") + end for text in texts if text.isdigit() for end in ("", ".0")]
    cased = (case(text) for text in texts for case in (str, str.lower, str.upper, str.title))
    spellings = list(dict.fromkeys(cased))
    table = open_table({"text": spellings}, ReadOptions(decimal=".", day_first=False))
    codes: Any = column.encode(read_as(table, "text", "words", column.format)).codes
    # Counted from the gap's row, so that a sum over no strings at all is a gap.
    rows = {text: row - GAP for text, (row,) in zip(spellings, codes.tolist(), strict=True)}
    return values.trimmed().looked_up(rows, OTHER - GAP).sum(1, keepdims=True) + (first + GAP)


def _term_codes(column: TextColumn, terms: Tensor, first: int) -> Any:
    """Each known term once, and the rarest if a cell has more than there are slots."""
    rows = terms.looked_up({term: first + row for row, term in enumerate(column.terms)}, -1)
    rows = rows.apply("Pad", [0, 0, 0, column.n_slots], -1)
    codes = []
    for _ in range(column.n_slots):
        codes.append(rows.apply("ReduceMax", [1]))
        rows = np.where(rows == codes[-1], -1, rows)
    return np.hstack(codes)


def _positions(scales: Sequence[Scale], values: Any) -> Any:
    """A binary search of each series' knots. They are padded, so that all take the same steps."""
    n_steps = np.array([len(scale.knots) - 1 for scale in scales])
    n_halvings = int(n_steps.max() - 1).bit_length()
    lows, highs = np.full((2, len(scales), 2**n_halvings), np.inf)
    for low, high, scale, count in zip(lows, highs, scales, n_steps, strict=True):
        low[:count], high[:count] = scale.knots[:-1], scale.knots[1:]
    firsts = np.arange(len(scales)) * 2**n_halvings
    lows, highs, below = map(values.graph.tensor, (lows.ravel(), highs.ravel(), firsts))
    for halving in reversed(range(n_halvings)):
        above = below + 2**halving
        below = np.where(values >= lows[above], above, below)
    low = lows[below]
    part = ((values - low) / (highs[below] - low)).clip(0, 1)
    return ((below - firsts).astype(np.float64) + part) / n_steps


def _solve(directions: np.ndarray, known: Any, is_gap: Any) -> Any:
    """The imputer's solver, in a fixed number of steps. A row that is solved stands still."""
    there, back = map(known.graph.tensor, (directions, directions.T))
    gaps, guess = is_gap.astype(np.float64), 0
    n_gaps = gaps.sum(1, keepdims=True)
    residual = gaps * (known @ there @ back)
    heading, size = 0, 1
    for step in range(min(len(directions), SOLVER_STEPS)):
        before, size = size, (residual * residual).sum(1, keepdims=True)
        heading = residual + size / (before + 1e-30) * heading
        pushed = heading - gaps * (heading @ there @ back)
        stride = size / ((heading * pushed).sum(1, keepdims=True) + 1e-30)
        stride = np.where(n_gaps > step, stride, 0)
        guess, residual = guess + stride * heading, residual - stride * pushed
    return guess


def _filled(encoder: Encoder, series: Any) -> tuple[Any, Any]:
    """The values with their gaps filled, and where those were."""
    scales, is_gap = encoder.scales, ~(abs(series) < np.inf)
    values = np.where(is_gap, [scale.center for scale in scales], series)
    if encoder.imputer and encoder.is_imputed.any():
        guessed = encoder.imputer.guess(scales, values, is_gap, _solve)
        values = np.where(is_gap & encoder.is_imputed, guessed, values)
    return values, is_gap


def _scaled(scales: Sequence[Scale], values: Any, is_gap: Any) -> tuple[Any, Any]:
    numbers, positions = scaled(scales, values), None
    if flagged := [index for index, scale in enumerate(scales) if scale.flags_gaps]:
        numbers = np.hstack([numbers, is_gap.astype(np.float64)[:, flagged]])
    if curved := [index for index, scale in enumerate(scales) if scale.has_curve]:
        positions = _positions([scales[index] for index in curved], values[:, curved])
    return numbers, positions


def prepared(graph: Graph, encoder: Encoder, feeds: dict[str, str]) -> Prepared:
    """Add an input for each column, by its name and note in `feeds`."""
    series, codes = [], []
    for column, indices, (name, note) in zip(
        encoder.columns, encoder.indices, feeds.items(), strict=True
    ):
        if isinstance(column, TextColumn):
            terms = graph.input(name, object, ["rows", None], note)
            codes += [_term_codes(column, terms, indices.codes.start)] if column.n_slots else []
        elif isinstance(column, CategoryColumn):
            values = graph.input(name, object, ["rows"], note)
            codes.append(_category_codes(column, values, indices.codes.start))
        elif isinstance(column, DateColumn):
            days = graph.input(name, np.float64, ["rows"], note)[:, None] / 86_400
            series += column.series_of(_without_markers(days, column.format))
        else:
            values = graph.input(name, np.float64, ["rows"], note)[:, None]
            series.append(_without_markers(values, column.format))
    all_codes, values, is_gap, positions = np.hstack(codes) if codes else None, None, None, None
    numbers = []
    if series:
        values, is_gap = _filled(encoder, np.hstack(series))
        own, positions = _scaled(encoder.scales, values, is_gap)
        numbers = [
            own,
            *encoder.extra.values(values, all_codes, lambda table, at: graph.tensor(table)[at]),
        ]
    if encoder.extrapolation.has_doubts:
        numbers.append(encoder.extra.doubts(values, is_gap, all_codes, np.matmul))
    return Prepared(
        np.hstack(numbers).astype(np.float32) if numbers else None,
        positions and positions.astype(np.float32),
        all_codes,
    )
