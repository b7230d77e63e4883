import numpy as np
import polars as pl
import pytest

import nudgenet
from nudgenet.examples.tables import FILM_TARGETS, films


@pytest.fixture
def show(page, tmp_path):
    """`show(nudgenet.report, model, table)` opens that page, and returns its text.

    It must ask for no other file, and fit both 1280 and 390 px with the same text.
    """

    def write_and_open(write, model, table, **options):
        path, requests, texts = tmp_path / "page.html", [], []
        write(model, table, path, **options)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(path.as_uri())
        assert requests == [path.as_uri()]
        for width in (1280, 390):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") == width
            texts.append(" ".join(page.locator("body").inner_text().split()))
        assert texts[0] == texts[1]
        return texts[0]

    return write_and_open


@pytest.fixture(scope="session")
def film_table():
    return films(600)


@pytest.fixture(scope="session")
def film_model(film_table):
    """A class, a skewed number and a probability, from two numbers and a category."""
    return nudgenet.train(film_table, target=FILM_TARGETS, effort="fast")


@pytest.fixture(scope="session")
def additive_table():
    """Each term of `y` has one column: 3a, 2b², and the shop's bonus. `c` does nothing."""
    rng = np.random.default_rng(0)
    a, b, c = rng.uniform(-1, 1, (3, 3000))
    shop = rng.choice(["north", "south"], 3000)
    y = 3 * a + 2 * b**2 + 1.5 * (shop == "north") + rng.normal(0, 0.02, 3000)
    return pl.DataFrame({"a": a, "b": b, "c": c, "shop": shop, "y": y})


@pytest.fixture(scope="session")
def additive_model(additive_table):
    return nudgenet.train(additive_table, target="y", effort="fast")


@pytest.fixture(scope="session")
def mixed_table():
    """Every kind of input, gaps, and a target of three classes."""
    rng = np.random.default_rng(0)
    size, days = rng.normal(size=900), rng.integers(0, 1500, 900)
    tags = ["|".join(rng.choice(list("pqrstuv"), 3, replace=False)) for _ in size]
    score = size + 2 * np.array(["p" in own for own in tags]) + days / 1500
    return pl.DataFrame(
        {
            "size": pl.Series(np.where(rng.random(900) < 0.1, np.nan, size)).fill_nan(None),
            "sold": np.datetime64("2020-01-01") + days,
            "tags": tags,
            "colour": rng.choice(["red", "green", "blue"], 900),
            "grade": np.array(["low", "middle", "top"])[np.digitize(score, [0.7, 2])],
        }
    )


@pytest.fixture(scope="session")
def mixed_model(mixed_table):
    return nudgenet.train(mixed_table, target="grade", kinds={"tags": "text"}, effort="fast")
