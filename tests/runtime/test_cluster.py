"""A real Dask cluster: two worker processes on loopback."""

import io
import os
import pickle
import socket

import dask
import polars as pl
import psutil
import pytest
from distributed import Client, LocalCluster
from polars.testing import assert_frame_equal
from sklearn.base import clone

import nudgenet
from nudgenet import NudgeError, NudgeWarning
from nudgenet.io import delimited
from nudgenet.model.file import to_bytes
from nudgenet.training.member import Member

QUICK = {"target": "y", "epochs": 6, "members": 5}


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


def test_the_workers_train_the_same_model(client, shops, short_slices, monkeypatch):
    expected = to_bytes(nudgenet.train(shops(), **QUICK))
    monkeypatch.delattr(Member, "advance")  # From this process only.
    assert to_bytes(nudgenet.train(shops(), **QUICK, client=client)) == expected


def test_a_killed_worker_changes_nothing(client, shops, short_slices):
    process_ids = list(client.run(os.getpid).values())

    def kill_workers(progress):
        if process_ids and progress.done > 0.7 / len(process_ids):
            psutil.Process(process_ids.pop()).kill()

    model = nudgenet.train(shops(), **QUICK, client=client, progress=kill_workers)
    assert not process_ids
    assert to_bytes(model) == to_bytes(nudgenet.train(shops(), **QUICK))


def test_the_workers_read_a_large_file_themselves(
    client, shops, small_memory, tmp_path, monkeypatch
):
    shops().write_csv(path := tmp_path / "shops.csv")
    shops().with_columns(shop=pl.lit("moon")).write_csv(new := tmp_path / "new.csv")
    model = nudgenet.train(path, **QUICK)
    with (
        pytest.warns(NudgeWarning, match="moon"),
        pytest.warns(NudgeWarning, match="100% of 'shop' are new"),
    ):
        predicted, scores = model.predict(new), model.evaluate(new)
    monkeypatch.delattr(delimited, "read_rows")  # From this process only.
    assert to_bytes(nudgenet.train(path, **QUICK, client=client)) == to_bytes(model)
    with pytest.warns(NudgeWarning, match="moon"):
        assert_frame_equal(model.predict(new, client=client), predicted)
    with (
        pytest.warns(NudgeWarning, match="moon"),
        pytest.warns(NudgeWarning, match="100% of 'shop' are new"),
    ):
        assert model.evaluate(new, client=client) == scores
    assert nudgenet.drift(model, new, client=client)["drifted"].to_list() == [False, False, True]


def test_the_commands_take_a_schedulers_address(client, shops, small_memory, run, tmp_path):
    shops().write_csv(table := tmp_path / "shops.csv")
    path, remote = tmp_path / "model.nudge", ("--scheduler", client.scheduler.address)
    run("train", table, "--target", "y", "--effort", "fast", "-o", path, *remote)
    printed = pl.read_csv(io.StringIO(run("predict", path, table, *remote).out))
    assert_frame_equal(printed.select("predicted_y"), nudgenet.load(path).predict(shops()))
    assert "--client" not in run("train", "--help").out


def test_tuning_runs_on_the_workers(client, shops, monkeypatch):
    monkeypatch.delattr(Member, "advance")
    model, trials = nudgenet.tune(shops(1000), "y", effort="fast", time_limit=3, client=client)
    assert not trials["default"].all()
    assert model.evaluate(shops(seed=1))["y"]["rmse"] < 0.4


def test_an_error_on_a_worker_reaches_the_user(client, base_table):
    with pytest.raises(NudgeError, match="diverged"):
        nudgenet.train(base_table, "y", optimizer="sgd", learning_rate=1e6, client=client)


def test_an_estimator_with_a_client_can_be_cloned_and_pickled(client, base_table):
    X, y = base_table.drop("y"), base_table["y"]
    estimator = clone(nudgenet.NudgeRegressor(effort="fast", client=client))
    assert estimator.client is client
    restored = pickle.loads(pickle.dumps(estimator.fit(X, y)))
    assert restored.client == client.scheduler.address
    assert restored.score(X, y) > 0.99


def test_a_scheduler_that_does_not_answer_is_reported(base_table):
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": 0.2}):
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(NudgeError, match="Cannot reach a Dask scheduler"):
            nudgenet.train(base_table, "y", client=f"tcp://127.0.0.1:{silent.getsockname()[1]}")
    with pytest.raises(NudgeError, match="client must be"):
        nudgenet.train(base_table, "y", client=8786)


def test_a_time_limit_is_kept_when_no_worker_is_up(base_table):
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster,
        pytest.raises(NudgeError, match="no worker up by the time limit"),
    ):
        nudgenet.train(base_table, "y", client=cluster.scheduler_address, time_limit=0.3)
