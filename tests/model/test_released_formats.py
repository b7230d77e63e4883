"""A model saved in a released format must open, whole, for ever. Never regenerate these files.

The model was trained on synthetic films, with every kind of input and of target.
"""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import nudgenet

FORMAT_1 = Path(__file__).parent / "format_1"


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
