"""Claims: the folders that running commands rely on, and that `pocketline clean` must leave alone.

A command lists its folders in a file, and holds that file's lock. The system frees a lock when its
holder dies, so a command that was killed claims nothing.

The locks are filelock's. Its read-write lock alone would not do: one for the project would shut
`clean` out for the whole of a sweep, and one for each folder would hold thousands of files open.
"""

import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from pipeline.storage.workspace import Workspace

Claim = Callable[[Iterable[Path]], None]
"""Claims some folders, once any cleaning has ended. Call it before looking whether they exist."""


@contextmanager
def claiming(workspace: Workspace) -> Iterator[Claim]:
    """Yield a function that claims folders until the end of the block."""
    file = workspace.claims / f"{uuid.uuid4().hex}.txt"
    with ExitStack() as until_the_end:

        def claim(folders: Iterable[Path]) -> None:
            lines = [f"{folder.relative_to(workspace.root).as_posix()}\n" for folder in folders]
            with _lock_of_all_claims(workspace):
                if not file.exists():
                    until_the_end.callback(_remove, file)
                    until_the_end.enter_context(_lock_of(file))
                with file.open("a", encoding="utf-8") as listing:
                    listing.writelines(lines)

        yield claim


@contextmanager
def claimed(workspace: Workspace) -> Iterator[list[set[Path]]]:
    """Yield the folders of each running command. No command can claim more during the block."""
    with _lock_of_all_claims(workspace):
        claims = []
        for file in workspace.claims.glob("*.txt"):
            if not _is_held(file):
                _remove(file)
                continue
            with suppress(FileNotFoundError):  # its command has just ended
                names = file.read_text("utf-8").splitlines()
                claims.append({workspace.root / name for name in names})
        yield claims


def _is_held(file: Path) -> bool:
    try:
        with _lock_of(file).acquire(blocking=False):
            return False
    except Timeout:
        return True


def _lock_of_all_claims(workspace: Workspace) -> FileLock:
    workspace.claims.mkdir(parents=True, exist_ok=True)
    return FileLock(workspace.claims / "gate.lock")


def _lock_of(file: Path) -> FileLock:
    return FileLock(file.with_suffix(".lock"))


def _remove(file: Path) -> None:
    for path in (file, file.with_suffix(".lock")):
        with suppress(OSError):
            path.unlink()
