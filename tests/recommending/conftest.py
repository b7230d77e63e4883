import polars as pl
import pytest

import nudgenet
from nudgenet.examples.histories import film_catalog, film_ratings


@pytest.fixture(scope="session")
def ratings():
    return film_ratings()


@pytest.fixture(scope="session")
def catalog():
    return film_catalog()


@pytest.fixture(scope="session")
def train():
    """`train(history, **options)` is quick, and knows the names of the user and the item."""
    return lambda history, **options: nudgenet.train_recommender(
        history, "userId", "movieId", **{"effort": "fast"} | options
    )


@pytest.fixture(scope="session")
def plain(train, ratings):
    """It knows only who watched what."""
    return train(ratings)


@pytest.fixture(scope="session")
def full(train, ratings, catalog):
    """With ratings, times and the films' columns. Nobody chose the films from 380 on."""
    history = ratings.filter(pl.col("movieId") < 380)
    options = {"rating": "rating", "time": "timestamp", "items": catalog[:390]}
    return train(history, effort="balanced", **options)
