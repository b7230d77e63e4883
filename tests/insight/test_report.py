import dataclasses
import re

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

import nudgenet
from nudgenet import NudgeError
from nudgenet.insight.report import row_report
from nudgenet.model.summary import History

MARKUP = """"'></svg></style><b id="x">{{ 7 * 7 }}</b><img src="x.png"><script>oops()</script>"""


def visit(page, path):
    """Open a file, checking that it asks for nothing else. The fixture watches the console."""
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    assert requests == [path.as_uri()]
    return page.locator("body").text_content()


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
def test_markup_stays_text(page, tmp_path, marked_up, view):
    (table, model), path = marked_up, tmp_path / "page.html"
    if view == "notebook":
        path.write_text(model._repr_html_(), encoding="utf-8")
    else:
        nudgenet.report(model, table, path) if view == "report" else row_report(
            model, table, path, 1
        )
    text = visit(page, path)
    assert all(f"{name} {MARKUP}" in text for name in ("size", "kind", "price", "class"))
    assert page.locator("#x, img, script, i:not(:empty)").count() == 0


def test_the_report_has_every_part_and_fits_a_phone(page, tmp_path, film_model, film_table):
    table = film_table.head(200)
    nudgenet.report(film_model, table, tmp_path / "report.html")
    page.set_viewport_size({"width": 360, "height": 700})
    text = visit(page, tmp_path / "report.html")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    headings = " ".join(page.locator("h2, h3").all_text_contents())
    parts = "Calibration Confusion against Importance moves wrong learned hidden traced read"
    assert all(part in headings for part in parts.split())
    scores = film_model.evaluate(table)
    assert f"{scores['box_office']['rmse']:,.0f}" in page.locator(".tiles").nth(1).inner_text()
    counts = [int(cell) for cell in page.locator(".confusion td[class]").all_text_contents()]
    assert (counts[0] + counts[3]) / sum(counts) == scores["liked"]["accuracy"]
    errors = (film_model.predict(table)["predicted_box_office"] - table["box_office"]).abs()
    assert table["title"][errors.arg_max()] in page.locator("#target-2 td").first.inner_text()
    assert "looks like the training table" not in text


def test_the_training_table_is_judged_by_held_out_rows(page, tmp_path, mixed_model, mixed_table):
    nudgenet.report(mixed_model, mixed_table, tmp_path / "report.html")
    assert "looks like the training table" in visit(page, tmp_path / "report.html")
    held_out = mixed_model.summary.validation["grade"].scores["accuracy"]
    assert page.locator(".tiles b").first.inner_text() == f"{held_out:.1%}"


def test_the_client_page_holds_one_row_and_adds_up(page, tmp_path, film_model, film_table):
    row_report(film_model, film_table, tmp_path / "row.html", 3, interval=0.8)
    text = visit(page, tmp_path / "row.html")
    expected = film_model.predict(film_table[2], interval=0.8).row(0, named=True)
    for column in ("predicted", "low", "high"):
        assert f"{expected[f'{column}_box_office']:,.0f}" in text
    assert set(re.findall(r"Film \d+", text)) == {"Film 3"}
    amounts = page.locator(".waterfall").nth(1).locator(".amount").all_text_contents()
    *steps, total = [int(amount.replace(",", "")) for amount in amounts]
    assert sum(steps) == pytest.approx(total, abs=3)


@pytest.mark.parametrize(
    ("histories", "verdict"),
    [
        ([History((3, 2, 1, 0.5), (3, 2, 2.5, 3), 2), History((3, 1), (), 2)], "near epoch 2"),
        ([History((3, 1, 0.1), (3, 2, 1.9), 3)], "Some overfitting"),
        ([History((3, 2, 1), (3, 2, 1.1), 3)], "No sign of overfitting"),
        ([History((3, 2), (), 2)], "No network held rows out"),
    ],
)
def test_overfitting_is_pointed_out(tmp_path, film_model, film_table, histories, verdict):
    model = dataclasses.replace(
        film_model, summary=replace(film_model.summary, history=tuple(histories))
    )
    nudgenet.report(model, film_table.head(20), tmp_path / "report.html")
    assert verdict in (tmp_path / "report.html").read_text(encoding="utf-8")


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


def test_a_report_never_replaces_its_table(tmp_path, film_model, film_table):
    film_table.write_csv(tmp_path / "films.csv")
    with pytest.raises(NudgeError, match="also an input"):
        nudgenet.report(film_model, tmp_path / "films.csv", tmp_path / "films.csv")
