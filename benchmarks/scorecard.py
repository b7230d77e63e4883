"""Error and fitting time on the 22 scorecard tables, beside the peers, on 2 threads each.

RealMLP takes about an hour, so it runs only when named. Otherwise its recorded errors serve.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.contenders import CONTENDERS
from benchmarks.tables import DATA, scorecard_splits

EFFORTS = ("fast", "balanced", "best")
TITLES = {
    "catboost": "CatBoost",
    "lightgbm": "LightGBM",
    "sklearn_mlp": "scikit-learn MLP",
    "realmlp": "RealMLP",
}


def measure(contenders: list[str], tables: list[str] | None, first_seed: int) -> pd.DataFrame:
    for name in contenders:  # Imports and compilation are not timed.
        for split in scorecard_splits(["credit_g", "concrete"], n_seeds=1):
            CONTENDERS[name](split)
    rows = []
    for split in scorecard_splits(tables, first_seed):
        for name in contenders:
            started = time.perf_counter()
            predict = CONTENDERS[name](split)
            seconds = time.perf_counter() - started
            rows.append((split.table, split.seed, name, split.error(predict(split.test)), seconds))
            print(*rows[-1], file=sys.stderr)
    return pd.DataFrame(rows, columns=["table", "seed", "contender", "error", "seconds"])


def by_table(results: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Errors and seconds, averaged over seeds, with recorded errors for the peers not run."""
    recorded = pd.read_csv(DATA / "peer_errors.csv").merge(
        results[["table", "seed"]].drop_duplicates()
    )
    recorded = recorded.melt(["table", "seed"], var_name="contender", value_name="error")
    every = pd.concat([results, recorded]).drop_duplicates(["table", "seed", "contender"])
    means = every.groupby(["table", "contender"])[["error", "seconds"]].mean()
    return means["error"].unstack(), means["seconds"].unstack()


def geometric_mean(ratios: pd.Series) -> float:
    return float(np.exp(np.log(ratios).mean()))


def print_table(headers: list[str], rows: list[list[str]]) -> None:
    for cells in (headers, ["---"] * len(headers), *rows):
        print(f"| {' | '.join(cells)} |")
    print()


def print_scores(errors: pd.DataFrame, seconds: pd.DataFrame) -> None:
    efforts = [name for name in EFFORTS if name in errors]
    peers = [name for name in TITLES if name in errors]
    rows = []
    for effort in efforts:
        for peer in peers:
            ratios, times = errors[effort] / errors[peer], seconds[effort] / seconds[peer]
            timed = f"{geometric_mean(times):.3f}" if times.notna().any() else "not run"
            if 0 < times.count() < len(times):
                timed += f" ({times.count()} tables)"
            won = f"{(ratios < 1).sum()} of {len(ratios)}"
            worst = f"{ratios.max():.2f} {ratios.idxmax()}"
            rows.append([effort, TITLES[peer], f"{geometric_mean(ratios):.3f}", timed, won, worst])
    print_table(["Effort", "Peer", "Error", "Time", "Tables won", "Worst table"], rows)

    def cell(table: str, name: str) -> str:
        ratio, taken = (
            errors.at[table, name] / errors.at[table, "catboost"],
            seconds.at[table, name],
        )
        error = f"{errors.at[table, name]:,.6g}" if name == "catboost" else f"{ratio:.2f}"
        return error if np.isnan(taken) else f"{error} ({taken:.2f} s)"

    if "catboost" in peers:
        rows = [[table, *(cell(table, name) for name in efforts + peers)] for table in errors.index]
        print_table(["Table", *efforts, *(TITLES[peer] for peer in peers)], rows)


def plot(errors: pd.DataFrame, seconds: pd.DataFrame, path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(7, 4), layout="constrained")
    points = {
        name: [geometric_mean(each[name] / each["catboost"]) for each in (seconds, errors)]
        for name in errors
        if seconds[name].notna().any()
    }
    ours = [points[name] for name in EFFORTS if name in points]
    axes.plot(*zip(*ours, strict=True), color="#0b63c5")
    for name, point in points.items():
        color = "#0b63c5" if name in EFFORTS else "#555555"
        axes.plot(*point, "o" if name in EFFORTS else "s", color=color)
        label = TITLES.get(name, f"nudgenet {name}")
        axes.annotate(label, point, (6, 6), textcoords="offset points", color=color)
    axes.set(xscale="log", xlabel="Time to fit (CatBoost = 1)", ylabel="Test error (CatBoost = 1)")
    axes.set_title(f"Geometric means over {len(errors)} tables: lower left is better", loc="left")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.margins(0.15)
    axes.grid(alpha=0.2)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=130)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    usual = [name for name in CONTENDERS if name != "realmlp"]
    parser.add_argument("--run", nargs="*", choices=list(CONTENDERS), default=usual)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--first-seed", type=int, default=0, help="to check a gain on fresh splits")
    parser.add_argument("--results", type=Path, help="a CSV file of results to read and add to")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()

    results = measure(arguments.run, arguments.tables, arguments.first_seed)
    if arguments.results:
        if arguments.results.exists():
            results = pd.concat([results, pd.read_csv(arguments.results)]).infer_objects()
        results = results.drop_duplicates(["table", "seed", "contender"])
        results.to_csv(arguments.results, index=False)
    errors, seconds = by_table(results)
    print_scores(errors, seconds)
    if arguments.plot:
        plot(errors, seconds, arguments.plot)


if __name__ == "__main__":
    main()
