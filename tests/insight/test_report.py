import dataclasses
import re
from functools import partial

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

import nudgenet
from nudgenet import NudgeError, NudgeWarning
from nudgenet.insight.report import row_report
from nudgenet.model.summary import History, Validation

MARKUP = """"'></svg></style><b id="x">{{ 7 * 7 }}</b><img src="x.png"><script>oops()</script>"""


@pytest.fixture(scope="module")
def marked_up():
    rng = np.random.default_rng(0)
    size, kind = rng.normal(size=400), rng.choice([f"{MARKUP} one", f"{MARKUP} two"], 400)
    table = pl.DataFrame(
        {
            f"name {MARKUP}": [f"<i>{row}</i>" for row in range(400)],
            f"size {MARKUP}": size,
            f"kind {MARKUP}": kind,
            f"price {MARKUP}": size + (kind == kind[0]) + rng.normal(0, 0.3, 400),
            f"class {MARKUP}": np.where(size + rng.normal(0, 0.5, 400) > 0, MARKUP, "plain"),
        }
    )
    name, _, kind, *targets = table.columns
    return table, nudgenet.train(
        table, target=targets, ignore=name, kinds={kind: "category"}, effort="fast"
    )


@pytest.mark.parametrize("view", ["report", "row", "notebook"])
def test_markup_stays_text(page, show, marked_up, view):
    table, model = marked_up
    if view == "notebook":
        page.set_content(model._repr_html_())
    elif view == "report":
        show(nudgenet.report, model, table, title=table.columns[0], pairs=[table.columns[1:3]])
    else:
        odd = table.with_columns(pl.lit(MARKUP).alias(table.columns[2]))
        with pytest.warns(NudgeWarning):
            show(row_report, model, odd, row=1, title=table.columns[0])
    text = page.locator("body").text_content()
    assert all(f"{name} {MARKUP}" in text for name in ("size", "kind", "price", "class"))
    assert page.locator("#x, img, script, i:not(:empty)").count() == 0


def test_the_report_has_every_part(page, show, film_model, film_table):
    table = film_table.head(200)
    text = show(nudgenet.report, film_model, table)
    headings = " ".join(page.locator("h2, h3").all_text_contents())
    parts = "Calibration Confusion against Importance moves wrong learned hidden traced read"
    assert all(part in headings for part in parts.split())
    scores = film_model.evaluate(table)
    assert f"{scores['box_office']['rmse']:,.0f}" in page.locator(".tiles").nth(1).inner_text()
    counts = [int(cell) for cell in page.locator(".confusion td[class]").all_text_contents()]
    assert (counts[0] + counts[3]) / sum(counts) == scores["liked"]["accuracy"]
    errors = (film_model.predict(table)["predicted_box_office"] - table["box_office"]).abs()
    assert table["title"][errors.arg_max()] in page.locator("#target-2 td").first.inner_text()
    assert "far worse" not in text


@pytest.mark.parametrize("options", [{"hidden": []}, {"validation": 0}, {"epochs": 1}])
@pytest.mark.parametrize("n_rows", [1, 2, 50])
@pytest.mark.filterwarnings("ignore:.*not clearly better")
def test_plain_models_and_small_tables_have_pages(tmp_path, base_table, options, n_rows):
    model = nudgenet.train(base_table, target="y", effort="fast", members=1, **options)
    for table in (base_table.head(n_rows), base_table.head(n_rows).drop("y")):
        nudgenet.report(model, table, tmp_path / "report.html")
        row_report(model, table, tmp_path / "row.html", 1)
        report, row = (path.read_text(encoding="utf-8") for path in sorted(tmp_path.iterdir()))
        assert ("One row, traced" in report) == ("y" in table.columns)
        assert not re.search(r"\b(nan|inf)\b", report + row)


@pytest.mark.parametrize("write", [nudgenet.report, partial(row_report, row=1)])
def test_a_page_never_replaces_a_table(tmp_path, film_model, film_table, write):
    film_table.write_csv(path := tmp_path / "films.csv")
    with pytest.raises(NudgeError, match="also an input"):
        write(film_model, path, path)
    with pytest.raises(NudgeError, match="already exists"):
        write(film_model, film_table, path)
    assert pl.read_csv(path).equals(film_table)


def with_summary(model, **changes):
    return dataclasses.replace(model, summary=replace(model.summary, **changes))


def noisy_rows(n_rows, seed, noise=1.0):
    inputs = np.random.default_rng(seed).normal(size=(n_rows, 21))
    y = inputs[:, :20].sum(axis=1) / 20**0.5 + noise * inputs[:, 20]
    return pl.DataFrame(inputs[:, :20]).with_columns(y=y, sign=np.where(y > 0, "up", "down"))


@pytest.fixture(scope="module")
def overfitted():
    """It learned 600 rows by heart. Its held-out scores are those of fresh rows."""
    model = nudgenet.train(
        noisy_rows(600, 0), ["y", "sign"], effort="fast", validation=0, epochs=100, members=1
    )
    scores = model.evaluate(noisy_rows(600, 1))
    return with_summary(
        model, validation={name: Validation(600, own, own, True) for name, own in scores.items()}
    )


@pytest.mark.parametrize(
    ("n_old", "n_new", "is_questioned"),
    [(600, 0, True), (200, 0, True), (600, 300, True), (0, 600, False), (0, 3, False)],
)
def test_held_out_scores_stand_beside_the_tables(
    page, show, overfitted, n_old, n_new, is_questioned
):
    table = pl.concat([noisy_rows(600, 0).head(n_old), noisy_rows(600, 2).head(n_new)])
    show(nudgenet.report, overfitted, table)
    own, held_out = overfitted.evaluate(table), overfitted.summary.validation
    for number, (name, score, form) in enumerate(
        [("y", "mae", ".4g"), ("sign", "accuracy", ".1%")]
    ):
        section = page.locator(f"#target-{number + 1}")
        assert section.locator(".tiles .card").first.locator("b").all_inner_texts() == [
            format(own[name][score], form),
            format(held_out[name].scores[score], form),
        ]
        assert ("far better" in section.inner_text()) == is_questioned
        assert "far worse" not in section.inner_text()


def test_a_table_that_scores_far_worse_is_pointed_out(show, overfitted):
    assert "far worse" in show(nudgenet.report, overfitted, noisy_rows(300, 2, noise=3))


def test_scores_that_nothing_checks_say_so(show, overfitted):
    unchecked = with_summary(overfitted, validation={})
    assert "nothing checks" in show(nudgenet.report, unchecked, noisy_rows(20, 0))


def test_caveats_stand_beside_the_scores(page, show, overfitted):
    show(nudgenet.report, with_summary(overfitted, caveats=("Mind <this>.",)), noisy_rows(3, 2))
    assert page.locator("#target-1 .caution:has(+ .tiles) li").all_inner_texts() == ["Mind <this>."]


def test_a_category_panel_shows_both_ends_from_a_weighted_average(page, show):
    """Of 70 zones, the dearest and the cheapest are the rarest, and the commonest is dear."""
    zones = np.repeat(np.arange(70), [20, *[30] * 67, 2000, 20])
    prices = np.array([30, *np.linspace(100, 200, 67), 400, 470])[zones]
    table = pl.DataFrame({"zone": [f"Z{zone}" for zone in zones], "price": prices})
    model = nudgenet.train(table, "price", effort="fast", loss="mse", validation=0, epochs=60)
    assert "The 4 highest and 4 lowest of 70 values." in show(nudgenet.report, model, table)
    labels = page.locator(".tight .label").all_inner_texts()
    assert (labels[:3], labels[-1], len(labels)) == (["Z69", "Z68", "average"], "Z0", 9)
    average = page.locator(".tight .average")
    assert float(average.locator(".amount").inner_text()) == pytest.approx(prices.mean(), abs=5)
    start = average.locator("i").bounding_box()["x"]
    dearest, *_, cheapest = (bar.bounding_box() for bar in page.locator(".tight i").all())
    assert [dearest["x"], cheapest["x"] + cheapest["width"]] == pytest.approx([start] * 2, abs=1)
    few = nudgenet.effects(model, max_labels=5)["price"]["zone"]
    assert (few.values[0], len(few.values), few.n_labels) == ("Z68", 5, 70)


def test_what_is_amiss_in_the_table_is_on_the_report(show, film_model, film_table):
    table = film_table.head(20).with_columns(director=pl.lit("Newcomer"), liked=pl.lit("maybe"))
    with pytest.warns(NudgeWarning):
        text = show(nudgenet.report, film_model, table)
    assert "20 rows with a new or very rare 'director'" in text
    assert "20 rows had a 'liked' that training never saw" in text


FALLING = (3, 2, 1, 0.5)


@pytest.mark.parametrize(
    ("histories", "verdict", "n_lines"),
    [
        (
            [(FALLING, (3, 2, 2.5, 3), 2), ((3, 1), (), 2)],
            "lowest at epoch 2, and ends 50% higher",
            2,
        ),
        (
            [(FALLING, (3, 2, 2.1, 2.16), 2), (FALLING, FALLING, 4)],
            "^Overfitting: in 1 of the 2",
            4,
        ),
        ([((3, 1, 2, 3), (3, 1, 2, 3), 2)], "^Unsteady training", 2),
        ([(FALLING, (3, 2, 1, 0.9), 4)], "^Some overfitting.* 1.8 times", 2),
        ([(FALLING, (3, 2, 2.01, 2.02), 2)], "^Some overfitting.* 4.0 times", 2),
        ([((3, 2, 1), (3, 2, 1.1), 3)], "^No sign of overfitting", 2),
        ([((3, 2), (), 2)], "^No network held rows out", 1),
    ],
)
def test_the_sentence_on_overfitting_agrees_with_its_chart(
    page, show, additive_model, additive_table, histories, verdict, n_lines
):
    model = with_summary(additive_model, history=tuple(History(*own) for own in histories))
    show(nudgenet.report, model, additive_table.head(1))
    assert re.search(verdict, page.locator("#learning .lead").inner_text())
    assert page.locator("#learning polyline:not([points=''])").count() == n_lines
    epochs = page.locator("#learning text[text-anchor=middle]").all_text_contents()
    assert all(map(str.isdigit, epochs))


def test_calibration_names_its_class(page, show, film_model, film_table, mixed_model, mixed_table):
    show(nudgenet.report, film_model, film_table.head(50))
    assert page.locator(".x-title").first.inner_text() == "chance that liked is yes"
    show(nudgenet.report, mixed_model, mixed_table.head(50))
    assert page.locator(".x-title").first.inner_text() == "chance that grade is the predicted class"


def test_whatever_is_cut_short_says_so(show, overfitted):
    text = show(nudgenet.report, overfitted, noisy_rows(20, 2))
    assert "The top 12 of 20 columns" in text
    assert "the 6 that matter most" in text


def test_years_take_no_comma(page, show, base_table):
    table = base_table.select(
        "b", built=(1950 + 15 * pl.col("a")).round(), mended=(1980 + 5 * pl.col("y")).round()
    )
    model = nudgenet.train(table, "mended", effort="fast")
    show(nudgenet.report, model, table.head(50))
    texts = [" ".join(page.locator("#target-1, #units").all_text_contents())]
    texts.append(show(row_report, model, table, row=1))
    for text in texts:
        assert re.search(r"\b19\d\d\b", text)
        assert not re.search(r"\b[12],\d{3}\b", text)
