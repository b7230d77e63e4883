"""Vector widths and the disk cache. Each run is a new process, since each must compile afresh."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import nudgenet
from nudgenet.engine.cpu.host import VECTOR_UNITS

NOTICES = "import logging; logging.basicConfig(level='INFO')\n"
SMALL_JOB = NOTICES + "import nudgenet; print(nudgenet.losses.mse([3], [1]))"
SINGLE_PRECISION_JOB = f"""{NOTICES}
import numpy as np
from nudgenet.engine import Head, row_losses

print(row_losses([Head("mse", 0)], *np.float32([[[3]], [[1]], [[1]]])).item())
"""
TRAINING = """
import nudgenet
from nudgenet.examples.tables import FILM_TARGETS, films

table = films(300)
model = nudgenet.train(table, FILM_TARGETS, members=1, epochs=4, hidden=[65, 17])
weights = model.members[0].parameters.tolist()
predictions = model.predict(table).drop("predicted_liked").rows()
"""


@pytest.mark.parametrize("unit", VECTOR_UNITS)
def test_products_match_numpy_at_every_width(unit, python, tmp_path):
    # A processor with no known vector unit must come to the portable width by itself.
    unknown = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUDGENET_VECTORS": ""}
    forced = unknown if unit == "portable" else {"NUDGENET_VECTORS": unit}
    probe = Path(__file__).with_name("product_probe.py")
    assert python(probe, NUDGENET_CACHE=tmp_path, **forced).out.strip() == unit


def test_training_agrees_between_widths_and_exactly_between_fresh_and_cached(python, tmp_path):
    script = f"{NOTICES}{TRAINING}import json; print(json.dumps([weights, predictions]))"
    fresh, cached = (
        python("-c", script, NUDGENET_CACHE=tmp_path, NUDGENET_VECTORS="portable") for _ in range(2)
    )
    assert fresh.err.count("Compiling") == 1
    assert "Compiling" not in cached.err
    assert fresh.out == cached.out

    here = {}
    exec(TRAINING, here)
    np.testing.assert_allclose(json.loads(fresh.out)[1], here["predictions"], rtol=1e-3, atol=1e-4)


def compiles(python, **environment):
    outcome = python("-c", SMALL_JOB, **environment)
    assert outcome.out.strip() == "4.0"
    return "Compiling" in outcome.err


def test_nowhere_to_write_costs_only_compile_time(python, tmp_path):
    (tmp_path / "file").touch()
    assert compiles(python, NUDGENET_CACHE=tmp_path / "file" / "cache")


def zeroed_block(stored):
    middle = len(stored) // 8192 * 4096
    return stored[:middle] + bytes(4096) + stored[middle + 4096 :]


def test_a_damaged_cache_is_replaced(python, tmp_path):
    assert compiles(python, NUDGENET_CACHE=tmp_path)
    [path] = tmp_path.rglob("*.kernel")
    for damage in (zeroed_block, lambda stored: stored[:100]):
        path.write_bytes(damage(path.read_bytes()))
        assert compiles(python, NUDGENET_CACHE=tmp_path)
    assert not compiles(python, NUDGENET_CACHE=tmp_path)


@pytest.mark.skipif(sys.platform == "win32", reason="It has no limit on a file's size.")
def test_a_kernel_that_could_not_be_written_whole_is_compiled_again(python, tmp_path):
    """With the same kernel cached at another precision, which must not be taken for it."""
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))\n"
    assert compiles(python, NUDGENET_CACHE=tmp_path)
    for start, is_compiled in ((limit, True), ("", True), ("", False)):
        outcome = python("-B", "-c", start + SINGLE_PRECISION_JOB, NUDGENET_CACHE=tmp_path)
        assert (outcome.out.strip(), "Compiling" in outcome.err) == ("4.0", is_compiled)
    assert not compiles(python, NUDGENET_CACHE=tmp_path)


def test_the_cache_lives_outside_the_package_and_notices_any_change_to_it(python, tmp_path):
    package = shutil.copytree(Path(nudgenet.__file__).parent, tmp_path / "nudgenet")
    files = set(package.rglob("*"))
    environment = {
        "NUDGENET_CACHE": tmp_path / "cache",
        "PYTHONPATH": tmp_path,
        "PYTHONDONTWRITEBYTECODE": 1,
    }
    assert compiles(python, **environment)
    with (package / "engine" / "cpu" / "vectors.py").open("a") as helpers:
        helpers.write("# An upgrade.\n")
    assert compiles(python, **environment)
    assert set(package.rglob("*")) == files
