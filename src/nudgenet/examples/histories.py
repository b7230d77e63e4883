"""Synthetic viewers and the films that they rated. No real person or film is behind any row."""

import numpy as np
import polars as pl

GENRES = ("Western", "Musical", "Horror", "Romance", "Space", "Crime", "Cartoon", "War")


def film_catalog(n_films: int = 400) -> pl.DataFrame:
    """Each film's title begins with its genre, which is `GENRES[movieId % 8]`."""
    ids = np.arange(n_films)
    genres = np.array(GENRES)[ids % len(GENRES)]
    titles = [f"{genre} {number}" for genre, number in zip(genres, ids, strict=True)]
    years = np.random.default_rng(0).integers(1950, 2025, n_films)
    return pl.DataFrame({"movieId": ids, "title": titles, "genre": genres, "year": years})


def film_ratings(n_viewers: int = 600, n_films: int = 400, seed: int = 0) -> pl.DataFrame:
    """Each viewer mostly watches two genres, and rates those well. Low ids are the most popular."""
    rng, films = np.random.default_rng(seed), np.arange(n_films)
    favourites = rng.random((n_viewers, len(GENRES))).argsort(axis=1) < 2
    is_favourite = favourites[:, films % len(GENRES)]
    chances = np.where(is_favourite, 0.7, 0.02) / (1 + films / 40)
    viewers, watched = np.nonzero(rng.random(chances.shape) < chances)
    stars = np.where(is_favourite[viewers, watched], 4.3, 1.8) + rng.normal(0, 0.6, len(viewers))
    return pl.DataFrame(
        {
            "userId": viewers,
            "movieId": watched,
            "rating": stars.round().clip(1, 5),
            "timestamp": rng.integers(1_600_000_000, 1_700_000_000, len(viewers)),
        }
    )
