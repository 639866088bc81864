"""python -m benchmarks [PART...]: prints a Markdown table for each part."""

import os
import sys
import tempfile
from pathlib import Path

import pipeline.tracking  # noqa: F401  (turns MLflow's telemetry off for the baselines too)
from benchmarks import commands, kernels, tables, walks
from benchmarks.timing import Scratch

PARTS = {
    "kernels": kernels.rows,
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

os.environ.pop("MLFLOW_TRACKING_URI", None)
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"There is no part called {unknown.pop()!r}. Choose from: {', '.join(PARTS)}.")
for part in sys.argv[1:] or PARTS:
    print(f"\n## {part}\n\n| Work | Ours | Baseline | Its time | Ratio | Note |\n{'|---' * 6}|")
    with tempfile.TemporaryDirectory() as folder:
        for row in PARTS[part](Scratch(Path(folder))):
            print(row, flush=True)
