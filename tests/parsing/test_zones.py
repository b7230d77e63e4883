"""A column with a time zone keeps its local time of day."""

from datetime import UTC, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy as np
import onnxruntime
import pandas as pd
import polars as pl
import pytest

import nudgenet
from nudgenet import NudgeWarning
from nudgenet.io.columns import read_as
from nudgenet.io.tables import open_table
from nudgenet.parsing.formats import ColumnFormat

QUICK = {"target": "y", "effort": "fast", "epochs": 3, "members": 1}
BERLIN = ZoneInfo("Europe/Berlin")
SOURCES = {
    "text": lambda moments: {"at": [each.isoformat() for each in moments]},
    "long text": lambda moments: pl.DataFrame({"at": [each.isoformat() for each in moments]}),
    "python": lambda moments: {"at": moments},
    "polars": lambda moments: pl.DataFrame({"at": moments}),
    "pandas": lambda moments: pd.DataFrame({"at": moments}),
}


def moments_in(zone, n_days=365):
    hours = np.random.default_rng(0).integers(24 * n_days, size=300).tolist()
    return [(datetime(2023, 1, 1, tzinfo=UTC) + timedelta(hours=n)).astimezone(zone) for n in hours]


def trained_on(moments, source="text"):
    table, hours = SOURCES[source](moments), [each.hour + 0.5 for each in moments]
    if isinstance(table, pl.DataFrame):
        return nudgenet.train(table.with_columns(y=pl.Series(hours)), **QUICK)
    table["y"] = hours
    return nudgenet.train(table, **QUICK)


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("zone", ["Europe/Berlin", "Europe/London", "Asia/Kolkata", "UTC"])
def test_an_instant_is_its_local_time_however_it_is_given(source, zone):
    moments = moments_in(ZoneInfo(zone))
    local = [each.replace(tzinfo=None) for each in moments]
    assert nudgenet.read(SOURCES[source](moments))["at"].to_list() == local
    model = trained_on(moments, source)
    expected = model.predict({"at": local})["predicted_y"].to_list()
    for other in (UTC, ZoneInfo("America/New_York"), ZoneInfo(zone)):
        moved = [each.astimezone(other) for each in moments]
        for wrap in SOURCES.values():
            assert list(model.predict(wrap(moved))["predicted_y"]) == expected
        for lone in (moved[0], moved[0].isoformat(), moved[0].timestamp()):
            assert model.predict({"at": lone}).item() == pytest.approx(expected[0], rel=1e-5)


def test_parquet_keeps_its_zone_through_a_saved_model(tmp_path):
    moments = moments_in(ZoneInfo("America/Havana"))
    pl.DataFrame({"at": moments, "y": [each.hour for each in moments]}).write_parquet(
        path := tmp_path / "table.parquet"
    )
    nudgenet.train(path, **QUICK).save(saved := tmp_path / "model.nudge")
    model, in_utc = nudgenet.load(saved), [each.astimezone(UTC) for each in moments]
    assert model.predict({"at": in_utc}).equals(model.predict(path))


def test_a_zone_that_is_only_guessed_is_questioned():
    model = trained_on(moments_in(BERLIN, n_days=60))
    winter = datetime(2023, 1, 20, 9, tzinfo=BERLIN)
    expected = model.predict({"at": winter.isoformat()}).item()
    with pytest.warns(NudgeWarning, match=r"times in UTC, .*\(UTC\+01:00\)"):
        assert model.predict({"at": winter.astimezone(UTC)}).item() == expected


def test_rows_from_many_zones_keep_their_own_clocks():
    zones = [timezone(timedelta(hours=hours)) for hours in (-5, 1, 9)]
    moments = [each.astimezone(zones[n % 3]) for n, each in enumerate(moments_in(UTC))]
    model = trained_on(moments)
    local = [each.replace(tzinfo=None) for each in moments]
    assert model.predict({"at": moments}).equals(model.predict({"at": local}))
    with pytest.warns(NudgeWarning, match="taken as local times"):
        model.predict({"at": moments[0].astimezone(UTC)})


def test_onnx_is_fed_local_time(tmp_path):
    model = trained_on(moments := moments_in(BERLIN), "polars")
    with pytest.warns(NudgeWarning, match="knows no zones"):
        feeds = nudgenet.export(model, path := tmp_path / "model.onnx")
    assert "local time (Europe/Berlin)" in feeds["at"]
    fed = np.array([each.timestamp() + each.utcoffset().total_seconds() for each in moments])
    (got,) = onnxruntime.InferenceSession(path).run(["predicted_y"], {"at": fed})
    assert got == pytest.approx(model.predict({"at": moments})["predicted_y"].to_numpy(), abs=1e-3)


def test_a_format_that_names_no_zone_stays_in_utc():
    """Those of format 1 name none."""
    moments = moments_in(BERLIN)
    in_utc = [each.astimezone(UTC).replace(tzinfo=None) for each in moments]
    for wrap in SOURCES.values():
        cells = read_as(open_table(wrap(moments)), "at", "dates", ColumnFormat("dates"))
        assert cells.tolist() == in_utc
