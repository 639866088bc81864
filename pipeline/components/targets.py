"""Options that name code themselves, and the code that a project's conf/ declares."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import yaml

from pipeline.storage.package import bundled

TARGET = "_target_"


def nested(value: object) -> Iterator[str]:
    """Every `_target_` within a value."""
    if isinstance(value, dict):
        yield from [str(value[TARGET])] if TARGET in value else []
        value = list(value.values())
    for inner in value if isinstance(value, list) else ():
        yield from nested(inner)


def instantiate(value: object, find: Callable[[str], object]) -> object:
    """A class among the options is made, with the keys beside it. A function is handed over."""
    if isinstance(value, list):
        return [instantiate(inner, find) for inner in value]
    if not isinstance(value, dict):
        return value
    options = {key: instantiate(inner, find) for key, inner in value.items() if key != TARGET}
    if TARGET not in value:
        return options
    written = find(value[TARGET])
    return written(**options) if isinstance(written, type) else written


def instantiate_all(
    options: Mapping[str, object], find: Callable[[str], object]
) -> dict[str, object]:
    """Return the options with each `_target_` among them replaced by what it names."""
    return {key: instantiate(value, find) for key, value in options.items()}


def declared(conf: Path, group: str, name: str) -> list[dict[str, object]]:
    """The entries with a `_target_` that conf/ has for a choice, in its group or in a preset."""
    return [entry for _, entry in _entries(conf, group, name)]


def chosen_by(conf: Path, group: str, name: str) -> str:
    """What to type for a choice that is not in the file of its name; else nothing."""
    homes = [] if (conf / group / f"{name}.yaml").is_file() else _entries(conf, group, name)
    return next((home.replace("/", "=", 1) for home, _ in homes if "/" in home), "")


def _entries(conf: Path, group: str, name: str) -> Iterator[tuple[str, dict[str, object]]]:
    for folder in (conf, bundled("conf")):
        presets = [*sorted(folder.glob("experiment/**/*.yaml")), *folder.glob("config.yaml")]
        for file in [*sorted(folder.glob(f"{group}/**/*.yaml")), *presets]:
            text = file.read_bytes()
            whole = yaml.safe_load(text) if TARGET.encode() in text else None
            if not whole:
                continue
            for node in [whole.get(group)] if file in presets else [whole.get(group), whole]:
                if isinstance(node, dict):
                    entry = (
                        node.get(name) if group == "model" else node.get("name") == name and node
                    )
                    if isinstance(entry, dict) and TARGET in entry:
                        yield file.relative_to(folder).with_suffix("").as_posix(), entry
