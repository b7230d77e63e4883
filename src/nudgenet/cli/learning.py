"""Commands that look at a table and learn from it."""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

import nudgenet
from nudgenet.cli import views
from nudgenet.cli.options import AsJson, TablePath, with_options
from nudgenet.cli.output import notice, print_frame, print_json, progress_bar
from nudgenet.settings import ReadOptions, Settings, read_options


@with_options(Settings, ReadOptions)
def train(
    table: TablePath,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Where to save it. Default: TABLE.nudge")
    ] = None,
    as_json: AsJson = False,
    *,
    options: dict[str, Any],
) -> None:
    """Train a model to predict one or more columns.

    Example: nudgenet train houses.csv --target price
    """
    from nudgenet.table.writing import check_writable

    stem = Path(Path(table).name.removesuffix(".gz")).stem
    output = output or Path(f"{'model' if table == '-' else stem}.nudge")
    check_writable(output, sources=[table])
    started = time.perf_counter()
    with progress_bar() as watch:
        model = nudgenet.train(table, progress=watch, **options)
    model.save(output)
    print_json(views.model_record(model)) if as_json else views.show_model(model)
    notice(f"\nTrained in {time.perf_counter() - started:.1f} s and saved to {output}")


@with_options(ReadOptions)
def inspect(
    path: Annotated[
        str, typer.Argument(metavar="TABLE|MODEL", help="A table's file, or a saved model.")
    ],
    as_json: AsJson = False,
    *,
    options: dict[str, Any],
) -> None:
    """Show how a table's columns would be read, or what a saved model holds.

    Example: nudgenet inspect houses.csv
    """
    from nudgenet.model.file import is_model_file
    from nudgenet.table.kinds import survey
    from nudgenet.table.sources import open_table

    if is_model_file(path):
        model = nudgenet.load(path)
        print_json(views.model_record(model)) if as_json else views.show_model(model)
    else:
        opened = open_table(path, read_options(options))
        notice(f"{opened.n_rows:,} rows, {len(opened.names):,} columns")
        print_frame(survey(opened), as_json, n_results=4)


COMMANDS = (inspect, train)
