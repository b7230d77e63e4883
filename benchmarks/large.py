"""Error and fitting time on 327,346 and 3,000,000 flights, beside a well-set LightGBM."""

from benchmarks.scorecard import measure, parser_for, print_scores
from benchmarks.tables import large_splits


def main() -> None:
    options = parser_for(__doc__, ["fast", "balanced", "well_set_lightgbm"]).parse_args()
    print_scores(measure(large_splits(options.tables, options.first_seed), options))


if __name__ == "__main__":
    main()
