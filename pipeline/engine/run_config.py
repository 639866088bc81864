"""Write a run's `config.yaml`: all the settings that it takes to repeat the run.

Where `select` chose among candidates, it lists their values, as the command did.
`pipeline/config/stored.py` reads the file back.
"""

import re
from dataclasses import fields

from omegaconf import OmegaConf

from pipeline.config.components import Component
from pipeline.config.settings import Settings
from pipeline.config.targets import TARGET
from pipeline.engine.runs import Run
from pipeline.storage.options import Options

_NONE_IF_UNUSED = ("seed", "iterations", "deskew", "augment")
"""A run that has no use for one of these holds None, which is not a value that one can set."""


def as_yaml(run: Run) -> bytes:
    """Return the contents of the run's `config.yaml`."""
    candidates = [candidate.settings for candidate in run.candidates]
    config: dict[str, object] = {}
    for field in fields(Settings):
        key = field.name
        if key == "metrics":
            config[key] = {name: metric.target for name, metric in candidates[0].metrics.items()}
        elif key == "model":
            config[key] = _entries_by_name([settings.model for settings in candidates])
        elif isinstance(getattr(candidates[0], key), Component):
            entries = _entries_by_name([getattr(settings, key) for settings in candidates])
            named = [{"name": name, **entry} for name, entry in entries.items()]
            config[key] = _one_or_all(named)
        elif run.grid[key] != [None] or key not in _NONE_IF_UNUSED:
            config[key] = _one_or_all(run.grid[key])
    config["select"] = run.select
    return OmegaConf.to_yaml(_escaped(config)).encode()


def _entries_by_name(components: list[Component]) -> dict[str, Options]:
    """Return each choice's entry as conf/ would have it, with a list where an option varies."""
    by_name: dict[str, list[Component]] = {}
    for component in dict.fromkeys(components):
        by_name.setdefault(component.name, []).append(component)
    return {name: _entry(variants) for name, variants in by_name.items()}


def _entry(variants: list[Component]) -> Options:
    """Return one entry that gives all these variants of one choice."""
    first = variants[0]
    entry: dict[str, object] = {TARGET: first.target} if first.target else {}
    for option in first.asked:
        values: list[object] = []
        for variant in variants:
            if variant.asked[option] not in values:
                values.append(variant.asked[option])
        if _would_be_a_grid(values[0], takes_one_value=option in first.single):
            entry[option] = values
        else:
            entry[option] = _one_or_all(values)
    return entry


def _would_be_a_grid(value: object, takes_one_value: bool) -> bool:
    """Return whether this one value would be read as several, unless it is put in a list."""
    if not isinstance(value, list):
        return False
    is_list_of_lists = bool(value) and all(isinstance(item, list) for item in value)
    return takes_one_value or is_list_of_lists


def _one_or_all(values: list) -> object:
    return values[0] if len(values) == 1 else values


def _escaped(value: object) -> object:
    """Return `value` with each `${` in its text escaped, as Hydra would interpolate there."""
    if isinstance(value, dict):
        return {key: _escaped(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_escaped(inner) for inner in value]
    if isinstance(value, str):
        return re.sub(r"(\\*)\$\{", r"\1\1\\${", value)
    return value
