"""python -m benchmarks.accuracy PRESET SEEDS [OVERRIDE...]: test error, time and memory."""

import csv
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from benchmarks.timing import Scratch


@dataclass(frozen=True)
class Measurement:
    e_out: float
    seconds: float
    peak_mb: float


def measure(*overrides: str) -> Measurement:
    """Run one command in an empty folder, so that no cache saves it any time."""
    with tempfile.TemporaryDirectory() as folder:
        scratch = Scratch(Path(folder))
        seconds = scratch.time(sys.executable, "-m", "pipeline", *overrides)
        table = next(scratch.root.glob("outputs/*/results.csv"))
        with table.open(encoding="utf-8") as file:
            first_run = next(csv.DictReader(file))
    return Measurement(float(first_run["E_out"]), seconds, scratch.peak_mb)


def main(preset: str, seeds: str, *overrides: str) -> None:
    """Print the medians over the first `seeds` seeds, and the range of the test error."""
    measurements = [
        measure(f"experiment={preset}", f"seed={seed}", *overrides) for seed in range(int(seeds))
    ]
    errors = [each.e_out for each in measurements]
    seconds = median(each.seconds for each in measurements)
    peak_mb = median(each.peak_mb for each in measurements)
    spread = f"{min(errors):.2%} to {max(errors):.2%}"
    print(f"{preset}: E_out {median(errors):.2%} ({spread}), {seconds:.0f} s, {peak_mb:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
