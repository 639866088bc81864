"""`Component`: a data set, features, transform, model or metric, with its options set."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Generic, TypeVar

from pipeline.code import versions
from pipeline.code.codebase import LateImport, current_codebase
from pipeline.code.files import Code
from pipeline.code.options import Options
from pipeline.components.targets import TARGET, nested
from pipeline.storage import digests

T = TypeVar("T")
_USED_BY_EVERY_RUN = {"numpy", "numba", "annotated_types"}
"""The versions of these libraries are recorded, but a new one repeats no run."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Component(Generic[T]):
    group: str
    """`data`, `features`, `transform`, `model` or `metrics`."""
    name: str
    part: T
    """The working thing: a `Loader`, `Features`, a `Transform`, a `Learner` or a function."""
    target: str | None
    """Its `_target_`; None for one of Pocketline's own."""
    code_names: tuple[str, ...]
    """The dotted names of its code, and of any code among its options."""
    options: Options = field(default_factory=dict)
    """The options that have an effect, as plain values."""
    all_options: Options = field(default_factory=dict)
    """The options as they were given, with those that the others leave without effect."""
    list_options: frozenset[str] = frozenset()
    """The options for which a list is one value, and not a grid."""
    files: Mapping[str, Path] = field(default_factory=dict)
    """The user's files that its options name."""
    file_digests: tuple[str, ...] = ()
    override: str = ""
    """What to type to choose it, if that is not `GROUP=NAME`."""

    @property
    def key(self) -> str:
        """The key under which its options are typed, such as `features` or `model.pla`."""
        return f"{self.group}.{self.name}" if self.group in ("model", "metrics") else self.group

    @property
    def entry(self) -> dict[str, object]:
        """Its name, its `_target_` and its options, as conf/ would have them."""
        target = {TARGET: self.target} if self.target else {}
        return {"name": self.name, **target, **self.options}

    @cached_property
    def settings(self) -> dict[str, object]:
        """Its choice and its options, by the keys that one types."""
        return {self.group: self.name} | flatten(self.key, self.options)

    @cached_property
    def code(self) -> Code:
        """The code that it uses, as far as that had been imported when this was first asked."""
        return current_codebase().code(*self.code_names)

    @property
    def libraries(self) -> list[str]:
        """The installed libraries that do its work."""
        return [name for name in self.code.libraries - _USED_BY_EVERY_RUN if versions.of([name])]

    @cached_property
    def digest(self) -> str:
        """A digest of its options, its files, its code and the versions of its libraries."""
        libraries = versions.of(self.libraries)
        return digests.of(self.entry, self.file_digests, self.code.digest, libraries)

    def require_no_late_import(self) -> None:
        """Raise `LateImport` if it has since used a file that `digest` does not cover."""
        now = current_codebase().code(*self.code_names)
        if now is not self.code:
            for file in set(now.files).difference(self.code.files):
                raise LateImport(file.name)


def flatten(key: str, value: object) -> dict[str, object]:
    """Return nested options by their dotted keys.

    A list that names code, such as the steps of a Pipeline, stands as those names and a digest.
    """
    if isinstance(value, Mapping):
        flat: dict[str, object] = {}
        for inner_key, inner in value.items():
            flat |= flatten(f"{key}.{inner_key}", inner)
        return flat
    names = [target.rpartition(".")[2] for target in nested(value)]
    if names:
        return {f"{key}.{TARGET}": f"{'+'.join(names)}-{digests.of(value)[:6]}"}
    return {key: value}
