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
Maker = Callable[[np.ndarray, pages.Generator], Path]


def photographed(kind: pages.Kind, digit: np.ndarray, rng: pages.Generator) -> Path:
    return pages.save(kind(pages.placed(digit, rng), rng), Path("page.jpg"), rng)


def own_size(digit: np.ndarray, rng: pages.Generator) -> Path:
    Image.fromarray((255 * digit).astype(np.uint8)).save("drawing.png")
    return Path("drawing.png")


def main(data: str, count: str) -> None:
    (result,) = pipeline.run(f"data={data}", *MODEL, "plots.gallery=false", until="evaluate")
    model = pipeline.Model.load(result.folder / "model.npz")
    test = {"usps": usps, "mnist": mnist}[data].load(Path("data/downloads")).test
    test = test[np.random.default_rng(0).permutation(len(test.y))[: int(count)]]
    schema, framing, truth = model.schema, model.framing, test.y.astype(str)
    assert framing
    makers: dict[str, Maker] = {k.__name__: partial(photographed, k) for k in pages.KINDS}
    print(f"\n| Page | Right | Pointed out |\n{'|---' * 3}|")
    print(f"| rows | {(model.predict(test.X) == truth).mean():.1%} | |")
    for name, make in (makers | {"own_size": own_size}).items():
        inks, doubted = np.zeros(test.X.shape), np.ones(len(truth), bool)
        for k, digit in enumerate((as_images(test.X, schema) + 1) / 2):
            try:
                ink, doubt = read_digit(make(digit, np.random.default_rng(k)))
            except pipeline.PocketlineError:
                continue
            inks[k], doubted[k] = framing.apply(ink, schema.side).ravel(), bool(doubt)
        right = model.predict(schema.paper + (schema.ink - schema.paper) * inks) == truth
        print(f"| {name} | {right.mean():.1%} | {doubted.mean():.1%} |", flush=True)


if __name__ == "__main__":
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        main(*sys.argv[1:])
