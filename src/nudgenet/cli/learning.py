"""Commands that look at a table and learn from it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

import nudgenet
from nudgenet.cli import views
from nudgenet.cli.options import AsJson, TablePath, with_options
from nudgenet.cli.output import Interruptible, notice, print_frame, print_json, progress_bar
from nudgenet.cli.recommender_views import recommender_record, show_recommender
from nudgenet.settings import ReadOptions, Settings, read_options

ModelOutput = Annotated[
    Path | None, typer.Option("--output", "-o", help="Where to save it. Default: TABLE.nudge")
]
_INTERRUPTED = 130  # The shells' exit code for Ctrl-C.


@contextmanager
def learning(
    learn: Callable[..., Any], table: str, output: Path | None, options: dict[str, Any]
) -> Iterator[Any]:
    """Save the model that `learn` makes, and yield its result to be shown."""
    from nudgenet.io.writing import check_writable

    stem = Path(Path(table).name.removesuffix(".gz")).stem
    output = output or Path(f"{'model' if table == '-' else stem}.nudge")
    sources = [table, *map(options.get, ("start_from", "items", "validation"))]
    check_writable(output, sources, endings=(".nudge",))
    started = time.perf_counter()
    with progress_bar() as show, Interruptible(show) as progress:
        result = learn(table, progress=progress, **options)
    getattr(result, "model", result).save(output)
    yield result
    seconds = time.perf_counter() - started
    if progress.is_interrupted:
        notice(f"\nInterrupted after {seconds:.1f} s. Saved the best model so far to {output}")
        raise typer.Exit(_INTERRUPTED)
    notice(f"\nTrained in {seconds:.1f} s and saved to {output}")


@with_options(Settings, ReadOptions)
def train(
    table: TablePath,
    output: ModelOutput = None,
    as_json: AsJson = False,
    *,
    options: dict[str, Any],
) -> None:
    """Train a model to predict one or more columns. Ctrl-C saves the best model so far.

    Example: nudgenet train houses.csv --target price
    """
    with learning(nudgenet.train, table, output, options) as model:
        print_json(views.model_record(model)) if as_json else views.show_model(model)


@with_options(Settings, ReadOptions)
def tune(
    table: TablePath,
    output: ModelOutput = None,
    as_json: AsJson = False,
    *,
    options: dict[str, Any],
) -> None:
    """Search for better settings, for 60 seconds unless told, and save the best model.

    Example: nudgenet tune houses.csv --target price --time-limit 120
    """
    with learning(nudgenet.tune, table, output, options) as (model, trials):
        if as_json:
            print_json(views.model_record(model) | {"trials": trials.to_dicts()})
        else:
            views.show_trials(trials)
            views.show_model(model)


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
    from nudgenet.features.inference import survey
    from nudgenet.io.tables import open_table
    from nudgenet.model.file import is_model_file

    if path.lower().endswith(".onnx"):
        views.show_export(path, as_json)
    elif is_model_file(path):
        model = nudgenet.load(path)
        if isinstance(model, nudgenet.Model):
            print_json(views.model_record(model)) if as_json else views.show_model(model)
        else:
            print_json(recommender_record(model)) if as_json else show_recommender(model)
    else:
        opened = open_table(path, read_options(options))
        notice(f"{opened.n_rows:,} rows, {len(opened.names):,} columns")
        print_frame(survey(opened), as_json, n_results=4)


COMMANDS = (inspect, train, tune)
