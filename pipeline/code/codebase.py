"""The code of one command: finding what a `_target_` names, and saying which files it uses."""

import pkgutil
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import invalidate_caches
from importlib.machinery import PathFinder
from pathlib import Path

from pipeline.code import importing, versions
from pipeline.code.builtin import BuiltinCode
from pipeline.code.files import Code, SourceFile
from pipeline.errors import PocketlineError, error_location, explain, suggest
from pipeline.storage import digests
from pipeline.storage.package import PACKAGE

_WAYS_TO_ANY_MODULE = (b"importlib", b"__import__", b"sys.modules", b"__subclasses__", b"pkgutil")
"""A file that mentions one of these may use a module that none of its `import` statements name."""


class Codebase:
    """Pocketline's files and the user's, each as it was when the command first needed it.

    Get one from `open_codebase`.
    """

    def __init__(self, project: Path) -> None:
        self.project = project
        self.builtin = BuiltinCode()
        self.found: dict[str, object] = {}
        """What each `_target_` has named."""
        self.set_aside: set[str] = set()
        """The user's modules that were imported before the command began."""
        self._cleanup = ExitStack()
        self._imports_afresh = False
        self._users_files: dict[Path, SourceFile] = {}
        self._codes: dict[tuple[tuple[str, ...], int, int], Code] = {}
        self._cleanup.enter_context(importing.compiling_from(self._text_to_run))

    def close(self) -> None:
        """Give the user's own copies of their modules back."""
        self._cleanup.close()

    def find(self, target: str) -> object:
        """Import and return the module, function or class that has this dotted name."""
        if target not in self.found:
            self._start_importing_afresh()
            self.found[target] = self._import(target)
        return self.found[target]

    def code(self, *names: str) -> Code:
        """Return the code that these use: `_target_`s that have been found, or built-in modules."""
        key = (names, len(self._users_files), len(self.found))
        if key not in self._codes:
            self._codes[key] = self._code(names)
        return self._codes[key]

    def is_users(self, target: str) -> bool:
        """Return whether a dotted name leads into a file of the user's, without importing it."""
        self._put_project_on_path()
        return bool(_locate(target))

    def _code(self, names: tuple[str, ...]) -> Code:
        targets = [name for name in names if name in self.found]
        users_files = self._users_files_of(targets) if targets else set()
        modules = set(names)
        modules.update(*(_with_packages(target) for target in targets))
        modules.update(*(file.imports for file in users_files))
        builtin_files = self.builtin.computing(modules)

        beyond_core = builtin_files.difference(self.builtin.core.files)
        imported = modules.union(*(file.imports for file in beyond_core))
        libraries = {module.partition(".")[0] for module in imported}
        libraries -= {PACKAGE.name, "", *sys.stdlib_module_names}
        libraries -= {file.module.partition(".")[0] for file in users_files}
        return Code.of(users_files | builtin_files, libraries)

    def _users_files_of(self, targets: Iterable[str]) -> set[SourceFile]:
        """Return all the user's files that were imported, less those of unrelated components.

        Another component is unrelated if no chain of imports, either way, joins it to these.
        """
        self._read_what_may_be_imported()
        everything = set(self._users_files.values())
        own = _joined_to(targets, everything)
        if any(way in file.text for file in own for way in _WAYS_TO_ANY_MODULE):
            return everything
        unrelated = _joined_to(self.found, everything) - own
        return everything - unrelated

    def _read_what_may_be_imported(self) -> None:
        """Read the files that are imported only inside functions, which have not run yet."""
        waiting = list(self._users_files.values())
        while waiting:
            for name in waiting.pop().imports:
                for module, path in _locate(name).items():
                    if path not in self._users_files:
                        waiting.append(self._read(module, path))

    def _import(self, target: str) -> object:
        module, _, name = target.rpartition(".")
        try:
            # A notebook's cells are in no file, so a run could not be known by them.
            if module != "__main__":
                return self._resolve(target)
        except _NoSuchName as error:
            if module in sys.modules:
                public = [known for known in dir(sys.modules[module]) if not known.startswith("_")]
                message = f"{module} has no {name!r}. {suggest(name, public)}"
                raise PocketlineError(message) from error
        raise PocketlineError(
            f"Cannot import {target}. Write it as MODULE.NAME, with MODULE.py beside conf/ (in "
            f"{self.project}) or installed."
        )

    def _resolve(self, target: str) -> object:
        """Import the user's modules first, so that a fault in one is not taken for its absence."""
        for module, path in _locate(target).items():
            try:
                pkgutil.resolve_name(f"{module}:")
            except SyntaxError as error:
                raise _syntax_error(error) from error
            except Exception as error:
                reason = explain(error) + error_location(error)
                raise PocketlineError(f"Importing {path.name} failed. {reason}") from error
        try:
            return pkgutil.resolve_name(target)
        except (ImportError, AttributeError, ValueError) as error:
            raise _NoSuchName from error

    def _start_importing_afresh(self) -> None:
        self._put_project_on_path()
        if self._imports_afresh:
            return
        self._imports_afresh = True
        self.set_aside = self._cleanup.enter_context(importing.users_modules_set_aside())
        for name, module in importing.users_modules().items():  # those that could not be set aside
            if module.__file__ and module.__file__.endswith(".py"):
                self._read(name, Path(module.__file__))

    def _put_project_on_path(self) -> None:
        if sys.path[:1] != [str(self.project)]:
            sys.path.insert(0, str(self.project))
        invalidate_caches()

    def _text_to_run(self, module: str, path: Path) -> bytes | None:
        if path.is_relative_to(PACKAGE):
            self.builtin.require_unchanged(path)
        elif self._imports_afresh and importing.is_users(path):
            return self._read(module, path).text
        return None

    def _read(self, module: str, path: Path) -> SourceFile:
        if path not in self._users_files:
            name = _portable_name(module, path, self.project)
            file = SourceFile(module, path, name, path.read_bytes())
            try:
                file.imports  # noqa: B018  (parses it)
            except SyntaxError as error:
                raise _syntax_error(error) from error
            self._users_files[path] = file
        return self._users_files[path]


class LateImport(PocketlineError):
    """A file of the user's was first imported after a run had been given its fingerprint."""

    def __init__(self, file: str) -> None:
        super().__init__(
            f"{file} was imported only during training, in a way that cannot be seen beforehand, "
            "so DVC would not notice an edit to it. Import it at the top of the file that uses it."
        )


class _NoSuchName(Exception):
    """A dotted name leads to nothing."""


_open: list[Codebase] = []
"""The one codebase of this process, once for each `open_codebase` block that is using it."""
_lock = threading.Lock()


@contextmanager
def open_codebase(project: Path) -> Iterator[Codebase]:
    """Give a command its code. Call the user's code only within the block.

    `sys.modules` belongs to the whole process, so blocks that overlap share one codebase.
    """
    with _lock:
        codebase = _open[0] if _open else Codebase(project)
        _open.append(codebase)
    try:
        yield codebase
    finally:
        with _lock:
            _open.pop()
            if not _open:
                codebase.close()


def current_codebase() -> Codebase:
    """Return the codebase of the enclosing `open_codebase` block."""
    return _open[0]


def digest_of_target(written: object) -> str | None:
    """Return a digest of the code of something that the running command has found by its name."""
    for codebase in _open[:1]:
        for target, found in list(codebase.found.items()):
            if found is written:
                code = codebase.code(target)
                return digests.of(target, code.digest, versions.of(code.libraries))
    return None


def _with_packages(name: str) -> list[str]:
    """Return `a`, `a.b` and `a.b.c` for `a.b.c`."""
    parts = name.split(".")
    return [".".join(parts[:depth]) for depth in range(1, len(parts) + 1)]


def _locate(name: str) -> dict[str, Path]:
    """Return the user's modules that importing `name` would run, with their files."""
    top = name.partition(".")[0]
    if top in ("", PACKAGE.name) or top in sys.builtin_module_names:
        return {}
    files = {}
    folders = sys.path
    for module in _with_packages(name):
        # By its last part alone, as the packages above it may not be imported.
        spec = PathFinder.find_spec(module.rpartition(".")[2], folders)
        if spec is None:
            break
        if spec.origin and spec.origin.endswith(".py"):
            if not importing.is_users(Path(spec.origin).absolute()):
                break
            files[module] = Path(spec.origin).absolute()
        folders = list(spec.submodule_search_locations or [])
    return files


def _joined_to(targets: Iterable[str], files: set[SourceFile]) -> set[SourceFile]:
    """Return the files of these targets, and all that import them or that they import."""
    modules = {module for target in targets for module in _with_packages(target)}
    joined: set[SourceFile] = set()
    while True:
        joined_modules = {file.module for file in joined}
        more = {
            file
            for file in files - joined
            if file.module in modules or not joined_modules.isdisjoint(_modules_run_by(file))
        }
        if not more:
            return joined
        joined |= more
        modules = modules.union(*(_modules_run_by(file) for file in more))


def _modules_run_by(file: SourceFile) -> set[str]:
    return {module for name in (file.module, *file.imports) for module in _with_packages(name)}


def _portable_name(module: str, path: Path, project: Path) -> str:
    """Return the path by which Python finds a module, or else its path within the project."""
    place = module.replace(".", "/")
    for name in (f"{place}.py", f"{place}/__init__.py"):
        if path.as_posix().endswith(f"/{name}"):
            return name
    return path.relative_to(project).as_posix() if path.is_relative_to(project) else path.name


def _syntax_error(error: SyntaxError) -> PocketlineError:
    return PocketlineError(f"{error.filename}, line {error.lineno}: {error.msg}.")
