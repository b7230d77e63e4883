"""`report` and `row_report`: single HTML files, with no script and no need of a network."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from nudgenet.insight import story
from nudgenet.insight.doubts import model_doubts, row_doubts, table_doubts
from nudgenet.insight.effects import MANY_LABELS, effects
from nudgenet.insight.explain import Explainer
from nudgenet.insight.heatmap import heatmaps
from nudgenet.insight.hidden_units import hidden_units
from nudgenet.insight.importance import importance
from nudgenet.insight.mixing import Groups
from nudgenet.insight.names import Names
from nudgenet.insight.outcomes import Outcomes
from nudgenet.insight.pair_effects import Pair, checked_pairs, usual_pairs
from nudgenet.insight.reasons import answers_for
from nudgenet.insight.report.accuracy import accuracy_of
from nudgenet.insight.report.influence import effect_panels, importance_bars, waterfall
from nudgenet.insight.report.learning import loss_curves, overfitting
from nudgenet.insight.report.painting import painting
from nudgenet.insight.rows import Rows, read_rows, written
from nudgenet.insight.slicing import member_index
from nudgenet.insight.trace import Trace, trace
from nudgenet.io.writing import check_writable, replacing
from nudgenet.model.display import MAIN_SCORES, column_notes, headline
from nudgenet.model.model import Model
from nudgenet.phrasing import count_of, readable

PAGE_ENDINGS = (".html", ".htm")
_NOT_GIVEN = "not given"
_N_PANELS, _N_SHOWN_COLUMNS = 6, 3

_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.filters.update(readable=readable, written=written, count_of=count_of)


def _check(path: str | os.PathLike[str], *tables: Any) -> None:
    sources = [Path(table) for table in tables if isinstance(table, str | os.PathLike)]
    check_writable(Path(path), sources, PAGE_ENDINGS)


def is_report(path: Path) -> bool:
    """Whether `report` wrote this file."""
    with path.open("rb") as page:
        return b">nudgenet report<" in page.read(2**16)


def _write(path: str | os.PathLike[str], template: str, **context: Any) -> None:
    page = _PAGES.get_template(template).render(context)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")


def _target_sections(
    rows: Rows, names: Names, predictions: list[np.ndarray], pairs: list[Pair]
) -> list[dict[str, Any]]:
    model, outcomes = rows.model, Outcomes(rows.model)
    sizes = importance(model, rows)
    leading = {target: list(own)[:_N_PANELS] for target, own in sizes.items()}
    drawn = sorted(set().union(*leading.values()))
    curves = effects(model, rows, columns=drawn, pairs=pairs, max_labels=MANY_LABELS)
    sections = []
    for target, predicted in zip(model.targets, predictions, strict=True):
        own, columns = outcomes.of(target), leading[target.name]
        sections.append(
            {
                "target": target,
                "later": model.summary.later.get(target.name),
                "validation": model.summary.validation.get(target.name),
                "accuracy": accuracy_of(rows, names, target, predicted, columns[:_N_SHOWN_COLUMNS]),
                "importance": importance_bars(sizes[target.name], own[0]),
                "panels": effect_panels(curves, own, columns),
                "pairs": [painting(each) for each in heatmaps(curves, own)],
            }
        )
    return sections


def _telling_trace(rows: Rows, predictions: list[np.ndarray]) -> Trace | None:
    """A row with a mistake large enough to watch, but no freak: nine in ten miss by less."""
    for target, predicted in zip(rows.model.targets, predictions, strict=True):
        sizes = target.row_errors(predicted, target.learnable(rows.actual(target)))
        if n_known := np.count_nonzero(~np.isnan(sizes)):
            return trace(rows.model, rows, int(np.argsort(sizes)[n_known * 9 // 10]) + 1)
    return None


def report(
    model: Model,
    table: Any,
    path: str | os.PathLike[str],
    *,
    title: str | None = None,
    pairs: Iterable[Sequence[str]] | None = None,
    **options: Any,
) -> None:
    """Write a page on how good the model is on `table`, what it leans on, and how it learned.

    The page quotes a few of the table's rows, named by the column `title` or else by a plain
    identifier. Without the right answers, it has no part that needs them. `pairs` are the pairs of
    columns to draw, as in `effects`.
    """
    _check(path, table)
    rows = read_rows(model, table, options)
    drawn = list(checked_pairs(model, usual_pairs(model) if pairs is None else pairs))
    outputs = zip(model.targets, model.outputs(rows.inputs), strict=True)
    predictions = [target.decode(own) for target, own in outputs]
    traced, history = _telling_trace(rows, predictions), model.summary.history
    has_units = rows.table.n_rows > 1 and len(model.members[member_index(model, None)].layers) > 1
    _write(
        path,
        "report.html",
        headline=headline(model),
        n_rows=rows.table.n_rows,
        summary=model.summary,
        doubts=table_doubts(rows),
        n_inputs=len(model.encoder.columns),
        score_names=MAIN_SCORES,
        sections=_target_sections(rows, rows.names(title), predictions, drawn),
        learning=(loss_curves(history), overfitting(history)) if history else None,
        held_rows_out=any(own.validation for own in history),
        hidden=hidden_units(model, rows, title=title) if has_units else None,
        outcomes=Outcomes(model),
        traced=(story.heading(traced), story.stages(traced)) if traced else None,
        columns=column_notes(model),
    )


def row_report(
    model: Model,
    table: Any,
    path: str | os.PathLike[str],
    row: int | None = None,
    *,
    title: str | None = None,
    interval: float | None = None,
    background: Any = None,
    groups: Groups | None = None,
    seed: int = 0,
    **options: Any,
) -> None:
    """Write one page to hand to a client: a row's prediction, its interval and its reasons.

    `table` is that row, or else `row` picks it, counting from 1. No other row is on the page, and
    no column that the model left out, unless `title` names one to head it with.
    """
    _check(path, table, background)
    rows = read_rows(model, table, options, row)
    index = rows.index(row)
    name = Names(rows.table, title)[index] or ("" if row is None else f"row {row}")
    explainer = Explainer(model, background, groups, seed=seed, **options)
    answers = answers_for(rows, index, explainer, interval, gap=_NOT_GIVEN)
    _write(
        path,
        "row.html",
        name=name,
        doubts=row_doubts(rows, index),
        n_trained_on=model.summary.n_rows,
        answers=[
            (answer, waterfall(answer), model_doubts(rows, answer.outcome.target))
            for answer in answers
        ],
        values={column: written(own, _NOT_GIVEN) for column, own in rows.values(index).items()},
    )
