"""The server's requests, as the page makes them."""

import base64
import gzip
import io
import socket
import time
import uuid
import zipfile
from pathlib import Path

import httpx
import numpy as np
import polars as pl
import pytest

import nudgenet
from nudgenet.examples.tables import films, houses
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
        self.file = None

    def ask(self, action, message=None):
        sent = {"content": "null"} if message is None else {"json": message}
        return self.client.post(f"{self.path}/{action}", **sent).json()

    def setup(self, changes):
        return SETUP | {"file": self.file} | changes

    def open(self, **changes):
        return self.ask("open", self.setup({"table": "own"} | changes))

    def fit(self, **changes):
        return self.ask("fit", self.setup({"table": "own"} | changes))

    def wait_until(self, is_ready):
        while not (is_ready(progress := self.ask("progress")) or progress["stage"] == "stopped"):
            time.sleep(0.02)
        return progress

    def download(self, kind):
        return self.client.get(f"{self.path}/download/{kind}")

    def build(self, **changes):
        return self.ask("build", {"setup": self.setup(changes), "view": {"learning_rate": 0.1}})

    def train(self, **changes):
        return self.ask("train", TRAIN | changes)

    def upload(self, name, content):
        sent = self.client.post(f"{self.path}/upload", params={"name": name}, content=content)
        self.file = sent.json().get("file")
        return sent.json()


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
    targets = ["height"] if table == "own" else None
    before = tab.build(table=table, targets=targets, hidden=[8, 8], activation="silu")["frame"]
    after = tab.train(epochs=20)
    assert after["frame"]["losses"]["test"] < 0.8 * before["losses"]["test"]
    assert [each["epoch"] for each in after["losses"]] == list(range(1, 21))


def test_a_feature_makes_a_hidden_layer_needless(tab):
    tab.build(table="xor", noise=0, hidden=[], inputs=["x·y"])
    assert float(tab.train(epochs=20)["frame"]["score"]["figure"].removesuffix("%")) > 95


def test_numbers_can_be_treated_as_classes(tab):
    columns = {"table": "houses", "inputs": ["size"], "targets": ["bedrooms"]}
    outputs = tab.build(**columns, kinds={"bedrooms": "category"})["scene"]["outputs"]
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
    tab.train(batch_size=7, optimizer="sgd", weight_decay=0.01, l1=0.001)
    tab.ask("set_weight", {"layer": 0, "neuron": 1, "source": None, "value": -2})
    tab.train()
    rows = tab.train(learning_rate=0.01)["frame"]["rows"]

    home = tab.ask("take_home")
    Path("downloaded.nudge").write_bytes(tab.download("network").content)
    predicted = nudgenet.load("downloaded.nudge").predict(table)
    for row in rows:
        for target, shown in zip(targets, row["predicted"], strict=True):
            value = predicted[f"predicted_{target}"][row["number"] - 1]
            assert value == pytest.approx(shown, 1e-5) if target == "price" else str(value) == shown

    Path(home["file_name"]).write_text("A trained model")
    exec(home["python"], {})
    assert Path(home["file_name"]).read_text() == "A trained model"
    assert nudgenet.load("it_s_here_playground_2.nudge").predict(table).equals(predicted)


def test_two_tabs_do_not_disturb_each_other(client):
    alone, first, second = Tab(client), Tab(client), Tab(client)
    alone.build()
    first.build()
    second.upload("other.csv", untidy_table().write_csv())
    second.build(table="own", targets=["price"])
    second.train()
    assert first.train() == alone.train()
    assert first.open()["name"] == "given.csv"


def test_a_closed_tab_is_forgotten(tab):
    tab.build()
    tab.ask("close")
    assert "no longer has" in tab.train()["error"]["problem"]


def test_divergence_keeps_the_last_sound_weights(tab):
    before = tab.build(table="slope", activation="identity")["frame"]
    after = tab.train(optimizer="sgd", learning_rate=10)
    assert after["frame"] == before
    assert tab.train()["trouble"] == after["trouble"]
    assert "diverged. With a learning rate of 10" in after["trouble"]["problem"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"hidden": [13]}, "cannot use that value"),
        ({"hidden": [2] * 7}, "cannot use that value"),
        ({"activation": "cube"}, "cannot use that value"),
        ({"inputs": []}, "tick at least one"),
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
    assert message in tab.build(**changes)["error"]["problem"]
    assert tab.train()["frame"]["epoch"] == 5


@pytest.mark.parametrize("content", [b"", b"only\n1\n2\n", bytes(range(256))])
def test_a_bad_upload_is_named_as_the_user_knows_it(tab, content):
    tab.upload("mine.csv", content)
    error = tab.open()["error"]["problem"]
    assert "mine.csv" in error
    assert "-nudgenet" not in error


def test_a_large_upload_is_refused(tab):
    chunks = (b"1" * 10**6 for _ in range(MAX_UPLOAD_BYTES // 10**6 + 1))
    assert "up to 200 MB" in tab.upload("big.csv", chunks)["error"]["problem"]


def test_a_small_upload_that_unpacks_to_a_vast_one_is_refused(tab):
    block, n_blocks = b"1\n" * 500_000, MAX_UNPACKED_BYTES // 10**6 + 1
    parquet, workbook = io.BytesIO(), io.BytesIO()
    pl.select(a=pl.repeat(True, MAX_UNPACKED_BYTES // 8 + 1)).write_parquet(parquet)
    with zipfile.ZipFile(workbook, "w") as archive:
        archive.writestr("xl/workbook.xml", block)
        archive.infolist()[0].file_size *= n_blocks
    for name, content in (
        ("vast.csv.gz", gzip.compress(block) * n_blocks),
        ("vast.parquet", parquet.getvalue()),
        ("vast.xlsx", workbook.getvalue()),
    ):
        tab.upload(name, content)
        assert f"{name} unpacks to more than 1 GB" in tab.open()["error"]["problem"]


def test_a_warning_lasts_as_long_as_its_cause(tab):
    rows = "".join(f"{n % 7},{n * n % 11},{n % 3}\n" for n in range(40))
    tab.upload("mine.csv.gz", gzip.compress(f"a,b,c\n1,2,1\n,,\n3,,1\n{rows}".encode()))
    [of_file] = tab.open()["warnings"]
    assert of_file["problem"].startswith("mine.csv.gz: left out 1 empty row")
    for hidden in ([2], [3]):
        [of_target] = tab.build(table="own", targets=["b"], hidden=hidden)["scene"]["warnings"]
        assert "'b'" in of_target["problem"]
    assert tab.build(table="own", targets=["a"])["scene"]["warnings"] == []


def test_a_workbook_names_the_sheet_that_was_read_or_offers_the_others(tab, workbook):
    book = workbook(Notes=[["Hello"]], Sales=[["a", "b"], [1, 2], [3, 5], [4, 9]], More=[["x"]])
    tab.upload("book.xlsx", book.read_bytes())
    assert tab.open()["sheet"] == "Sales"
    refusal = tab.open(reading={"sheet": "More"})["error"]
    assert refusal["options"]["sheet"] == ["Notes", "Sales", "More"]


@pytest.mark.parametrize(
    ("setup", "settings", "cause"),
    [
        ({"activation": "silu"}, {"learning_rate": 10}, "rate"),
        ({"activation": "tanh"}, {"learning_rate": 10}, "rate"),
        ({"activation": "relu"}, {"learning_rate": 3, "optimizer": "sgd"}, "rate"),
        ({"hidden": []}, {"learning_rate": 10}, "rate"),
        ({"activation": "relu"}, {"l1": 1}, "penalty"),
        ({"table": "xor", "hidden": []}, {}, None),  # Too small to learn, but unharmed.
        ({"activation": "sigmoid"}, {"learning_rate": 0.001, "optimizer": "sgd"}, None),
    ],
)
def test_a_wrecked_network_is_told_from_a_weak_one(tab, setup, settings, cause):
    tab.build(**{"table": "spiral", "hidden": [8, 8]} | setup)
    assert (tab.train(epochs=20, **settings)["trouble"] or {}).get("cause") == cause


@pytest.mark.parametrize("bends", [False, True])
def test_huber_moves_less_than_mse_and_more_than_mae_whichever_sale_is_dragged(tab, bends):
    points = tab.ask("scatter", SETUP)["points"]
    for index, (size, _) in enumerate(points):
        for price in (50_000, 950_000):
            dragged = [*points[:index], [size, price], *points[index + 1 :]]
            fits = tab.ask("compare", {"bends": bends, "points": dragged})
            assert fits["mae"]["moved"] < fits["huber"]["moved"] < fits["mse"]["moved"]


def test_the_real_model_takes_every_kind_of_column_and_writes_a_workbook(tab, tmp_path):
    table, book = untidy_table().with_columns(note=pl.lit("=1+cmd()")), io.BytesIO()
    tab.upload("untidy.csv", table.write_csv(separator=";", decimal_comma=True))
    tab.fit(targets=["price", "grade"], ignore=["sold"])
    summary = tab.wait_until(lambda progress: progress["stage"] == "finished")["summary"]
    assert ["sold", "left out", "you asked to ignore it"] in summary["columns"]
    (tmp_path / "m.nudge").write_bytes(tab.download("model").content)
    model = nudgenet.load(tmp_path / "m.nudge")

    fields = tab.ask("ask", {"row": 2})["fields"]
    assert [each["kind"] for each in fields] == ["number", "category", "date", "text"]
    row = {"size": 61.125, "shop": None, "day": "2025-03-04T00:00", "tags": "red|old"}
    price, grade = tab.ask("ask", {"row": 2, "changes": row})["answers"]
    expected = model.predict(row).row(0, named=True)
    assert float(price["prediction"]) == pytest.approx(expected["predicted_price"], abs=0.05)
    assert grade["title"] == f"chance that grade is {expected['predicted_grade']}"

    table.write_excel(book)
    tab.upload("new.xlsx", book.getvalue())
    assert tab.ask("predict", {"file": tab.file})["name"] == "new_predicted.xlsx"
    priced = pl.read_excel(tab.download("predictions").content)
    np.testing.assert_allclose(priced["predicted_price"], model.predict(table)["predicted_price"])
    assert priced["note"][0] == "=1+cmd()"


def test_stopping_keeps_the_best_model_so_far_of_every_row(tab):
    tab.upload("long.csv", houses(150_000).write_csv())
    tab.fit(targets=["price"])
    tab.ask("stop")
    assert tab.ask("progress") == {
        "stage": "stopped",
        "done": None,
        "summary": None,
        "failure": None,
    }
    tab.fit(targets=["price"])
    tab.wait_until(lambda progress: progress["done"])
    tab.ask("stop")
    summary = tab.wait_until(lambda progress: progress["summary"])["summary"]
    tab.ask("close")
    assert summary["is_cut_short"]
    assert "150,000 rows" in summary["headline"]


def test_a_table_that_training_refuses_is_explained(tab):
    tab.upload("films.csv", films(60).write_csv())
    tab.fit(targets=["title"])
    failure = tab.wait_until(lambda progress: progress["failure"])["failure"]
    assert failure["options"] == {"kinds": {"title": "number"}}


def test_a_long_table_is_sampled(tab):
    tab.upload("long.csv", untidy_table(7000).select("size", "sold").write_csv())
    scene = tab.build(table="own", targets=["sold"])["scene"]
    assert (scene["n_training"], scene["n_test"]) == (4000, 1000)


@pytest.mark.parametrize(
    "headers", [{"Host": "example.com"}, {"Origin": "http://example.com"}, {"Origin": "null"}]
)
def test_a_foreign_host_or_origin_is_refused(client, headers):
    assert client.get("", headers=headers).status_code == 403
    assert client.get("api/tab/download/model", headers=headers).status_code == 403
    assert client.post("api/tab/close", headers=headers).status_code == 403


def test_only_the_page_is_served(client):
    assert client.get("main.js").headers["content-type"].startswith("text/javascript")
    assert client.get("server.py").status_code == 404
    assert client.get("..%2fserver.py").status_code == 404


def test_a_port_in_use_is_explained(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is not free" in run("playground", "--port", port, code=2).err
