"""Explanations keep the promises that the controls make."""

import numpy as np
import polars as pl
import pytest

import nudgenet


@pytest.fixture(scope="module")
def policies():
    rng = np.random.default_rng(0)
    power, age, years = *rng.normal(size=(2, 3000)), rng.uniform(0.1, 2, 3000)
    region = rng.choice(["town", "country"], 3000)
    rate = np.exp(0.5 * power + 0.4 * np.sin(4 * power) - 0.3 * age + 0.5 * (region == "town"))
    columns = {"power": power, "age": age, "region": region, "years": years}
    return pl.DataFrame(columns | {"claims": rng.poisson(rate * years)})


def explained(model, policies, column, values, **options):
    """The first policy, with each of these values."""
    rows = policies[[0] * len(values)].with_columns(pl.Series(column, values))
    why = nudgenet.explain(model, rows, **options)["claims"]
    total = why.baseline + why.contributions.to_numpy().sum(axis=1)
    assert total == pytest.approx(model.predict(rows)["predicted_claims"], abs=1e-9)
    return why.baseline, why.contributions[column].to_numpy()


@pytest.mark.parametrize("exact", [True, False])
def test_a_monotone_columns_contribution_never_falls(policies, exact):
    model = nudgenet.train(policies, "claims", monotone={"power": "increasing"}, effort="fast")
    _, own = explained(model, policies, "power", np.linspace(-2.5, 2.5, 60), exact=exact)
    assert np.diff(own).min() > -1e-6
    assert own[0] < 0 < own[-1]
    assert model.summary.provenance.options["monotone"] == {"power": "increasing"}


def test_exposure_is_a_reason_that_grows_in_a_straight_line(policies):
    model = nudgenet.train(policies, "claims", loss="poisson", exposure="years", effort="fast")
    years = np.linspace(0.2, 2, 10)
    baseline, own = explained(model, policies, "years", years)
    assert baseline == pytest.approx(model.predict(policies)["predicted_claims"].mean(), rel=0.03)
    assert own[0] < 0 < own[-1]
    assert np.polyval(np.polyfit(years, own, 1), years) == pytest.approx(
        own, abs=0.01 * np.ptp(own)
    )
    assert model.summary.provenance.options["exposure"] == "years"


def test_a_quantile_starts_from_its_own_average_and_not_the_targets(policies):
    model = nudgenet.train(policies, "claims", loss="quantile", quantile=0.9, effort="fast")
    baseline, _ = explained(model, policies, "age", [0.0])
    assert baseline == pytest.approx(model.predict(policies)["predicted_claims"].mean(), rel=0.03)
    assert baseline > 1.3 * policies["claims"].mean()
