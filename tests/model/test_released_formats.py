"""A model saved in a released format must open, whole, for ever. Never regenerate these files.

The models were trained on synthetic tables, with every kind of input, of target and of layer.
"""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import nudgenet
from nudgenet.io.tables import open_table

FORMAT_1, FORMAT_2 = (Path(__file__).parent / f"format_{number}" for number in (1, 2))


def test_a_format_1_model_predicts_as_it_did_when_it_was_saved():
    model = nudgenet.load(FORMAT_1 / "films.nudge")
    with pytest.warns(nudgenet.NudgeWarning, match="Director Z"):
        predicted = model.predict(FORMAT_1 / "rows.csv", interval=0.9)
    assert_frame_equal(
        predicted, pl.read_csv(FORMAT_1 / "predictions.csv"), rel_tol=1e-4, abs_tol=1e-6
    )


def test_a_format_1_model_keeps_its_summary():
    summary = nudgenet.load(FORMAT_1 / "films.nudge").summary
    assert (summary.n_rows, list(summary.left_out)) == (600, ["title"])
    assert list(summary.validation) == ["liked", "box_office", "oscar_odds", "verdict", "stars"]
    assert all(len(own.training) == len(own.validation) > 0 for own in summary.history)


def test_a_format_1_model_keeps_its_tokenizer(tmp_path):
    """Its synthetic reviews are in Hindi and Japanese, which are now cut in another way."""
    rows, model = pl.read_csv(FORMAT_1 / "reviews.csv"), nudgenet.load(FORMAT_1 / "reviews.nudge")
    model.save(tmp_path / "again.nudge")
    for copy in (model, nudgenet.load(tmp_path / "again.nudge")):
        assert_frame_equal(copy.predict(rows), rows.select("predicted_stars"), rel_tol=1e-4)
    assert r"words (\w+)" in nudgenet.export(model, tmp_path / "reviews.onnx")["review"]

    more = pl.concat([rows] * 10).select(pl.col("review") + " 新しい言葉", stars="predicted_stars")
    nudgenet.train(more, start_from=model, validation=0, epochs=1).save(tmp_path / "more.nudge")
    (before,), (after,) = (
        model.encoder.columns,
        nudgenet.load(tmp_path / "more.nudge").encoder.columns,
    )
    assert after.tokenize("बेकार 映画は") == {"ब", "क", "र", "映画は"}
    extended = model.encoder.extended(model.encoder.read(open_table(more)), model.summary.n_rows)
    assert extended.columns[0].terms == (*before.terms, "新しい言葉")


@pytest.mark.filterwarnings("ignore:Some rows are unlike")
@pytest.mark.parametrize("name", ["sales", "claims"])
def test_a_format_2_model_predicts_as_it_did_when_it_was_saved(name):
    predicted = nudgenet.load(FORMAT_2 / f"{name}.nudge").predict(
        FORMAT_2 / "rows.csv", interval=0.9
    )
    assert_frame_equal(predicted, pl.read_csv(FORMAT_2 / f"{name}.csv"), rel_tol=1e-4, abs_tol=1e-6)


def test_a_format_2_model_keeps_its_summary():
    sales, claims = (nudgenet.load(FORMAT_2 / f"{name}.nudge") for name in ("sales", "claims"))
    assert {"east", "north"} in map(set, sales.pairs)
    assert (sales.summary.time, list(sales.summary.later)) == ("sold", ["price", "quick"])
    options = claims.summary.provenance.options
    assert (options["exposure"], options["monotone"]) == ("years", {"size": "increasing"})


def test_a_format_2_recommender_lists_what_it_did_when_it_was_saved():
    listed = nudgenet.load(FORMAT_2 / "films.nudge").recommend({"movieId": [0, 8, 17]}, top=5)
    assert_frame_equal(
        listed, pl.read_csv(FORMAT_2 / "films.csv"), rel_tol=1e-4, check_dtypes=False
    )
