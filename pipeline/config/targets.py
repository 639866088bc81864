"""Options that name code themselves, and the code that a project's conf/ declares."""

from collections.abc import Callable, Iterator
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


def declared(conf: Path, group: str, name: str) -> list[dict[str, object]]:
    """The entries with a `_target_` that conf/ has for a choice, in its group or in a preset."""
    entries = []
    for folder in (conf, bundled("conf")):
        presets = [*folder.glob("experiment/**/*.yaml"), *folder.glob("config.yaml")]
        for file in [*sorted(folder.glob(f"{group}/**/*.yaml")), *presets]:
            text = file.read_bytes()
            if TARGET.encode() not in text:
                continue
            whole = yaml.safe_load(text) or {}
            for node in [whole.get(group)] + [whole] * (file not in presets):
                if isinstance(node, dict) and group == "model":
                    entries.append(node.get(name))
                elif isinstance(node, dict) and node.get("name") == name:
                    entries.append(node)
    return [entry for entry in entries if isinstance(entry, dict) and TARGET in entry]
