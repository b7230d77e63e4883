"""Numbers, dates, gaps and labels as people write them."""

from datetime import datetime

import numpy as np
import pytest

import nudgenet
from nudgenet import NudgeError, NudgeWarning


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1", "-2", "+3", " 4 "], [1, -2, 3, 4]),
        (["1.5", "1e3", ".25", "2.5E-2", "-inf"], [1.5, 1000, 0.25, 0.025, -np.inf]),
        (["$184,925,485", "$1,200", "-$5.50", "($3)", "$(4)"], [184925485, 1200, -5.5, -3, -4]),
        (["90%", "+13%", "-12.3 %"], [0.9, 0.13, -0.123]),
        (["$45m", "$1.2bn", "$850K", "$3 million"], [45e6, 1.2e9, 850e3, 3e6]),
        (["850k", "1.2m", "7"], [850e3, 1.2e6, 7]),
        (["1.234,5", "1.234", "0,25", "12"], [1234.5, 1234, 0.25, 12]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1\u00a0234,5 €", "12 €", "3,5 EUR"], [1234.5, 12, 3.5]),
        (["1'234.5", "\u22122", "3-", "\uff11\uff12"], [1234.5, -2, -3, 12]),
        (["$1,234.50", "-$12,345,678", "$7", "2.25"], [1234.5, -12345678, 7, 2.25]),
        (["12,5%", "7 %", "0,25"], [0.125, 0.07, 0.25]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["$1,250", "$2,500"], [1250, 2500]),
        (["1", "NA", "n/a", "-", "null", "#DIV/0!", "", "None", "?"], [1, *[None] * 8]),
        ([f"{n} m²" for n in range(20)], list(range(20))),
    ],
)
def test_numbers(column, cells, numbers):
    assert column(*cells) == numbers


@pytest.mark.parametrize(
    "cells",
    [
        ["02134", "10001", "00501"],
        ["12345678901234567891", "12345678901234567892"],
        ["1", "2", "3", "4+"],
        ["36 months", "60 months"],
        ["1.2.10", "1.3.11"],
        ["18.00.00", "19.00.00"],
        ["None", "Brick", "unknown"],
        ["NA", "EU", "SA"],
        ["+", "-"],
        ["F", "Y"],
        ["1 bedroom", "2 bedrooms", "3 bedrooms", "4 bedrooms"],
        ["18-24", "25-34", "35-44", "65+"],
        ["<1", "1", "2", ">2"],
        ["3G", "4G", "5G"],
        ["1st", "2nd", "3rd", *(f"{n}th" for n in range(4, 21)), "21st", "22nd", "23rd"],
        [f"{n}{cup}" for n in range(28, 52, 2) for cup in ("A", "B", "C", "DD")],
        [f"{n} {street} St" for n in range(1, 30) for street in ("Oak", "Elm", "Main", "High")],
        *(
            [form.format(n) for n in range(10, 40)]
            for form in ("A{}", "R{}", "Room {}", "SKU {}", "TOP{}", "AB-{}", "Set-{}", "E{}.9")
        ),
    ],
)
def test_labels_stay_as_they_are(column, cells):
    assert column(*cells) == cells


def test_gaps_among_words_and_answers(column):
    assert column("red", "N/A", "", "NULL", "blue") == ["red", None, None, None, "blue"]
    assert column("Yes", "no", "TRUE", "false", "") == [True, False, True, False, None]


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31",
        "2024/1/31",
        "31/01/2024",
        "1/31/24",
        "31.01.2024",
        "31. 1. 2024",
        "31-Jan-24",
        "31JAN2024",
        "Jan 31 2024",
        "January 31st, 2024",
        "Wed, 31 Jan 2024",
        "31st of January 2024",
        "20240131T000000",
    ],
)
def test_days(column, text):
    assert column(text, "") == [datetime(2024, 1, 31), None]


def test_moments_in_mixed_time_zones_keep_their_own_clocks(column):
    cells = [
        "2024-01-31T17:30:00Z",
        "2024-01-31T17:30:00+02:00",
        "2024-01-31 17:30",
        "2024-01-31 17:30:00 UTC",
        "1/31/2024 5:30 PM",
        "Jan 31, 2024 at 5:30pm EST",
        "Wed, 31 Jan 2024 17:30:00 -0530",
        "Wed Jan 31 17:30:00 2024",
        "31.01.2024 17.30.00",
        "31/Jan/2024:17:30:00 +0100",
        "17:30 31/01/2024",
        "31/01/2024 17h30",
        "2024:01:31 17:30:00",
        "2024-01-31 17:30 IST",
        "2024-01-31T17:30+01:00[Europe/Paris]",
    ]
    for first in range(3):
        assert set(column(*cells[first:])) == {datetime(2024, 1, 31, 17, 30)}


def test_short_and_long_years_in_one_column(column):
    assert column("31/01/2024 17:30", "01/02/24 09:00", "01/02/69 09:00") == [
        datetime(2024, 1, 31, 17, 30),
        datetime(2024, 2, 1, 9),
        datetime(1969, 2, 1, 9),
    ]


def test_months_and_quarters(column):
    assert set(column("2024-04", "April 2024", "04/2024", "2024Q2")) == {datetime(2024, 4, 1)}


def test_the_whole_column_settles_a_convention(read_text):
    table = read_text("day;cost\n" + "01/02/2024;1.234\n" * 3000 + "13/02/2024;1.234.567\n")
    assert (table["day"][0], table["cost"][0]) == (datetime(2024, 2, 1), 1234)


def test_a_long_column_of_both_conventions_is_not_judged_by_a_sample(read_text):
    with pytest.raises(NudgeError, match="'01/02/2024' in the column 'day'"):
        read_text("day\n" + "13/02/2024\n01/02/2024\n02/13/2024\n" * 200)


def test_the_rest_of_the_file_settles_a_convention(column, read_text):
    assert column("1,234", "5", beside="0,5") == [1.234, 5]
    assert column("1,234", "5", beside="0.5") == [1234, 5]
    assert column("1.234", "5", beside="0,5") == [1234, 5]
    assert column("01/02/2024", beside="13/02/2024") == [datetime(2024, 2, 1)]
    assert column("01/02/2024", beside="02/13/2024") == [datetime(2024, 1, 2)]
    assert column("01.02.2024") == [datetime(2024, 2, 1)]
    assert read_text('a,b\n1.234,"1,234"\n') == {"a": [1.234], "b": [1234]}


def test_what_nothing_settles_is_an_error_naming_the_option(column):
    for cells in (["1,234", "12"], ["1.234"], ["1.5", "1,5", "1,234"]):
        with pytest.raises(NudgeError, match=r"'1.234' in the column 'value'.*--decimal"):
            column(*cells)
    with pytest.raises(NudgeError, match=r"'01/02/2024' in the column 'value'.*--day-first"):
        column("01/02/2024", "03/03/2024")
    assert column("1,234", decimal=",") == [1.234]
    assert column("1,234", decimal=".") == [1234]
    assert column("01/02/2024", day_first=True) == [datetime(2024, 2, 1)]


@pytest.mark.parametrize("n_rows", [40, 2000])
def test_unparsed_words_become_counted_gaps(read_text, n_rows):
    cells = [str(n + 0.5) for n in range(n_rows)]
    cells[4], cells[30] = "maybe 5", "ask"
    with pytest.warns(NudgeWarning, match="'a' holds 2 values .* 'maybe 5' in row 5"):
        values = read_text("a\n" + "\n".join(cells))["a"]
    assert values == [None if n in (4, 30) else n + 0.5 for n in range(n_rows)]


def test_declared_markers(column, read_text):
    assert column("-200,0", "1,5", "-200", missing=-200) == [None, 1.5, None]
    assert column("later", "1", "later", missing=["later"]) == [None, 1, None]
    assert column("9999-12-31", "2024-01-31", missing="9999-12-31")[0] is None
    table = read_text("a,b,c\n-9,-9,x\n1,2,y\n", missing={"A": -9, "c": ["x", "z"]})
    assert table == {"a": [None, 1], "b": [-9, 2], "c": [None, "y"]}
    with pytest.raises(NudgeError, match="no column 'd'"):
        read_text("a,b\n1,2\n", missing={"d": 1})


def test_markers_in_the_command_line(run, save):
    path = save("a,T\n-200,-200\n-9,-9\n1,2\n3,4\n")
    lines = run("inspect", path, "--missing", "-200", "--missing", "T=-9").out.splitlines()
    assert [line.split(",")[2] for line in lines] == ["gaps", "1", "2"]


@pytest.mark.parametrize("marker", [-200, 9999])
def test_a_frequent_far_value_is_suggested_as_a_marker(marker):
    values = np.random.default_rng(0).uniform(0, 500, 400)
    values[::20] = marker
    with pytest.warns(NudgeWarning, match=f"'a' holds {marker} in 20 rows.*missing={marker}"):
        nudgenet.read({"a": values})
    assert nudgenet.read({"a": values}, missing=marker)["a"].null_count() == 20


def test_zeros_and_ordinary_extremes_are_not_markers():
    rng = np.random.default_rng(0)
    table = {
        "pool": rng.uniform(400, 500, 400) * (rng.random(400) < 0.2),
        "stars": rng.integers(1, 6, 400),
        "capped": np.minimum(rng.lognormal(size=400), 5),
    }
    assert nudgenet.read(table).null_count().row(0) == (0, 0, 0)


@pytest.mark.parametrize("form", ["%H:%M", "%H:%M:%S", "%H.%M.%S", "%I:%M %p", "%I:%M:%S%p"])
def test_a_time_of_day_is_hours_since_midnight(column, form):
    cells = [f"{datetime(2024, 1, 1, hour, 45):{form}}" for hour in range(24)]
    assert column(*cells) == [hour + 0.75 for hour in range(24)]


def test_what_only_resembles_a_time_of_day_is_not_one(column):
    days = [datetime(2004, 3, day) for day in range(1, 24)]
    assert column(*(f"{day:%d.%m.%y}" for day in days)) == days
    ratios, versions = ["1:10", "1:25", "1:50"], [f"1.{minor}.10" for minor in range(10, 30)]
    for labels in (ratios, versions):
        assert column(*labels) == labels


def test_whole_numbers_stop_a_column_from_following_the_others(column):
    assert column("1,360", "2,450", "7", beside="2,5") == [1.36, 2.45, 7]
    assert column("1.360", "980", beside="2,5") == [1360, 980]
    with pytest.raises(NudgeError, match=r"'1,360' in the column 'value'.*decimal"):
        column("1,360", "980", beside="2,5")
    assert column("1,360", "980", beside="2,5", decimal=".") == [1360, 980]


def test_a_spreadsheets_months_are_dates(read_text):
    months = read_text("month,n\nDec-23,1\nJan-24,2\n")["month"]
    assert [(each.year, each.month, each.day) for each in months] == [(2023, 12, 1), (2024, 1, 1)]


@pytest.mark.parametrize("codes", [[98, 99], [97, 99, 999], [-9, -8, -7], [-99, 99]])
def test_every_code_is_named(codes):
    values = np.random.default_rng(0).integers(11, size=1000)
    values[:60] = np.resize(codes, 60)
    with pytest.warns(NudgeWarning, match=f"holds {' and '.join(map(str, codes))} in 60") as told:
        nudgenet.read({"a": values})
    assert nudgenet.read({"a": values}, **told[0].message.options)["a"].null_count() == 60


@pytest.mark.parametrize("top", [1, 100])
@pytest.mark.parametrize("share", [0.2, 0.8])
def test_the_end_of_a_scale_is_no_marker(top, share):
    rng = np.random.default_rng(0)
    values = top * (rng.random(1000) < share).astype(float)
    values[:12] = top * rng.uniform(0.05, 0.4, 12)
    assert nudgenet.read({"a": values})["a"].to_list() == values.tolist()


def test_long_identifiers_beside_a_gap_are_exact():
    ids = [*range(10**18, 10**18 + 600), None]
    assert nudgenet.read({"id": ids})["id"].to_list() == ids


def test_labels_that_are_the_same_number_stay_apart(save):
    rows = "".join(
        f"{label},{n % 3 + n % 2}\n" for n, label in enumerate(["1.1", "1.10", "1.2"] * 30)
    )
    model = nudgenet.train(save(f"k,y\n{rows}"), "y", kinds={"k": "category"}, effort="fast")
    assert model.encoder.columns[0].values == ("1.1", "1.10", "1.2")
