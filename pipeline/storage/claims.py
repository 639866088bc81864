"""What the commands that are running rely on, so that cleaning can leave it alone.

A command lists its paths in a file, and holds that file's lock. The system frees a lock when its
holder dies, so a command that was killed claims nothing.
"""

import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock, Timeout

from pipeline.storage.workspace import Workspace

Claim = Callable[[Iterable[Path]], None]
"""Call it before looking whether the paths exist. It waits for a cleaning that is under way."""


@contextmanager
def claiming(workspace: Workspace) -> Iterator[Claim]:
    with ExitStack() as stack:

        @cache
        def own() -> Path:
            file = workspace.claims / f"{uuid.uuid4().hex}.txt"
            stack.callback(_forget, file)
            stack.enter_context(_lock(file))
            return file

        def claim(paths: Iterable[Path]) -> None:
            with _gate(workspace), own().open("a", encoding="utf-8") as file:
                file.writelines(f"{p.relative_to(workspace.root).as_posix()}\n" for p in paths)

        yield claim


@contextmanager
def claimed(workspace: Workspace) -> Iterator[list[set[Path]]]:
    """Each running command's paths, with all that is in them. None can claim more meanwhile."""
    with _gate(workspace):
        claims = []
        for file in workspace.claims.glob("*.txt"):
            try:
                with _lock(file).acquire(blocking=False):
                    pass
            except Timeout:
                with suppress(FileNotFoundError):  # it has just ended
                    claims.append(
                        {workspace.root / p for p in file.read_text("utf-8").splitlines()}
                    )
            else:
                _forget(file)
        yield claims


def _gate(workspace: Workspace) -> FileLock:
    workspace.claims.mkdir(parents=True, exist_ok=True)
    return FileLock(workspace.claims / "gate.lock")


def _lock(file: Path) -> FileLock:
    return FileLock(file.with_suffix(".lock"))


def _forget(file: Path) -> None:
    for path in (file, file.with_suffix(".lock")):
        with suppress(OSError):
            path.unlink()
