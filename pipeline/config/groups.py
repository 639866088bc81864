"""The kinds of component, each with the contract that it is read into."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Generic, TypeVar

from pipeline.datasets import contract as datasets
from pipeline.errors import PocketlineError
from pipeline.features import extraction
from pipeline.learners import contract as learners
from pipeline.learners.rules import Rule
from pipeline.storage.options import Options, Parameters
from pipeline.storage.package import PACKAGE
from pipeline.transforms import contract as transforms

T = TypeVar("T")


@dataclass(frozen=True)
class Group(Generic[T]):
    name: str
    folder: str
    """A choice without a `_target_` is the module of its name in this folder, or its rule."""
    parameters: Callable[[object], Parameters]
    build: Callable[[object, Options], T]
    ignored: Callable[[object, Options], list[str]] = lambda written, options: []

    def built_in(self, name: str) -> object:
        place = PACKAGE / self.folder / name
        if not (name.isidentifier() and (place.is_dir() or place.with_suffix(".py").is_file())):
            raise PocketlineError(
                f"{self.name}={name} names no code. Add `_target_: MODULE.NAME` to "
                f"conf/{self.name}/{name}.yaml, beside its options."
            )
        module = import_module(f"pipeline.{self.folder}.{name}")
        return rule if isinstance(rule := vars(module).get(name), Rule) else module


DATA = Group("data", "datasets", datasets.parameters, datasets.loader)
FEATURES = Group("features", "features", extraction.parameters, extraction.features)
TRANSFORM = Group("transform", "transforms", transforms.parameters, transforms.transform)
MODEL = Group("model", "learners", learners.parameters, learners.learner, learners.ignored)
