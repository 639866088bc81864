"""python -m benchmarks.photos DATA COUNT: how well `predict` reads pages made of test digits."""

import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import pipeline
from benchmarks import pages
from pipeline.datasets import mnist, usps
from pipeline.features.extraction import as_images
from pipeline.features.pictures.reading import read_digit

MODEL = ["task=ovo", "features=gradients", "model=averaged", "pick=any", "epochs=10"]
DATA_SETS = {"usps": usps, "mnist": mnist}
PictureMaker = Callable[[np.ndarray, pages.Generator], Path]
"""Saves a picture of a digit whose ink is from 0 to 1, and returns its file."""


def photographed(kind: pages.Kind, digit: np.ndarray, rng: pages.Generator) -> Path:
    """Save the digit as a photograph of one kind of page."""
    page = kind(pages.placed(digit, rng), rng)
    return pages.save(page, Path("page.jpg"), rng)


def own_size(digit: np.ndarray, rng: pages.Generator) -> Path:
    """Save the digit as it is in the data set, pixel for pixel."""
    Image.fromarray((255 * digit).astype(np.uint8)).save("drawing.png")
    return Path("drawing.png")


def table_cells(
    model: pipeline.Model, X: np.ndarray, labels: np.ndarray, make: PictureMaker
) -> str:
    """Return the share of pictures that are read right, and the share that get a warning.

    A picture that is refused counts as a blank page with a warning.
    """
    schema = model.schema
    assert model.framing
    digits = (as_images(X, schema) + 1) / 2
    inks = np.zeros(X.shape)
    has_warning = np.ones(len(X), bool)
    for row, digit in enumerate(digits):
        try:
            ink, warning = read_digit(make(digit, np.random.default_rng(row)))
        except pipeline.PocketlineError:
            continue
        inks[row] = model.framing.apply(ink, schema.side).ravel()
        has_warning[row] = bool(warning)
    pixels = schema.paper + (schema.ink - schema.paper) * inks
    is_right = model.predict(pixels) == labels
    return f"{is_right.mean():.1%} | {has_warning.mean():.1%}"


def main(data: str, count: str) -> None:
    """Train a model, and print how it reads `count` test digits on each kind of page."""
    (result,) = pipeline.run(f"data={data}", *MODEL, "plots.gallery=false", until="evaluate")
    model = pipeline.Model.load(result.folder / "model.npz")
    test = DATA_SETS[data].load(Path("data/downloads")).test
    shuffled = np.random.default_rng(0).permutation(len(test.y))
    test = test[shuffled[: int(count)]]
    labels = test.y.astype(str)

    makers: dict[str, PictureMaker] = {
        kind.__name__: partial(photographed, kind) for kind in pages.KINDS
    }
    makers["own_size"] = own_size
    print("\n| Page | Right | Pointed out |\n|---|---|---|")
    print(f"| rows | {(model.predict(test.X) == labels).mean():.1%} | |")
    for name, make in makers.items():
        print(f"| {name} | {table_cells(model, test.X, labels, make)} |", flush=True)


if __name__ == "__main__":
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main(*sys.argv[1:])
