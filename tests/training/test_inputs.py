"""Weak columns do no harm, pairs of columns are found, and training goes on while it pays."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import average_precision_score

import nudgenet
from nudgenet.training import plan


def rmse(model, table):
    return model.evaluate(table)["y"]["rmse"]


def normal_columns(n_rows, n_columns, seed):
    values = np.random.default_rng([seed, 2]).normal(size=(n_rows, n_columns))
    return pl.DataFrame(values, [f"x{index}" for index in range(n_columns)])


def labels(n_rows, n_values, seed):
    codes = np.random.default_rng([seed, 3]).integers(n_values, size=n_rows)
    return codes, pl.Series("label", np.char.add("v", codes.astype(str)))


def with_noise(table, y, seed):
    """Of size 1."""
    return table.with_columns(y=y + pl.Series(np.random.default_rng(seed).normal(size=len(table))))


X0, X1, X2 = pl.col("x0"), pl.col("x1"), pl.col("x2")


@pytest.mark.parametrize("seed", range(3))
def test_fifty_columns_of_noise_cost_next_to_nothing(seed):
    train, test = (
        with_noise(normal_columns(n_rows, 53, own), X0 + (2 * X1).sin() + X2.abs(), own)
        for n_rows, own in ((2000, seed), (5000, 9))
    )
    clean = nudgenet.train(train.select("x0", "x1", "x2", "y"), "y")
    assert rmse(nudgenet.train(train, "y"), test) < 1.02 * rmse(clean, test)


def test_two_columns_that_matter_only_together_survive_among_noise():
    train, test = (with_noise(normal_columns(3000, 30, own), X0 * X1 + X2, own) for own in (0, 1))
    assert rmse(nudgenet.train(train, "y"), test) < 1.08  # Without them it would be 1.41.


@pytest.mark.filterwarnings("ignore:Some rows are unlike")
@pytest.mark.parametrize(("effect", "most"), [(0, 1.02), (1, 1.11)])
def test_a_category_of_many_values_is_learned_only_if_it_matters(effect, most):
    """With ten rows for each value, the best possible is 1.045 where it matters."""
    levels = effect * np.random.default_rng(5).normal(size=1000)

    def table(seed):
        codes, label = labels(10_000, len(levels), seed)
        inputs = normal_columns(10_000, 2, seed).with_columns(label)
        return with_noise(inputs, X0 + X1.abs() + pl.Series(levels[codes]), seed)

    assert rmse(nudgenet.train(table(0), "y", kinds={"label": "category"}), table(1)) < most


def test_pairs_of_numbers_and_of_categories_are_found_and_learned(patchwork, patchwork_model):
    assert set(map(frozenset, patchwork_model.pairs)) >= {
        frozenset({"east", "north"}),
        frozenset({"town", "kind"}),
    }
    assert rmse(patchwork_model, patchwork(3000, 1)) < 0.6  # Either pair alone would leave 1.


@pytest.mark.parametrize("seed", range(3))
def test_columns_that_only_add_up_make_no_pair(seed):
    table = with_noise(normal_columns(4000, 6, seed), X0 + X1.abs() - X2, seed)
    assert not nudgenet.train(table, "y").pairs


@pytest.mark.filterwarnings("ignore:As a whole")
def test_grids_keep_their_places_when_further_training_adds_categories(patchwork, patchwork_model):
    more = patchwork(1000, 2).with_columns(pl.col("town").replace("t0", "new"))
    further, rows = nudgenet.train(more, start_from=patchwork_model), patchwork(3000, 1)
    assert rmse(further, rows) < 1.05 * rmse(patchwork_model, rows)


def test_a_sharp_rule_is_ranked_nearly_as_well_as_by_the_rule_itself():
    def table(n_rows, seed):
        holds = ((X0 > 1.2) & (X1 < -1)) | ((X2 > 1.5) & (pl.col("x3") > 0.8))
        luck = pl.Series(np.random.default_rng(seed).random(n_rows))
        inputs = normal_columns(n_rows, 16, seed)
        return inputs.with_columns(y=luck < pl.when(holds).then(0.9).otherwise(0.003))

    test = table(30_000, 9)
    models = (nudgenet.train(table(4000, seed), "y") for seed in range(3))
    chances = (model.predict(test)["probability_y_True"] for model in models)
    assert np.mean([average_precision_score(test["y"], own) for own in chances]) > 0.79  # Of 0.82.


@pytest.mark.parametrize("effort", ["fast", "balanced"])
def test_a_clean_table_trains_for_longer_than_a_noisy_one(effort):
    def n_epochs(size):
        table = with_noise(normal_columns(3000, 3, 0), size * (X0 + (3 * X1 * X2).sin()), 0)
        history = nudgenet.train(table, "y", effort=effort).summary.history
        return max(len(own.training) for own in history)

    assert n_epochs(30) > 2 * n_epochs(0.3)


def test_rows_that_recur_are_fitted_closely_at_no_cost_to_new_ones(monkeypatch):
    def table(n_rows, seed):
        y = 1.5 * (3 * X0 * X1 * X2).sin() + pl.sum_horizontal(pl.all()).abs() / 2
        return with_noise(normal_columns(n_rows, 6, seed), y, seed)

    new, ratios = table(10_000, 9), []
    for distinct in (table(5000, seed) for seed in range(3)):
        recurring = distinct.head(1250)
        model = nudgenet.train(repeating := distinct.vstack(recurring), "y")
        with monkeypatch.context() as without_close_fits:
            without_close_fits.setattr(plan, "_RECURRING", (1, 1))
            plain = nudgenet.train(repeating, "y")
        ratios.append([rmse(model, rows) / rmse(plain, rows) for rows in (new, recurring)])
        claimed = model.summary.validation["y"].scores["rmse"]
        assert claimed == pytest.approx(rmse(model, new), rel=0.07)
    on_new, on_recurring = np.mean(ratios, axis=0)
    assert on_new < 1.005
    assert on_recurring < 0.85
