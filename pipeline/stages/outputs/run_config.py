"""A run's `config.yaml`: all the settings that it takes to repeat the run.

Where `select` chose among candidates, it lists their values, as the command did.
`pipeline/config/stored.py` reads the file back.
"""

import re

import yaml

from pipeline.code.options import Options
from pipeline.components.component import Component
from pipeline.components.targets import TARGET
from pipeline.config.spec import NONE_IF_UNUSED, settings_marked
from pipeline.stages.planning.planned_run import PlannedRun

_NONE_IF_UNUSED = settings_marked(NONE_IF_UNUSED)


class _Dumper(yaml.SafeDumper):
    """Writes YAML for Hydra to read. `OmegaConf.to_yaml` would cost a tenth of a short run."""


# Hydra reads 1e5 as a number, which plain YAML does not, so text like that must be quoted.
_EXPONENT = re.compile(r"[-+]?\d[\d_]*(\.[\d_]*)?[eE][-+]?\d+$")
_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", _EXPONENT, list("-+0123456789"))


def as_yaml(run: PlannedRun) -> bytes:
    """Return the contents of the run's `config.yaml`."""
    first = run.specs[0]
    config: dict[str, object] = {}
    for key, value in first.by_name.items():
        if key == "metrics":
            config[key] = {name: metric.target for name, metric in first.metrics.items()}
        elif isinstance(value, Component):
            entries = _entries_by_name(run, key)
            named = [{"name": name, **entry} for name, entry in entries.items()]
            config[key] = entries if key == "model" else _one_or_all(named)
        elif run.values[key] != [None] or key not in _NONE_IF_UNUSED:
            config[key] = _one_or_all(run.values[key])
    config["select"] = run.select
    return yaml.dump(_escaped(config), Dumper=_Dumper, allow_unicode=True, sort_keys=False).encode()


def _entries_by_name(run: PlannedRun, group: str) -> dict[str, Options]:
    """Return each of the group's choices as conf/ would have it, with a list where it varies."""
    by_name: dict[str, list[Component]] = {}
    for component in dict.fromkeys(each for spec in run.specs for each in spec.components):
        if component.group == group:
            by_name.setdefault(component.name, []).append(component)
    return {name: _entry(variants) for name, variants in by_name.items()}


def _entry(variants: list[Component]) -> Options:
    """Return one entry that gives all these variants of one choice."""
    first = variants[0]
    entry: dict[str, object] = {TARGET: first.target} if first.target else {}
    for option in first.all_options:
        values: list[object] = []
        for variant in variants:
            if variant.all_options[option] not in values:
                values.append(variant.all_options[option])
        if _would_be_a_grid(values[0], takes_list=option in first.list_options):
            entry[option] = values
        else:
            entry[option] = _one_or_all(values)
    return entry


def _would_be_a_grid(value: object, takes_list: bool) -> bool:
    """Return whether this one value would be read as several, unless it is put in a list."""
    if not isinstance(value, list):
        return False
    is_list_of_lists = bool(value) and all(isinstance(item, list) for item in value)
    return is_list_of_lists or not takes_list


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
