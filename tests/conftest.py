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

from nudgenet.cli import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def pytest_addoption(parser):
    parser.addoption(
        "--require-browser",
        action="store_true",
        help="Fail the browser tests, rather than skip them, when there is no Chromium.",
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
def browser(pytestconfig):
    """Headless Chromium: the one on PATH, or else Playwright's own."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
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
