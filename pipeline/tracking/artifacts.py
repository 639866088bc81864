"""A run's files in the store: uploading them, and fetching its folder back."""

import json
import shutil
import tempfile
from pathlib import Path

from mlflow.entities import Run
from mlflow.exceptions import MlflowException
from PIL import Image

from pipeline.storage import folders
from pipeline.storage.folders import MANIFEST
from pipeline.tracking.store import Store

THUMBNAIL_SIZE = (460, 322)
"""Two fit side by side on a laptop, and can be read. MLflow's `log_image` would give 256 pixels."""


def upload(store: Store, run: Run, folder: Path, names: list[str]) -> None:
    """Upload the named files. The folder may also hold the user's, or another process's drafts."""
    local = store.local_artifacts(run)
    for name in names:
        if local:  # with MLflow's call for each file, `pair=all` takes 10% more CPU time
            with (folder / name).open("rb") as file, folders.replacing(local / name) as copy:
                shutil.copyfileobj(file, copy)
        else:
            subfolder = name.rpartition("/")[0]
            store.client.log_artifact(run.info.run_id, str(folder / name), subfolder or None)


def upload_chart_images(store: Store, run: Run, folder: Path, names: list[str]) -> None:
    """Give the UI's image charts the boundary and the replay's frames, if they are in `names`."""
    for name in names:
        if name.startswith("replay/"):
            _upload_chart_image(store, run, folder / name, key="replay", step=int(Path(name).stem))
        elif name in ("boundary.png", "fit.png"):
            _upload_chart_image(store, run, folder / name, key="boundary", step=0)


def _upload_chart_image(store: Store, run: Run, file: Path, *, key: str, step: int) -> None:
    # The UI finds an image by these names, which are of the form that `log_image` gives.
    stem = f"images/{key}+step+{step}+timestamp+{run.info.start_time}+pocketline"
    full_name = f"{stem}.png"
    thumbnail_name = f"{stem}+compressed.webp"
    with tempfile.TemporaryDirectory() as scratch, Image.open(file) as picture:
        Path(scratch, "images").mkdir()
        shutil.copyfile(file, Path(scratch, full_name))
        thumbnail = picture.convert("RGB").resize(THUMBNAIL_SIZE, Image.Resampling.HAMMING)
        thumbnail.save(Path(scratch, thumbnail_name), quality=80, method=0)
        upload(store, run, Path(scratch), [full_name, thumbnail_name])


def restore_folder(store: Store, run: Run, folder: Path) -> None:
    """Write a finished run's numbers and model into `folder`, if its artifacts have them whole."""
    with tempfile.TemporaryDirectory() as scratch:

        def download(name: str) -> bytes:
            path = store.client.download_artifacts(run.info.run_id, name, scratch)
            return Path(path).read_bytes()

        try:
            names = list(json.loads(download(MANIFEST)))
            if any(_leaves_its_folder(Path(name)) for name in names):
                return
            files = {name: download(name) for name in names}
        except (MlflowException, OSError, ValueError):
            return  # its artifacts are gone, so the run is computed again
        if folders.is_whole(Path(scratch)) and not folders.is_whole(folder):
            folders.write(folder, files)


def _leaves_its_folder(path: Path) -> bool:
    return ".." in path.parts or bool(path.anchor)
