"""Time the reading of a table into `X`, beside the lines of pandas that do so for a clean one."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from benchmarks.timing import REPO, Row, Scratch, best_of
from pipeline.datasets import mnist, table, usps


@dataclass(frozen=True)
class Case:
    """A file to read, and what pandas has to be told about it."""

    title: str
    file: str
    pandas_options: dict[str, object] = field(default_factory=dict)


CASES = [
    Case("USPS, 7,291 × 257, gzip", "usps/zip.train.gz", {"sep": " ", "header": None}),
    Case("MNIST as CSV, 60,000 × 785", "wide.csv"),
    Case("a million rows with words and missing values", "tall.csv"),
    Case("the same with decimal commas", "comma.csv", {"sep": ";", "decimal": ","}),
]


def rows(scratch: Scratch) -> Iterator[Row]:
    """Yield a row of timings for each case."""
    _write_files(scratch.root)
    defaults = yaml.safe_load((REPO / "conf/data/table.yaml").read_bytes())["data"]
    del defaults["name"]
    del defaults["train"]
    for case in CASES:
        path = scratch.root / case.file
        ours = best_of(partial(table.load, scratch.root, train=path, **defaults), 2)
        theirs = best_of(partial(_read_with_pandas, path, **case.pandas_options), 2)
        parsing = best_of(partial(pd.read_csv, path, **case.pandas_options), 2)
        yield Row(case.title, ours, "pandas, to X", theirs, f"`read_csv` alone: {parsing:.3g} s")


def _write_files(folder: Path) -> None:
    usps.load(folder)
    digits = mnist.load(folder).train
    wide = pd.DataFrame(digits.X).add_prefix("pixel").assign(label=digits.y)
    wide.to_csv(folder / "wide.csv", index=False)

    rng = np.random.default_rng(0)
    size = 1_000_000
    tall = pd.DataFrame(
        {
            "a": rng.normal(size=size),
            "b": rng.integers(10**5, size=size),
            "c": np.where(rng.random(size) < 0.02, np.nan, rng.random(size).round(3)),
            "d": rng.choice(["own", "rent", "free"], size),
            "label": rng.choice(["no", "yes"], size),
        }
    )
    tall.to_csv(folder / "tall.csv", index=False)
    tall.to_csv(folder / "comma.csv", index=False, sep=";", decimal=",")


def _read_with_pandas(path: Path, **options: object) -> np.ndarray:
    frame = pd.get_dummies(pd.read_csv(path, **options))
    return np.ascontiguousarray(frame.to_numpy(float))
