"""Components with their options set, as a run would have them."""

import numpy as np

from pipeline.code.codebase import open_codebase
from pipeline.commands.launchers import checked
from pipeline.components import groups
from pipeline.components.resolving import build_one
from pipeline.config.composing import composer
from pipeline.datasets import digits
from pipeline.storage.workspace import Workspace
from pipeline.transforms.preparation import Preparation, Standardization

DEFAULT_OPTIONS = {"init": "zeros", "margin": 0, "readout": "last"}


def learn(model, problem, **options):
    """Return the trajectory of a linear learner, which is given as code or by its built-in name."""
    written = groups.MODEL.built_in(model) if isinstance(model, str) else model
    parameters = groups.MODEL.parameters(written)
    defaults = {name: value for name, value in DEFAULT_OPTIONS.items() if name in parameters}
    learner = build_one(groups.MODEL, written, defaults | options)
    return learner.learn(problem)


def features_of(X, schema, name, deskew=False, **options):
    """Return the built-in features called `name` of the rows X."""
    features = build_one(groups.FEATURES, groups.FEATURES.built_in(name), options)
    return features.of(X, schema, deskew)


def preparation(X, standardize, name, **options):
    """Return the preparation that is fitted to X, with the built-in transform called `name`."""
    transform = build_one(groups.TRANSFORM, groups.TRANSFORM.built_in(name), options)
    return Preparation.fit(
        X,
        np.zeros(len(X)),
        steps=[Standardization.fit] if standardize else [],
        transform=transform,
        seed=0,
    )


def job(root, *overrides):
    """Return the checked job that these overrides give in the project at `root`."""
    workspace = Workspace(root)
    with open_codebase(root), composer(workspace.conf) as hydra:
        return checked(hydra.jobs(list(overrides), multirun=False))[0]


def pair_rows(split):
    """Return the fours and nines of the "train" or "test" split of scikit-learn's digits."""
    rows = getattr(digits.load(None), split)
    return rows[np.isin(rows.y, [4, 9])]
