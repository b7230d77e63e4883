"""nudgenet and its peers, each as a function from a split to a predictor."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.tables import Split

THREADS = 2
Predictor = Callable[[pd.DataFrame], np.ndarray]


def _category_columns(split: Split) -> list[str]:
    return [c for c in split.inputs if not pd.api.types.is_numeric_dtype(split.train[c])]


def fit(split: Split, estimator, prepare=lambda frame: frame, **fitting) -> Predictor:
    estimator.fit(
        prepare(split.train[split.inputs]), split.train[split.target].to_numpy(), **fitting
    )
    predict = estimator.predict if split.is_number else estimator.predict_proba
    return lambda frame: predict(prepare(frame[split.inputs]))


def catboost(split: Split, **settings) -> Predictor:
    from catboost import CatBoostClassifier, CatBoostRegressor

    categories = _category_columns(split)
    estimator = (CatBoostRegressor if split.is_number else CatBoostClassifier)(
        cat_features=categories,
        thread_count=THREADS,
        verbose=0,
        allow_writing_files=False,
        **settings,
    )
    return fit(split, estimator, lambda frame: frame.fillna(dict.fromkeys(categories, "")))


def _category_types(split: Split) -> dict[str, pd.CategoricalDtype]:
    return {c: split.train[c].astype("category").dtype for c in _category_columns(split)}


def _as_categories(frame: pd.DataFrame, types: dict[str, pd.CategoricalDtype]) -> pd.DataFrame:
    known = {c: frame[c].where(frame[c].isin(kind.categories)) for c, kind in types.items()}
    return frame.assign(**known).astype(types)


def lightgbm(split: Split, weights=None, **settings) -> Predictor:
    from lightgbm import LGBMClassifier, LGBMRegressor

    kind = LGBMRegressor if split.is_number else LGBMClassifier
    estimator = kind(n_jobs=THREADS, verbose=-1, **settings)
    prepare = partial(_as_categories, types=_category_types(split))
    return fit(split, estimator, prepare, sample_weight=weights)


def date_parts(dates: pd.Series) -> dict[str, pd.Series]:
    """What trees need beside a date's place in time."""
    parts = ("month", "dayofweek", "dayofyear", "hour")
    return {f"date_{part}": getattr(dates.dt, part) for part in parts}


def well_set_lightgbm(split: Split) -> Predictor:
    """As a practised user would set it for the large tables. It is spared the aircraft's number."""

    def prepare(frame: pd.DataFrame) -> pd.DataFrame:
        if "date" in frame:
            days = (frame["date"] - pd.Timestamp(0)) / pd.Timedelta(days=1)
            frame = frame.assign(date=days, **date_parts(frame["date"]))
        return frame.drop(columns="tailnum", errors="ignore")

    prepared = replace(split, train=prepare(split.train))
    predict = lightgbm(prepared, n_estimators=600, num_leaves=255, learning_rate=0.05)
    return lambda frame: predict(prepare(frame))


def realmlp(split: Split) -> Predictor:
    from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

    common = {"n_threads": THREADS, "device": "cpu", "random_state": 0}
    if split.is_number:
        estimator = RealMLP_TD_Regressor(**common)
    else:
        estimator = RealMLP_TD_Classifier(val_metric_name="cross_entropy", use_ls=False, **common)
    medians, types = split.train[split.inputs].median(numeric_only=True), _category_types(split)
    return fit(split, estimator, lambda frame: _as_categories(frame.fillna(medians), types))


def standard_preparation(split: Split):
    """Median imputation, standard scaling and one-hot categories."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    return make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), _category_columns(split)),
        remainder=make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
    )


def sklearn_mlp(split: Split) -> Predictor:
    from sklearn.compose import TransformedTargetRegressor
    from sklearn.neural_network import MLPClassifier, MLPRegressor
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    network = MLPClassifier(random_state=0)
    if split.is_number:
        network = TransformedTargetRegressor(
            MLPRegressor(random_state=0), transformer=StandardScaler()
        )
    with warnings.catch_warnings(action="ignore"):
        return fit(split, make_pipeline(standard_preparation(split), network))


def ours(split: Split, effort: str = "balanced") -> Predictor:
    import nudgenet

    kinds = {split.target: "number" if split.is_number else "class"}
    with warnings.catch_warnings(action="ignore", category=nudgenet.NudgeWarning):
        model = nudgenet.train(
            split.train, target=split.target, kinds=kinds, effort=effort, threads=THREADS
        )

    def predict(frame: pd.DataFrame) -> np.ndarray:
        with warnings.catch_warnings(action="ignore", category=nudgenet.NudgeWarning):
            predicted = model.predict(frame)
        if split.is_number:
            return predicted[f"predicted_{split.target}"].to_numpy()
        return predicted[[f"probability_{split.target}_{c}" for c in split.classes]].to_numpy()

    return predict


CONTENDERS: dict[str, Callable[[Split], Predictor]] = {
    **{effort: partial(ours, effort=effort) for effort in ("fast", "balanced", "best")},
    **{
        peer.__name__: peer
        for peer in (catboost, lightgbm, well_set_lightgbm, sklearn_mlp, realmlp)
    },
}
