"""python -m benchmarks.accuracy PRESET SEEDS [OVERRIDE...]: test error, time and memory."""

import csv
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.timing import Scratch


def main(preset: str, seeds: str, *overrides: str) -> None:
    errors, costs = [], []
    for seed in range(int(seeds)):
        with tempfile.TemporaryDirectory() as folder:  # so that no time is saved by a cache
            scratch = Scratch(Path(folder))
            command = ("-m", "pipeline", f"experiment={preset}", f"seed={seed}", *overrides)
            costs.append((scratch.time(sys.executable, *command), scratch.peak_mb))
            with next(scratch.root.glob("outputs/*/results.csv")).open(encoding="utf-8") as file:
                errors.append(float(next(csv.DictReader(file))["E_out"]))
    seconds, memory = (median(column) for column in zip(*costs, strict=True))
    spread = f"{min(errors):.2%} to {max(errors):.2%}"
    print(f"{preset}: E_out {median(errors):.2%} ({spread}), {seconds:.0f} s, {memory:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
