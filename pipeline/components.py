"""Finding the module behind a name in `conf/`, such as `model=pocket`."""

import pkgutil
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

from pipeline.digests import PACKAGE
from pipeline.errors import PocketlineError

_PACKAGES = {
    "data": "datasets",
    "features": "features",
    "transform": "transforms",
    "model": "learners",
}


@cache
def find(group: str, name: str) -> ModuleType:
    package = _PACKAGES[group]
    if name not in [module.name for module in pkgutil.iter_modules([str(PACKAGE / package)])]:
        raise PocketlineError(
            f"{group}={name} has no module pipeline/{package}/{name}.py. "
            "`pocketline --help` lists the choices."
        )
    return import_module(f"pipeline.{package}.{name}")


def options_of(choice: dict[str, Any]) -> dict[str, Any]:
    """A choice such as {"name": "poly", "degree": 2}, without its name."""
    return {key: value for key, value in choice.items() if key != "name"}
