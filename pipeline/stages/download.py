"""Stage 1: get a data set and store its rows."""

import hashlib
from dataclasses import asdict
from pathlib import Path

import numpy as np

from pipeline import digests, folders
from pipeline.components import find, options_of
from pipeline.config import Settings
from pipeline.workspace import Workspace


def file_digests(job: Settings, workspace: Workspace) -> dict[str, str]:
    """The contents of the user's own files, which no setting reflects."""
    return {key: digests.of_file(workspace.locate(file)) for key, file in job.files.items()}


def download(job: Settings, workspace: Workspace, unread: list[str]) -> Path:
    code = digests.of_code("datasets", "stages/download.py")
    key = digests.of(job.data, file_digests(job, workspace), code)
    folder = workspace.dataset(f"{job.data['name']}-{key[:12]}")
    if folders.is_whole(folder, unread):
        return folder

    paths = {key: workspace.locate(file) for key, file in job.files.items()}
    data = find("data", job.data["name"]).load(workspace.downloads, **options_of(job.data) | paths)
    arrays = [np.ascontiguousarray(a) for rows in (data.train, data.test) for a in (rows.X, rows.y)]
    schema = asdict(data.schema)
    digest = digests.of(schema, [hashlib.sha256(array.data).hexdigest() for array in arrays])
    about = folders.as_json({"digest": digest, "schema": schema, "notes": data.notes})
    folders.write(
        folder, {"train.npz": vars(data.train), "test.npz": vars(data.test), "about.json": about}
    )
    return folder
