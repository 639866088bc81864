"""The groups of conf/ whose choices are code, and how each group's code is read."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Generic, TypeVar

from pipeline.code.options import Options, Parameters
from pipeline.components import learners
from pipeline.datasets import loader
from pipeline.errors import PocketlineError
from pipeline.features import extraction
from pipeline.storage.package import PACKAGE
from pipeline.training.rules import Rule
from pipeline.transforms import transform

T = TypeVar("T")


@dataclass(frozen=True)
class Group(Generic[T]):
    """One group. `written` is a choice's code as it was written: a function, class or module."""

    name: str
    folder: str
    """A choice without a `_target_` is the module of its name in this folder."""
    parameters: Callable[[object], Parameters]
    """Returns the options that `written` takes."""
    build: Callable[[object, Options], T]
    """Returns the working part that `written` is with these options."""
    unused_options: Callable[[object, Options], list[str]] = lambda written, options: []

    def module_of(self, name: str) -> str:
        """Return the dotted name of a built-in choice's module."""
        return f"pipeline.{self.folder}.{name}"

    def built_in(self, name: str) -> object:
        """Return a built-in choice's rule, if it has one of its own name, or else its module."""
        place = PACKAGE / self.folder / name
        if not (name.isidentifier() and (place.is_dir() or place.with_suffix(".py").is_file())):
            raise PocketlineError(
                f"{self.name}={name} names no code. Add `_target_: MODULE.NAME` to "
                f"conf/{self.name}/{name}.yaml, beside its options."
            )
        module = import_module(self.module_of(name))
        rule = vars(module).get(name)
        return rule if isinstance(rule, Rule) else module


DATA = Group("data", "datasets", loader.parameters, loader.loader)
FEATURES = Group("features", "features", extraction.parameters, extraction.features)
TRANSFORM = Group("transform", "transforms", transform.parameters, transform.transform)
MODEL = Group("model", "learners", learners.parameters, learners.build, learners.unused_options)
