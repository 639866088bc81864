"""Redraws the plots in docs/images. tests/test_browser.py says how to retake mlflow*.png."""

import os
import tempfile
from pathlib import Path

from PIL import Image

import pipeline

DOCS = Path(__file__).absolute().parent
CREDIT = DOCS.parent / "examples/synthetic_credit_line.csv"
PICTURES = {
    "features": ("model=pla", "runs/*/features.png"),
    "comparison": ("", "*/comparison.png"),
    "lecture": ("experiment=lecture", "*/lecture.png"),
    "noisy": ("experiment=noisy", "*/comparison.png"),
    "optimum": ("pair=2v7 model=[pocket,exact] standardize=true", "runs/*pocket*/errors.png"),
    "fit": ("data=table data.train=credit.csv model=regression", "runs/*/fit.png"),
    "logistic": ("model=logistic pair=0v1 standardize=true", "runs/*/boundary.png"),
    "circle": ("experiment=circle transform.degree=1,2", "*/comparison.png"),
    "learning_curve": ("experiment=learning_curve", "*/learning_curve.png"),
    "selection": (
        "features=raw pair=3v5 model=regression model.regression.ridge=[0.1,1,10,100,1000] "
        "folds=10 select=[model]",
        "runs/*/selection.png",
    ),
    "confusion": (
        "task=ovo features=gradients model=averaged pick=any epochs=10",
        "runs/*/confusion.png",
    ),
}

for name, (overrides, pattern) in PICTURES.items():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        Path("credit.csv").write_bytes(CREDIT.read_bytes())
        pipeline.run(*overrides.split(), multirun=True, until="evaluate")
        with Image.open(next(Path("outputs").glob(pattern))) as picture:
            picture.save(DOCS / f"images/{name}.png", optimize=True)
        os.chdir(DOCS)
