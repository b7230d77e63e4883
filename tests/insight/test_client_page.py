import dataclasses
import re
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

import nudgenet
from nudgenet import NudgeWarning, row_report
from nudgenet.errors import warn
from nudgenet.examples.tables import houses
from nudgenet.insight.explain import Explainer
from nudgenet.insight.reasons import answers_for
from nudgenet.insight.rows import read_rows
from nudgenet.model.model import Model

PROMISE = "right 90 times in 100"
HOUSE = {"size": 1500, "bedrooms": 3, "location": "suburb"}


@pytest.fixture(scope="module")
def house_model():
    return nudgenet.train(houses(600), "price", effort="fast")


def figure(text):
    return Decimal(re.sub(r",|%| points", "", text))


def test_it_holds_one_row_and_adds_up(page, show, film_model, film_table):
    text = show(row_report, film_model, film_table, row=3, interval=0.8, title="title")
    expected = film_model.predict(film_table[2], interval=0.8).row(0, named=True)
    for column in ("predicted", "low", "high"):
        assert f"{expected[f'{column}_box_office']:,.0f}" in text
    assert set(re.findall(r"Film \d+", text)) == {"Film 3"}
    assert page.locator(".waterfall").count() == 3
    for chart in page.locator(".waterfall").all():
        *steps, total = map(figure, chart.locator(".amount").all_text_contents())
        assert sum(steps) == total


@pytest.mark.parametrize("scale", [1e-6, 0.01, 1, 1e6])
def test_printed_reasons_always_add_up(scale):
    inputs = np.random.default_rng(0).normal(size=(300, 15))
    table = pl.DataFrame(inputs).with_columns(
        y=scale * inputs.sum(axis=1), up=inputs.sum(axis=1) > 0
    )
    model = nudgenet.train(table, ["y", "up"], effort="fast", members=1, hidden=[8])
    rows, explainer = read_rows(model, table, {}), Explainer(model, table.head(4), samples=4)
    for answer in (each for index in range(40) for each in answers_for(rows, index, explainer)):
        outcome, reasons = answer.outcome, answer.main_reasons()
        start, end = (figure(outcome.amount(at)) for at in (answer.baseline, answer.prediction))
        assert start + sum(figure(outcome.change(own.contribution)) for own in reasons) == end
        unit = outcome.resolution
        for shown, exact in zip(reasons[:-1], answer.reasons, strict=False):
            assert shown.contribution == pytest.approx(exact.contribution, abs=1.5 * unit)


@pytest.mark.parametrize(
    ("change", "doubt"),
    [
        ({"size": 45_000}, "size is 45,000, but past cases ran from"),
        ({"location": "Alaska"}, "location is “Alaska”, which past cases seldom or never had."),
        ({"bedrooms": None}, "bedrooms is not given, though every past case had it."),
        ({"bedrooms": "300%"}, "bedrooms is “300%”, which is not in the unit of past cases."),
        ({"size": "ask Ann"}, "size is “ask Ann”, which could not be read, so it was not used."),
    ],
)
def test_a_doubt_replaces_the_promise(page, show, house_model, change, doubt):
    with pytest.warns(NudgeWarning):
        text = show(row_report, house_model, HOUSE | change)
    [shown] = page.locator(".caution li").all_inner_texts()
    assert shown.startswith(doubt)
    assert PROMISE not in text


@pytest.mark.filterwarnings("ignore::nudgenet.NudgeWarning")
def test_other_rows_cast_no_doubt_and_are_not_quoted(page, show, house_model, save):
    rows = ["ask Ann,3,Alaska", "ask Bob,3,suburb", *["1500,3,suburb"] * 10]
    path = save("\n".join(["size,bedrooms,location", *rows]))
    assert PROMISE in show(row_report, house_model, path, row=3)
    assert page.locator(".caution").count() == 0
    text = show(row_report, house_model, path, row=2)
    assert "ask Bob" in text
    assert not re.search("Ann|Alaska", page.content())


def test_a_date_that_other_rows_settle_is_no_doubt(page, show, mixed_model, mixed_table):
    table = mixed_table.head(2).with_columns(sold=pl.Series(["03/04/2021", "25/04/2021"]))
    assert "2021-04-03" in show(row_report, mixed_model, table, row=1)
    assert page.locator(".caution").count() == 0


def test_a_new_kind_of_doubt_appears_without_its_remedy(page, show, house_model):
    class Wary(Model):
        def predict_columns(self, *arguments):
            warn("The moon is full.", "Pass moon='new'.", cause="moon")
            return super().predict_columns(*arguments)

    fields = {field.name: getattr(house_model, field.name) for field in dataclasses.fields(Model)}
    show(row_report, Wary(**fields), HOUSE)
    assert page.locator(".caution li").all_inner_texts() == ["The moon is full."]


def test_doubts_about_the_model_are_on_the_page(show, house_model):
    guessing = {"price": replace(house_model.summary.validation["price"], beats_guessing=False)}
    for doubt, change in {
        "not clearly better than a guess": {"validation": guessing},
        "never tested": {"validation": {}},
        "less accurate than its tests showed": {"caveats": ("Rows may have been repeated.",)},
    }.items():
        model = dataclasses.replace(house_model, summary=replace(house_model.summary, **change))
        text = show(row_report, model, HOUSE)
        assert doubt in text
        assert PROMISE not in text


def test_no_chance_is_headed_as_a_certainty(page, show, film_model):
    nets = [net.copy() for net in film_model.members]
    for net in nets:
        net.layers[-1].bias[0] += 30  # However it trained, it is now sure.
    sure = dataclasses.replace(film_model, members=nets)
    show(row_report, sure, {"critics": 100, "audience": 100, "director": "Director A"})
    assert page.locator("h1").first.inner_text().endswith("over 99.9%")


def test_a_typical_case_has_the_usual_gaps(base_table):
    is_gap = pl.int_range(pl.len()) % 4 > 0
    table = base_table.select("a", c=pl.when(~is_gap).then("c"), y=pl.col("a") + 10 * is_gap)
    model = nudgenet.train(table, "y", effort="fast")
    assert nudgenet.explain(model, table.head(1))["y"].baseline == pytest.approx(7.5, abs=0.3)
