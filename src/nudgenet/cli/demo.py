"""A first look, on synthetic tables."""

from typing import Annotated, Literal

import typer

import nudgenet
from nudgenet.cli import views
from nudgenet.cli.output import console, grid, progress_bar
from nudgenet.cli.recommender_views import show_recommender


def _houses() -> None:
    from nudgenet.examples.tables import houses

    screen, table = console(), houses(2005)
    sold, unseen = table.head(-5), table.tail(5)
    screen.print(f"Learning prices from {len(sold):,} synthetic house sales.\n")
    with progress_bar() as watch:
        model = nudgenet.train(sold, target="price", progress=watch)
    views.show_model(model)
    screen.print("\nFive houses that it never saw, with 90% intervals", style="bold")
    priced = unseen.hstack(model.predict(unseen, interval=0.9)).cast({"price": float})
    headers = ["size", "bedrooms", "location", "sold for", "predicted", "low", "high"]
    screen.print(grid(headers, priced.rows()))
    screen.print("\nNow yours: nudgenet train houses.csv --target price")


def _recommend_films() -> None:
    from nudgenet.examples.histories import film_catalog, film_ratings

    screen, ratings, catalog = console(), film_ratings(), film_catalog()
    screen.print(f"Learning what people watch next from {len(ratings):,} synthetic ratings.\n")
    with progress_bar() as watch:
        films = nudgenet.train_recommender(
            ratings, "userId", "movieId", rating="rating", items=catalog, progress=watch
        )
    show_recommender(films)
    mine = {"movieId": [8, 16, 12, 20, 2], "rating": [5, 4, 5, 5, 1]}
    screen.print("\nFor a newcomer who liked westerns and space, and not horror", style="bold")
    mine_next = films.recommend(mine, top=5, items=catalog, why=True)
    screen.print(grid(["title", "because"], mine_next.select("title", "because_title").rows()))
    screen.print("\nNow yours: nudgenet train-recommender ratings.csv --user userId --item movieId")


def _rank_films() -> None:
    from nudgenet.examples.tables import FILM_TARGETS, films

    screen, table = console(), films(1000)
    seen, unseen = table.head(800), table.tail(200).drop(FILM_TARGETS)
    screen.print("\nWith no histories, rank films by their own qualities", style="bold")
    screen.print(f"Learning three things at once from {len(seen):,} synthetic films.\n")
    with progress_bar() as watch:
        model = nudgenet.train(seen, target=FILM_TARGETS, ignore="title", progress=watch)
    views.show_model(model)
    screen.print(f"\nThe best 10 of {len(unseen)} unseen films", style="bold")
    results = ["probability_liked_yes", "predicted_box_office", "predicted_oscar_odds"]
    ranked = model.rank(unseen, by="liked", top=10).select(*unseen.columns, *results)
    screen.print(grid([*unseen.columns, "liked", "box office", "Oscar odds"], ranked.rows()))


def demo(
    name: Annotated[Literal["houses", "movies"], typer.Argument(help="Which table.")] = "houses",
) -> None:
    """Train on a small synthetic table, and use the model.

    Example: nudgenet demo movies
    """
    if name == "houses":
        _houses()
    else:
        _recommend_films()
        _rank_films()


COMMANDS = (demo,)
