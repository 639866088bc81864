"""`_target_`s: options that name code, and the code that a project's conf/ declares."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import yaml

from pipeline.errors import PocketlineError
from pipeline.storage.package import bundled

TARGET = "_target_"

Find = Callable[[str], object]
"""Returns the function or class that has a dotted name."""


@dataclass(frozen=True)
class _Declaration:
    """A choice's entry with a `_target_`, and the file of conf/ that has it."""

    entry: dict[str, object]
    file: str
    """Such as `model/tuned/mine`, `experiment/study` or `config`."""


def nested(value: object) -> Iterator[str]:
    """Yield every `_target_` within a value."""
    if isinstance(value, dict):
        if TARGET in value:
            yield str(value[TARGET])
        yield from nested(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from nested(item)


def instantiate_all(options: Mapping[str, object], find: Find) -> dict[str, object]:
    """Return the options with each `_target_` among them replaced by what it names.

    A class is instantiated, with the keys beside its `_target_`. A function is handed over.
    """
    return {key: _instantiate(value, find) for key, value in options.items()}


def declared(conf: Path, group: str, name: str) -> list[dict[str, object]]:
    """Return the entries with a `_target_` that conf/ has for a choice, in presets too."""
    return [declaration.entry for declaration in _declarations(conf, group, name)]


def chosen_by(conf: Path, group: str, name: str) -> str:
    """Return the override that chooses this, or an empty string if `GROUP=NAME` or none does."""
    if (conf / group / f"{name}.yaml").is_file():
        return ""
    for declaration in _declarations(conf, group, name):
        if declaration.file != "config":
            return declaration.file.replace("/", "=", 1)
    return ""


def _instantiate(value: object, find: Find) -> object:
    if isinstance(value, list):
        return [_instantiate(item, find) for item in value]
    if not isinstance(value, dict):
        return value
    options = instantiate_all({key: value[key] for key in value if key != TARGET}, find)
    if TARGET not in value:
        return options
    found = find(value[TARGET])
    return found(**options) if isinstance(found, type) else found


def _declarations(conf: Path, group: str, name: str) -> Iterator[_Declaration]:
    """Yield those of the project first, and those of the group's own files before the presets'."""
    for folder in (conf, bundled("conf")):
        of_group = sorted(folder.glob(f"{group}/**/*.yaml"))
        presets = sorted(folder.glob("experiment/**/*.yaml"))
        for file in [*of_group, *presets, *folder.glob("config.yaml")]:
            contents = _load_if_it_names_code(file)
            nodes = [contents.get(group)]
            if file in of_group:
                nodes.append(contents)  # without `@package _global_`, the file is the group's node
            for node in nodes:
                entry = _entry_in(node, group, name)
                if isinstance(entry, dict) and TARGET in entry:
                    yield _Declaration(entry, file.relative_to(folder).with_suffix("").as_posix())


def _load_if_it_names_code(file: Path) -> dict[str, object]:
    text = file.read_bytes()
    if TARGET.encode() not in text:
        return {}
    try:
        contents = yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise PocketlineError(f"{file} is not valid YAML. {error}") from error
    return contents if contents else {}


def _entry_in(node: object, group: str, name: str) -> object:
    """Return a choice's entry in its group's node. Only models stand under their names."""
    if not isinstance(node, dict):
        return None
    if group == "model":
        return node.get(name)
    return node if node.get("name") == name else None
