"""A stored model: its file format, and finding the code that it needs.

The file only names its parts. Which code a name stands for is for the project's conf/ to say.
"""

import json
import warnings
import zipfile
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar, get_args

import numpy as np

from pipeline.code.codebase import current_codebase, open_codebase
from pipeline.config import groups, targets
from pipeline.datasets.dataset import Schema
from pipeline.errors import PocketlineError
from pipeline.features.extraction import Features
from pipeline.features.framing import Framing
from pipeline.features.pictures.rows import as_trained
from pipeline.learners.contract import Linear, Nonlinear
from pipeline.storage import folders
from pipeline.storage.fitted import Fitted, naming_version
from pipeline.storage.folders import Arrays
from pipeline.storage.options import Options
from pipeline.storage.workspace import Workspace
from pipeline.tasks.contract import linear
from pipeline.tasks.hypothesis import Hypothesis
from pipeline.transforms.contract import Transform
from pipeline.transforms.preparation import Preparation

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")
FORMAT = 3
FILE = "model.npz"
LINEAR = "linear"
NONLINEAR = "nonlinear"
"""The kinds of model: weights alone, or arrays that only their learner can apply."""


class Model(Hypothesis):
    @classmethod
    def load(cls, path: Path | str, project: Path | str | None = None) -> Self:
        """Read a run's `model.npz`. Own components come from `project`, or else from this one."""
        about, arrays = read(Path(path))
        workspace = Workspace(Path(project).absolute()) if project else Workspace.here()
        archives = [arrays[key] for key in ("skops", "preparation/skops") if key in arrays]
        with open_codebase(workspace.root), naming_version(archives):
            model = cls.assemble(
                about,
                arrays,
                _part(groups.FEATURES, about["features"], workspace),
                _part(groups.TRANSFORM, about["transform"], workspace),
                lambda: _part(groups.MODEL, about["model"], workspace),
            )
            model._check_probe(about, folders.part("probe", arrays))
        return model

    def predict(self, X: "np.ndarray | pd.DataFrame") -> np.ndarray:
        """Return a label, or a real value, for each row of an array or a DataFrame.

        A DataFrame is read as `pocketline predict` reads a table: by its columns' names, with
        words and missing values as they stand in the training file.
        """
        if isinstance(X, np.ndarray):
            return super().predict(X)
        # Only now, as arrays and pictures need not wait for pandas.
        import pandas as pd

        from pipeline.datasets.table.frames import read_frame

        if not isinstance(X, pd.DataFrame):
            return super().predict(X)
        notes: list[str] = []
        rows = as_trained(read_frame(X, self.schema, notes), self.schema, notes)
        for note in notes:
            warnings.warn(note, stacklevel=2)
        return super().predict(rows)

    def _check_probe(self, about: Options, probe: Arrays) -> None:
        """Refuse a model whose code now gives other values than when it was stored."""
        if probe and not self.responds(probe["rows"], probe["response"]):
            names = " and ".join(f"{key}={about[key]['name']}" for key in ("features", "transform"))
            raise PocketlineError(
                f"{names} no longer give what they gave when this model was trained, so its "
                "answers would be wrong. Undo the change to their code, or train it again."
            )
        if "signals" in probe and not self.answers(probe["response"], probe["signals"]):
            raise PocketlineError(
                f"model={about['model']['name']} no longer answers as it did when it was trained. "
                "Undo the change to its code or its library's version, or train it again."
            )

    @classmethod
    def assemble(
        cls,
        about: Options,
        arrays: Arrays,
        features: Features,
        transform: Transform,
        learner: Callable[[], Linear | Nonlinear],
    ) -> Self:
        """Put a model together from what `read` returned. A linear one needs no learner."""
        weights = folders.part("", arrays)
        kind = about.get("kind") or _kind_in_older_format(about["model"], weights, learner)
        if kind == LINEAR:
            fitted = linear(weights["w"])
        else:
            found = learner()
            if not isinstance(found, Nonlinear):
                name = about["model"]["name"]
                raise PocketlineError(f"model={name} is now linear. Train it again.")
            fitted = Fitted(found.restore(weights), lambda: weights)
        return cls(
            Schema(**about["schema"]),
            about["framing"] and Framing(**about["framing"]),
            features,
            about["deskew"],
            Preparation.restore(folders.part("preparation", arrays), transform),
            fitted,
            about["classes"],
            about["rule"],
        )


def as_arrays(model: Hypothesis, entries: Options, probe: np.ndarray) -> Arrays:
    """`entries` are those of its features, its transform and its model."""
    about = {
        "format": FORMAT,
        "kind": LINEAR if model.fitted.is_linear else NONLINEAR,
        "schema": vars(model.schema),
        "framing": model.framing and asdict(model.framing),
        "deskew": model.deskew,
        "classes": model.classes,
        "rule": model.voting,
    }
    weights = model.fitted.arrays()
    if "about" in weights:
        raise PocketlineError("A model cannot store an array called 'about'. Rename it in `fit`.")
    probed = {"rows": probe, "response": model.response(probe)}
    if not model.fitted.is_linear:  # it takes code, which can change, to apply any other kind
        probed["signals"] = model.fitted.apply(np.nan_to_num(probed["response"]))
    return {
        "about": np.array(json.dumps({**about, **entries}).encode()),
        **weights,
        **folders.prefixed("preparation", model.preparation.arrays),
        **folders.prefixed("probe", probed),
    }


def read(path: Path) -> tuple[Options, Arrays]:
    """What the file says of itself, as the present format has it, and its arrays."""
    try:
        arrays = folders.read_arrays(path)
        about = json.loads(arrays.pop("about").item())
        version = about["format"]
    except (ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile):
        raise PocketlineError(
            f"{path} is damaged, or is not a Pocketline model. Run its command again."
        ) from None
    if version == 1:  # it kept only these names, and needs no options to apply them
        about |= {"model": {"name": about["learner"]}, "transform": {"name": about["transform"]}}
        _upgrade_table(about["schema"], arrays)
    elif version not in (2, FORMAT):
        raise PocketlineError(
            f"{path} has model format {version}, and this Pocketline reads up to {FORMAT}. "
            "Upgrade Pocketline."
        )
    return about, arrays


def _kind_in_older_format(
    entry: Options, weights: Arrays, learner: Callable[[], Linear | Nonlinear]
) -> str:
    """Return the kind of a model of format 1 or 2, which did not record it.

    A linear model stored `w` and nothing else, and so did no other built-in learner. A user's
    module with `fit` and `restore` may have, so then the learner itself is asked.
    """
    if set(weights) != {"w"}:
        return NONLINEAR
    if targets.TARGET not in entry:
        return LINEAR
    try:
        return NONLINEAR if isinstance(learner(), Nonlinear) else LINEAR
    except PocketlineError:
        # The code is not at hand. Such a module was named as MODULE.fit, or as MODULE.
        module, _, name = str(entry[targets.TARGET]).rpartition(".")
        if name == "fit" or not module:
            raise
        return LINEAR


def _upgrade_table(schema: dict, arrays: Arrays) -> None:
    """Format 1 knew no gaps, and kept the columns' places only in the names that it gave them."""
    if not schema["side"] and "preparation/mean" in arrays:
        arrays["preparation/fill"] = arrays["preparation/mean"]
    places = [name.removeprefix("column") for name in (schema["label"], *schema["columns"])]
    if schema["label"].startswith("column") and all(map(str.isdigit, places)):
        schema["reading"] = {"names": [f"column{j}" for j in range(max(map(int, places)) + 1)]}


def _part(group: groups.Group[T], entry: Options, workspace: Workspace) -> T:
    name = entry["name"]
    options = {key: v for key, v in entry.items() if key not in ("name", targets.TARGET)}
    declared = targets.declared(workspace.conf, group.name, name) if targets.TARGET in entry else []
    allowed = [*targets.nested(declared)]

    def find(target: str) -> object:
        if target not in allowed:
            raise PocketlineError(
                f"This model needs {group.name}={name} ({target}), which {workspace.conf} does "
                "not declare, so that code is not run. Use the model in its own project; or, if "
                f"you trust the code, declare it in conf/{group.name}/{name}.yaml."
            )
        return current_codebase().find(target)

    if targets.TARGET in entry:
        # Code that has been renamed is still found by the choice's name.
        mains = [str(each[targets.TARGET]) for each in declared] or [entry[targets.TARGET]]
        written = find(entry[targets.TARGET] if entry[targets.TARGET] in mains else mains[0])
    else:
        written = group.built_in(name)
    for key, parameter in group.parameters(written).items():
        if options.get(key) and Path in (parameter.annotation, *get_args(parameter.annotation)):
            options[key] = workspace.locate(Path(options[key]))
    return group.build(written, {k: targets.instantiate(v, find) for k, v in options.items()})
