"""Running the user's modules from their files, without touching the copies that the user has.

A module in memory may have been patched, or its file may have been edited since. So for as long as
a command lasts, the user's copies are set aside, and Python imports new ones. Each is compiled from
the very text that is counted in the run's fingerprint. Afterwards the user's copies are put back.
"""

import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType

from pipeline.storage.package import PACKAGE

_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))


def is_users(path: Path) -> bool:
    """Return whether a file is the user's own: neither Pocketline's nor an installed library's."""
    return _is_users_folder(path.parent)


@cache
def _is_users_folder(folder: Path) -> bool:
    if folder.is_relative_to(PACKAGE) or folder.is_relative_to(_STANDARD_LIBRARY):
        return False
    if {"site-packages", "dist-packages"}.intersection(folder.parts):
        return False
    # `pip install --target` puts libraries in a folder of any name.
    on_path = [above for above in (folder, *folder.parents) if str(above) in sys.path]
    return not (on_path and any(on_path[0].glob("*.dist-info")))


def users_modules() -> dict[str, ModuleType]:
    """Return the user's modules that are imported now, but for the script that is running."""
    found = {}
    for name, module in list(sys.modules.items()):
        is_script = name in ("__main__", "__mp_main__")
        is_standard = name.partition(".")[0] in sys.stdlib_module_names
        if not is_script and not is_standard and any(is_users(path) for path in _paths(module)):
            found[name] = module
    return found


@contextmanager
def users_modules_set_aside() -> Iterator[set[str]]:
    """Have the user's modules imported afresh within the block, and put the old ones back after.

    It gives the names of the old ones.
    """
    set_aside = _forget_users_modules()
    try:
        yield set(set_aside)
    finally:
        _forget_users_modules()
        sys.modules.update(set_aside)


@contextmanager
def compiling_from(text_of: Callable[[str, Path], bytes | None]) -> Iterator[None]:
    """Ask `text_of(module, path)` for each Python file that is imported within the block.

    If it gives a text, that is what runs. Python's own cache of compiled files would miss an edit
    made within the same second. Every way to import a file ends in `get_code`, whether by name, by
    a computed name or by path, so none is overlooked.
    """
    pythons_own = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
        text = text_of(loader.name, Path(loader.path).absolute())
        if text is None:
            return pythons_own(loader, fullname)
        return loader.source_to_code(text, loader.path)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
    try:
        yield
    finally:
        SourceFileLoader.get_code = pythons_own  # type: ignore[method-assign]


def _forget_users_modules() -> dict[str, ModuleType]:
    """Take the user's modules out of `sys.modules`, and return them.

    A package with compiled parts stays, as Python cannot import those twice.
    """
    modules = users_modules()
    compiled = {
        name.partition(".")[0]
        for name, module in modules.items()
        if any(path.name.endswith(tuple(EXTENSION_SUFFIXES)) for path in _paths(module))
    }
    names = [name for name in modules if name.partition(".")[0] not in compiled]
    return {name: sys.modules.pop(name) for name in names}


def _paths(module: object) -> list[Path]:
    """Return a module's file, or a file in each folder of a package that has no `__init__.py`."""
    # Some libraries put stand-ins in `sys.modules` that import more when they are asked anything.
    if not issubclass(type(module), ModuleType):
        return []
    spec = object.__getattribute__(module, "__dict__").get("__spec__")
    if spec is None:
        return []
    if spec.has_location:
        return [Path(spec.origin).absolute()]
    parent = spec.name.rpartition(".")[0]
    if parent and parent not in sys.modules:
        return []
    return [
        Path(folder).absolute() / "__init__.py" for folder in spec.submodule_search_locations or ()
    ]
