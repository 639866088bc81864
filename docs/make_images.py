"""Redraws the plots in docs/images. tests/test_browser.py says how to retake mlflow*.png."""

import shutil
import tempfile
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

from PIL import Image

import pipeline

DOCS = Path(__file__).absolute().parent
CREDIT = DOCS.parent / "examples/synthetic_credit_line.csv"


class Recipe(NamedTuple):
    """How to make one image: the settings to run, and the file under outputs/ that they give."""

    overrides: str
    pattern: str


RECIPES = {
    "features": Recipe("model=pla", "runs/*/features.png"),
    "comparison": Recipe("", "*/comparison.png"),
    "lecture": Recipe("experiment=lecture", "*/lecture.png"),
    "noisy": Recipe("experiment=noisy", "*/comparison.png"),
    "optimum": Recipe("pair=2v7 model=[pocket,exact] standardize=true", "runs/*pocket*/errors.png"),
    "fit": Recipe("data=table data.train=credit.csv model=regression", "runs/*/fit.png"),
    "logistic": Recipe("model=logistic pair=0v1 standardize=true", "runs/*/boundary.png"),
    "circle": Recipe("experiment=circle transform.degree=1,2", "*/comparison.png"),
    "learning_curve": Recipe("experiment=learning_curve", "*/learning_curve.png"),
    "selection": Recipe(
        "features=raw pair=3v5 model=regression model.regression.ridge=[0.1,1,10,100,1000] "
        "folds=10 select=[model]",
        "runs/*/selection.png",
    ),
    "confusion": Recipe(
        "task=ovo features=gradients model=averaged pick=any epochs=10",
        "runs/*/confusion.png",
    ),
}


def redraw(name: str, recipe: Recipe) -> None:
    """Run a recipe in an empty folder, and save its picture as docs/images/NAME.png."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copy(CREDIT, "credit.csv")
        pipeline.run(*recipe.overrides.split(), multirun=True, until="evaluate")
        with Image.open(next(Path("outputs").glob(recipe.pattern))) as picture:
            picture.save(DOCS / f"images/{name}.png", optimize=True)


if __name__ == "__main__":
    for name, recipe in RECIPES.items():
        redraw(name, recipe)
