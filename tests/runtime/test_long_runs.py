"""Time limits, interruptions and checkpoints. The clock is one that ticks with each slice."""

import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest

import nudgenet
from nudgenet import NudgeError, NudgeWarning
from nudgenet.model.file import to_bytes
from nudgenet.runtime import budget, checkpoint, runner
from nudgenet.training.member import Member

pytestmark = pytest.mark.usefixtures("short_slices")
QUICK = {"target": "y", "epochs": 6, "members": 6}


class Crash(Exception):
    pass


@pytest.fixture
def clock(monkeypatch):
    """A second passes for each 1,000 rows that a network trains on."""
    clock, advance = SimpleNamespace(now=0.0, per_row=1e-3), Member.advance

    def ticking(member, fold, n_steps):
        before = member.schedule.rows_done
        advance(member, fold, n_steps)
        clock.now += (member.schedule.rows_done - before) * clock.per_row
        return member

    monkeypatch.setattr(Member, "advance", ticking)
    for module in (budget, runner, checkpoint):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


def assert_finished(model, table, rmse):
    assert model.evaluate(table)["y"]["rmse"] < rmse
    bounds = model.predict(table, interval=0.9)
    assert 0.83 < table["y"].is_between(bounds["low_y"], bounds["high_y"]).mean() < 0.97


@pytest.mark.parametrize(("n_rows", "effort"), [(500, "balanced"), (6000, "fast")])
def test_a_time_limit_is_kept_and_used(shops, clock, n_rows, effort):
    model = nudgenet.train(
        shops(n_rows), "y", epochs=10_000, effort=effort, time_limit=80, threads=1
    )
    assert 72 < clock.now <= 80
    assert_finished(model, shops(seed=1), 0.5 if n_rows == 500 else 0.16)


def test_a_limit_can_end_training_in_its_first_epoch(shops, clock):
    model = nudgenet.train(shops(60_000), "y", effort="fast", time_limit=40, threads=1)
    assert clock.now <= 40
    assert [len(each.training) for each in model.summary.history] in ([1], [1, 1])
    assert_finished(model, shops(seed=1), 0.4)


def test_only_a_limit_that_is_reached_changes_the_model(shops, clock):
    whole = nudgenet.train(shops(3000), **QUICK, threads=1)
    needed = clock.now
    ample = nudgenet.train(shops(3000), **QUICK, threads=1, time_limit=1.05 * needed)
    assert to_bytes(ample) == to_bytes(whole)
    assert (
        len(nudgenet.train(shops(3000), **QUICK, threads=1, time_limit=0.9 * needed).members) == 5
    )


def test_a_limit_that_reading_uses_up_warns(base_table):
    with pytest.warns(NudgeWarning) as heard:
        model = nudgenet.train(base_table, "y", time_limit=1e-9)
    assert "used up time_limit" in str(heard[0].message)
    assert np.isfinite(model.predict(base_table)["predicted_y"].to_numpy()).all()


@pytest.mark.parametrize("share", [0.3, 0.9])
def test_a_watcher_can_end_training(shops, stop_at, share):
    model = nudgenet.train(shops(), **QUICK, progress=stop_at(share))
    assert_finished(model, shops(seed=1), 0.5)


@pytest.mark.parametrize("case", ["race", "finalists", "folds", "file", "further", "stopped"])
def test_a_resumed_run_ends_with_the_same_model(shops, stop_at, clock, tmp_path, request, case):
    table, path, options = shops(500 if case == "folds" else 3000), tmp_path / "run.ckpt", QUICK
    clock.per_row = 1e-4
    if case == "file":
        request.getfixturevalue("small_memory")
        table.write_csv(table := tmp_path / "table.csv")
    if case == "further":
        options = QUICK | {"start_from": nudgenet.train(shops(3000, seed=1), **QUICK)}
    clock.now = 0
    expected = to_bytes(nudgenet.train(table, **options))
    whole_run, share = clock.now, 0.4 if case in ("race", "folds", "stopped") else 0.85
    if case == "stopped":
        nudgenet.train(table, **options, checkpoint=path, progress=stop_at(share))
    else:
        with pytest.raises(Crash):
            nudgenet.train(table, **options, checkpoint=path, progress=stop_at(share, Crash))
    clock.now = 0
    assert to_bytes(nudgenet.train(table, **options, checkpoint=path, threads=1)) == expected
    assert clock.now < 0.8 * whole_run
    assert not path.exists()


def test_a_checkpoint_serves_only_its_own_run(shops, stop_at, tmp_path):
    path = tmp_path / "run.ckpt"
    nudgenet.train(shops(), **QUICK, checkpoint=path, progress=stop_at(0.3))
    kept, changed = path.read_bytes(), shops()
    changed[5, "a"] = 0.0
    for table, options in ((changed, {}), (shops(), {"seed": 1}), (shops(), {"dropout": 0.1})):
        with pytest.raises(NudgeError, match="another table, other settings"):
            nudgenet.train(table, **QUICK, **options, checkpoint=path)
    assert path.read_bytes() == kept


@pytest.mark.parametrize("damage", ["text", "cut", "pickle", "rows"])
def test_a_damaged_checkpoint_is_refused_and_left_alone(shops, stop_at, tmp_path, damage):
    path = tmp_path / "run.npz"
    nudgenet.train(shops(), **QUICK, checkpoint=path, progress=stop_at(0.3))
    with np.load(path) as saved:
        arrays = dict(saved)
    if damage in ("text", "cut"):
        path.write_bytes(b"a,b\n1,2\n" if damage == "text" else path.read_bytes()[:-100])
    else:
        rows = np.array([10**9], object if damage == "pickle" else int)
        np.savez(path, **arrays | {"0/0/rows_left": rows})
    kept = path.read_bytes()
    with pytest.raises(NudgeError, match="is damaged, or is not a checkpoint"):
        nudgenet.train(shops(), **QUICK, checkpoint=path)
    assert path.read_bytes() == kept


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process there.")
def test_ctrl_c_saves_the_best_model_so_far(shops, tmp_path):
    shops().write_csv(tmp_path / "shops.csv")
    command = (
        "-m nudgenet train shops.csv --target y --epochs 100000 --effort fast --checkpoint run"
    )
    with subprocess.Popen(
        [sys.executable, *command.split()], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            while process.poll() is None and not (tmp_path / "run").exists():
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            assert "Saved the best model so far" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 130
    assert (tmp_path / "run").exists()
    assert nudgenet.load(tmp_path / "shops.nudge").summary.validation["y"].beats_guessing


@pytest.mark.parametrize("option", [{"time_limit": 5}, {"checkpoint": "a"}, {"start_from": "a"}])
def test_comparing_losses_refuses_what_it_would_ignore(base_table, option):
    with pytest.raises(NudgeError, match="compare_losses does not take"):
        nudgenet.compare_losses(base_table, "y", **option)
