import hashlib
import json
from dataclasses import fields, make_dataclass
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import nudgenet
from nudgenet import NudgeError, settings
from nudgenet.examples.histories import film_catalog, film_ratings
from nudgenet.model.file import to_bytes
from nudgenet.model.provenance import Provenance, provenance_of

FORMAT_1 = Path(__file__).parent / "format_1"

COLUMNS = {
    "count": [3, None, *range(10)],
    "day": [date(2024, 1, 1 + index) for index in range(11)] + [None],
    "id": [2**60 + index for index in range(12)],
    "is_open": [True, False] * 6,
    "shop": ["süd", None, "north"] * 4,
    "size": [0.1 * index for index in range(12)],
}
# Saved models hold digests, so this may never change.
RECORDED = Provenance(
    "0", 0, "values:e5a421096023f4f789fb7cd50d5f2be2da6889fc01faec5d560527928bcdf737", {}
)


def fit(table, target="y", **options):
    return nudgenet.train(table, target, **{"effort": "fast"} | options)


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_a_frames_digest_is_the_same_in_every_library_and_version(tmp_path):
    frame = pl.DataFrame(COLUMNS)
    frame.write_parquet(tmp_path / "kept.parquet")
    for table in (
        COLUMNS,
        frame.select(reversed(frame.columns)),
        frame.cast({"shop": pl.Enum(["unused", "north", "süd"]), "count": pl.Float32}),
        frame.with_columns(pl.col("count").cast(float).fill_null(-np.nan)),
        frame.to_pandas(),
        frame.to_pandas().astype({"shop": "category"}),
        frame.to_arrow(),
        frame.to_dicts(),
        tmp_path / "kept.parquet",
    ):
        assert RECORDED.matches(table)


@pytest.mark.parametrize("name", COLUMNS)
def test_any_change_to_a_frame_changes_its_digest(name):
    *rest, before, last = COLUMNS[name]
    assert not RECORDED.matches(COLUMNS | {name: [*rest, last, before]})
    assert not RECORDED.matches(pl.DataFrame(COLUMNS).rename({name: f"{name}2"}))
    assert not RECORDED.matches(pl.DataFrame(COLUMNS).drop(name))
    assert not RECORDED.matches(pl.DataFrame(COLUMNS).clear())


def test_the_record_holds_what_shapes_the_model_and_nothing_else(shops, tmp_path):
    shops(500).write_csv(path := tmp_path / "secret.csv")
    shaping = {"seed": np.int64(7), "hidden": (8, 4), "ignore": "b", "missing": {"a": {-9.0, -1}}}
    model = fit(path, **shaping, threads=1, checkpoint=tmp_path / "secret", time_limit=1e6)
    options = {"target": ["y"], "ignore": ["b"], "effort": "fast", "hidden": [8, 4]}
    options["missing"] = {"a": [-1, -9]}
    expected = Provenance(nudgenet.__version__, 7, f"file:{sha256(path)}", options)
    model.save(tmp_path / "model.nudge")
    assert nudgenet.load(tmp_path / "model.nudge").summary.provenance == expected
    assert b"secret" not in to_bytes(model)
    assert to_bytes(nudgenet.train(path, **options, seed=7, threads=2)) == to_bytes(model)
    assert expected.matches(path)
    path.write_bytes(path.read_bytes().replace(b"north", b"south", 1))
    assert not expected.matches(path)
    with pytest.raises(NudgeError, match="digest is of a file"):
        expected.matches(shops(500))


def test_a_new_option_is_recorded_unasked():
    declared = {
        "slopes": {"form": "keyed"},
        "log": {"metavar": "FILE"},
        "extra": {"metavar": "TABLE"},
    }
    added = [(name, object, settings._option("", **how)) for name, how in declared.items()]
    Later = make_dataclass("Later", added, bases=(settings.Settings,), frozen=True)
    later = Later(slopes={"b": 2.0, 1: np.float32(0.5)}, log="here.txt", extra=COLUMNS)
    options = provenance_of(later, settings.ReadOptions(), None).options
    assert options == {"effort": "balanced", "slopes": {"1": 0.5, "b": 2}, "extra": "a table"}


@pytest.mark.parametrize("kind", [settings.Settings, settings.RecommenderSettings])
def test_no_option_that_takes_a_path_is_recorded(kind):
    accepting = [
        option
        for option in fields(kind)
        if option.metadata["rule"].accepts(Path("secret")) or option.name == "client"
    ]
    assert len(accepting) >= 2
    for option in accepting:
        given = kind(**{option.name: "secret"})
        assert "secret" not in repr(provenance_of(given, settings.ReadOptions(), None))


def test_a_long_frames_digest_does_not_depend_on_threads(shops):
    table = shops(60_000)
    provenance = fit(table, epochs=1, members=1, hidden=[4], threads=1).summary.provenance
    assert provenance.matches(table.to_pandas())
    assert not provenance.matches(table.head(-1))


@pytest.mark.parametrize("is_streamed", [False, True])
def test_files_and_folders_are_digested_as_sha256sum_would(shops, tmp_path, request, is_streamed):
    if is_streamed:
        request.getfixturevalue("small_memory")
    (tmp_path / "b").mkdir()
    names = ["a.csv", "b.csv", "b/c.csv"]
    for seed, name in enumerate(names):
        shops(1500, seed).write_csv(tmp_path / name)
    (tmp_path / "README.md").write_text("No table.")
    listing = "".join(f"{sha256(tmp_path / name)}  {name}\n" for name in names).encode()
    assert (
        fit(tmp_path).summary.provenance.digest == f"folder:{hashlib.sha256(listing).hexdigest()}"
    )
    assert fit(tmp_path / "a.csv").summary.provenance.digest == f"file:{sha256(tmp_path / 'a.csv')}"


@pytest.mark.filterwarnings("ignore::nudgenet.NudgeWarning")
def test_a_validation_table_is_recorded_by_its_digest_unless_it_is_tiny(shops):
    held = shops(200, seed=1)
    summary = fit(shops(500), validation=held.lazy()).summary
    assert (summary.n_rows, summary.validation["y"].n_rows) == (500, 200)
    assert summary.provenance.matches(held, "validation")
    assert not summary.provenance.matches(held)
    tiny = fit(shops(500), validation=held.head(1)).summary.provenance
    assert tiny.options["validation"] == "a table"
    with pytest.raises(NudgeError, match="no digest of its validation table"):
        tiny.matches(held.head(1), "validation")
    assert fit(shops(9)).summary.provenance.digest is None


def test_an_interrupted_run_says_so(shops, stop_at, short_slices):
    assert not fit(shops(2000)).summary.provenance.is_cut_short
    provenance = fit(shops(2000), progress=stop_at(0.2), time_limit=1e6).summary.provenance
    assert provenance.is_cut_short
    assert provenance.options["time_limit"] == 1e6


def test_training_further_keeps_the_earlier_records(shops):
    tables, models = [shops(400, seed) for seed in range(3)], [None]
    for table in tables:
        models.append(fit(table, start_from=models[-1]))
    latest = models[-1].summary.provenance
    runs = [*latest.earlier, latest]
    assert [run.matches(table) for run, table in zip(runs, tables, strict=True)] == [True] * 3
    assert "start_from" not in latest.options


@pytest.mark.filterwarnings("ignore::nudgenet.NudgeWarning")
def test_format_1_has_no_record_and_none_is_made_up(run):
    path = FORMAT_1 / "reviews.nudge"
    old = nudgenet.load(path)
    assert old.summary.provenance is None
    assert "kept no record" in run("inspect", path).out
    rows = pl.read_csv(FORMAT_1 / "reviews.csv").with_columns(
        pl.int_range(pl.len()).alias(old.targets[0].name)
    )
    assert fit(rows, None, start_from=old).summary.provenance.earlier == (None,)


def test_the_commands_take_a_validation_table_and_show_the_record(shops, run, tmp_path):
    table, held, model = (tmp_path / name for name in ("t.csv", "held.csv", "m.nudge"))
    shops(500).write_csv(table)
    shops(200, seed=1).write_csv(held)
    flags = "--target", "y", "--effort", "fast", "--seed", "3", "--validation", held
    assert "on 200 held-out rows" in run("train", table, *flags, "-o", model).out
    assert model.read_bytes() == to_bytes(fit(table, seed=3, validation=held))
    shown = run("inspect", model).out
    for fact in (f"nudgenet {nudgenet.__version__}, seed 3", sha256(table), sha256(held)):
        assert fact in shown
    assert json.loads(run("inspect", model, "--json").out)["provenance"]["seed"] == 3


def test_a_recommender_has_the_same_record(run, tmp_path):
    ratings, films = film_ratings(), film_catalog()
    model = nudgenet.train_recommender(ratings, "userId", "movieId", items=films, effort="fast")
    model.save(path := tmp_path / "films.nudge")
    provenance = nudgenet.load(path).summary.provenance
    assert provenance.matches(ratings)
    assert provenance.matches(films, "items")
    assert list(provenance.options) == ["user", "item", "items", "effort"]
    assert provenance.digest in run("inspect", path).out


def test_a_streamed_file_gets_no_digest_rather_than_overrun(
    shops, small_memory, tmp_path, monkeypatch
):
    shops(2000).write_csv(path := tmp_path / "large.csv")
    monkeypatch.setattr("nudgenet.training.job._DIGEST_TIME", 0)
    provenance = fit(path, time_limit=1e6).summary.provenance
    assert (provenance.digest, provenance.options["time_limit"]) == (None, 1e6)
