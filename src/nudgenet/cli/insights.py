"""Commands that show a model's arithmetic."""

import csv
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import nudgenet
from nudgenet.cli.options import AsJson, ModelPath, TablePath, with_options
from nudgenet.cli.output import notice, print_frame, print_json, progress_bar
from nudgenet.errors import NudgeError
from nudgenet.phrasing import count_of
from nudgenet.settings import ReadOptions, Settings

if TYPE_CHECKING:
    from nudgenet.insight.effects import Effects
    from nudgenet.insight.rows import Rows

_ROW_HELP = "Which row. The first row of data is 1."
Member = Annotated[int | None, typer.Option(help="Which network. Default: the largest share.")]

Title = Annotated[str | None, typer.Option(metavar="COLUMN", help="A column to name rows by.")]
Pairs = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B", help="Draw these two columns together. Repeatable."),
]


def _print_record(record: Any) -> None:
    import msgspec

    print_json(msgspec.to_builtins(record, enc_hook=lambda array: array.tolist()))


def _groups(typed: list[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for text in typed:
        name, _, columns = text.partition("=")
        if not name or not columns:
            raise NudgeError(f"Write a group as NAME=COLUMN,COLUMN, not {text!r}.")
        groups.setdefault(name, []).extend(columns.split(","))
    return groups


def _pairs(typed: list[str] | None) -> list[list[str]] | None:
    """A name that holds a comma goes in double quotes."""
    pairs = [next(csv.reader([text], skipinitialspace=True)) for text in typed or ()]
    for text, pair in zip(typed or (), pairs, strict=True):
        if len(pair) != 2:
            raise NudgeError(f"Write a pair as COLUMN,COLUMN, not {text!r}.", cause="pairs")
    return pairs or None


def _pair_records(found: dict[str, "Effects"]) -> dict[str, list[Any]]:
    return {name: list(own.pairs.values()) for name, own in found.items()}


def _explain_pairs(rows: "Rows", pairs: list[list[str]], seed: int, as_json: bool) -> None:
    import polars as pl

    from nudgenet.cli.insight_views import show_pairs
    from nudgenet.insight.effects import MANY_LABELS

    def text(value: Any) -> str:
        return "" if value is None else str(value)

    found = nudgenet.effects(
        rows.model, rows, columns=[], pairs=pairs, max_labels=MANY_LABELS, seed=seed
    )
    records = _pair_records(found)
    cells = [
        (target, each.columns[0], text(first), each.columns[1], text(second), prediction, n_rows)
        for target, own in records.items()
        for each in own
        for first, *along in zip(each.values[0], each.predictions, each.n_rows, strict=True)
        for second, prediction, n_rows in zip(each.values[1], *along, strict=True)
        if n_rows
    ]
    if not cells:
        raise NudgeError("No row of the table has a usual value in both columns.", cause="pairs")
    if as_json:
        _print_record({"pairs": records})
    elif sys.stdout.isatty():
        show_pairs(rows.model, found)
    else:
        names = ["target", "column_1", "value_1", "column_2", "value_2", "prediction", "n_rows"]
        print_frame(pl.DataFrame(cells, names, orient="row"))


def _as_text(words: dict[str, float] | None) -> str | None:
    return json.dumps(words, ensure_ascii=False) if words else None


def _explain_row(
    rows: "Rows",
    row: int,
    title: str | None,
    interval: float | None,
    how: dict[str, Any],
    as_json: bool,
) -> None:
    import polars as pl

    from nudgenet.cli.insight_views import show_answer
    from nudgenet.insight.explain import Explainer
    from nudgenet.insight.reasons import answers_for

    name = rows.names(title)[rows.index(row)]
    answers = answers_for(rows, rows.index(row), Explainer(rows.model, **how), interval)
    if as_json:
        named = {
            each.outcome.name: dict(vars(each), outcome=each.outcome.title) for each in answers
        }
        _print_record(named)
    elif sys.stdout.isatty():
        for answer in answers:
            show_answer(answer, row, name)
    else:
        records = [
            {"target": each.outcome.name, **vars(reason)}
            | {"baseline": each.baseline, "prediction": each.prediction}
            | ({"words": _as_text(each.words.get(reason.column))} if each.words else {})
            for each in answers
            for reason in each.reasons
        ]
        print_frame(pl.DataFrame(records, infer_schema_length=None))


def _explain_model(rows: "Rows", how: dict[str, Any], as_json: bool) -> None:
    import polars as pl

    from nudgenet.cli.insight_views import show_importance

    sizes = nudgenet.importance(rows.model, rows, groups=how["groups"], seed=how["seed"])
    if as_json:
        curves = nudgenet.effects(rows.model, rows, seed=how["seed"])
        _print_record({"importance": sizes, "effects": curves, "pairs": _pair_records(curves)})
    elif sys.stdout.isatty():
        show_importance(rows, sizes)
    else:
        listed = [(target, *pair) for target, own in sizes.items() for pair in own.items()]
        print_frame(pl.DataFrame(listed, ["target", "column", "importance"], orient="row"))


def _write_contributions(rows: "Rows", how: dict[str, Any], output: Path) -> None:
    import numpy as np

    from nudgenet.io.writing import write_table

    notice(f"Explaining {count_of(rows.table.n_rows, 'row')}. Each takes thousands of predictions.")
    columns = {}
    for name, why in nudgenet.explain(rows.model, rows, **how).items():
        columns[f"baseline_{name}"] = why.baseline + 0 * why.predictions
        columns |= {f"{name}_from_{own.name}": own.to_numpy() for own in why.contributions}
        columns[f"predicted_{name}"] = why.predictions
        for part, words in why.words.items():
            columns[f"{name}_words_in_{part}"] = np.array(list(map(_as_text, words)), object)
    write_table(rows.table.with_columns(columns), output)


@with_options(ReadOptions)
def explain(
    model: ModelPath,
    table: TablePath,
    row: Annotated[int | None, typer.Option(help=_ROW_HELP)] = None,
    title: Title = None,
    pair: Pairs = None,
    units: Annotated[bool, typer.Option("--units", help="Show the hidden units.")] = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help="With --row, write an .html page. Without, write every row's contributions to a "
            ".csv, .xlsx or .parquet file.",
        ),
    ] = None,
    group: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=A,B", help="Count these columns as one. Repeatable."),
    ] = None,
    background: Annotated[
        Path | None, typer.Option(help="A table to compare with, in place of typical rows.")
    ] = None,
    interval: Annotated[
        float | None, typer.Option(help="With --row, the share that the range holds. Default: 0.9")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same answer.")] = 0,
    as_json: AsJson = False,
    *,
    options: dict[str, Any],
) -> None:
    """Show which columns matter, why one row got its prediction, or what hidden units notice.

    Example: nudgenet explain houses.nudge new.csv --row 1 -o house.html
    """
    from nudgenet.cli.insight_views import show_units
    from nudgenet.insight.report import PAGE_ENDINGS, row_report
    from nudgenet.insight.rows import read_rows
    from nudgenet.io.writing import check_writable

    if (pairs := _pairs(pair)) and (row is not None or output or group or units):
        raise NudgeError(
            "--pair goes with none of --row, -o, --group and --units. For a page, use "
            "nudgenet report --pair."
        )
    if units and (row is not None or output or group):
        raise NudgeError("--units looks across the whole table: leave out --row, -o and --group.")
    if row is None and (interval is not None or (background and not output)):
        raise NudgeError("--interval and --background are for one prediction. Add --row N.")
    if title and row is None and not units:
        raise NudgeError("--title names rows. Add --row N or --units.")
    if output and (row is not None) != (output.suffix.lower() in PAGE_ENDINGS):
        raise NudgeError(
            "With --row, -o writes an .html page; without it, a table of every row's "
            "contributions. For a page on the whole model, use nudgenet report."
        )
    if output:
        check_writable(output, [model, table, background])
    if isinstance(loaded := nudgenet.load(model), nudgenet.Recommender) and units:
        tastes = nudgenet.hidden_units(loaded, table, title=title, **options)
        _print_record(tastes) if as_json else print(tastes)
        return
    rows = read_rows(loaded, table, options, row)
    how = {"background": background, "groups": _groups(group or []), "seed": seed, **options}
    if units:
        found = nudgenet.hidden_units(rows.model, rows, title=title, seed=seed)
        _print_record(found) if as_json else show_units(found, rows.model)
    elif output:
        if row is None:
            _write_contributions(rows, how, output)
        else:
            row_report(rows.model, rows, output, row, title=title, interval=interval, **how)
        notice(f"Wrote {output}")
    elif pairs:
        _explain_pairs(rows, pairs, seed, as_json)
    elif row is None:
        _explain_model(rows, how, as_json)
    else:
        _explain_row(rows, row, title, interval, how, as_json)


@with_options(ReadOptions)
def trace(
    model: ModelPath,
    table: TablePath,
    row: Annotated[int, typer.Option(help=_ROW_HELP)] = 1,
    member: Member = None,
    learning_rate: Annotated[
        float | None, typer.Option(help="Default: 0.01, or less if that overshoots.")
    ] = None,
    as_json: AsJson = False,
    *,
    options: dict[str, Any],
) -> None:
    """Follow one row through prediction, loss, backpropagation and one nudge.

    Example: nudgenet trace houses.nudge sold.csv --row 3
    """
    from nudgenet.cli.insight_views import show_trace

    loaded = nudgenet.load(model)
    traced = nudgenet.trace(
        loaded, table, row, member=member, learning_rate=learning_rate, **options
    )
    show = print if isinstance(loaded, nudgenet.Recommender) else show_trace
    _print_record(traced) if as_json else show(traced)


@with_options(Settings, ReadOptions)
def compare_losses(
    table: TablePath, title: Title = None, as_json: AsJson = False, *, options: dict[str, Any]
) -> None:
    """Train with each loss that the target allows, and say which suits the table.

    Example: nudgenet compare-losses houses.csv --target price
    """
    from nudgenet.cli.insight_views import show_comparison

    with progress_bar() as watch:
        comparison = nudgenet.compare_losses(table, title=title, progress=watch, **options)
    _print_record(comparison) if as_json else show_comparison(comparison)


@with_options(ReadOptions)
def report(
    model: ModelPath,
    table: TablePath,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Where to write it. Default: MODEL.html")
    ] = None,
    title: Title = None,
    pair: Pairs = None,
    *,
    options: dict[str, Any],
) -> None:
    """Write one HTML page on a model: scores, reasons, worst rows and how it learned.

    Example: nudgenet report houses.nudge sold.csv -o report.html
    """
    from nudgenet.insight.report import is_report
    from nudgenet.io.writing import check_writable

    if output is None:
        output = Path(f"{model.stem}.html")
        if output.is_file() and not is_report(output):
            raise NudgeError(
                f"{output} already exists, and is no report.",
                "Name the report with -o.",
                cause="output is another file",
            )
    check_writable(output, [model])
    nudgenet.report(nudgenet.load(model), table, output, title=title, pairs=_pairs(pair), **options)
    notice(f"Wrote {output}")


COMMANDS = (explain, trace, compare_losses, report)
