"""Stage 2: hold out the validation rows, augment the rest, and extract everyone's features."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from pipeline import digests, folders
from pipeline.config import Settings
from pipeline.datasets.dataset import Schema
from pipeline.errors import PocketlineError
from pipeline.features.extraction import as_images, feature_names, features_of
from pipeline.features.framing import Framing
from pipeline.source import MAX_VALUES, Source, read_splits
from pipeline.stages.download import download
from pipeline.workspace import Workspace


def extract(job: Settings, dataset: Path, workspace: Workspace, unread: list[str]) -> Source:
    code = digests.of_code("features", "parallel.py", "source.py", "stages/features.py")
    key = digests.of(dataset.name, job.features, job.deskew, job.augment, job.validation, code)
    folder = workspace.features(f"{job.data['name']}-{job.features['name']}-{key[:12]}")
    if not folders.is_whole(folder, unread):
        if unread:  # but making features reads them all
            download(job, workspace, unread=[])
        folders.write(folder, _files(job, dataset))
    return Source.open(folder, dataset)


def _files(job: Settings, dataset: Path) -> folders.Files:
    about = folders.read_json(dataset / "about.json")
    schema = Schema(**about["schema"])
    splits = read_splits(dataset, ["train", "test"], job.validation)
    train, copies = splits["train"], job.augment + 1

    width = features_of(train.X[:1], schema, job.features, job.deskew).shape[1]
    if (values := len(train.y) * copies * width) > MAX_VALUES:
        raise PocketlineError(
            f"The training features would hold {values:,} values, and the limit is "
            f"{MAX_VALUES:,}. Lower augment, or choose fewer features."
        )
    arrays = {}
    for split, rows in splits.items():
        versions = range(copies if split == "train" else 1)
        X = [features_of(rows.X, schema, job.features, job.deskew, copy) for copy in versions]
        arrays[split] = {"X": np.concatenate(X), "y": np.tile(rows.y, len(X))}

    plane = arrays["train"]["X"][:, :2]
    some = train.X[:: len(train.X) // 1000 + 1]
    sizes = (
        np.bincount(train.y, minlength=len(schema.classes)) if schema.classes else [len(train.y)]
    )
    about |= {
        "framing": asdict(Framing.measure(as_images(some, schema))) if schema.side else None,
        "names": feature_names(schema, job.features),
        "width": width,
        "extent": np.column_stack([plane.min(axis=0), plane.max(axis=0)]).tolist(),
        "class_sizes": [int(size) for size in sizes],
        "copies": copies,
        "held_out_rows": sum(len(rows.y) for rows in splits.values()) - len(train.y),
        "validation": job.validation,
    }
    return {"about.json": folders.as_json(about), **{f"{s}.npz": a for s, a in arrays.items()}}
