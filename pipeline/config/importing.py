"""Making sure that the code in memory is the code that was read, and so names the run."""

import pkgutil
import sys
from dataclasses import dataclass
from importlib import import_module, invalidate_caches
from importlib.util import module_from_spec, spec_from_file_location
from itertools import count
from pathlib import Path

from pipeline.errors import PocketlineError, explain, suggest, whereabouts
from pipeline.storage.code import Code, Codebase, SourceFile
from pipeline.storage.package import AS_IMPORTED, PACKAGE, stamp


@dataclass(frozen=True)
class _Loaded:
    file: SourceFile
    names: dict[str, object]
    turn: int


_loaded: dict[str, _Loaded] = {}
_turns = count()


def load(codebase: Codebase, *names: str) -> Code:
    """The code behind `names`, with all of it imported, so that no later edit can reach it.

    A user's module is run again from its file if either has changed. Pocketline's own cannot be.
    """
    try:
        code, newest = codebase.code(*names), -1
        for file in code.files:
            if file.path.is_relative_to(PACKAGE):
                _import_ours(file)
                continue
            if not _is_current(file) or _loaded[file.module].turn < newest:
                _run(file, codebase.project)
            newest = _loaded[file.module].turn
    except SyntaxError as error:
        raise PocketlineError(f"{error.filename}, line {error.lineno}: {error.msg}.") from error
    return code


def find(target: str, codebase: Codebase) -> object:
    """The module, function or class with this dotted name."""
    load(codebase, target)
    home, _, name = target.rpartition(".")
    try:
        if home != "__main__":  # a notebook's cells are in no file, so a run could not be known
            return pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        if home in sys.modules:
            public = [known for known in dir(sys.modules[home]) if not known.startswith("_")]
            raise PocketlineError(f"{home} has no {name!r}. {suggest(name, public)}") from error
    raise PocketlineError(
        f"Cannot import {target}. Write it as MODULE.NAME, with MODULE.py beside conf/ (in "
        f"{codebase.project}) or installed."
    )


def _import_ours(file: SourceFile) -> None:
    if file.module not in sys.modules:
        AS_IMPORTED[file.path] = stamp(file.path)
        invalidate_caches()
        import_module(file.module)
    elif AS_IMPORTED.get(file.path) != stamp(file.path):
        raise PocketlineError(
            f"{file.name} has changed since Python imported Pocketline, so a result could be "
            "stored under the wrong code. Restart Python, or the notebook's kernel."
        )


def _is_current(file: SourceFile) -> bool:
    """Not if it was imported by someone else, or has been reloaded, patched or edited since."""
    known, module = _loaded.get(file.module), sys.modules.get(file.module)
    if not known or not module or known.file != file:
        return False
    return all(vars(module).get(name) is value for name, value in known.names.items())


def _run(file: SourceFile, project: Path) -> None:
    """From the text that was read. Python's own cache can miss an edit within the same second."""
    if sys.path[:1] != [str(project)]:
        sys.path.insert(0, str(project))
    invalidate_caches()
    module = sys.modules.get(file.module)
    if module is None or vars(module).get("__file__") != str(file.path):
        spec = spec_from_file_location(file.module, file.path)
        assert spec
        module = sys.modules[file.module] = module_from_spec(spec)
    for name in [name for name in vars(module) if not name.startswith("__")]:
        if f"{file.module}.{name}" not in sys.modules:
            delattr(module, name)
    _loaded[file.module] = _Loaded(file, {}, next(_turns))  # it may call `pipeline.run` itself
    try:
        exec(compile(file.text, file.path, "exec"), vars(module))
        parent, _, name = file.module.rpartition(".")
        if parent:
            setattr(import_module(parent), name, module)
    except Exception as error:
        del _loaded[file.module]
        reason = explain(error) + whereabouts(error)
        raise PocketlineError(f"Importing {file.name} failed. {reason}") from error
    _loaded[file.module] = _Loaded(file, dict(vars(module)), next(_turns))
