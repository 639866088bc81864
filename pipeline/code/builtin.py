"""Which of Pocketline's own files a run uses. They are found by following `import` statements."""

import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from pipeline.code.files import Code, SourceFile
from pipeline.errors import PocketlineError
from pipeline.storage.package import AS_IMPORTED, PACKAGE, bundled, stamp

ENTRY_POINT = "pipeline.stages.execute"
"""Every run is computed by a call into this module."""

PRESENTATION = (
    "pipeline.commands",
    "pipeline.stages.outputs.extras",
    "pipeline.stages.outputs.summary",
    "pipeline.plots",
    "pipeline.report",
    "pipeline.tracking",
)
"""These only show or log numbers that have been computed already."""

READERS = ("pipeline.datasets.table", "pipeline.features.pictures")
"""These turn files into rows. A run is known by its rows, whatever code has read them."""


class BuiltinCode:
    """Pocketline's own files, each as it was when it was first asked for."""

    def __init__(self) -> None:
        self._files: dict[str, SourceFile | None] = {}

    @cached_property
    def core(self) -> Code:
        """The code that every run uses: everything that computes, but for the learners.

        The core itself borrows from a few learners, as `readout=pocket` does from `pocket.py`.
        Those files count. The learners that they import in turn count only where they are chosen.
        """
        learners = {f"pipeline.learners.{f.stem}" for f in bundled("conf").glob("model/*.yaml")}

        def is_followed(importer: str, imported: str) -> bool:
            if importer in learners and imported in learners:
                return False
            return not _is_within(imported, PRESENTATION + READERS)

        return Code.of(self._reach([ENTRY_POINT], is_followed))

    def computing(self, modules: Iterable[str]) -> set[SourceFile]:
        """Return these modules and what they import, as far as that can change a number."""
        return self._reach(
            modules, lambda importer, imported: not _is_within(imported, PRESENTATION)
        )

    def everything_in(self, *modules: str) -> Code:
        """Return these modules and all that they import, plots included."""
        return Code.of(self._reach(modules, lambda importer, imported: True))

    def require_unchanged(self, path: Path) -> None:
        """Refuse to import a file that has been edited since it was counted."""
        if any(file and file.path == path for file in list(self._files.values())):
            _require_as_imported(path)

    def _reach(
        self, modules: Iterable[str], is_followed: Callable[[str, str], bool]
    ) -> set[SourceFile]:
        reached: set[SourceFile] = set()
        waiting = list(modules)
        while waiting:
            file = self._file(waiting.pop())
            if file and file not in reached:
                reached.add(file)
                waiting += [name for name in file.imports if is_followed(file.module, name)]
        return reached

    def _file(self, module: str) -> SourceFile | None:
        if module not in self._files:
            self._files[module] = _read(module)
        return self._files[module]


def _is_within(module: str, packages: tuple[str, ...]) -> bool:
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


def _read(module: str) -> SourceFile | None:
    """Read one of Pocketline's modules. Return None for any other name."""
    top, *inner = module.split(".")
    if top != PACKAGE.name:
        return None
    place = PACKAGE.joinpath(*inner)
    for path in (place / "__init__.py", place.with_name(f"{place.name}.py")):
        # A file system that ignores case would take the class `Model` for the file `model.py`.
        if path.is_file() and (path in AS_IMPORTED or path in path.parent.iterdir()):
            if module not in sys.modules or path not in AS_IMPORTED:  # nothing older is in memory
                AS_IMPORTED[path] = stamp(path)
            text = path.read_bytes()
            _require_as_imported(path)
            return SourceFile(module, path, path.relative_to(PACKAGE.parent).as_posix(), text)
    return None


def _require_as_imported(path: Path) -> None:
    if AS_IMPORTED[path] != stamp(path):
        raise PocketlineError(
            f"{path.relative_to(PACKAGE.parent).as_posix()} has changed since Python imported "
            "Pocketline, so a result could be stored under the wrong code. Restart Python, or the "
            "notebook's kernel, or run the command again."
        )
