"""The command that repeats a run, for its `command` tag."""

import re
import shlex

from pipeline.components.component import Component
from pipeline.components.targets import TARGET
from pipeline.config.spec import NONE_IF_UNUSED, settings_marked
from pipeline.results.names import LOGGED_ONLY_IF_SET, as_text
from pipeline.stages.planning.planned_run import PlannedRun

_NEEDS_NO_QUOTES = re.compile(r"(?!(null|true|false|inf|nan)$)(\d+v|[a-z/])[\w./-]*", re.A | re.I)
_LEFT_OUT_IF_NONE = {*LOGGED_ONLY_IF_SET, *settings_marked(NONE_IF_UNUSED)}


def command_of(run: PlannedRun) -> str:
    """Return the command, quoted for a shell, with every setting that has an effect."""
    components = {each.key: each for spec in run.specs for each in spec.components}
    words = []
    for key, values in run.values.items():
        if values == [None] and key in _LEFT_OUT_IF_NONE:
            continue
        if key.endswith(TARGET):
            continue  # which code a name stands for is for conf/ to say
        overrides = [each.override for each in components.values() if each.group == key]
        if len(values) == 1 and any(overrides):
            words.append(overrides[0])
        else:
            words.append(_override(key, values, _owner(key, components)))
    if run.select:
        words.append(f"select={_for_hydra(run.select)}")
    return shlex.join(["pocketline", *words])


def _owner(key: str, components: dict[str, Component]) -> Component | None:
    """Return the component whose option this key is, or the metric that it names."""
    for component in components.values():
        is_metric = component.group == "metrics" and key == component.key
        if is_metric or key.startswith(f"{component.key}."):
            return component
    return None


def _override(key: str, values: list[object], owner: Component | None) -> str:
    # A user's YAML need not list every option, and `++` adds one that is not there.
    prefix = "++" if owner and owner.target else ""
    option = key.rpartition(".")[2]
    takes_one_value = owner and option in owner.options and option not in owner.list_options
    would_be_a_grid = takes_one_value and isinstance(values[0], list)
    value = values if len(values) > 1 or would_be_a_grid else values[0]
    return f"{prefix}{key}={_for_hydra(value)}"


def _for_hydra(value: object) -> str:
    """Return a value in the form in which Hydra's grammar reads it back as it is."""
    if isinstance(value, list):
        return f"[{','.join(_for_hydra(item) for item in value)}]"
    if isinstance(value, float):
        return repr(value)
    if isinstance(value, str) and not _NEEDS_NO_QUOTES.fullmatch(value):
        escaped = value.replace('"', '\\"').replace("${", "\\${")
        return f'"{escaped}"'
    return as_text(value)
