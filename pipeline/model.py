"""A trained model with all that it needs to label new inputs, and its file format."""

import json
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pipeline import folders
from pipeline.components import find
from pipeline.datasets.dataset import Schema
from pipeline.errors import PocketlineError
from pipeline.features.extraction import features_of
from pipeline.features.framing import Framing
from pipeline.learners.classes import Rule, decide
from pipeline.parallel import by_blocks
from pipeline.transforms.preparation import Preparation

FORMAT = 1
FILE = "model.npz"


@dataclass(frozen=True)
class Model:
    schema: Schema
    framing: Framing | None
    features: dict[str, Any]
    deskew: bool
    preparation: Preparation
    learner: str
    weights: folders.Arrays
    """For a linear learner, {"w": one row for each binary problem, the bias first}."""
    classes: list[str]
    rule: Rule

    def predict(self, X: np.ndarray) -> np.ndarray:
        """A label for each row of X, given in the data set's own units; or a real value."""
        signals = by_blocks(self._signals_of_inputs, X)
        if not self.classes:
            return signals[:, 0]
        return np.array([*self.classes, "undecided"])[decide(signals, len(self.classes), self.rule)]

    def signals(self, Z: np.ndarray) -> np.ndarray:
        """The signals for rows that are already prepared."""
        if "w" in self.weights:
            return linear_signals(self.weights["w"], Z)
        return find("model", self.learner).signals(self.weights, Z)

    def _signals_of_inputs(self, X: np.ndarray) -> np.ndarray:
        features = features_of(X, self.schema, self.features, self.deskew)
        return self.signals(self.preparation(features))

    def as_arrays(self) -> folders.Arrays:
        about = {
            "format": FORMAT,
            "schema": vars(self.schema),
            "framing": self.framing and asdict(self.framing),
            "transform": self.preparation.transform,
        } | {k: getattr(self, k) for k in ("features", "deskew", "learner", "classes", "rule")}
        preparation = {f"preparation/{k}": v for k, v in self.preparation.arrays.items()}
        return {"about": np.array(json.dumps(about).encode()), **self.weights, **preparation}

    @classmethod
    def load(cls, path: Path | str) -> "Model":
        """Read a run's `model.npz`."""
        try:
            weights = folders.read_arrays(Path(path))
            about = json.loads(weights.pop("about").item())
        except (ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile):
            raise PocketlineError(
                f"{path} is damaged, or is not a Pocketline model. Run its command again."
            ) from None
        if (version := about.pop("format")) != FORMAT:
            raise PocketlineError(
                f"{path} has model format {version}, and this Pocketline reads format {FORMAT}. "
                "Upgrade Pocketline."
            )
        keys = [key for key in weights if key.startswith("preparation/")]
        arrays = {key.removeprefix("preparation/"): weights.pop(key) for key in keys}
        about["schema"] = Schema(**about["schema"])
        about["framing"] = about["framing"] and Framing(**about["framing"])
        return cls(
            preparation=Preparation(about.pop("transform"), arrays), weights=weights, **about
        )


def linear_signals(W: np.ndarray, Z: np.ndarray) -> np.ndarray:
    return by_blocks(lambda rows: rows @ W.T, Z)
