"""Reclaiming disk: caches, which can be made again, and runs that have been deleted in MLflow.

It removes only files that Pocketline wrote, by name, and nothing that a command has claimed.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pipeline.stages.planning.planned_run import FINGERPRINT_IN_FOLDER
from pipeline.storage import folders
from pipeline.storage.claims import claimed
from pipeline.storage.folders import EXTRAS_MANIFEST, FOR_RUNS, MANIFEST
from pipeline.storage.workspace import Workspace
from pipeline.tracking.address import Address

_CACHE_FOLDER = re.compile(r"(.+-)?[0-9a-f]{12,16}")
_CACHE_FILE = re.compile(
    r"(train|test|validation|trained|checksums)\.npz"
    r"|(about|errors|serves|manifest)\.json"
    r"|\.\w{32}\.part"  # a draft that a killed command left
)


@dataclass
class Cleaned:
    """What a cleaning has freed, or would free."""

    cache_bytes: int = 0
    run_count: int = 0
    run_bytes: int = 0
    database_bytes: int | None = None
    """None if it was not shrunk."""
    notes: list[str] = field(default_factory=list)


def clean(workspace: Workspace, dry_run: bool) -> Cleaned:
    """Remove the caches and the deleted runs. A dry run only measures them."""
    address = Address.of(workspace)
    cleaned = Cleaned()
    if not any(path.exists() for path in (workspace.cache, workspace.run(), workspace.mlruns)):
        return cleaned
    with claimed(workspace) as claims:
        if claims:
            cleaned.notes.append(
                "A command is running here, so what it uses stays, and the database is not shrunk."
            )
        in_use = set().union(*claims)
        cleaned.cache_bytes = _remove_caches(workspace, in_use, dry_run)
        if not address.is_own:
            cleaned.notes.append(
                f"{address} may be shared, so its deleted runs stay. `mlflow gc` removes them."
            )
        elif not address.is_absent and workspace.root not in in_use:
            _clean_store(workspace, claims, dry_run, cleaned)
    return cleaned


def _remove_caches(workspace: Workspace, in_use: set[Path], dry_run: bool) -> int:
    """Remove the caches that are not in use, and return their size."""
    size = 0
    for folder in list(_cache_folders(workspace)):
        if in_use.isdisjoint([folder, *folder.parents]):
            files = [file for file in folder.rglob("*") if _CACHE_FILE.fullmatch(file.name)]
            size += _remove(folder, files, dry_run)
    return size


def _cache_folders(workspace: Workspace) -> Iterator[Path]:
    for parent in (workspace.dataset(), workspace.features(), workspace.trained()):
        for folder in parent.glob("*"):
            is_ours = _CACHE_FOLDER.fullmatch(folder.name) and not folder.is_symlink()
            if is_ours and not _awaits_evaluation(folder, workspace):
                yield folder


def _awaits_evaluation(folder: Path, workspace: Workspace) -> bool:
    """Return whether the folder holds training that is all there is of some run, so no cache."""
    try:
        run_names = folders.read_json(folder / FOR_RUNS)
    except (OSError, ValueError):
        return False
    return not all(folders.is_whole(workspace.run(name)) for name in run_names)


def _clean_store(
    workspace: Workspace, claims: list[set[Path]], dry_run: bool, cleaned: Cleaned
) -> None:
    """Remove the deleted runs of the project's own store, shrink it, and add that to `cleaned`."""
    from pipeline.tracking import purging
    from pipeline.tracking.store import Store

    store = Store(Address.of(workspace), create=False)
    file = store.address.database
    assert file is not None
    size_before = file.stat().st_size
    in_use = {_short_fingerprint(folder) for claim in claims for folder in claim}
    run_folders = {_short_fingerprint(folder): folder for folder in workspace.run().glob("*")}

    for run in purging.deleted_runs(store, file):
        fingerprint = run.fingerprint[:FINGERPRINT_IN_FOLDER]
        if fingerprint in in_use:
            continue
        artifact_bytes = _size(run.artifacts.rglob("*"))
        if not dry_run and not purging.purge(store, run):
            continue
        cleaned.run_count += 1
        cleaned.run_bytes += artifact_bytes
        folder = run_folders.get(fingerprint)
        # A folder that has been computed again since is a new run, which awaits logging.
        if folder and not run.has_active_copy and _was_written_by(folder, run.deleted_at):
            cleaned.run_bytes += _remove(folder, _files_in_manifests(folder), dry_run)
            del run_folders[fingerprint]

    if not claims and not dry_run:
        purging.shrink(store, file)
        cleaned.database_bytes = max(0, size_before - file.stat().st_size)


def _short_fingerprint(run_folder: Path) -> str:
    return run_folder.name[-FINGERPRINT_IN_FOLDER:]


def _was_written_by(folder: Path, moment: float) -> bool:
    manifest = folder / MANIFEST
    return manifest.is_file() and manifest.stat().st_mtime <= moment


def _files_in_manifests(folder: Path) -> list[Path]:
    """Return the files that a run's manifests list, as far as they lie within its folder."""
    names: set[str] = set()
    for manifest in (EXTRAS_MANIFEST, MANIFEST):
        with suppress(OSError, ValueError):
            names.update(folders.contents(folder, manifest))
    return [file for file in folder.rglob("*") if file.relative_to(folder).as_posix() in names]


def _remove(folder: Path, files: list[Path], dry_run: bool) -> int:
    """Remove the files, and any folder that this leaves empty. Return the files' size."""
    size = _size(files)
    if dry_run:
        return size
    for file in files:
        file.unlink()
    parents = {folder, *(file.parent for file in files)}
    for parent in sorted(parents, reverse=True):  # the innermost first
        with suppress(OSError):
            parent.rmdir()
    return size


def _size(paths: Iterable[Path]) -> int:
    return sum(path.lstat().st_size for path in paths if path.is_file())
