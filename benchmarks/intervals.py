"""How many test rows a 90% interval covers, on the scorecard's larger regression tables.

Name tables as arguments to run only those.
"""

import sys
import warnings

import nudgenet
from benchmarks.tables import manifest, scorecard_splits


def main() -> None:
    warnings.simplefilter("ignore", nudgenet.NudgeWarning)  # Test rows hold a few new categories.
    names = sys.argv[1:] or [
        name
        for name, entry in manifest().items()
        if entry["scorecard"] and entry["task"] == "regression" and entry["rows"] >= 5000
    ]
    print("| table | covered | in the narrowest quarter | in the widest |\n|---|---|---|---|")
    for split in scorecard_splits(names):
        model = nudgenet.train(split.train, target=split.target, seed=split.seed)
        result = model.predict(split.test, interval=0.9)
        low, high = result[f"low_{split.target}"], result[f"high_{split.target}"]
        covered = split.test[split.target].between(low, high)[(high - low).argsort()].to_numpy()
        quarter = len(covered) // 4
        shares = (part.mean() for part in (covered, covered[:quarter], covered[-quarter:]))
        print(f"| {split.table} | {' | '.join(f'{share:.1%}' for share in shares)} |")


if __name__ == "__main__":
    main()
