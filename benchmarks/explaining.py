"""Contributions beside the `shap` package's, on one thread, and the report's time and size.

Both explain the same model, rows and background. Twelve columns are few enough to know the truth.
"""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
import shap

import nudgenet
from benchmarks.tables import DATA, manifest, split_rows

N_ROWS, N_BACKGROUND = 8, 100
COLUMNS = [
    *("bedrooms", "bathrooms", "sqft_living", "sqft_lot", "view", "condition"),
    *("grade", "sqft_above", "yr_built", "lat", "long", "sqft_living15"),
]

Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def against_shap(table: pd.DataFrame) -> None:
    train, test = split_rows(table, 0)
    model = nudgenet.train(train[[*COLUMNS, "price"]], target="price", effort="fast")
    rows, background = test[COLUMNS][:N_ROWS].astype(float), train[COLUMNS][:N_BACKGROUND]
    masker = shap.maskers.Independent(background.to_numpy(float), N_BACKGROUND)

    def predict(inputs: np.ndarray) -> np.ndarray:
        frame = pd.DataFrame(inputs, columns=COLUMNS)
        return model.predict(frame)["predicted_price"].to_numpy()

    def ours(**options: int) -> np.ndarray:
        why = nudgenet.explain(model, rows, background=background, threads=1, **options)
        return why["price"].contributions.to_numpy()

    def shap_exact(n_rows: int = N_ROWS) -> np.ndarray:
        return shap.ExactExplainer(predict, masker)(rows.to_numpy()[:n_rows], silent=True).values

    def shap_permutation(seed: int) -> np.ndarray:
        explainer = shap.PermutationExplainer(predict, masker, seed=seed)
        return explainer(rows.to_numpy(), silent=True).values

    shap_exact(1), shap_permutation(0), ours()  # Compiling is not timed.
    truth, seconds = timed(shap_exact)
    print("| Explainer | RMS error, dollars | ms a row |\n|---|---|---|")
    print(f"| shap, exact | the reference | {1000 * seconds / N_ROWS:,.1f} |")

    def show(name: str, explain: Callable[[int], np.ndarray], n_seeds: int = 5) -> None:
        values, seconds = timed(lambda: np.array([explain(seed) for seed in range(n_seeds)]))
        error = np.sqrt(np.mean((values - truth) ** 2))
        shown = f"{error:,.0f}" if error >= 1 else f"{error:.0e}"
        print(f"| {name} | {shown} | {1000 * seconds / n_seeds / N_ROWS:,.1f} |")

    show("nudgenet, exact", lambda seed: ours(exact=True), n_seeds=1)
    show("shap, permutation", shap_permutation)
    show("nudgenet, default", lambda seed: ours(seed=seed))
    show("nudgenet, 400 samples", lambda seed: ours(seed=seed, samples=400))
    print(f"\nThe contributions' own RMS size is {np.sqrt(np.mean(truth**2)):,.0f} dollars.\n")


def report(table: pd.DataFrame) -> None:
    model = nudgenet.train(table, target="price")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "report.html")
        _, seconds = timed(lambda: nudgenet.report(model, table, path))
        print("| Report | Rows | Networks | Seconds | kB |\n|---|---|---|---|---|")
        sizes = f"{len(table):,} | {len(model.members)}"
        print(f"| king_county | {sizes} | {seconds:.1f} | {path.stat().st_size / 1000:.0f} |")


if __name__ == "__main__":
    king_county = pd.read_csv(DATA / manifest()["king_county"]["file"])
    against_shap(king_county)
    report(king_county)
