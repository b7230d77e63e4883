"""Error and fitting time on the 22 scorecard tables, beside the peers, on 2 threads each.

RealMLP takes about an hour, so it runs only when named. Otherwise its recorded errors serve.
"""

import argparse
import sys
import time
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.contenders import CONTENDERS
from benchmarks.tables import Split, data_file, scorecard_splits, split_rows

EFFORTS = ("fast", "balanced", "best")
TITLES = {
    "catboost": "CatBoost",
    "lightgbm": "LightGBM",
    "well_set_lightgbm": "well-set LightGBM",
    "sklearn_mlp": "scikit-learn MLP",
    "realmlp": "RealMLP",
    "autogluon": "AutoGluon (recorded)",
}
KEY = ["table", "seed", "contender"]
FIELDS = [*KEY, "error", "seconds"]


def parser_for(description: str, contenders: Sequence[str]) -> argparse.ArgumentParser:
    """With the options that `measure` reads."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--run", nargs="*", choices=list(CONTENDERS), default=contenders)
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--first-seed", type=int, default=0, help="to check a gain on fresh splits")
    parser.add_argument("--results", type=Path, help="a CSV file to resume from and add to")
    parser.add_argument("--again", action="store_true", help="measure what --results holds too")
    return parser


@cache
def _warm_up(contender: str) -> None:
    """Imports and compilation are not timed."""
    x, noise = np.random.default_rng(0).standard_normal((2, 400))
    for is_number, y in ((True, x + noise), (False, x > noise)):
        frame = pd.DataFrame({"x": x, "group": list("abcd") * 100, "y": y * 1})
        CONTENDERS[contender](Split("warm-up", 0, "y", is_number, *split_rows(frame, 0)))


def _as_frame(measured: dict[tuple, tuple]) -> pd.DataFrame:
    return pd.DataFrame([(*key, *figures) for key, figures in measured.items()], columns=FIELDS)


def measure(splits: Iterable[Split], options: argparse.Namespace) -> pd.DataFrame:
    """A row for each split and contender. Each is saved at once, so a stopped run loses one fit."""
    measured, asked = {}, set()
    if options.results and options.results.exists():
        saved = pd.read_csv(options.results)[FIELDS].itertuples(index=False)
        measured = {row[:3]: row[3:] for row in saved}
        print(f"Read {len(measured)} results from {options.results}", file=sys.stderr)
    for split in splits:
        asked.add((split.table, split.seed))
        for name in options.run:
            if (key := (split.table, split.seed, name)) in measured and not options.again:
                continue
            _warm_up(name)
            started = time.perf_counter()
            predict = CONTENDERS[name](split)
            seconds = time.perf_counter() - started
            error = split.error(predict(split.test))
            measured[key] = error, seconds
            print(*key, f"{error:.6g}", f"{seconds:.2f} s", file=sys.stderr)
            if options.results:
                _as_frame(measured).to_csv(options.results, index=False)
    return _as_frame({key: figures for key, figures in measured.items() if key[:2] in asked})


def with_recorded(results: pd.DataFrame, recorded: pd.DataFrame) -> pd.DataFrame:
    """Recorded figures stand in for a peer that was not run, on the splits that were."""
    same_splits = recorded.merge(results[["table", "seed"]].drop_duplicates())
    return pd.concat([results, same_splits]).drop_duplicates(KEY)[FIELDS]


def by_table(results: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Errors and seconds, averaged over seeds, with a column for each contender."""
    means = results.groupby(["table", "contender"])[["error", "seconds"]].mean()
    return means["error"].unstack(), means["seconds"].unstack()


def ratios(results: pd.DataFrame, name: str, peer: str, figure: str = "error") -> pd.Series:
    """By table, one contender's figure over another's, on the seeds that both have."""
    both = results.pivot(index=["table", "seed"], columns="contender", values=figure)
    means = both[both[name].notna() & both[peer].notna()].groupby("table").mean()
    return means[name] / means[peer]


def geometric_mean(ratios: pd.Series) -> float:
    return float(np.exp(np.log(ratios).mean()))


def print_table(headers: list[str], rows: list[list[str]]) -> None:
    for cells in (headers, ["---"] * len(headers), *rows):
        print(f"| {' | '.join(cells)} |")
    print()


def _summary(errors: pd.Series, times: pd.Series) -> list[str]:
    timed = f"{geometric_mean(times):.3g}" if len(times) else "not run"
    return [
        f"{geometric_mean(errors):.3f}",
        f"{errors.median():.3f}",
        f"{(errors < 1).sum()} of {len(errors)}",
        f"{errors.max():.3f} {errors.idxmax()}",
        timed + f" ({len(times)} tables)" * (0 < len(times) < len(errors)),
    ]


def print_scores(results: pd.DataFrame) -> None:
    """Each effort against each peer; then each table, with errors as shares of one peer's."""
    errors, seconds = by_table(results)
    efforts, peers = ([name for name in names if name in errors] for names in (EFFORTS, TITLES))
    rows = [
        [effort, TITLES[peer], *_summary(own, ratios(results, effort, peer, "seconds"))]
        for effort in efforts
        for peer in peers
        if len(own := ratios(results, effort, peer))
    ]
    print_table(["Effort", "Peer", "Error", "Median", "Tables won", "Worst table", "Time"], rows)

    columns, base = {}, next((peer for peer in peers if errors[peer].notna().all()), None)
    for name in efforts + peers:
        if base and name != base:
            shown = ratios(results, name, base).map("{:.3f}".format)
        else:
            shown = errors[name].dropna().map("{:,.6g}".format)
        taken = seconds[name].map(lambda own: "" if np.isnan(own) else f" ({own:.2f} s)")
        columns[TITLES.get(name, name)] = shown.astype(str) + taken
    print_table(["Table", *columns], pd.DataFrame(columns).fillna("").reset_index().values.tolist())


def plot(results: pd.DataFrame, path: Path) -> None:
    import matplotlib.pyplot as plt

    errors, seconds = by_table(results)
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
    parser = parser_for(__doc__, [*EFFORTS, "catboost", "lightgbm", "sklearn_mlp"])
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()

    recorded = pd.read_csv(data_file("peer_errors.csv"))
    recorded = recorded.melt(["table", "seed"], var_name="contender", value_name="error")
    results = measure(scorecard_splits(options.tables, options.first_seed), options)
    results = with_recorded(results, recorded)
    print_scores(results)
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    main()
