"""Which columns may name a row, and for whom."""

import dataclasses

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

import nudgenet

pytestmark = pytest.mark.filterwarnings("ignore:Left out")

ROWS = range(600)
PRIVATE = {
    "notes": [f"Owner {row} is desperate to sell" for row in ROWS],
    "reserve_price": [7_654_000 + row for row in ROWS],
    "owner": [f"Household{row}" for row in ROWS],
}
TRACES = ("desperate", "7654", "7,654", "Household")
HIDING = {"ignore": ["notes", "reserve_price", "owner"], "effort": "fast"}


@pytest.fixture(scope="module")
def table(base_table):
    return pl.DataFrame(PRIVATE | {"lot": [f"Lot-{row + 1}" for row in ROWS]}).hstack(base_table)


@pytest.fixture(scope="module")
def model(table):
    return nudgenet.train(table, "y", **HIDING)


def test_a_client_sees_no_column_that_was_left_out(page, show, model, table):
    assert show(nudgenet.row_report, model, table, row=2).startswith("Prediction for row 2 ")
    assert not [each for each in (*TRACES, "Lot-", "reserve_price") if each in page.content()]


@pytest.mark.parametrize(("title", "name"), [("LOT", "Lot-2"), ("reserve_price", "7654001")])
def test_title_heads_the_page(page, show, model, table, title, name):
    show(nudgenet.row_report, model, table, row=2, title=title)
    assert page.title() == f"Prediction for {name}"


def test_an_ignored_column_does_not_head_a_table_of_one_row(page, show, model, table):
    assert "desperate" not in show(nudgenet.row_report, model, table.head(1))
    assert page.title() == "Prediction"


def test_an_analyst_sees_an_identifier_and_nothing_private(page, show, model, table):
    assert "Lot-" in show(nudgenet.report, model, table)
    assert not [each for each in TRACES if each in page.content()]
    for row in nudgenet.hidden_units(model, table).units[0].rows:
        assert row.name == f"Lot-{row.row}"
    for row in nudgenet.compare_losses(table, "y", **HIDING).worst_rows:
        assert row.name == f"Lot-{row.row}"


def test_an_analyst_can_ask_for_any_column(show, model, table):
    assert "Household" in show(nudgenet.report, model, table, title="owner")
    unit = nudgenet.hidden_units(model, table, title="owner").units[0]
    worst = nudgenet.compare_losses(table, "y", title="owner", **HIDING).worst_rows
    for row in (*unit.rows, *worst):
        assert row.name == PRIVATE["owner"][row.row - 1]


@pytest.mark.parametrize("role", ["weight", "group"])
def test_a_column_with_another_role_names_no_row(base_table, role):
    table = base_table.with_columns(extra=np.arange(1000, 1600))
    model = nudgenet.train(table, "y", effort="fast", **{role: "extra"})
    assert nudgenet.hidden_units(model, table).units[0].rows[0].name == ""


@pytest.mark.parametrize(
    ("column", "form"),
    [
        ("contact", "ann{}@example.org"),
        ("reach", "+1 415 555-{:04}"),
        ("id_number", "412345{:03}"),
        ("customer_name", "Ann Doe{}"),
        ("address", "{} Elm Street"),
    ],
)
def test_a_personal_column_names_no_row(model, table, column, form):
    """Even if, as in format 1, the model took it for an identifier."""
    reason = model.summary.left_out["lot"]
    old = dataclasses.replace(model, summary=replace(model.summary, left_out={column: reason}))
    personal = table.with_columns(pl.Series(column, [form.format(row) for row in ROWS]))
    assert nudgenet.hidden_units(old, personal).units[0].rows[0].name == ""


def test_the_terminal_shows_nothing_private(run, tmp_path, monkeypatch, model, table):
    model.save(tmp_path / "m.nudge")
    table.write_csv(tmp_path / "t.csv")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    for arguments in (["--row", 1], ["--units"]):
        shown = run("explain", tmp_path / "m.nudge", tmp_path / "t.csv", *arguments).out
        assert "Lot-" in shown
        assert not [each for each in TRACES if each in shown]
