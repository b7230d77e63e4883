"""What `export` says to feed, for columns whose text `predict` converts."""

import numpy as np
import onnxruntime
import pytest

import nudgenet
from nudgenet.errors import recording_warnings

QUICK = {"target": "y", "effort": "fast", "epochs": 3, "members": 1}


def run_graph(path, **inputs):
    return onnxruntime.InferenceSession(path).run(["predicted_y"], inputs)[0]


@pytest.mark.parametrize(
    ("dress", "cell", "fed", "note", "is_warned"),
    [
        ("{} kg".format, "9000 g", 9, "in kg", True),
        (lambda n: f"{n}%" if n % 3 else f"{n}", "45%", 45, "90% is 90", True),
        (lambda n: f"({n}.00)" if n % 9 else "-", "-", 0, "a dash is 0", True),
        ("{}%".format, "45%", 0.45, "90% is 0.9", False),
        ("${}".format, "$45", 45, "in $", False),
    ],
)
def test_export_says_how_to_feed_a_unit(tmp_path, dress, cell, fed, note, is_warned):
    numbers = np.random.default_rng(0).integers(1, 90, 200)
    model = nudgenet.train({"x": list(map(dress, numbers)), "y": numbers / 7}, **QUICK)
    with recording_warnings() as heard:
        feeds = nudgenet.export(model, path := tmp_path / "model.onnx")
    assert feeds["x"].endswith(note)
    assert [(each.cause, each.column) for each in heard] == [("feed", "x")] * is_warned
    expected = model.predict({"x": cell}).item()
    assert run_graph(path, x=np.array([fed], float)) == pytest.approx([expected], abs=1e-3)
