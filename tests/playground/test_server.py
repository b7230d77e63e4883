"""The server's requests, as the page makes them."""

import base64
import gzip
import io
import socket
import uuid
import zipfile
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import pytest

import nudgenet
from nudgenet.playground.messages import MAX_UNPACKED_BYTES, MAX_UPLOAD_BYTES
from nudgenet.playground.points import PATTERNS

SETUP = {
    "table": "xor",
    "noise": 0.1,
    "test_share": 0.2,
    "hidden": [4],
    "activation": "tanh",
    "loss": "mse",
    "seed": 0,
}
TRAIN = {
    "epochs": 5,
    "learning_rate": 0.03,
    "batch_size": 16,
    "optimizer": "adamw",
    "weight_decay": 0,
}


@pytest.fixture(scope="module")
def client(address):
    with httpx.Client(base_url=address, trust_env=False, timeout=60) as opened:
        yield opened


class Tab:
    def __init__(self, client):
        self.client, self.path = client, f"api/{uuid.uuid4()}"

    def ask(self, action, message=None):
        sent = {"content": "null"} if message is None else {"json": message}
        return self.client.post(f"{self.path}/{action}", **sent).json()

    def build(self, **changes):
        return self.ask("build", {"setup": SETUP | changes, "view": {"learning_rate": 0.1}})

    def train(self, **changes):
        return self.ask("train", TRAIN | changes)

    def upload(self, name, content):
        return self.client.post(
            f"{self.path}/upload", params={"name": name}, content=content
        ).json()


@pytest.fixture
def tab(client):
    return Tab(client)


def untidy_table(n_rows=120):
    rng = np.random.default_rng(0)
    size, shop = rng.normal(50, 10, n_rows).round(2), rng.choice(["a", "b", "c"], n_rows)

    def with_gaps(values):
        return [None if rng.random() < 0.2 else each for each in values.tolist()]

    return pl.DataFrame(
        {
            "size": with_gaps(size),
            "shop": with_gaps(shop),
            "day": np.datetime64("2024-01-01") + rng.integers(0, 900, n_rows),
            "tags": rng.choice(["red|big", "red|small", "blue|big", "blue|small|old"], n_rows),
            "sold": (size > 50).astype(int),
            "grade": with_gaps(np.where(size > 55, "high", np.where(size > 45, "mid", "low"))),
            "price": with_gaps((size * 3 + (shop == "a") * 20).round(1)),
        }
    )


@pytest.mark.parametrize("table", [*PATTERNS, "houses", "films", "own"])
def test_every_table_on_offer_is_learned(tab, table):
    before = tab.build(table=table, hidden=[8, 8], activation="silu")["frame"]
    assert tab.train(epochs=20)["frame"]["test_loss"] < 0.8 * before["test_loss"]


def test_a_feature_makes_a_hidden_layer_needless(tab):
    tab.build(table="xor", noise=0, hidden=[], inputs=["x·y"])
    assert tab.train(epochs=20)["frame"]["accuracy"] > 0.95


def test_numbers_can_be_treated_as_classes(tab):
    columns = {"table": "houses", "inputs": ["size"], "targets": ["bedrooms"]}
    assert tab.build(**columns)["scene"]["may_be_classes"] == ["bedrooms"]
    outputs = tab.build(**columns, classes=["bedrooms"])["scene"]["outputs"]
    assert outputs[:2] == ["bedrooms = 1", "bedrooms = 2"]
    assert "kinds={'bedrooms': 'class'}" in tab.ask("take_home")["python"]


def test_the_surface_lies_under_the_points_that_it_predicts(tab):
    points = np.array(tab.build(table="xor", noise=0)["plot"]["points"])
    surface = np.frombuffer(base64.b64decode(tab.train(epochs=20)["frame"]["surface"][0]), np.uint8)
    side = round(surface.size**0.5)
    across, up = (points[:, :2].T * side).astype(int)
    is_orange = surface.reshape(side, side)[side - 1 - up, across] > 127
    assert np.mean(is_orange == points[:, 2]) > 0.95


@pytest.mark.parametrize(
    ("inputs", "targets"),
    [
        (["size", "shop", "day", "tags"], ["sold", "grade", "price"]),
        (["day"], ["price"]),
        (["tags"], ["grade"]),
    ],
)
@pytest.mark.filterwarnings("ignore:Left out .* with no usable value")
def test_the_model_and_the_python_match_the_page(tab, inputs, targets, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = untidy_table()
    table.write_csv("it's here.csv")
    tab.upload("it's here.csv", Path("it's here.csv").read_bytes())
    tab.build(table="own", inputs=inputs, targets=targets, loss="huber")
    tab.train()
    tab.ask("step", {"example": 3, "learning_rate": 0.1})
    tab.train(batch_size=7, optimizer="sgd", weight_decay=0.01)
    tab.ask("set_weight", {"layer": 0, "neuron": 1, "source": None, "value": -2})
    tab.train()
    rows = tab.train(learning_rate=0.01)["frame"]["rows"]

    home = tab.ask("take_home")
    Path("downloaded.nudge").write_bytes(base64.b64decode(home["model"]))
    predicted = nudgenet.load("downloaded.nudge").predict(table)
    for row in rows:
        for target, shown in zip(targets, row["predicted"], strict=True):
            value = predicted[f"predicted_{target}"][row["number"] - 1]
            assert value == pytest.approx(shown, 1e-5) if target == "price" else str(value) == shown

    exec(home["python"], {})
    assert nudgenet.load("it_s_here.nudge").predict(table).equals(predicted)


def test_two_tabs_do_not_disturb_each_other(client):
    alone, first, second = Tab(client), Tab(client), Tab(client)
    alone.build()
    first.build()
    second.upload("other.csv", untidy_table().write_csv())
    second.build(table="own")
    second.train()
    assert first.train() == alone.train()
    assert first.build(table="own")["scene"]["name"] == "given.csv"


def test_a_closed_tab_is_forgotten(tab):
    tab.build()
    tab.ask("close")
    assert "no longer has" in tab.train()["error"]


def test_divergence_keeps_the_last_sound_weights(tab):
    before = tab.build(table="slope", activation="identity")["frame"]
    after = tab.train(optimizer="sgd", learning_rate=10)
    assert after["frame"] == before
    assert tab.train()["divergence"] == after["divergence"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"hidden": [13]}, "1 to 12 neurons"),
        ({"hidden": [2] * 7}, "up to 6 hidden layers"),
        ({"activation": "cube"}, "activation must be"),
        ({"inputs": []}, "at least one input"),
        ({"targets": ["nope"]}, "no column 'nope'"),
        ({"table": "given.csv"}, "No table called"),
        ({"table": "own", "inputs": ["many"], "targets": ["size"]}, "40 inputs"),
        ({"table": "own", "inputs": ["size"], "targets": ["many"]}, "40 outputs"),
    ],
)
def test_a_refused_network_leaves_the_old_one(tab, changes, message):
    many = pl.Series("many", [f"kind{row % 40}" for row in range(200)])
    tab.upload("wide.csv", untidy_table(200).with_columns(many).write_csv())
    tab.build()
    assert message in tab.build(**changes)["error"]
    assert tab.train()["frame"]["epoch"] == 5


@pytest.mark.parametrize("content", [b"", b"only\n1\n2\n", bytes(range(256))])
def test_a_bad_upload_is_named_as_the_user_knows_it(tab, content):
    error = tab.upload("mine.csv", content)["error"]
    assert "mine.csv" in error
    assert "table.csv" not in error


def test_a_large_upload_is_refused(tab):
    assert "up to 20 MB" in tab.upload("big.csv", b"1" * (MAX_UPLOAD_BYTES + 1))["error"]


def test_a_small_upload_that_unpacks_to_a_vast_one_is_refused(tab):
    block, n_blocks = b"1\n" * 500_000, MAX_UNPACKED_BYTES // 10**6 + 1
    parquet, workbook = io.BytesIO(), io.BytesIO()
    pl.select(a=pl.repeat(True, MAX_UNPACKED_BYTES // 8 + 1)).write_parquet(parquet)
    with zipfile.ZipFile(workbook, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/workbook.xml", block * n_blocks)
    for name, content in (
        ("vast.csv.gz", gzip.compress(block) * n_blocks),
        ("vast.parquet", parquet.getvalue()),
        ("vast.xlsx", workbook.getvalue()),
    ):
        assert f"{name} unpacks to more than 200 MB" in tab.upload(name, content)["error"]


def test_a_tables_warnings_are_sent_once(tab):
    rows = "".join(f"{n % 7},{n * n % 11}\n" for n in range(40))
    tab.upload("mine.csv.gz", gzip.compress(f"a,b\n1,2\n,\n3,\n{rows}".encode()))
    of_file, of_target = tab.build(table="own")["warnings"]
    assert of_file.startswith("mine.csv.gz: left out 1 empty row")
    assert "'b'" in of_target
    assert tab.build(table="own", hidden=[2])["warnings"] == []


def test_a_long_table_is_sampled(tab):
    tab.upload("long.csv", untidy_table(7000).select("size", "sold").write_csv())
    scene = tab.build(table="own")["scene"]
    assert (scene["n_rows"], scene["n_training"], scene["n_test"]) == (7000, 4000, 1000)


@pytest.mark.parametrize(
    "headers", [{"Host": "example.com"}, {"Origin": "http://example.com"}, {"Origin": "null"}]
)
def test_a_foreign_host_or_origin_is_refused(client, headers):
    assert client.get("", headers=headers).status_code == 403
    assert client.post("api/tab/close", headers=headers).status_code == 403


def test_only_the_page_is_served(client):
    assert client.get("main.js").headers["content-type"].startswith("text/javascript")
    assert client.get("server.py").status_code == 404
    assert client.get("..%2fserver.py").status_code == 404


def test_a_port_in_use_is_explained(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is not free" in run("playground", "--port", port, code=2).err
