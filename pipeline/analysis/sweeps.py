"""Finding the settings that were swept, and the error along each, always over the same pairs."""

from dataclasses import dataclass

from pipeline.analysis.setups import Group, Setup, settings_text, value_order
from pipeline.results.names import Params, shared_params

_NEVER_CHARTED = ("model", "code", "data_digest", "repeats", "folds")

Line = dict[str, Setup]
"""Setups that differ only in the swept setting, by their value of it."""


@dataclass(frozen=True, kw_only=True)
class SweptSetting:
    """A setting that has several values among setups that are otherwise alike."""

    key: str
    values: list[str]
    pairs: list[str]
    """The pairs over which every point is a mean."""
    lines: dict[str, Line]
    """A line for each combination of the other settings, by its label."""
    left_out: int
    """The number of setups that lack some of the pairs."""

    def points(self, metric: str) -> dict[str, list[tuple[int, float]]]:
        """Return the points of the lines that have the metric: an index in `values`, and a mean."""
        points_by_line = {}
        for label, line in self.lines.items():
            points = []
            for value, setup in line.items():
                error = setup.mean_error(metric, self.pairs)
                if error is not None:
                    points.append((self.values.index(value), error))
            if len(points) == len(line):
                points_by_line[label] = sorted(points)
        return points_by_line


def swept_settings(group: Group) -> list[SweptSetting]:
    """Return the settings that were swept within a group."""
    keys = dict.fromkeys(key for setup in group.setups for key in setup.settings)
    sweeps = [_sweep_of(key, group.setups) for key in keys if key not in _NEVER_CHARTED]
    return [sweep for sweep in sweeps if sweep]


def _sweep_of(key: str, setups: list[Setup]) -> SweptSetting | None:
    """Return the sweep of one setting, or None if no line has two values of it.

    It covers the most pairs that any line has at two values, so a stray run cannot narrow a chart.
    """
    families = _families(key, setups)
    pair_sets = {tuple(sorted(setup.pairs)) for family in families for setup in family}
    for pairs in sorted(pair_sets, key=lambda pairs: (-len(pairs), pairs)):
        lines = _lines_over(set(pairs), key, families)
        if lines:
            swept_setups = [setup for family in families if len(family) > 1 for setup in family]
            return SweptSetting(
                key=key,
                values=sorted({value for line in lines for value in line}, key=value_order),
                pairs=list(pairs),
                lines=dict(zip(_labels(key, lines), lines, strict=True)),
                left_out=len([setup for setup in swept_setups if not _has_all(set(pairs), setup)]),
            )
    return None


def _families(key: str, setups: list[Setup]) -> list[list[Setup]]:
    """Return the setups that have this setting, in lists that agree on all the others."""
    families: dict[str, list[Setup]] = {}
    for setup in setups:
        if key in setup.settings:
            others = _other_settings(key, setup)
            families.setdefault(repr(sorted(others.items())), []).append(setup)
    return list(families.values())


def _other_settings(swept_key: str, setup: Setup) -> Params:
    """Return the settings that stay fixed. A swept choice takes its options and code with it."""
    others = {}
    for key, value in setup.settings.items():
        if key != swept_key and not key.startswith(f"{swept_key}."):
            others[key] = value
    if swept_key in ("features", "transform"):
        others["code"] = ""
    return others


def _lines_over(pairs: set[str], key: str, families: list[list[Setup]]) -> list[Line]:
    """Return a line for each family that has all these pairs at two or more values."""
    lines = []
    for family in families:
        line = {setup.settings[key]: setup for setup in family if _has_all(pairs, setup)}
        if len(line) > 1:
            lines.append(line)
    return lines


def _has_all(pairs: set[str], setup: Setup) -> bool:
    return setup.runs_by_pair.keys() >= pairs


def _labels(swept_key: str, lines: list[Line]) -> list[str]:
    """Return each line's model and the settings that tell it from the other lines."""
    all_settings = [_other_settings(swept_key, next(iter(line.values()))) for line in lines]
    hidden = {"model", *shared_params(all_settings)}
    without_code = {settings_text(settings | {"code": ""}) for settings in all_settings}
    if len(without_code) == len(lines):  # no two lines differ in their code alone
        hidden.add("code")

    labels = []
    for settings in all_settings:
        shown = {
            key: value for key, value in settings.items() if key not in hidden and value != "none"
        }
        labels.append(f"{settings.get('model', '')} {settings_text(shown)}".strip())
    return labels
