"""Components with their options set, as a run would have them."""

import numpy as np

from pipeline.code.codebase import open_codebase
from pipeline.commands.launchers import checked
from pipeline.components import groups
from pipeline.components.resolving import build_one as one
from pipeline.config.composing import composer
from pipeline.datasets import digits
from pipeline.storage.workspace import Workspace
from pipeline.transforms.preparation import Preparation


def learn(model, problem, **options):
    written = groups.MODEL.built_in(model) if isinstance(model, str) else model
    defaults = {"init": "zeros", "margin": 0, "readout": "last"}
    taken = groups.MODEL.parameters(written)
    return one(
        groups.MODEL, written, {k: v for k, v in defaults.items() if k in taken} | options
    ).learn(problem)


def features_of(X, schema, name, deskew=False, **options):
    return one(groups.FEATURES, groups.FEATURES.built_in(name), options).of(X, schema, deskew)


def preparation(X, standardize, name, **options):
    transform = one(groups.TRANSFORM, groups.TRANSFORM.built_in(name), options)
    return Preparation.fit(
        X, np.zeros(len(X)), gaps=False, standardize=standardize, transform=transform, seed=0
    )


def job(root, *overrides):
    workspace = Workspace(root)
    with open_codebase(root), composer(workspace.conf) as hydra:
        return checked(hydra.jobs(list(overrides), multirun=False))[0]


def pair_rows(split):
    rows = getattr(digits.load(None), split)
    return rows[np.isin(rows.y, [4, 9])]
