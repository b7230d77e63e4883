"""`monotone`, `exposure` and the losses for counts, amounts and quantiles, beside the peers' own.

python -m benchmarks.controls [monotone] [losses] [totals]
"""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from sklearn import metrics

import nudgenet
from benchmarks.contenders import THREADS, Predictor, catboost, date_parts, lightgbm
from benchmarks.tables import Split, everyday_splits, scorecard_splits
from nudgenet.examples.tables import policies

INCREASING = {
    "king_county": "sqft_living sqft_lot sqft_above sqft_basement grade condition",
    "miami_housing": "LND_SQFOOT TOT_LVG_AREA structure_quality",
    "ames": "area Lot.Area Total.Bsmt.SF X1st.Flr.SF X2nd.Flr.SF Garage.Area Overall.Qual "
    "Overall.Cond",
}
MEASURES = {
    "poisson": metrics.mean_poisson_deviance,
    "tweedie": partial(metrics.mean_tweedie_deviance, power=1.5),
    "quantile": partial(metrics.mean_pinball_loss, alpha=0.9),
}
N_PAIRS, N_POLICIES, N_NEW_POLICIES = 1_000_000, 50_000, 500_000


def ours(split: Split, **options) -> Predictor:
    model = nudgenet.train(split.train, split.target, seed=split.seed, threads=THREADS, **options)
    return lambda frame: model.predict(frame)[f"predicted_{split.target}"].to_numpy()


def with_date_parts(split: Split) -> Split:
    """As a practised user would give dates, and zip codes, to trees."""

    def prepared(frame: pd.DataFrame) -> pd.DataFrame:
        for name in {"date", "dteday"} & set(frame):
            dates = pd.to_datetime(frame[name], format="mixed")
            frame = frame.assign(**{name: (dates - pd.Timestamp(0)).dt.days}, **date_parts(dates))
        return frame.astype(dict.fromkeys({"zipcode"} & set(frame), str))

    return replace(split, train=prepared(split.train), test=prepared(split.test))


def violations(predict: Predictor, rows: pd.DataFrame, columns: list[str], n_pairs: int) -> int:
    """How often raising one column lowers a prediction at all.

    Steps run from a billionth of the column's deviation to a hundred of them, and half start
    outside the column's range or between its values. A twentieth of the other cells are gaps.
    """
    rng, count = np.random.default_rng(0), 0
    for name in columns:
        size, deviation = n_pairs // len(columns) + 1, rows[name].std()
        before = rows.sample(size, replace=True, random_state=rng)
        values = before[name].fillna(0).to_numpy(float)
        values = values + rng.integers(2, size=size) * deviation * rng.standard_cauchy(size)
        before = before.mask(rng.random(before.shape) < 0.05)
        steps = deviation * 10 ** rng.uniform(-9, 2, size)
        low, high = (predict(before.assign(**{name: own})) for own in (values, values + steps))
        count += int(np.count_nonzero(high < low))
    return count


def monotone(seed: int) -> Iterator[dict]:
    for split in scorecard_splits(list(INCREASING), seed):
        columns, for_trees = INCREASING[split.table].split(), with_date_parts(split)
        signs = [int(name in columns) for name in for_trees.inputs]
        constrained = ours(split, monotone=dict.fromkeys(columns, "increasing"))
        yield {
            "table": split.table,
            "seed": split.seed,
            "violations": violations(constrained, split.test, columns, N_PAIRS),
            "monotone": split.error(constrained(split.test)),
            "unconstrained": split.error(ours(split)(split.test)),
            **{
                peer.__name__: split.error(
                    peer(for_trees, monotone_constraints=signs)(for_trees.test)
                )
                for peer in (catboost, lightgbm)
            },
        }


def book(target: str, seed: int) -> Split:
    """Synthetic, so it can be scored on many more rows than it is trained on."""
    other = "cost" if target == "claims" else "claims"
    frames = (
        pd.DataFrame(policies(size, own).drop(other).to_dict(as_series=False))
        for size, own in ((N_POLICIES, 2 * seed), (N_NEW_POLICIES, 2 * seed + 1))
    )
    return Split(f"policies, {target}", seed, target, True, *frames)


def lightgbm_predictions(split: Split, loss: str, exposure: str | None) -> np.ndarray:
    """An exposure is given to it in the usual way, as the weight of a rate."""
    split = with_date_parts(split)
    if not exposure:
        return lightgbm(split, objective=loss, alpha=0.9)(split.test)
    weights = split.train[exposure]
    rates = split.train.drop(columns=exposure).assign(
        **{split.target: split.train[split.target] / weights}
    )
    predict = lightgbm(replace(split, train=rates), weights, objective=loss)
    return predict(split.test) * split.test[exposure].to_numpy()


def loss_cases(seed: int) -> Iterator[tuple[Split, str, str | None]]:
    for split in (
        *everyday_splits(["doctor_contacts"], seed),
        *scorecard_splits(["bike_hourly"], seed),
    ):
        yield from ((split, loss, None) for loss in MEASURES)
    yield book("claims", seed), "poisson", "years"
    yield book("cost", seed), "tweedie", "years"


def losses(seed: int) -> Iterator[dict]:
    for split, loss, exposure in loss_cases(seed):
        options = {"quantile": 0.9} if loss == "quantile" else {}
        predicted = ours(split, loss=loss, exposure=exposure, **options)(split.test)
        actual, measure = split.test[split.target].to_numpy(), MEASURES[loss]
        yield {
            "table": split.table,
            "loss": loss,
            "nudgenet": measure(actual, predicted),
            "lightgbm": measure(actual, lightgbm_predictions(split, loss, exposure)),
            "share below": np.mean(actual <= predicted) if options else np.nan,
        }


def totals(seed: int) -> Iterator[dict]:
    """The predicted cost of new policies over their true cost.

    A book's own luck carries into any model of it: `book` is its cost per year over theirs.
    """
    for split in (book("cost", own) for own in range(seed, seed + 3)):
        cases = {"default": {}, "tweedie": {"loss": "tweedie", "exposure": "years"}}
        trained, new = (own["cost"].sum() / own["years"].sum() for own in (split.train, split.test))
        total = split.test["cost"].sum()
        yield {
            "seed": split.seed,
            "book": trained / new,
            **{name: ours(split, **own)(split.test).sum() / total for name, own in cases.items()},
            "lightgbm": lightgbm_predictions(split, "tweedie", "years").sum() / total,
        }


def main() -> None:
    parts = {part.__name__: part for part in (monotone, losses, totals)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=[[], *parts])
    parser.add_argument("--seed", type=int, default=0, help="of the first split")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", nudgenet.NudgeWarning)
    for name in arguments.parts or parts:
        print(pd.DataFrame(parts[name](arguments.seed)).to_string(index=False, na_rep=""), "\n")


if __name__ == "__main__":
    main()
