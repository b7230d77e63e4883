"""Commands that put a saved model to work."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import nudgenet
from nudgenet.cli import views
from nudgenet.cli.options import AsJson, ModelPath, TablePath, with_options
from nudgenet.cli.output import notice, print_frame, print_frames, print_json
from nudgenet.errors import NudgeError
from nudgenet.phrasing import count_of, readable
from nudgenet.settings import ReadOptions, read_options

if TYPE_CHECKING:
    from nudgenet.io.tables import Table
    from nudgenet.model.model import Model

Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write a .csv, .xlsx or .parquet file.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask cluster to share a large file among.")
]


def _check(output: Path | None, *sources: str | Path | None) -> None:
    from nudgenet.io.writing import check_writable, table_format

    if output:
        table_format(output)
        check_writable(output, sources)


def _deliver(
    frame: Any, model: "Model", source: "Table", output: Path | None, as_json: bool
) -> None:
    from nudgenet.io.writing import write_table

    if output:
        words = [x.name for x in (*model.encoder.columns, *model.targets) if x.form == "words"]
        labels = {name for word in words for name in source.names_like(word)}
        labels.update(frame.columns[len(source.names) :])
        write_table(frame, output, source.separator is not None, labels)
        notice(f"Wrote {count_of(len(frame), 'row')} to {output}")
    else:
        print_frame(frame, as_json, frame.width - len(source.names))


def _deliver_parts(frames: Iterator[Any], output: Path | None, as_json: bool) -> None:
    from nudgenet.io.writing import write_frames

    heights = []

    def counted(frame: Any) -> Any:
        heights.append(len(frame))
        return frame

    if output:
        write_frames(map(counted, frames), output)
        notice(f"Wrote {count_of(sum(heights), 'row')} to {output}")
    elif as_json or not sys.stdout.isatty():
        print_frames(frames, as_json)
    else:
        raise NudgeError("This table is too large to show.", "Use -o FILE, or a pipe.")


@with_options(ReadOptions)
def predict(
    model: ModelPath,
    table: TablePath,
    output: Output = None,
    interval: Annotated[
        float | None, typer.Option(help="Add a range that holds this share of actual values.")
    ] = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
    *,
    options: dict[str, Any],
) -> None:
    """Print a table's columns as typed, then the predictions.

    Example: nudgenet predict houses.nudge new.csv --interval 0.9 -o priced.xlsx
    """
    from nudgenet.io.files import row_for_row
    from nudgenet.io.parts import is_large
    from nudgenet.io.tables import open_table

    _check(output, model, table)
    loaded = nudgenet.load(model)
    if is_large(table, scheduler):
        frames = loaded.predict_parts(table, interval=interval, client=scheduler, **options)
        _deliver_parts(frames, output, as_json)
    else:
        opened = open_table(table, row_for_row(options))
        columns = loaded.predict_columns(opened, interval)
        _deliver(opened.with_columns(columns), loaded, opened, output, as_json)


@with_options(ReadOptions)
def rank(
    model: ModelPath,
    table: TablePath,
    top: Annotated[int, typer.Option(min=1, help="How many to keep.")] = 10,
    by: Annotated[str | None, typer.Option(help="A target, or TARGET=CLASS.")] = None,
    exclude: Annotated[
        str | None, typer.Option(metavar="TABLE", help="Rows to leave out, such as films seen.")
    ] = None,
    key: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMN", help="The column that matches them up. Repeatable."),
    ] = None,
    per: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Rank within each value, such as a user.")
    ] = None,
    output: Output = None,
    as_json: AsJson = False,
    *,
    options: dict[str, Any],
) -> None:
    """Print the best candidates first.

    Example: nudgenet rank films.nudge catalogue.csv --exclude seen.csv --key title
    """
    from nudgenet.io.tables import open_table

    _check(output, model, table, exclude)
    loaded, opened = nudgenet.load(model), open_table(table, read_options(options))
    ranked = loaded.rank(opened, by, top, exclude=exclude, key=key, per=per)
    _deliver(ranked, loaded, opened, output, as_json)


@with_options(ReadOptions)
def evaluate(
    model: ModelPath,
    table: TablePath,
    interval: Annotated[
        float | None, typer.Option(help="Add the share of answers within such intervals.")
    ] = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
    *,
    options: dict[str, Any],
) -> None:
    """Score a model on a table that holds the right answers.

    Example: nudgenet evaluate houses.nudge sold.csv --interval 0.9
    """
    import polars as pl

    scores = nudgenet.load(model).evaluate(table, interval=interval, client=scheduler, **options)
    if as_json:
        print_json(scores)
    elif sys.stdout.isatty():
        for target, own in scores.items():
            views.show_scores(target, own)
    else:
        rows = [
            (target, name, label, value)
            for target, own in scores.items()
            for name, values in own.items()
            for label, value in (values if isinstance(values, dict) else {None: values}).items()
        ]
        schema = {"target": str, "score": str, "class": str, "value": float}
        print_frame(pl.DataFrame(rows, schema, orient="row"))


@with_options(ReadOptions)
def drift(
    model: ModelPath,
    table: TablePath,
    output: Output = None,
    scheduler: Scheduler = None,
    as_json: AsJson = False,
    *,
    options: dict[str, Any],
) -> None:
    """Say which columns of a table are no longer like those in training.

    The distance, from 0 to 1, is the largest change in the share of the rows that some set of
    values holds. Times are expected to move on, and have none.

    Example: nudgenet drift houses.nudge this_month.csv
    """
    from nudgenet.insight.drift import drift_by_column, drift_frame
    from nudgenet.model.drift import changes_in

    _check(output, model, table)
    columns = drift_by_column(nudgenet.load(model), table, scheduler, options)
    frame, changes = drift_frame(columns), changes_in(columns)
    if output:
        _deliver_parts(iter([frame]), output, as_json)
    else:
        print_frame(frame, as_json)
    notice(f"{len(changes)} of {count_of(len(columns), 'column')} drifted{':' if changes else '.'}")
    for change in changes:
        notice(f"  {readable(change)}")


COMMANDS = (predict, rank, evaluate, drift)
