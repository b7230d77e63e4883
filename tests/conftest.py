"""Fixtures that tests of every part share."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest
import xlsxwriter

import nudgenet
from nudgenet.cli import main
from nudgenet.data import blocks, streaming
from nudgenet.io import partitions, parts
from nudgenet.runtime import budget


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def pytest_addoption(parser):
    parser.addoption(
        "--all-in-firefox",
        action="store_true",
        help="Run every playground test in Firefox too, and not only the main journey.",
    )
    parser.addoption(
        "--require-browser",
        action="store_true",
        help="Fail the browser tests, rather than skip them, when a browser is missing.",
    )


@pytest.fixture
def run(capfd, monkeypatch):
    """`run("predict", model, table)` runs the command in this process, and expects success.

    Pass the exit code that you expect instead as `code=`.
    """

    def run_command(*arguments, code=0):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["nudgenet", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        outcome = Outcome(ending.value.code or 0, *capfd.readouterr())
        assert outcome.code == code, outcome.err
        return outcome

    return run_command


@pytest.fixture(scope="session")
def python():
    """`python("-c", code, NAME=value)` runs a new interpreter, with these variables set."""

    def run_python(*arguments, **variables):
        done = subprocess.run(
            [sys.executable, *arguments],
            env=os.environ | {name: str(value) for name, value in variables.items()},
            capture_output=True,
            encoding=variables.get("PYTHONIOENCODING"),
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return Outcome(done.returncode, done.stdout, done.stderr)

    return run_python


@pytest.fixture(scope="session")
def base_table():
    """600 rows of normal `a`, `b` and `c`, with `y = 3a - 2b` plus noise of 0.1."""
    a, b, c, noise = np.random.default_rng(0).normal(size=(4, 600))
    return pl.DataFrame({"a": a, "b": b, "c": c, "y": 3 * a - 2 * b + 0.1 * noise})


@pytest.fixture(scope="module")
def playwright():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="module")
def browser(playwright, pytestconfig):
    """Headless Chromium: the one on PATH, or else Playwright's own."""
    chromium = playwright.chromium
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    path = path or chromium.executable_path
    if not Path(path).exists():
        give_up = pytest.fail if pytestconfig.getoption("require_browser") else pytest.skip
        give_up("No Chromium for the browser tests. Get one with: playwright install chromium")
    quiet = ["--disable-background-networking", "--disable-component-update", "--no-pings"]
    with chromium.launch(executable_path=path, args=quiet) as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A blank page. The test fails if a script on it throws, or logs an error."""
    errors = []
    with browser.new_page() as blank:
        blank.on("pageerror", lambda error: errors.append(str(error)))
        blank.on("console", lambda line: errors.append(line.text) if line.type == "error" else None)
        yield blank
    assert not errors


@pytest.fixture
def save(tmp_path):
    """`save(text)` writes a file exactly as given, and returns its path."""

    def save_file(content, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        return path

    return save_file


@pytest.fixture
def read_text(save):
    """`read_text(text)` is the file's typed columns, as lists."""
    return lambda text, **options: nudgenet.read(save(text), **options).to_dict(as_series=False)


@pytest.fixture
def workbook(tmp_path):
    """`workbook(Sheet1=rows)` writes an xlsx file, and returns its path."""

    def save_workbook(**sheets):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for index, row in enumerate(rows):
                    sheet.write_row(index, 0, row)
        return path

    return save_workbook


@pytest.fixture
def small_memory(monkeypatch):
    """A file of a few hundred kilobytes is then large, in many parts and many blocks."""
    monkeypatch.setattr(parts, "LARGE_BYTES", 20_000)
    monkeypatch.setattr(partitions, "PARTITION_BYTES", 40_000)
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 30_000)
    monkeypatch.setattr(streaming, "SAMPLE_CELLS", 6000)


@pytest.fixture
def short_slices(monkeypatch):
    monkeypatch.setattr(budget, "_SLICE", 2e7)


@pytest.fixture(scope="session")
def shops():
    """`shops(n_rows, seed)` is a table whose `y` has noise of 0.1."""

    def make(n_rows=6000, seed=0):
        rng = np.random.default_rng(seed)
        a, b, noise = rng.normal(size=(3, n_rows)).round(4)
        shop = rng.integers(4, size=n_rows)
        names = np.array(["north", "south", "east", "west"])[shop]
        y = (3 * a + b * b + shop + 0.1 * noise).round(4)
        return pl.DataFrame({"a": a, "b": b, "shop": names, "y": y})

    return make


@pytest.fixture(scope="session")
def patchwork():
    """`patchwork(n_rows, seed)`: `y` has a level for each square of `east` and `north`, and for
    each `kind` in each `town`. No column says much alone. Its noise is 0.3.
    """
    squares, by_town = np.random.default_rng(0).normal(size=(2, 12, 12))

    def make(n_rows=6000, seed=0):
        rng = np.random.default_rng([seed, 1])
        (east, north, size), (town, kind) = (
            rng.random((3, n_rows)),
            rng.integers(12, size=(2, n_rows)),
        )
        y = squares[(12 * east).astype(int), (12 * north).astype(int)] + by_town[town, kind] + size
        labels = {
            "town": np.char.add("t", town.astype(str)),
            "kind": np.char.add("k", kind.astype(str)),
        }
        numbers = {"size": size, "east": east, "north": north}
        return pl.DataFrame(labels | numbers | {"y": y + rng.normal(0, 0.3, n_rows)})

    return make


@pytest.fixture(scope="session")
def patchwork_model(patchwork):
    model = nudgenet.train(patchwork(), "y")
    assert any(net.shape.grids for net in model.members)
    return model


@pytest.fixture(scope="session")
def stop_at():
    """`stop_at(0.5)` is a watcher that ends training half way, or raises the error given."""

    def watcher(share, error=StopIteration):
        def watch(progress):
            if progress.done >= share:
                raise error

        return watch

    return watcher
