"""A text column's contribution is split among its words."""

import io
import json
import pickle
import sys

import numpy as np
import polars as pl
import pytest

import nudgenet
from nudgenet.insight.words import ABSENT

WORTH = {"superb": 3.0, "awful": -2.0, "cheap": 1.0}
FILLERS = [f"filler{index}" for index in range(40)]


@pytest.fixture(scope="module")
def reviews():
    """Each word of `WORTH` is in a fifth of the reviews, and "the" is in all."""
    rng, rows = np.random.default_rng(0), []
    for _ in range(3000):
        words, size = [word for word in WORTH if rng.random() < 0.2], rng.normal()
        text = " ".join(["The", *words, *rng.choice(FILLERS, 6)])
        rows.append((size, rng.choice(["a", "b"]), text, size + sum(map(WORTH.get, words))))
    return pl.DataFrame(rows, ["size", "shop", "review", "stars"], orient="row")


@pytest.fixture(scope="module")
def model(reviews):
    return nudgenet.train(reviews, "stars", effort="fast")


def row(text):
    return {"size": 0.5, "shop": "a", "review": text}


@pytest.mark.parametrize("has_background", [False, True])
def test_each_word_gets_what_it_adds_beyond_the_usual(model, reviews, has_background):
    text = "The SUPERB, awful filler1 filler2 unheardof"
    why = nudgenet.explain(model, row(text), background=reviews if has_background else None)
    [words] = why["stars"].words["review"]
    expected = {"superb": 2.4, "awful": -1.6, ABSENT: -0.2, "filler1": 0, "filler2": 0, "the": 0}
    assert words == pytest.approx(expected, abs=0.3)
    assert list(words)[:2] == ["superb", "awful"]
    assert words["the"] == pytest.approx(0, abs=1e-9)


@pytest.mark.filterwarnings("ignore::nudgenet.NudgeWarning")
def test_words_add_up_whatever_the_text_and_its_neighbours(model):
    texts = [None, "", "unheardof", "awful", " ".join([*WORTH, *FILLERS])]
    why = nudgenet.explain(model, list(map(row, texts)))["stars"]
    totals = [sum(own.values()) for own in why.words["review"]]
    assert totals == pytest.approx(why.contributions["review"].to_list(), abs=1e-9)
    assert [list(own) for own in why.words["review"][:3]] == [[ABSENT]] * 3
    alone = nudgenet.explain(model, row("awful"), threads=1)["stars"]
    assert pickle.loads(pickle.dumps(alone)).words["review"][0] == pytest.approx(
        why.words["review"][3]
    )


def test_tags_are_split_for_every_class(mixed_model, mixed_table):
    rows = mixed_table.filter(pl.col("tags").str.contains("p")).head(5)
    whys = nudgenet.explain(mixed_model, rows)
    for why in whys.values():
        for tags, own, total in zip(
            rows["tags"], why.words["tags"], why.contributions["tags"], strict=True
        ):
            assert set(own) == {*tags.split("|"), ABSENT}
            assert sum(own.values()) == pytest.approx(total, abs=1e-9)
    lows = whys["grade=low"].words["tags"]
    assert sum(own["p"] for own in lows) < 0.6 * whys["grade=low"].contributions["tags"].sum() < 0


def test_only_text_that_stands_alone_is_split(model, additive_model, additive_table):
    def parts(**groups):
        return list(nudgenet.explain(model, row("superb"), groups=groups)["stars"].words)

    assert (parts(said=["review"]), parts(both=["review", "shop"])) == (["said"], [])
    assert nudgenet.explain(additive_model, additive_table.head(1))["y"].words == {}


def test_the_page_lists_the_words_and_they_add_up_as_printed(page, show, model):
    text = show(nudgenet.row_report, model, row(" ".join(["superb", "awful", *FILLERS[:8]])))
    labels = page.locator(".word .label").all_inner_texts()
    assert labels[:2] + labels[-2:] == [
        *("“superb”", "“awful”"),
        *("5 other words", "usual words that it lacks"),
    ]
    assert "average prediction" in text

    def amounts(selector):
        return list(map(float, page.locator(f"{selector} .amount").all_text_contents()))

    [review] = amounts(".bar:has-text('review')")
    assert sum(amounts(".word")) == pytest.approx(review, abs=1e-9)
    *steps, total = amounts(".bar:not(.word)")
    assert sum(steps) == pytest.approx(total, abs=1e-9)


def test_the_command_gives_the_words_in_every_form(run, model, reviews, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("m.nudge")
    rows = reviews.filter(pl.col("review").str.contains("superb")).head(3)
    rows.write_csv("rows.csv")
    expected = nudgenet.explain(model, rows)["stars"].words["review"]
    run("explain", "m.nudge", "rows.csv", "-o", "why.csv")
    assert list(map(json.loads, pl.read_csv("why.csv")["stars_words_in_review"])) == expected
    one = "explain", "m.nudge", "rows.csv", "--row", 2
    [piped] = pl.read_csv(io.StringIO(run(*one).out))["words"].drop_nulls()
    for words in (
        json.loads(piped),
        json.loads(run(*one, "--json").out)["stars"]["words"]["review"],
    ):
        assert words == pytest.approx(expected[1])
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "“superb”" in run(*one).out


def test_the_page_gives_the_decision_that_costs_lead_to(show, reviews):
    table = reviews.select(
        "size", top=pl.when(pl.col("stars") > 3).then(pl.lit("yes")).otherwise(pl.lit("no"))
    )
    model = nudgenet.train(table, "top", costs={"yes": 50}, effort="fast")
    assert model.predict({"size": 0.5})["probability_top_yes"][0] < 0.5
    assert "the best call is that top is yes" in show(nudgenet.row_report, model, {"size": 0.5})
