"""From a choice and its options in conf/ to a `Component` for each combination of the options."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import TypeVar

from pydantic_core import to_jsonable_python

from pipeline.code.codebase import current_codebase
from pipeline.code.options import Options
from pipeline.components import targets
from pipeline.components.component import Component
from pipeline.components.groups import Group
from pipeline.components.option_values import option_values, takes_list
from pipeline.components.targets import TARGET
from pipeline.errors import PocketlineError, error_location, explain
from pipeline.storage import digests
from pipeline.storage.workspace import Workspace
from pipeline.training.metrics import UsersMetric

T = TypeVar("T")
MAX_COMBINATIONS = 20_000


def components_of(
    group: Group[T], name: str, entry: Options, defaults: Options | None = None
) -> list[Component[T]]:
    """Return a component for each combination of the entry's listed options.

    `defaults` give the options that the code needs and the entry lacks.
    """
    codebase = current_codebase()
    workspace = Workspace(codebase.project)
    key = f"model.{name}" if group.name == "model" else group.name
    target = str(entry[TARGET]) if entry.get(TARGET) else None
    given = {option: value for option, value in entry.items() if option != TARGET}

    written = codebase.find(target) if target else group.built_in(name)
    for inner_target in targets.nested(given):
        codebase.find(inner_target)
    with _naming_failures(group, name):
        parameters = group.parameters(written)
    for option, value in (defaults or {}).items():
        if option in parameters and parameters[option].default is parameters[option].empty:
            given.setdefault(option, value)
    values = option_values(parameters, given, key)
    if math.prod(len(each) for each in values.values()) > MAX_COMBINATIONS:
        raise PocketlineError(
            f"{key} has over {MAX_COMBINATIONS:,} combinations. Shorten its lists."
        )

    code_names = (target or group.module_of(name), *targets.nested(given))
    list_options = frozenset(option for option in values if takes_list(parameters.get(option)))
    override = targets.chosen_by(workspace.conf, group.name, name) if target else ""
    components = []
    for combination in product(*values.values()):
        all_options = dict(zip(values, combination, strict=True))
        unused = group.unused_options(written, all_options)
        options = {option: value for option, value in all_options.items() if option not in unused}
        files = _files_named(options, key, workspace)
        with _naming_failures(group, name):
            part = group.build(written, targets.instantiate_all(options | files, codebase.find))
        component = Component(
            group=group.name,
            name=name,
            part=part,
            target=target,
            code_names=code_names,
            options=to_jsonable_python(options),
            all_options=to_jsonable_python(all_options),
            list_options=list_options,
            files=files,
            file_digests=tuple(digests.of_file(file) for file in files.values()),
            override=override,
        )
        components.append(component)
    return components


def metric_component(name: str, target: str) -> Component[UsersMetric]:
    """Return the component of `+metrics.NAME=TARGET`."""
    function = current_codebase().find(target)
    if not callable(function):
        raise PocketlineError(f"metrics.{name}={target} is no function. Name one of (y, signal).")
    return Component(group="metrics", name=name, part=function, target=target, code_names=(target,))


def build_one(group: Group[T], written: object, options: Options) -> T:
    """Return the working part for code and options that come from Python, and not from conf/."""
    values = option_values(group.parameters(written), options, "options")
    return group.build(written, {option: each[0] for option, each in values.items()})


def _files_named(options: Options, key: str, workspace: Workspace) -> dict[str, Path]:
    """Return the file that each option of type `Path` names, and refuse one that is not there."""
    files = {}
    for option, value in options.items():
        if isinstance(value, Path):
            files[option] = workspace.locate(value)
            if not files[option].is_file():
                raise PocketlineError(
                    f"{key}.{option}={value}: there is no such file. Check the path."
                )
    return files


@contextmanager
def _naming_failures(group: Group[T], name: str) -> Iterator[None]:
    """Put the choice, such as `model=relax`, in front of any failure in the block."""
    try:
        yield
    except Exception as error:
        reason = explain(error) + error_location(error)
        raise PocketlineError(f"{group.name}={name}: {reason}") from error
