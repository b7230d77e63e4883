"""Which columns are left out, and what is said of them. Every person here is synthetic."""

import logging

import numpy as np
import polars as pl
import pytest

import nudgenet
from nudgenet import NudgeError, NudgeWarning
from nudgenet.features import encoder

QUICK = {"target": "y", "epochs": 1, "members": 1, "validation": 0}
DIGITS = np.random.default_rng(0).integers(1000, 9999, 60).tolist()


def table_with(name, values):
    other, y = np.random.default_rng(1).normal(size=(2, len(values)))
    return pl.DataFrame({name: values, "other": other, "y": y})


def thrice(pattern):
    letters = ("".join(chr(97 + int(digit)) for digit in str(each)) for each in DIGITS)
    return [pattern.format(n=n, word=word) for n, word in zip(DIGITS, letters, strict=True)] * 3


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("a", thrice("{word}@example.org")),
        ("a", thrice("Ann <{word}@example.org>")),
        ("a", thrice("(415) 555-{n}")),
        ("a", thrice("+44 20 7946 {n}")),
        ("a", thrice("+1415555{n}")),
        ("a", thrice("020 7946 {n}")),
        ("a", thrice("900-12-{n}")),
        ("id_number", thrice("90012{n}")),
        ("phone", [4155550000 + n for n in DIGITS[:30]]),
        ("Teléfono", thrice("61234{n}")),
        ("Telefonnummer", thrice("0171555{n}")),
        ("電話番号", thrice("0905555{n}")),
        ("passportNo", thrice("X123{n}")),
        ("customer_name", thrice("Ann {word}")),
        ("Nachname", thrice("M{word}")),
        ("home address", thrice("{n} Long Road")),
    ],
)
def test_a_personal_column_is_left_out_unless_kinds_names_it(name, values):
    table = table_with(name, values)
    with pytest.warns(NudgeWarning) as caught:
        model = nudgenet.train(table, **QUICK)
    assert [(each.message.cause, each.message.column) for each in caught] == [("personal", name)]
    assert list(model.encoder.stored_values()) == ["other"]
    asked = nudgenet.train(table, **QUICK, **caught[0].message.options)
    assert asked.encoder.columns[0].name == name


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("telephone", ["yes", "none"] * 90),
        ("email", np.linspace(0, 3, 180)),
        ("customer_id", thrice("90012{n}")),
        ("population", thrice("90012{n}")),
        ("mobile_revenue", thrice("123{n}")),
        ("product_code", thrice("415-555-{n}")),
        ("product name", thrice("Blue {word}")),
        ("firstname", ["Ann", "Bo", "Cy", "Di", "Ed"] * 36),
    ],
)
def test_neither_digits_nor_a_name_alone_make_a_column_personal(name, values):
    assert name in nudgenet.train(table_with(name, values), **QUICK).encoder.stored_values()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("dose", range(1, 201)),
        ("size", [f"{n} by {n % 97} by {n % 7}" for n in DIGITS]),
        ("comment", thrice("{word}")[:60]),
    ],
)
def test_a_column_that_may_be_real_data_is_not_left_out_in_silence(name, values):
    with pytest.warns(NudgeWarning, match=f"Left out {name!r}.*kinds"):
        nudgenet.train(table_with(name, values), **QUICK)


def test_a_count_is_used_if_there_is_nothing_else():
    model = nudgenet.train(table_with("dose", range(1, 201)).drop("other"), **QUICK)
    assert model.encoder.columns[0].describe() == "1 to 200"


def test_identifiers_and_constants_are_only_logged(caplog):
    with caplog.at_level(logging.INFO, "nudgenet"):
        nudgenet.train(table_with("obs", range(1, 201)).with_columns(site=1), **QUICK)
    assert "'obs': it numbers the rows" in caplog.text
    assert "'site': it is constant" in caplog.text


def test_a_description_that_no_file_could_hold_is_refused_before_training(monkeypatch):
    monkeypatch.setattr(encoder, "LARGEST_DESCRIPTION", 20_000)
    table, steps = table_with("path", thrice("{word}" * 200)), []
    with pytest.raises(NudgeError, match=r"ignore=\['path'\]"):
        nudgenet.train(table, **QUICK, progress=steps.append)
    assert not steps
