"""What columns of pure noise cost, and whether a category of many values that matters is learned.

The noise is added to the everyday tables that are not report-only. `--tables` may also name a large
table from the data folder, such as nyc_flights, which then goes without its own weak `tailnum`.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.scorecard import TITLES, by_table, geometric_mean, measure, parser_for, print_table
from benchmarks.tables import EVERYDAY, FOR_TUNING, Split, everyday_splits, large_splits, split_rows

N_VALUES, N_NOISE_COLUMNS, N_SYNTHETIC_ROWS = 4000, 50, 50_000
EFFECT_SIZES = (0.3, 1.0)  # Standard deviations, beside noise of 1.


def _labels(codes: np.ndarray) -> np.ndarray:
    return np.char.add("v", codes.astype(str))


def noise_category(n_rows: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    return {"noise": _labels(rng.integers(N_VALUES, size=n_rows))}


def noise_numbers(n_rows: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    return {f"noise_{index}": rng.standard_normal(n_rows) for index in range(N_NOISE_COLUMNS)}


ADDITIONS = {
    f"a category of {N_VALUES:,} values": noise_category,
    f"{N_NOISE_COLUMNS} numbers": noise_numbers,
}


def _without(split: Split, column: str) -> Split:
    train, test = (own.drop(columns=column, errors="ignore") for own in (split.train, split.test))
    return replace(split, train=train, test=test)


def noisy_splits(names: list[str], first_seed: int) -> Iterator[Split]:
    """Each split as it is, and then with each addition."""
    for name in names:
        for whole in (everyday_splits if name in EVERYDAY else large_splits)([name], first_seed):
            yield (split := _without(whole, "tailnum"))
            rng = np.random.default_rng([split.seed, 1])  # Not the stream that shuffled the rows.
            for addition, draw in ADDITIONS.items():
                train, test = (
                    own.assign(**draw(len(own), rng)) for own in (split.train, split.test)
                )
                yield replace(split, table=f"{name} + {addition}", train=train, test=test)


def category_splits(seed: int) -> Iterator[Split]:
    """Synthetic tables in which each value of a category shifts the target. Many are rare."""
    rng = np.random.default_rng([seed, 2])
    shares = 1 / np.sqrt(np.arange(1, N_VALUES + 1))
    codes = rng.choice(N_VALUES, N_SYNTHETIC_ROWS, p=shares / shares.sum())
    shifts, x = rng.standard_normal(N_VALUES), rng.standard_normal((N_SYNTHETIC_ROWS, 5))
    rest = x[:, 0] + np.sin(2 * x[:, 1]) + x[:, 2] * x[:, 3] + rng.standard_normal(len(x))
    inputs = pd.DataFrame(x).add_prefix("x").assign(category=_labels(codes))
    for size in EFFECT_SIZES:
        frame = inputs.assign(y=rest + size * shifts[codes])
        yield (split := Split(f"shifts of {size:g}", seed, "y", True, *split_rows(frame, seed)))
        yield replace(_without(split, "category"), table=f"{split.table}, without the category")


def print_costs(errors: pd.DataFrame, names: list[str]) -> None:
    costs = {
        (TITLES.get(contender, contender), addition): pd.Series(
            {name: own[f"{name} + {addition}"] / own[name] for name in names}
        )
        for contender, own in errors.items()
        for addition in ADDITIONS
    }
    rows = [
        [*case, f"{geometric_mean(own) - 1:+.1%}", f"{own.max() - 1:+.1%} {own.idxmax()}"]
        for case, own in costs.items()
    ]
    print_table(["Contender", "Noise added", "Error, on average", "At worst"], rows)
    rows = [[name, *(f"{own[name] - 1:+.1%}" for own in costs.values())] for name in names]
    print_table(["Table", *map(", ".join, costs)], rows)


def main() -> None:
    parser = parser_for(__doc__, ["balanced"])
    parser.add_argument("--only", choices=["noise", "category"], help="one of the two parts")
    options = parser.parse_args()
    if options.only != "category":
        names = options.tables or FOR_TUNING
        print_costs(by_table(measure(noisy_splits(names, options.first_seed), options))[0], names)
    if options.only != "noise":
        options.run = list(dict.fromkeys([*options.run, "catboost"]))
        errors, _ = by_table(measure(category_splits(options.first_seed), options))
        rows = [[table, *map("{:.3f}".format, own)] for table, own in errors.iterrows()]
        print_table(["RMSE, where noise is 1", *(TITLES.get(name, name) for name in errors)], rows)


if __name__ == "__main__":
    main()
