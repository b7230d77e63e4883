"""What a target is taken for, and whether its scores are those of the model that ships."""

import numpy as np
import polars as pl
import pytest

import nudgenet

QUICK = {"effort": "fast"}


def with_classes(base_table, labels, name="k"):
    quarter = (base_table["y"].rank() - 1) * len(labels) // 600
    return base_table.drop("y").with_columns(pl.Series(name, np.array(labels)[quarter.cast(int)]))


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, "class") for name in ("class", "category_id", "Cover_Type", "speciesId", "label")),
        *((name, "number") for name in ("class_size", "pupils per class", "rooms", "n_class")),
    ],
)
def test_the_name_decides_whether_a_few_whole_numbers_are_classes(base_table, name, kind):
    model = nudgenet.train(with_classes(base_table, [1, 2, 3, 7], name), name, **QUICK)
    assert model.targets[0].kind == kind


def test_labels_that_are_equal_only_as_numbers_stay_apart(base_table, tmp_path):
    with_classes(base_table, ["1.1", "1.10", "1.2"]).write_csv(path := tmp_path / "table.csv")
    model = nudgenet.train(path, "k", kinds={"k": "class"}, **QUICK)
    assert model.targets[0].labels == ("1.1", "1.10", "1.2")
    assert model.evaluate(path)["k"]["accuracy"] > 0.9


def test_one_loss_for_all_leaves_a_second_target_a_class(base_table):
    table = base_table.with_columns(k=(pl.col("y") > 0).cast(int))
    model = nudgenet.train(table, ["y", "k"], loss="huber", **QUICK)
    assert [target.kind for target in model.targets] == ["number", "class"]
    assert nudgenet.train(table, "k", loss="huber", ignore="y", **QUICK).targets[0].kind == "number"


@pytest.mark.parametrize("mark", ["|", "; ", ",", " "])
def test_the_order_of_a_targets_tags_does_not_count(base_table, mark):
    both, swapped = f"rust{mark}scab", f"scab{mark}rust"
    table = with_classes(base_table, ["rust", both, "scab"])
    is_swapped = (pl.col("k") == both) & (pl.int_range(600) % 3 == 0)
    table = table.with_columns(k=pl.when(is_swapped).then(pl.lit(swapped)).otherwise("k"))
    model = nudgenet.train(table, "k", **QUICK)
    assert model.targets[0].labels == ("rust", both, "scab")
    assert model.evaluate(table)["k"]["accuracy"] > 0.9


@pytest.mark.parametrize("labels", [["a", "b"], ["a", "b", "c"]])
def test_the_log_loss_that_is_reported_is_that_of_the_model(base_table, labels):
    table = with_classes(base_table, labels)
    training, held_out = table.head(400), table.tail(200)
    first = nudgenet.train(training, "k", members=3, **QUICK)
    model = nudgenet.train(training, start_from=first, validation=held_out)
    assert model.targets[0].inverse_temperature > 1.1
    reported = model.summary.validation["k"].scores["log_loss"]
    assert model.evaluate(held_out)["k"]["log_loss"] == pytest.approx(reported, rel=1e-4)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.filterwarnings("ignore:.*almost never predicted")
def test_a_rare_class_that_is_ranked_well_is_not_called_a_guess(seed):
    inputs = np.random.default_rng(seed).normal(size=(6, 15_000))
    risk = inputs[0] + inputs[5]
    table = dict(zip("abcde", inputs, strict=False)) | {"fraud": risk >= np.sort(risk)[-31]}
    validation = nudgenet.train(table, "fraud", **QUICK).summary.validation["fraud"]
    assert validation.beats_guessing
    assert validation.scores["auc"] > 0.85


def test_scores_of_more_rows_than_one_batch_match_numpy(base_table):
    rng, n_rows = np.random.default_rng(0), 600_000
    table = base_table.with_columns(k=pl.col("y") > 0, y=pl.col("y") + 1e6)
    model = nudgenet.train(table, ["y", "k"], hidden=[4], members=1, **QUICK)
    a, b, c, noise = rng.normal(size=(4, n_rows))
    y = 3 * a - 2 * b + 2 * noise
    new = pl.DataFrame({"a": a, "b": b, "c": c, "y": y + 1e6, "k": y > 0})
    scores, predicted = model.evaluate(new), model.predict(new)
    errors = predicted["predicted_y"].to_numpy() - (y + 1e6)
    assert scores["y"]["r2"] == pytest.approx(1 - np.mean(errors**2) / y.var(), rel=1e-9)
    percent = np.median(100 * np.abs(errors) / (y + 1e6))
    assert scores["y"]["median_percent_error"] == pytest.approx(percent, rel=2e-4)
    ranks, n_true = predicted["probability_k_True"].rank().to_numpy(), (y > 0).sum()
    auc = (ranks[y > 0].mean() - (n_true + 1) / 2) / (n_rows - n_true)
    assert scores["k"]["auc"] == pytest.approx(auc, abs=1e-5)
