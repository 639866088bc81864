"""The code that a name stands for: its definition, and all that this uses, across modules.

So two rules can share a file, and an edit to one is no edit to the other.
"""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from pipeline.storage import definitions, digests
from pipeline.storage.package import PACKAGE

_REFLECTION = {"globals", "vars", "eval", "exec"}
"""A statement that uses one of these may use any name in its module."""


@dataclass(frozen=True)
class SourceFile:
    module: str
    path: Path
    text: bytes

    @property
    def name(self) -> str:
        """Its path from the folder that it is imported from."""
        depth = self.module.count(".") + 1 + (self.path.stem == "__init__")
        return "/".join(self.path.parts[-depth:])


@dataclass(frozen=True)
class Code:
    digest: str
    files: tuple[SourceFile, ...]
    """Each after those that it imports."""
    libraries: frozenset[str]
    """The installed packages that it uses. They are known by their versions, and not read."""


class Codebase:
    """Pocketline's modules and a project's own, each as it was when it was first asked for."""

    def __init__(self, project: Path) -> None:
        self.project = project
        self._file = cache(self._read)
        self._code = cache(self._trace)

    def code(self, *names: str) -> Code:
        """Each name is a module, or something in one, as in `my_rules.relax`."""
        return self._code(names)

    def _trace(self, names: tuple[str, ...]) -> Code:
        reached: dict[SourceFile, dict[definitions.Statement, list[str]]] = {}
        libraries: set[str] = set()
        seen: set[str] = set()
        waiting = list(names)
        while waiting:
            if (name := waiting.pop()) in seen:
                continue
            seen.add(name)
            file, inner = self._split(name)
            if file is None:
                libraries.add(name.partition(".")[0])
                continue
            module = _parse(file)
            first = inner.partition(".")[0]
            waiting += _imported(module, inner)
            if file not in reached and not file.path.is_relative_to(PACKAGE):
                waiting += [f"{name}.__name__" for name in self._own_imports(file)]
            statements = reached.setdefault(file, {})
            for statement in module.statements:
                wanted = not first or first in statement.binds or not statement.binds
                if wanted and statement not in statements:
                    uses = statement.meaning[1]
                    statements[statement] = sorted(
                        f"{use}={origin}" for use in uses for origin in _imported(module, use)
                        if use.partition(".")[0] in module.imports
                    )  # fmt: skip
                    waiting += [f"{file.module}.{use}" for use in uses if _may_have(module, use)]
                    waiting += [file.module] if uses & _REFLECTION else []
        outline = {
            # Functions and classes may be moved about; the order of the rest can matter.
            file.module: [
                (s.meaning[0], statements[s])
                for s in sorted(_parse(file).statements, key=lambda s: s.name)
                if s in statements
            ]
            for file, statements in reached.items()
            if statements
        }
        installed = frozenset(libraries - sys.stdlib_module_names)
        return Code(digests.of(outline), self._in_import_order(reached), installed)

    def _own_imports(self, file: SourceFile) -> list[str]:
        """Importing a module runs it, whether or not anything in it is used."""
        files = (self._split(name)[0] for name in sorted(_parse(file).loads))
        return [f.module for f in files if f and not f.path.is_relative_to(PACKAGE)]

    def _in_import_order(self, files: Iterable[SourceFile]) -> tuple[SourceFile, ...]:
        left, ordered = {file.module: file for file in files}, []

        def place(module: str) -> None:
            if file := left.pop(module, None):
                for imported in self._own_imports(file):
                    place(imported)
                ordered.append(file)

        for module in sorted(left):
            place(module)
        return tuple(ordered)

    def _split(self, name: str) -> tuple[SourceFile | None, str]:
        """The innermost module that a dotted name leads through, and the rest of the name."""
        parts = name.split(".")
        for depth in range(len(parts), 0, -1):
            if file := self._file(".".join(parts[:depth])):
                return file, ".".join(parts[depth:])
        return None, ""

    def _read(self, module: str) -> SourceFile | None:
        top, *inner = module.split(".")
        for base in _places(top, self.project):
            place = base.joinpath(*inner)
            for path in (place / "__init__.py", place.with_name(f"{place.name}.py")):
                # By listing the folder, as some file systems take `Model` for `model`.
                if path.is_file() and path.name in (each.name for each in path.parent.iterdir()):
                    return SourceFile(module, path, path.read_bytes())
        return None


def _places(top: str, project: Path) -> list[Path]:
    """Where a top-level module's source lies, less its suffix. Nowhere, if it is a library."""
    if top == PACKAGE.name:
        return [PACKAGE]
    if top in sys.stdlib_module_names or top in ("", "__main__"):
        return []
    # An earlier project's module of the same name may be loaded, so the paths are asked first.
    spec = PathFinder.find_spec(top, [str(project), *sys.path]) or find_spec(top)
    if spec is None:
        return []
    folders = spec.submodule_search_locations or [str(Path(spec.origin or "").parent / top)]
    return [p for p in map(Path, folders) if not {"site-packages", "dist-packages"} & {*p.parts}]


def _parse(file: SourceFile) -> definitions.Module:
    package = file.module if file.path.stem == "__init__" else file.module.rpartition(".")[0]
    return definitions.parse(file.text, str(file.path), package)


def _imported(module: definitions.Module, use: str) -> list[str]:
    """The names in other modules that `use` may stand for. An empty one is the whole module."""
    first, dot, rest = use.partition(".")
    starred = [f"{origin}.{use}".rstrip(".") for origin in module.imports.get("*", ())]
    return [origin + dot + rest for origin in module.imports.get(first, ())] + starred


def _may_have(module: definitions.Module, use: str) -> bool:
    first = use.partition(".")[0]
    imported = first in module.imports or "*" in module.imports
    return imported or any(first in statement.binds for statement in module.statements)
