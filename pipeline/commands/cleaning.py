"""Reclaiming disk: what can be made again, and runs that have been deleted in MLflow.

It removes only files that Pocketline wrote, by name, and nothing that a command has claimed.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.stages.planning.planned_run import FINGERPRINT_IN_FOLDER
from pipeline.storage import folders
from pipeline.storage.claims import claimed
from pipeline.storage.folders import EXTRAS_MANIFEST, MANIFEST, SERVES
from pipeline.storage.workspace import Workspace
from pipeline.tracking.address import Address

_CACHE = re.compile(r"(.+-)?[0-9a-f]{12,16}")
_CACHED = re.compile(
    r"(train|test|validation|trained|checksums)\.npz|(about|errors|serves|manifest)\.json|\.\w{32}\.part"
)


@dataclass
class Cleaned:
    """Sizes are in bytes."""

    caches: int = 0
    runs: int = 0
    of_runs: int = 0
    database: int | None = None
    """None if it was not shrunk."""
    notes: list[str] = field(default_factory=list)


def clean(workspace: Workspace, dry_run: bool) -> Cleaned:
    cleaned, address = Cleaned(), Address.of(workspace)
    if not any(path.exists() for path in (workspace.cache, workspace.run(), workspace.mlruns)):
        return cleaned
    with claimed(workspace) as claims:
        if claims:
            cleaned.notes.append(
                "A command is running here, so what it uses stays, and the database is not shrunk."
            )
        in_use = set().union(*claims)
        for folder in list(_caches(workspace)):
            if in_use.isdisjoint([folder, *folder.parents]):
                files = [file for file in folder.rglob("*") if _CACHED.fullmatch(file.name)]
                cleaned.caches += _remove(folder, files, dry_run)
        if not address.is_own:
            cleaned.notes.append(
                f"{address} may be shared, so its deleted runs stay. `mlflow gc` removes them."
            )
        elif address.database and not address.is_absent and workspace.root not in in_use:
            from pipeline.tracking import purging
            from pipeline.tracking.store import Store

            store, file = Store(address, create=False), address.database
            before, busy = file.stat().st_size, {_short_fingerprint(path) for path in in_use}
            on_disk = {_short_fingerprint(folder): folder for folder in workspace.run().glob("*")}
            for run in purging.deleted_runs(store, file):
                size, key = (
                    _size(list(run.artifacts.rglob("*"))),
                    run.fingerprint[:FINGERPRINT_IN_FOLDER],
                )
                if key in busy or not (dry_run or purging.purge(store, run)):
                    continue
                if run.is_last and key in on_disk and _is_older(on_disk[key], run.when):
                    folder = on_disk.pop(key)
                    size += _remove(folder, _written(folder), dry_run)
                cleaned.runs += 1
                cleaned.of_runs += size
            if not claims and not dry_run:
                purging.shrink(store, file)
                cleaned.database = max(0, before - file.stat().st_size)
    return cleaned


def _caches(workspace: Workspace) -> Iterator[Path]:
    """Training that has not been evaluated yet is no cache: it is all there is of its runs."""
    for parent in (workspace.dataset(), workspace.features(), workspace.trained()):
        for folder in parent.glob("*"):
            if _CACHE.fullmatch(folder.name) and not folder.is_symlink():
                serves: list[str] = []
                with suppress(OSError, ValueError):
                    serves = folders.read_json(folder / SERVES)
                if all(folders.is_whole(workspace.run(name)) for name in serves):
                    yield folder


def _short_fingerprint(run_folder: Path) -> str:
    return run_folder.name[-FINGERPRINT_IN_FOLDER:]


def _is_older(folder: Path, deletion: float) -> bool:
    """A run that has been computed again since is a new one, which awaits logging."""
    return (folder / MANIFEST).is_file() and (folder / MANIFEST).stat().st_mtime <= deletion


def _written(folder: Path) -> list[Path]:
    """What its manifests list, as far as that lies within it."""
    names: set[str] = set()
    for manifest in (EXTRAS_MANIFEST, MANIFEST):
        with suppress(OSError, ValueError):
            names.update(folders.contents(folder, manifest))
    return [file for file in folder.rglob("*") if file.relative_to(folder).as_posix() in names]


def _remove(folder: Path, files: list[Path], dry_run: bool) -> int:
    """The files, and the folders that this leaves empty. Returns the files' size."""
    size = _size(files)
    if not dry_run:
        for file in files:
            file.unlink()
        for emptied in sorted({folder, *(file.parent for file in files)}, reverse=True):
            with suppress(OSError):
                emptied.rmdir()
    return size


def _size(paths: list[Path]) -> int:
    return sum(path.lstat().st_size for path in paths if path.is_file())
