"""python -m benchmarks [PART...]: prints a Markdown table for each part."""

import os
import sys
import tempfile
from pathlib import Path

import pipeline.tracking  # noqa: F401  (turns MLflow's telemetry off for the baselines too)
from benchmarks import commands, features, learners, tables, walks
from benchmarks.timing import TABLE_HEADER, Scratch

PARTS = {
    "learners": learners.rows,
    "features": features.rows,
    "walks": walks.rows,
    "tables": tables.rows,
    "sweeps": commands.sweeps,
    "repeats": commands.repeats,
    "searches": commands.searches,
    "simulations": commands.simulations,
    "growth": commands.growth,
    "long": commands.long_run,
    "predict": commands.predict,
}


def main(parts: list[str]) -> None:
    """Measure each of these parts in a scratch folder of its own, and print its table."""
    for part in parts:
        if part not in PARTS:
            sys.exit(f"There is no part called {part!r}. Choose from: {', '.join(PARTS)}.")
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for part in parts:
        print(f"\n## {part}\n\n{TABLE_HEADER}")
        with tempfile.TemporaryDirectory() as folder:
            for row in PARTS[part](Scratch(Path(folder))):
                print(row, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] if len(sys.argv) > 1 else list(PARTS))
