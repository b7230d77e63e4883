"""A number is read however it is dressed, or else a warning names its column."""

import warnings

import numpy as np
import polars as pl
import pytest

import nudgenet
from nudgenet import NudgeWarning
from nudgenet.errors import recording_warnings
from nudgenet.io.columns import discover
from nudgenet.io.tables import open_table
from nudgenet.parsing.units import unit_note

QUICK = {"effort": "fast", "epochs": 3}
pytestmark = pytest.mark.filterwarnings("ignore:.*(unlike|alone gives|better than guessing)")
AMOUNTS = list(range(7, 3000, 97))


@pytest.mark.parametrize(
    "form",
    [
        *("{} sq ft", "{} kWh/m²/year", "{}円", "{} years old", "{} l/100km", "${}/month", "{} m"),
        *("Rs. {:,}", "RM{}", "R {}", "kr {},-", "CHF {}.-", "Tk {:,}.00", "USD ${}", "{},00 zł"),
    ],
)
def test_one_unit_or_currency(column, form):
    assert column(*map(form.format, AMOUNTS)) == AMOUNTS


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["5 kg", "900 g", "2.5 kg", "1 lb", "3 kilograms"], [5, 0.9, 2.5, 0.45359237, 3]),
        (["2 Stunden", "30 Minuten", "1 Stunde", "4 Stunden"], [2, 0.5, 1, 4]),
        (["1h 30m", "45m", "2h", "1h3m", "PT2H15M"], [1.5, 0.75, 2, 1.05, 2.25]),
        (["1 days 12:00:00", "0 days 06:00:00", "3 days 00:00:00"], [1.5, 0.25, 3]),
        (["6 ft", "5 ft 6 in", "4 ft", "5'3\""], [6, 5.5, 4, 5.25]),
        (["67.20 Lakh", "1.35 Cr", "₹4 L", "900"], [6_720_000, 13_500_000, 400_000, 900]),
        (["1,2 Mio. €", "3,5 Mio. €", "2 Mrd. €", "800 €"], [1.2e6, 3.5e6, 2e9, 800]),
        (["12,50 zł", "3 PLN", "7 zł"], [12.5, 3, 7]),
        (["45%", "30", "12.5%", "8"], [45, 30, 12.5, 8]),
        ([" 1,200.00 ", " - ", "(300.00)", ""], [1200, 0, -300, None]),
        (["$5", "$ -", "$7"], [5, 0, 7]),
        (["(5)", "-", "0", "7"], [-5, None, 0, 7]),
        (["1,607 sq ft", "980 sq ft", "2,400 sq ft"], [1607, 980, 2400]),
    ],
)
def test_what_has_one_sensible_reading(column, cells, numbers):
    assert column(*cells) == numbers


def test_durations_on_a_clock(column):
    assert column(*(f"{n}:45" for n in range(20, 40))) == [n + 0.75 for n in range(20, 40)]
    lengths = [f"{hour}{minute}:30" for hour in ("", "1:") for minute in range(10, 24)]
    expected = [start + minute + 0.5 for start in (0, 60) for minute in range(10, 24)]
    assert column(*lengths) == pytest.approx(expected)


def test_a_limit_counts_as_its_number(column):
    with pytest.warns(NudgeWarning, match=r"'value' holds \d+ limits, such as '<0.2' in row 1"):
        assert column("<0.2", "> 4000", *AMOUNTS) == [0.2, 4000, *AMOUNTS]
    assert column("<7", *AMOUNTS, missing="<7") == [None, *AMOUNTS]


def test_kelvins_and_thousands(column):
    with pytest.warns(NudgeWarning, match="'value' has its K read as kelvins"):
        assert column(*(f"{n} K" for n in AMOUNTS)) == AMOUNTS
    with pytest.warns(NudgeWarning, match="'value' has its K read as thousands"):
        assert column("2700K", "300K") == [2_700_000, 300_000]
    assert column("85K", "300K") == [85_000, 300_000]


def test_words_among_numbers_leave_them_numbers(column):
    words = ["on request", "ask", "call", "tbc", "sold"] * 4
    with pytest.warns(NudgeWarning, match="'value' holds .* such as 'on request'"):
        assert column(*AMOUNTS, *words) == AMOUNTS + [None] * 20


def test_several_currencies_are_named_and_kinds_works():
    cells = [f"{symbol}{n}" for n in AMOUNTS for symbol in "$€£"]
    table = {"fee": cells, "y": np.arange(len(cells)) % 7}
    with pytest.warns(
        NudgeWarning, match=r"'fee' is mostly numbers.*'€7' in row 2.*kinds="
    ) as told:
        assert nudgenet.read(table)["fee"].to_list() == cells
    with pytest.warns(NudgeWarning, match=r"'fee' holds 62 values .* numbers in \$"):
        model = nudgenet.train(table, target="y", **told[0].message.options, **QUICK)
    assert model.encoder.columns[0].kind == "number"


def test_a_target_with_a_currency_is_a_number():
    size = np.random.default_rng(0).uniform(10, 100, 300)
    model = nudgenet.train(
        {"size": size, "y": [f"{3 * n:.0f} zł" for n in size]}, "y", effort="fast"
    )
    assert model.predict({"size": 61}).item() == pytest.approx(183, abs=5)


def test_a_model_keeps_its_unit_and_its_zero():
    n = np.random.default_rng(0).integers(1, 40, 200)
    debts = [f"({each}.00)" if each > 9 else " - " if each > 4 else "5.00" for each in n]
    table = {"mass": [f"{each} kg" for each in n], "debt": debts, "y": n}
    model = nudgenet.train(table, target="y", **QUICK)
    expected = model.predict({"mass": 2.5, "debt": 0}).item()
    assert model.predict({"mass": "2500 g", "debt": "-"}).item() == expected
    rows = model.predict({"mass": ["2500 g", "3000 g"], "debt": [" - ", "(12.00)"]})
    assert rows.item(0, 0) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("largest", "cell", "number", "is_questioned"),
    [
        (60, "45%", 45, False),
        (0.6, "45%", 0.45, True),
        (6, "4.5%", 4.5, True),
        (3000, "1500 m2", 1500, True),
        (3000, "$1,500", 1500, False),
        (3e6, "1.2m", 1.2e6, False),
        (3, "1.2m", 1.2, True),
    ],
)
def test_a_unit_that_training_lacked_is_read_alike_beside_any_row(
    largest, cell, number, is_questioned
):
    x = np.random.default_rng(0).uniform(0, largest, 200)
    model = nudgenet.train({"x": x, "y": x / largest + 2}, target="y", **QUICK)
    expected = model.predict({"x": number}).item()
    for others in ([], [f"{largest / 2}"] * 300, ["1 sq ft", "2 sq ft"], ["1k"], [cell] * 300):
        with recording_warnings() as heard:
            got = model.predict(pl.DataFrame({"x": [cell, *others]}))
        assert got.item(0, 0) == pytest.approx(expected, rel=1e-6)
        assert ("unit" in [each.cause for each in heard]) == (is_questioned or "1 sq ft" in others)


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1 1/2", "3/4", "2", "2¼", "-1-1/8"], [1.5, 0.75, 2, 2.25, -1.125]),
        (["1 1/2 in", "3/4 in", "1,25 in"], [1.5, 0.75, 1.25]),
        (["Tk 450", "Tk 90", "Tk 1200"], [450, 90, 1200]),
        (["Php 450", "Php 90", "Php 1200"], [450, 90, 1200]),
        (["GH₵ 450", "GH₵ 90", "GH₵ 1200"], [450, 90, 1200]),
        (["Rp 450.000", "Rp 90.000", "Rp 12.500"], [450_000, 90_000, 12_500]),
        (["12 ± 2", "4.2 x 10^3", "7 (est.)"], [12, 4200, 7]),
        (["Top 10", "Top 5", "Top 100"], ["Top 10", "Top 5", "Top 100"]),
    ],
)
def test_fractions_remarks_and_local_money(column, cells, numbers):
    assert column(*cells) == numbers


def test_a_credit_among_debits_is_no_crore(column):
    cells = [f"{n}.50 {'Cr' if n % 2 else 'Dr'}" for n in range(20)]
    assert column(*cells)[:2] == [0.5, -1.5]


@pytest.mark.parametrize("form", ["${0}k - ${1}k", "{0} st {1} lb", "{2}. ožujka 19{0}."])
def test_values_that_cannot_be_read_are_named(column, form):
    with pytest.warns(NudgeWarning, match="'value' looks like"):
        column(*(form.format(n, n + 5, n % 28 + 1) for n in range(10, 90)))


BEFORE = ["$", "€ ", "£", "Rs. ", "CHF ", "R$ ", "kr ", "PLN ", "₩", "RM "]
AFTER = [" zł", " €", " Kč", " грн.", " sq ft", "m²", " kg", " mph", " widgets", " mg/dL", "°C"]
FAMILIES = [{" kg": 1, " g": 1000}, {" km": 1, " m": 1000}, {" h": 1, " min": 60}]
FAMILIES += [{" GB": 1, "MB": 1000}, {" Cr": 1, " Lakh": 100}, {" million": 1, "k": 1000}]


@pytest.mark.parametrize("seed", range(60))
def test_a_dressed_number_is_read_right_or_its_column_is_named(read_text, seed):
    rng = np.random.default_rng(seed)
    truth = rng.lognormal(rng.uniform(2, 8), 1, rng.choice([40, 400])).round(2) + 1
    group, mark = [("", "."), (",", "."), ("", ","), (".", ","), ("\xa0", ",")][rng.integers(5)]
    outfits = [(each, "", 1) for each in BEFORE] + [("", each, 1) for each in AFTER]
    kind = ["one unit", "one dimension", "unrelated"][seed % 3]
    if kind == "one dimension":
        worn = [("", *each) for each in FAMILIES[rng.integers(len(FAMILIES))].items()]
    else:
        worn = [outfits[i] for i in rng.choice(len(outfits), 1 + (kind == "unrelated"), False)]
    marks, cells = str.maketrans({",": group, ".": mark}), []
    for number, index in zip(truth, rng.integers(len(worn), size=len(truth)), strict=True):
        before, after, times = worn[index]
        cells.append(before + f"{number * times:,.2f}".translate(marks) + after)
    with warnings.catch_warnings(record=True, action="always") as told:
        read = read_text("v;n\n" + "".join(f"{cell};1\n" for cell in cells))["v"]
    if kind == "unrelated":
        assert [each.message.column for each in told] == ["v"], cells[:6]
    else:
        assert not told
        scale = 1 if kind == "one unit" else read[0] / truth[0]
        assert read == pytest.approx(truth * scale)
        assert round(scale, 3) in (1, 60, 1000, 1e6, 1e7)


def test_a_unit_is_explained_to_those_who_must_pass_bare_numbers():
    table = open_table({"mass": ["5 kg", "900 g", "2 kg"], "rate": ["5%", "7%", "9%"]})
    notes = [unit_note(discover(table, name)[1].unit) for name in table.names]
    assert notes == ["in kg", "90% is 0.9"]


def test_a_dash_beside_padding_or_a_note_stays_a_gap(column):
    assert column(" 1.2345 ", " - ", " 7.5 ") == [1.2345, None, 7.5]
    with pytest.warns(NudgeWarning, match=r"'12 \(2019\)'"):
        assert column("-", "12 (2019)", *AMOUNTS) == [None, None, *AMOUNTS]
