"""Commands that learn from histories, and recommend."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import nudgenet
from nudgenet.cli.learning import ModelOutput, learning
from nudgenet.cli.options import AsJson, with_options
from nudgenet.cli.output import notice, print_frame, print_json
from nudgenet.cli.recommender_views import recommender_record, show_lists_scores, show_recommender
from nudgenet.cli.using import Output
from nudgenet.errors import NudgeError
from nudgenet.phrasing import count_of
from nudgenet.settings import ReadOptions, RecommenderSettings

if TYPE_CHECKING:
    import polars as pl

    from nudgenet.recommending.recommender import Recommender

RecommenderPath = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A file that train-recommender saved.")
]
HistoryPath = Annotated[
    str, typer.Argument(metavar="HISTORY", help="A table with a row for each choice, or -.")
]
Top = Annotated[int, typer.Option(min=1, help="The length of a list.")]
Items = Annotated[
    str | None, typer.Option(metavar="TABLE", help="The candidates, with their own columns.")
]
Repeats = Annotated[bool, typer.Option("--repeats", help="Allow what a user has already chosen.")]


def _load(path: Path, output: Path | None = None, *sources: str | None) -> "Recommender":
    from nudgenet.io.writing import check_writable, table_format

    if output:
        table_format(output)
        check_writable(output, [path, *sources])
    if not isinstance(loaded := nudgenet.load(path), nudgenet.Recommender):
        raise NudgeError(
            f"{path} is a model of a table, and not a recommender.",
            "Use rank with it, or make a recommender with train-recommender.",
            cause="not a recommender",
        )
    return loaded


def _for_people(frame: "pl.DataFrame", model: "Recommender") -> "pl.DataFrame":
    """With titles where the model has them, and reasons as one piece of text."""
    import polars as pl

    catalog, item = model.catalog, pl.col(model.roles.item).cast(pl.String)
    if catalog.title and catalog.title not in frame.columns:
        titles = item.replace_strict(catalog.ids, catalog.titles, default=None)
        frame.insert_column(frame.columns.index(model.roles.item) + 1, titles.alias(catalog.title))
    if (named := f"because_{catalog.title}") in frame.columns:
        return frame.with_columns(because=named).drop(named)
    if frame.schema.get("because") == pl.List:
        return frame.with_columns(pl.col("because").cast(pl.List(pl.String)).list.join("; "))
    return frame


def _deliver(
    frame: "pl.DataFrame", model: "Recommender", output: Path | None, as_json: bool
) -> None:
    from nudgenet.io.writing import write_table

    frame = frame if as_json and not output else _for_people(frame, model)
    if output:
        write_table(frame, output)
        notice(f"Wrote {count_of(len(frame), 'row')} to {output}")
    else:
        print_frame(frame, as_json, n_results=1)


@with_options(RecommenderSettings, ReadOptions)
def train_recommender(
    history: HistoryPath,
    output: ModelOutput = None,
    as_json: AsJson = False,
    *,
    options: dict[str, Any],
) -> None:
    """Learn what people choose next. Ctrl-C saves the best recommender so far.

    Example: nudgenet train-recommender ratings.csv --user userId --item movieId --rating rating
    """
    with learning(nudgenet.train_recommender, history, output, options) as model:
        print_json(recommender_record(model)) if as_json else show_recommender(model)


@with_options(ReadOptions)
def recommend(
    model: RecommenderPath,
    history: HistoryPath,
    top: Top = 10,
    items: Items = None,
    why: Annotated[bool, typer.Option("--why", help="Name the choices behind each.")] = False,
    repeats: Repeats = False,
    output: Output = None,
    as_json: AsJson = False,
    *,
    options: dict[str, Any],
) -> None:
    """Print each user's list, best first. With no user column, the rows are one person's.

    Example: nudgenet recommend ratings.nudge mine.csv --why
    """
    loaded = _load(model, output, history, items)
    lists = loaded.recommend(history, top, items=items, why=why, repeats=repeats, **options)
    _deliver(lists, loaded, output, as_json)


def similar(
    model: RecommenderPath,
    item: Annotated[str, typer.Argument(metavar="ITEM", help="Its id, or its title.")],
    top: Top = 10,
    items: Items = None,
    output: Output = None,
    as_json: AsJson = False,
) -> None:
    """Print the items most like one.

    Example: nudgenet similar ratings.nudge 858
    """
    loaded = _load(model, output, items)
    known = loaded.catalog.ids
    given = loaded.catalog.as_given(False)[known.index(item)] if item in known else item
    _deliver(loaded.similar(given, top, items=items), loaded, output, as_json)


@with_options(ReadOptions)
def evaluate_recommender(
    model: RecommenderPath,
    history: HistoryPath,
    later: Annotated[str, typer.Argument(metavar="LATER", help="What the same users chose next.")],
    top: Top = 10,
    items: Items = None,
    repeats: Repeats = False,
    as_json: AsJson = False,
    *,
    options: dict[str, Any],
) -> None:
    """Score a recommender's lists by later choices, beside the most popular items.

    Example: nudgenet evaluate-recommender ratings.nudge ratings.csv later.csv
    """
    scores = _load(model).evaluate(history, later, top, items=items, repeats=repeats, **options)
    print_json(scores) if as_json else show_lists_scores(scores, scores["popular"], top)


COMMANDS = (train_recommender, recommend, similar, evaluate_recommender)
