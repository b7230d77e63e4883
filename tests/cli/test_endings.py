"""However a command ends, it leaves no traceback and no litter."""

import json
import signal
import subprocess
import sys
import time

import polars as pl
import pytest

import nudgenet

posix_only = pytest.mark.skipif(
    sys.platform == "win32", reason="It needs POSIX signals and limits."
)
PREDICT = [sys.executable, "-m", "nudgenet", "predict", "m.nudge", "many.csv"]


@pytest.fixture(scope="module")
def model(base_table):
    return nudgenet.train(base_table, "y", effort="fast", epochs=1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, model, base_table):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    model.save("m.nudge")
    pl.concat([base_table] * 50).write_csv("many.csv")
    yield
    assert {path.name for path in tmp_path.iterdir()} == {"m.nudge", "many.csv"}


@posix_only
@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_closed_pipe_ends_it_quietly(options):
    with subprocess.Popen(PREDICT + options, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        assert run.stdout.readline()
        run.stdout.close()
        assert run.stderr.read() == b""


@posix_only
@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet", "out.jsonl.gz"])
def test_a_disk_that_takes_no_more_is_one_line_of_error(run, name):
    import resource

    run("predict", "m.nudge", "many.csv")  # Whatever is to be compiled is now cached.
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9000, {usual[1]}))"
    script = f"{limit}; from nudgenet.cli import main; main()"
    command = [sys.executable, "-B", "-c", script, *PREDICT[3:], "-o", name]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert done.stderr.startswith(f"Error: Cannot write {name}: ")


@posix_only
def test_termination_removes_temporary_files(tmp_path):
    with subprocess.Popen([*PREDICT, "-o", "out.xlsx"]) as run:
        while run.poll() is None and not any(tmp_path.glob("nudgenet-*/*")):
            time.sleep(0.01)
        run.terminate()
    assert run.returncode == 128 + signal.SIGTERM


def test_json_has_null_for_what_is_not_finite(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "odd.parquet"
    row = {"a": 0.0, "b": 0.0, "c": 0.0, "odd": float("nan"), "far": [[float("inf")]]}
    pl.DataFrame(row).write_parquet(path)
    (printed,) = json.loads(run("predict", "m.nudge", path, "--json").out)
    assert (printed["odd"], printed["far"]) == (None, [None])
