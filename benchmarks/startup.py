"""How long the command keeps you waiting: python -m benchmarks.startup"""

import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from nudgenet.examples.tables import houses

N_RUNS = 5
COMMAND = [sys.executable, "-m", "nudgenet"]
TRAIN = ["train", "sold.csv", "--target", "price", "-o", "houses.nudge"]


def seconds_for(arguments: list[str], folder: Path) -> float:
    start = time.perf_counter()
    subprocess.run([*COMMAND, *arguments], cwd=folder, capture_output=True, check=True)
    return time.perf_counter() - start


def median_seconds_for(arguments: list[str], folder: Path) -> float:
    return statistics.median(seconds_for(arguments, folder) for _ in range(N_RUNS))


def seconds_to_stop(folder: Path, after: float) -> float:
    """From Ctrl-C to exit, during a long training of wide networks."""
    command = [*COMMAND, *TRAIN, "--epochs", "100000", "--hidden", "512,512", "--validation", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        time.sleep(after)
        if process.poll() is not None:
            raise RuntimeError("Training ended before it could be interrupted.")
        start = time.perf_counter()
        process.send_signal(signal.SIGINT)
    return time.perf_counter() - start


def measure(folder: Path) -> list[tuple[str, float, float]]:
    """What was timed, the seconds that it took, and the target."""
    os.environ["NUDGENET_CACHE"] = str(folder / "cache")
    houses(2000).write_csv(folder / "sold.csv")
    houses(1000, seed=1).drop("price").write_csv(folder / "new.csv")
    first, second = seconds_for(TRAIN, folder), seconds_for(TRAIN, folder)
    predict = ["predict", "houses.nudge", "new.csv"]
    rows = [
        ("`nudgenet --help`", median_seconds_for(["--help"], folder), 0.3),
        ("`nudgenet predict`, 1,000 rows", median_seconds_for(predict, folder), 1.5),
        ("Compiling: the first `train`, less the second", first - second, 20),
    ]
    if sys.platform != "win32":  # Windows cannot send Ctrl-C to one process.
        rows.append(("From Ctrl-C to exit, in training", seconds_to_stop(folder, second + 1), 1))
    return rows


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = measure(Path(folder))
    print("| Wait | Seconds | Target |\n|---|---:|---:|")
    for name, seconds, target in rows:
        print(f"| {name} | {seconds:.2f} | {target:g} |")


if __name__ == "__main__":
    main()
