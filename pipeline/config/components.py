"""From a choice in conf/, such as `model=pocket`, to its code, with its options checked and set."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from inspect import Parameter
from itertools import product
from pathlib import Path
from typing import Generic, TypeVar, get_args

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from pipeline.code.codebase import Codebase
from pipeline.code.files import Code
from pipeline.config import checking, targets
from pipeline.config.groups import Group
from pipeline.config.targets import TARGET
from pipeline.errors import PocketlineError, explain, whereabouts
from pipeline.storage import digests, versions
from pipeline.storage.options import Options, Parameters
from pipeline.storage.workspace import Workspace

T = TypeVar("T")
MAX_CHOICES = 20_000
_SHARED = {"numpy", "numba", "annotated_types"}
"""These do the arithmetic of every run alike. Their versions are recorded, but repeat no run."""


@dataclass(frozen=True, eq=False)
class Component(Generic[T]):
    name: str
    target: str | None
    options: Options
    """Those that have an effect, as plain values."""
    part: T
    find_code: Callable[[], Code]
    asked: Options
    """With those that have none."""
    files: Mapping[str, Path]
    """The options that name a file of the user's."""
    single: frozenset[str]
    """The options that take one value, so that a list of them is a grid."""

    contents: tuple[str, ...] = ()
    """The digests of those files. A data set's rows speak for theirs."""
    chosen_by: str = ""
    """The override that chooses it, if that is not its group and its name."""

    @property
    def code(self) -> Code:
        """The code that it uses, as far as that has been imported by now."""
        return self.find_code()

    @property
    def entry(self) -> dict[str, object]:
        """As conf/ would have it."""
        return {"name": self.name, **({TARGET: self.target} if self.target else {}), **self.options}

    @property
    def imports(self) -> list[str]:
        """The installed libraries that do its work."""
        return [library for library in self.code.libraries - _SHARED if versions.of([library])]

    @cached_property
    def digest(self) -> str:
        return digests.of(self.entry, self.contents, self.code.digest, versions.of(self.imports))


def components(
    group: Group[T], name: str, entry: Options, defaults: Options, codebase: Codebase
) -> list[Component[T]]:
    """One for each combination of the listed options. `defaults` fill in for a rule's YAML."""
    target, given = entry.get(TARGET), {k: v for k, v in entry.items() if k != TARGET}
    path = f"model.{name}" if group.name == "model" else group.name
    written = codebase.find(str(target)) if target else group.built_in(name)
    for inner in targets.nested(given):
        codebase.find(inner)
    module = target or f"pipeline.{group.folder}.{name}"
    code = partial(codebase.code, module, *targets.nested(given))
    with _about(group, name):
        parameters = group.parameters(written)
    needed = [key for key, p in parameters.items() if p.default is p.empty]
    axes = _axes(parameters, {k: defaults[k] for k in needed if k in defaults} | given, path)
    if math.prod(map(len, axes.values())) > MAX_CHOICES:
        raise PocketlineError(f"{path} has over {MAX_CHOICES:,} combinations. Shorten its lists.")
    single = frozenset(key for key in axes if not _takes_list(parameters.get(key)))

    made, workspace = [], Workspace(codebase.project)
    chosen_by = targets.chosen_by(workspace.conf, group.name, name) if target else ""
    for values in product(*axes.values()):
        asked = dict(zip(axes, values, strict=True))
        ignored = group.ignored(written, asked)
        options = {key: value for key, value in asked.items() if key not in ignored}
        files = {key: value for key, value in options.items() if isinstance(value, Path)}
        found = {key: workspace.locate(file) for key, file in files.items()}
        if absent := next((key for key, file in found.items() if not file.is_file()), None):
            raise PocketlineError(
                f"{path}.{absent}={files[absent]}: there is no such file. Check the path."
            )
        contents = tuple(digests.of_file(file) for file in found.values() if group.name != "data")
        with _about(group, name):
            part = build(group, written, options | found, codebase)
        plain = to_jsonable_python([options, asked])
        made.append(
            Component(
                name, target, plain[0], part, code, plain[1], files, single, contents, chosen_by
            )
        )
    return made


def build(group: Group[T], written: object, options: Options, codebase: Codebase) -> T:
    made = {key: targets.instantiate(value, codebase.find) for key, value in options.items()}
    return group.build(written, made)


def one(group: Group[T], written: object, given: Options) -> T:
    """For options that come from Python."""
    axes = _axes(group.parameters(written), given, "options")
    return group.build(written, {key: values[0] for key, values in axes.items()})


def _axes(parameters: Parameters, given: Options, path: str) -> dict[str, list[object]]:
    """A component's options are its parameters, and their annotations say what is valid."""
    named = {key: p for key, p in parameters.items() if p.kind is not p.VAR_KEYWORD}
    for key in given:
        if key not in named and len(named) == len(parameters):
            raise checking.unknown(f"{path}.{key}", named)
    for key, parameter in named.items():
        if key not in given and parameter.default is parameter.empty:
            raise checking.missing(f"{path}.{key}")
    keys = dict.fromkeys([*(key for key in named if key in given), *given])
    return {key: _values(named.get(key), given[key], f"{path}.{key}") for key in keys}


def _values(parameter: Parameter | None, value: object, key: str) -> list[object]:
    """A list is a grid. Where one value is a list already, it takes a list of lists."""
    listed = value if isinstance(value, list) else [value]
    if _takes_list(parameter) and not (listed and all(isinstance(v, list) for v in listed)):
        listed = [value]
    elif listed and all(
        isinstance(v, list) and v[1:] and isinstance(v[0], str) and any(targets.nested(v))
        for v in listed
    ):
        listed = [value]  # named estimators, as a Pipeline takes them
    if not listed:
        raise PocketlineError(f"{key}=[] has no values. Give at least one.")
    if not parameter or parameter.annotation is parameter.empty:
        return listed
    try:
        kind = checking.adapter(parameter.annotation)
        # Null lets a data set's seed follow the run's, so its function is never given that.
        exempt = [None] if key == "data.seed" else []
        return [kind.validate_python(v) if kind and v not in exempt else v for v in listed]
    except ValidationError as failure:
        raise checking.refusal(failure, key) from None


def _takes_list(parameter: Parameter | None) -> bool:
    def is_list(kind: object) -> bool:
        with suppress(TypeError):
            if issubclass(getattr(kind, "__origin__", kind), list | tuple):  # type: ignore[arg-type]
                return True
        return any(map(is_list, get_args(kind)))

    return bool(parameter and (is_list(parameter.annotation) or is_list(type(parameter.default))))


@contextmanager
def _about(group: Group[T], name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        reason = explain(error) + whereabouts(error)
        raise PocketlineError(f"{group.name}={name}: {reason}") from error
