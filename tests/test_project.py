"""Promises about the project as a whole: its dependencies, its commands and its manual."""

import re
import tomllib
from dataclasses import fields
from graphlib import TopologicalSorter
from importlib import metadata
from pathlib import Path

import grimp
import pytest
import typer
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import nudgenet
from nudgenet.cli import app
from nudgenet.examples.lessons import LESSONS
from nudgenet.settings import ReadOptions, Settings

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = {path.name: path.read_text("utf-8") for path in MANUAL}
COMMANDS = typer.main.get_command(app).commands

WITHOUT_MODULES = """
import sys
from importlib.machinery import PathFinder

class Finder(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return None if name in {hidden} else super().find_spec(name, path, target)

sys.meta_path[sys.meta_path.index(PathFinder)] = Finder
"""


def installed_with(requirements):
    """The distributions that these requirements bring in, with no extras."""
    names = set()
    for requirement in map(Requirement, requirements):
        if not requirement.marker or requirement.marker.evaluate({"extra": ""}):
            own = metadata.requires(requirement.name) or []
            names |= {canonicalize_name(requirement.name), *installed_with(own)}
    return names


@pytest.fixture(scope="module")
def core_only():
    """Code that hides every library but the core dependencies."""
    core = {"nudgenet", *installed_with(PYPROJECT["project"]["dependencies"])}
    hidden = {
        module
        for module, owners in metadata.packages_distributions().items()
        if core.isdisjoint(map(canonicalize_name, owners))
    }
    assert {"sklearn", "pandas", "pyarrow", "starlette", "onnx", "distributed"} <= hidden
    return WITHOUT_MODULES.format(hidden=hidden)


def test_the_demo_runs_on_the_core_dependencies_alone(python, core_only):
    script = core_only + "from nudgenet.cli import main; main()"
    assert "synthetic house" in python("-c", script, "demo").out


def test_without_extras_help_works_and_a_cluster_says_what_to_install(python, core_only):
    script = """
import nudgenet
help(nudgenet)
try:
    nudgenet.train({"a": [1, 2], "y": [1, 2]}, "y", client="no address")
except nudgenet.NudgeError as error:
    print(error)
"""
    shown = python("-c", core_only + script).out
    assert re.search(r"train\(\s*table", shown)  # Python 3.13 wraps long signatures.
    assert 'pip install ".[dask]"' in shown


def test_help_loads_no_heavy_library(python):
    imports = python("-X", "importtime", "-m", "nudgenet", "--help").err
    loaded = set(re.findall(r"\| +(\w+)$", imports, re.MULTILINE))
    assert loaded & {"typer", "numpy", "numba", "polars", "sklearn", "starlette"} == {"typer"}


def test_every_dependency_is_pinned_to_a_version_that_it_allows():
    text = (ROOT / "requirements-dev.txt").read_text("utf-8")
    assert "://" not in text
    pins = dict(re.findall(r"^([\w-]+)==(\S+)", text, re.MULTILINE))
    project = PYPROJECT["project"]
    groups = project["dependencies"], *project["optional-dependencies"].values()
    for group in (*groups, PYPROJECT["dependency-groups"]["dev"]):
        for requirement in map(Requirement, group):
            assert pins[canonicalize_name(requirement.name)] in requirement.specifier


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_explains_itself_and_its_options(name, run):
    assert f"Example: nudgenet {name}" in " ".join(run(name, "--help").out.split())
    assert [each.name for each in COMMANDS[name].params if not each.help] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_is_in_the_manual(name):
    assert any(f"nudgenet {name}" in page for page in PAGES.values())


def test_the_reference_lists_every_option_and_public_name():
    options = [option.name for kind in (Settings, ReadOptions) for option in fields(kind)]
    listed = set(re.findall(r"`(\w+)", PAGES["reference.md"]))
    assert {*options, *nudgenet.__all__} - listed == set()


def test_every_link_in_the_manual_leads_somewhere():
    for path in MANUAL:
        for link in re.findall(r"\]\((?!http)([^)#]+)", path.read_text("utf-8")):
            assert (path.parent / link).exists(), f"{path.name} links to {link}"


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if "```python" in page])
def test_a_pages_python_runs_as_written(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", PAGES[name], re.MULTILINE | re.DOTALL)), {})


def test_output_survives_a_cp1252_pipe(python, base_table, tmp_path):
    """Of the commands that print for people. Piped rows are CSV, which is always UTF-8."""
    table, model = str(tmp_path / "table.csv"), str(tmp_path / "model.nudge")
    base_table.rename({"a": "größe", "b": "面積", "y": "価格"}).write_csv(table)
    quick = ["--target", "価格", "--effort", "fast"]
    commands = [
        ["train", table, *quick, "-o", model],
        ["compare-losses", table, *quick],
        ["inspect", model],
        ["trace", model, table, "--row", "1"],
        ["demo", "movies"],
        *(["lesson", name] for name in LESSONS),
    ]
    script = f"""
from nudgenet.cli import app
from nudgenet.cli.output import speaking_to_the_terminal

for arguments in {commands!a}:
    with speaking_to_the_terminal():
        app(arguments, standalone_mode=False)
"""
    output = python("-c", script, PYTHONIOENCODING="cp1252").out
    assert "größe" in output
    # Only the user's own letters need escapes: our rules, bars and signs must all be printable.
    escaped = {chr(int(code, 16)) for code in re.findall(r"\\u([0-9a-f]{4})", output)}
    assert escaped == set("面積価格")


def test_no_files_import_each_other_in_a_circle():
    graph = grimp.build_graph("nudgenet", cache_dir=None)
    # The package's own file names everything, but imports it only on first use.
    imports = {
        name: graph.find_modules_directly_imported_by(name) for name in graph.modules - {"nudgenet"}
    }
    assert len(list(TopologicalSorter(imports).static_order())) == len(graph.modules)


def test_python_and_the_command_give_the_installed_version(run):
    assert nudgenet.__version__ == metadata.version("nudgenet")
    assert run("--version").out.split() == ["nudgenet", nudgenet.__version__]
