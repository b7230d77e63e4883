import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nudgenet import NudgeError
from nudgenet.examples.lessons import LESSONS, lesson, numbers_of
from nudgenet.examples.lessons.records import Figures

OWN_NUMBERS = {"input": -1.5, "weight": 0.3, "target": 2, "rate": 0.02}


def rows_of(record):
    records = [part for part in record["parts"] if not isinstance(part, str)]
    return [row for part in records for row in part.get("rows", [])]


def flags(numbers):
    return [f"--{role}={number}" for role, number in numbers.items()]


@pytest.mark.parametrize("name", LESSONS)
@pytest.mark.parametrize("own", [False, True], ids=["as written", "own numbers"])
def test_the_closing_python_prints_the_lessons_own_figures(name, own, run, capfd):
    numbers = {role: OWN_NUMBERS[role] for role in numbers_of(name) if own}
    record = json.loads(run("lesson", name, "--json", *flags(numbers)).out)
    exec(record["python"], {})
    lines = capfd.readouterr().out.splitlines()
    assert lines
    for line in lines:
        printed = [float(word) for word in line.split()]
        assert pytest.approx(printed) in [row[-len(printed) :] for row in rows_of(record)]


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        ("weight", ["90 x 0.01 = 0.9"]),
        ("layer", ["= 0.77", "88,000,000", "0.49"]),
        ("activation", ["120 = 135", "90 x 1.5 = 135"]),
        ("loss", ["0.16."]),
        ("outlier", ["540,000,000", "22,000", "265,000,000"]),
        ("descent", ["-0.48 = 0.98", "0.046656", "1.215008", "0.00001316217", "settles"]),
        ("backpropagation", ["0.55 - 0.75 = -0.2", "-0.2 x 0.5 = -0.1", "-0.1 x 0.2 = -0.02"]),
        ("overfitting", ["synthetic", "nudgenet playground"]),
    ],
)
def test_a_lesson_shows_the_textbook_numbers_on_two_screens(name, figures, run):
    page = run("lesson", name).out
    prose, _, ending = page.partition("In Python")
    assert [each for each in figures if each not in page] == []
    assert len(page.splitlines()) <= 64
    assert max(map(len, prose.splitlines())) <= 80

    suggested = ending.partition("Try:  nudgenet")[2].splitlines()[0].split()
    assert run(*suggested).out.partition("In Python")[0] != prose


def test_overfitting_happens_as_the_lesson_says():
    curve, weights = (
        part.rows for part in lesson("overfitting").parts if isinstance(part, Figures)
    )
    _, studied, new = zip(*curve, strict=True)
    assert list(studied) == sorted(studied, reverse=True)
    assert min(new) < min(new[0], new[-1]) / 2
    assert [row[1:3] for row in weights] == [(0.5, 0.5), (0, 1)]


@pytest.mark.parametrize(
    ("numbers", "verdict"),
    [
        ({"input": 90}, "never shrinks"),
        ({"input": 0}, "never moves"),
        ({"input": 1.2}, "overshoots"),
        ({"input": 2}, "right from the start"),
    ],
)
def test_descent_says_what_became_of_the_learners_numbers(numbers, verdict):
    assert verdict in str(lesson("descent", **numbers).parts)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.fixed_dictionaries(dict.fromkeys(OWN_NUMBERS, st.floats(-1e12, 1e12))))
@pytest.mark.parametrize("name", [name for name in LESSONS if name != "overfitting"])
def test_any_numbers_give_finite_figures_or_an_explanation(name, numbers):
    try:
        parts = lesson(name, **{role: numbers[role] for role in numbers_of(name)}).parts
    except NudgeError:
        assert "rate" in numbers_of(name)
    else:
        json.dumps([part.rows for part in parts if isinstance(part, Figures)], allow_nan=False)


def test_with_no_name_it_lists_the_lessons(run):
    assert all(name in run("lesson").out for name in LESSONS)
    assert [each["name"] for each in json.loads(run("lesson", "--json").out)] == list(LESSONS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["backprop"], "Did you mean 'backpropagation'"),
        (["9"], "The lessons are: weight, layer"),
        (["outlier", "--rate", "1"], "It takes: target"),
        (["descent", "--input", "nan"], "input must be from"),
        (["descent", "--rate", "0"], "a number above 0"),
        (["descent", "--input", "1e12", "--rate", "1e12"], "diverged"),
        (["overfitting", "--rate", "0.13"], "diverge"),
        (["--input", "1"], "Name the lesson"),
    ],
)
def test_mistakes_are_explained(arguments, message, run):
    assert message in run("lesson", *arguments, code=2).err
