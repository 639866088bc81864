"""From a table's file to the matrix X, beside the lines of pandas that do so for a clean one."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from benchmarks.timing import REPO, Row, Scratch, best_of
from pipeline.datasets import mnist, table, usps


def _by_pandas(file: Path, **options: object) -> np.ndarray:
    frame = pd.get_dummies(pd.read_csv(file, **options))
    return np.ascontiguousarray(frame.to_numpy(float))


def rows(scratch: Scratch) -> Iterator[Row]:
    root, rng, n = scratch.root, np.random.default_rng(0), 1_000_000
    usps.load(root)
    digits = mnist.load(root).train
    pd.DataFrame(digits.X).add_prefix("pixel").assign(label=digits.y).to_csv(
        root / "wide.csv", index=False
    )
    tall = pd.DataFrame({"a": rng.normal(size=n), "b": rng.integers(10**5, size=n)})
    tall["c"] = np.where(rng.random(n) < 0.02, np.nan, rng.random(n).round(3))
    tall["d"], tall["label"] = rng.choice(["own", "rent", "free"], n), rng.choice(["no", "yes"], n)
    tall.to_csv(root / "tall.csv", index=False)
    tall.to_csv(root / "comma.csv", index=False, sep=";", decimal=",")

    defaults = yaml.safe_load((REPO / "conf/data/table.yaml").read_bytes())["data"]
    del defaults["name"]
    cases: list[tuple[str, str, dict[str, object]]] = [
        ("USPS, 7,291 × 257, gzip", "usps/zip.train.gz", {"sep": " ", "header": None}),
        ("MNIST as CSV, 60,000 × 785", "wide.csv", {}),
        ("a million rows with words and gaps", "tall.csv", {}),
        ("the same with decimal commas", "comma.csv", {"sep": ";", "decimal": ","}),
    ]
    for name, file, options in cases:
        ours = best_of(partial(table.load, root, **defaults | {"train": root / file}), 2)
        theirs = best_of(partial(_by_pandas, root / file, **options), 2)
        alone = best_of(partial(pd.read_csv, root / file, **options), 2)
        yield Row(name, ours, "pandas, to X", theirs, f"`read_csv` alone: {alone:.3g} s")
