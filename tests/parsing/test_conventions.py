"""What could be read in two ways is read in one, whatever the rows around it."""

from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest

import nudgenet
from nudgenet import NudgeError, NudgeWarning

QUICK = {"effort": "fast", "epochs": 3}
pytestmark = pytest.mark.filterwarnings("ignore:.*(unlike|alone gives|better than guessing)")


def test_an_option_is_obeyed_and_the_odd_cell_reported(column):
    with pytest.warns(NudgeWarning, match=r"'value' is read with decimal='.'.* '2,50' in row 101"):
        assert column(*["1,100"] * 100, "2,50", decimal=".") == [1100] * 100 + [2.5]
    with pytest.warns(NudgeWarning, match="day_first=False.* '13/01/2024' in row 2"):
        assert column("01/02/2024", "13/01/2024", day_first=False)[0] == datetime(2024, 1, 2)
    with pytest.warns(NudgeWarning, match="day_first=False"):
        days = column(*(f"{day:02}/01/2024" for day in range(2, 29)), day_first=False)
    assert days[0] == datetime(2024, 2, 1)


def test_one_cell_that_makes_fractions_of_the_others_is_named(read_text):
    with pytest.warns(NudgeWarning, match="'1,100' read as a fraction.* '2,50' in row 51"):
        read_text("a;b\n" + "".join(f"{1100 + n:,};x\n" for n in range(50)) + "2,50;x\n")


@pytest.mark.parametrize("is_text", [True, False])
def test_one_odd_neighbour_changes_no_result(save, is_text):
    area, rooms = np.random.default_rng(0).integers([500, 1], [3000, 6], (200, 2)).T
    written = [f"{each:,}.0" for each in area] if is_text else area
    model = nudgenet.train({"area": written, "rooms": rooms, "y": area}, target="y", **QUICK)
    expected = pytest.approx(model.predict({"area": 1800, "rooms": 2}).item())
    with pytest.warns(NudgeWarning, match="'area' is read with decimal='.'.* '1,85' in row 2"):
        assert model.predict(save('area,rooms\n"1,800",2\n"1,85",2\n')).item(0, 0) == expected
    if is_text:
        assert model.predict(save("area;rooms\n1,800;2\n900;2,5\n")).item(0, 0) == expected
        assert (
            model.predict(save("area;rooms\n1.800;2\n900,5;2\n700,25;3\n")).item(0, 0) == expected
        )


@pytest.mark.parametrize(
    "text",
    [
        *("3. März 2024", "3 mars 2024", "3 de marzo de 2024", "03-mrt-24", "3 marca 2024 r."),
        *("3 марта 2024", "2024年3月3日", "So., 3. Mrz 2024", "2024-W09-7", "3 Mart 2024 Pazar"),
    ],
)
def test_days_in_other_languages(column, text):
    assert column(text) == [datetime(2024, 3, 3)]


def test_a_week_is_its_monday(column):
    assert column("2024-W05", "2020W53") == [datetime(2024, 1, 29), datetime(2020, 12, 28)]


def test_short_years_share_one_century(column):
    def years(*cells):
        return [day.year for day in column(*cells)]

    assert years("26-Sep-38", "15-Jun-47", "05-Dec-55") == [1938, 1947, 1955]
    assert years(*(f"25/06/{year % 100:02}" for year in range(1925, 2006))) == [*range(1925, 2006)]
    with pytest.warns(NudgeWarning, match="'value' has years of two digits.* 2048 to 2049"):
        years("26-Sep-48", "15-Jun-49")


def test_a_model_keeps_its_century():
    years = np.arange(200) % 40 + 1930
    table = {"born": [f"15-Jun-{year % 100}" for year in years], "y": years}
    model = nudgenet.train(table, target="y", **QUICK)
    assert model.predict({"born": "15-Jun-38"}).equals(model.predict({"born": date(1938, 6, 15)}))


def test_a_sorted_file_reads_in_parts_as_it_does_whole(save, request):
    days = [date(2024, 1, 1) + timedelta(n) for n in range(300)]
    table = {"day": [f"{day:%m/%d/%Y}" for day in days], "y": range(300)}
    model = nudgenet.train(table, target="y", **QUICK)
    later = [day for day in days[30:75] for _ in range(400)]
    path = save("day,note\n" + "".join(f"{day:%d/%m/%Y},some words\n" for day in later))
    expected = model.predict({"day": later})
    assert model.predict(path).equals(expected)
    request.getfixturevalue("small_memory")
    assert model.predict(path)["predicted_y"].to_numpy() == pytest.approx(expected["predicted_y"])


def test_a_run_of_words_is_judged_against_the_whole_file(save, shops, small_memory):
    def with_words(word, rows):
        a = pl.when(rows).then(pl.lit(word)).otherwise(pl.col("a").cast(str)).alias("a")
        return save(shops(12_000).with_columns(a).write_csv())

    with pytest.warns(NudgeWarning, match=r"'a' holds .* 'TBD'"):
        model = nudgenet.train(
            with_words("TBD", pl.int_range(12_000).is_between(3000, 6500)), "y", **QUICK
        )
    assert model.encoder.columns[0].kind == "number"
    with pytest.raises(NudgeError, match=r"'a' holds .* 'later'"):
        model.predict(with_words("later", pl.int_range(12_000) > 3000))
