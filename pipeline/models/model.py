"""`Model`: all that it takes to label new inputs, given in the data set's own units."""

import json
import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from pipeline.code.codebase import open_codebase
from pipeline.code.options import Options
from pipeline.components import groups
from pipeline.components.targets import TARGET
from pipeline.datasets.dataset import Schema
from pipeline.errors import PocketlineError
from pipeline.features.extraction import Features
from pipeline.features.framing import Framing
from pipeline.features.pictures.inverted import invert_if_negative
from pipeline.models import model_file, probe
from pipeline.models.declared import build_declared
from pipeline.models.model_file import FORMAT, LINEAR, NONLINEAR, ModelFile
from pipeline.scikit.archives import blaming_other_version
from pipeline.storage.arrays import Arrays, prefixed, unprefixed
from pipeline.storage.workspace import Workspace
from pipeline.system.blocks import by_blocks, by_slices
from pipeline.training.classes import decide, signal_count
from pipeline.training.learner import Learner, LinearLearner
from pipeline.training.predictors import LinearPredictor, Predictor
from pipeline.transforms.preparation import Preparation
from pipeline.transforms.transform import Transform

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True)
class Model:
    """An input goes through `features`, then `preparation`, and then `predictor`."""

    schema: Schema
    framing: Framing | None
    """How the digits stood in the training images, so that a photograph can be cropped to match."""
    features: Features
    deskew: bool
    preparation: Preparation
    predictor: Predictor
    classes: list[str]
    """The run's own classes; empty for regression."""

    @classmethod
    def load(cls, path: Path | str, project: Path | str | None = None) -> Self:
        """Read a run's `model.npz`. Own components come from `project`, or else from this one."""
        file = model_file.read(Path(path))
        about = file.about
        workspace = Workspace(Path(project).absolute()) if project else Workspace.here()
        archives = [
            file.arrays[key] for key in ("skops", "preparation/skops") if key in file.arrays
        ]
        with open_codebase(workspace.root), blaming_other_version(archives):
            model = cls.assemble(
                file,
                build_declared(groups.FEATURES, about["features"], workspace),
                build_declared(groups.TRANSFORM, about["transform"], workspace),
                lambda: build_declared(groups.MODEL, about["model"], workspace),
            )
            model._check_probe(file)
        return model

    @classmethod
    def assemble(
        cls,
        file: ModelFile,
        features: Features,
        transform: Transform,
        find_learner: Callable[[], Learner],
    ) -> Self:
        """Put a model together from its file and its code. A linear one needs no learner."""
        about = file.about
        return cls(
            schema=Schema(**about["schema"]),
            framing=Framing(**about["framing"]) if about["framing"] else None,
            features=features,
            deskew=about["deskew"],
            preparation=Preparation.restore(unprefixed("preparation", file.arrays), transform),
            predictor=_restore_predictor(file, find_learner),
            classes=about["classes"],
        )

    def predict(self, X: "np.ndarray | pd.DataFrame") -> np.ndarray:
        """Return a label, or a real value, for each row of an array or a DataFrame.

        A DataFrame is read as `pocketline predict` reads a table: by its columns' names, with
        words and missing values as they stand in the training file.
        """
        rows = X if isinstance(X, np.ndarray) else self._as_rows(X)
        width = signal_count(len(self.classes), self.predictor.voting)
        predictions = by_blocks(partial(by_slices, self._predict_block, width=width), rows)
        if not self.classes:
            return predictions
        return np.array([*self.classes, "undecided"])[predictions]

    def as_arrays(self, entries: Options, probe_rows: np.ndarray) -> Arrays:
        """Return the contents of its file. `entries` name its features, transform and model."""
        is_linear = isinstance(self.predictor, LinearPredictor)
        about = {
            "format": FORMAT,
            "kind": LINEAR if is_linear else NONLINEAR,
            "schema": vars(self.schema),
            "framing": asdict(self.framing) if self.framing else None,
            "deskew": self.deskew,
            "classes": self.classes,
            "rule": self.predictor.voting,
            **entries,
        }
        own_arrays = self.predictor.as_arrays()
        if "about" in own_arrays:
            raise PocketlineError(
                "A model cannot store an array called 'about'. Rename it in `fit`."
            )
        probed = {"rows": probe_rows, "response": self._prepare_probe(probe_rows)}
        if not is_linear:  # it takes code, which can change, to apply any other kind
            probed["signals"] = self.predictor.signals(np.nan_to_num(probed["response"]))
        return {
            "about": np.array(json.dumps(about).encode()),
            **own_arrays,
            **prefixed("preparation", self.preparation.arrays),
            **prefixed("probe", probed),
        }

    def _as_rows(self, X: object) -> np.ndarray:
        # Imported only now, as arrays and pictures need not wait for pandas.
        import pandas as pd

        from pipeline.datasets.table.frames import read_frame

        if not isinstance(X, pd.DataFrame):
            return np.asarray(X)
        notes: list[str] = []
        rows = invert_if_negative(read_frame(X, self.schema, notes), self.schema, notes)
        for note in notes:
            warnings.warn(note, stacklevel=3)
        return rows

    def _predict_block(self, X: np.ndarray) -> np.ndarray:
        prepared = self.preparation(self.features.of(X, self.schema, self.deskew))
        signals = self.predictor.signals(prepared)
        if not self.classes:
            return signals[:, 0]
        return decide(signals, len(self.classes), self.predictor.voting)

    def _prepare_probe(self, rows: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            features = self.features.of(rows.astype(float), self.schema, self.deskew)
            return self.preparation.unchecked(features)

    def _check_probe(self, file: ModelFile) -> None:
        """Refuse a model whose code now gives other values than when it was stored."""
        about = file.about
        stored = unprefixed("probe", file.arrays)
        if not stored:
            return  # format 1 has no probe
        if not probe.features_agree(self._prepare_probe(stored["rows"]), stored["response"]):
            names = " and ".join(f"{key}={about[key]['name']}" for key in ("features", "transform"))
            raise PocketlineError(
                f"{names} no longer give what they gave when this model was trained, so its "
                "answers would be wrong. Undo the change to their code, or train it again."
            )
        if "signals" not in stored:
            return
        signals = self.predictor.signals(np.nan_to_num(stored["response"]))
        if not probe.signals_agree(signals, stored["signals"]):
            raise PocketlineError(
                f"model={about['model']['name']} no longer answers as it did when it was trained. "
                "Undo the change to its code or its library's version, or train it again."
            )


def _restore_predictor(file: ModelFile, find_learner: Callable[[], Learner]) -> Predictor:
    about = file.about
    arrays = unprefixed("", file.arrays)
    kind = about.get("kind") or _kind_in_older_format(about["model"], arrays, find_learner)
    if kind == LINEAR:
        return LinearPredictor(arrays["w"], about["rule"])
    learner = find_learner()
    if isinstance(learner, LinearLearner):
        raise PocketlineError(f"model={about['model']['name']} is now linear. Train it again.")
    return learner.restore_model(arrays, about["rule"])


def _kind_in_older_format(
    entry: Options, arrays: Arrays, find_learner: Callable[[], Learner]
) -> str:
    """Return the kind of a model of format 1 or 2, which did not record it.

    A linear model stored `w` and nothing else, and no other built-in learner did. A user's module
    with `fit` and `restore` may have, so then the learner itself is asked.
    """
    if set(arrays) != {"w"}:
        return NONLINEAR
    if TARGET not in entry:
        return LINEAR
    try:
        return LINEAR if isinstance(find_learner(), LinearLearner) else NONLINEAR
    except PocketlineError:
        # The code is not at hand. Such a module was named as MODULE.fit, or as MODULE.
        module, _, name = str(entry[TARGET]).rpartition(".")
        if name == "fit" or not module:
            raise
        return LINEAR
