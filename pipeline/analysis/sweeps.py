"""Error against each setting that was swept, always over the same pairs."""

from dataclasses import dataclass
from statistics import mean

from pipeline.analysis.setups import Group, Setup, number, spelled
from pipeline.results.names import shared_params


@dataclass(frozen=True)
class Swept:
    key: str
    values: list[str]
    pairs: list[str]
    lines: dict[str, dict[str, Setup]]
    """For each combination of the other settings, its setup at each value."""
    left_out: int
    """Setups that lack some of the pairs."""

    def means(self, metric: str) -> dict[str, list[tuple[int, float]]]:
        """For each line that has the metric: each value's place, and the mean over the pairs."""
        lines = {}
        for name, setups in self.lines.items():
            each = {
                self.values.index(value): setup.values(metric) for value, setup in setups.items()
            }
            if all(errors.keys() >= {*self.pairs} for errors in each.values()):
                lines[name] = sorted((x, mean(e[p] for p in self.pairs)) for x, e in each.items())
        return lines


def swept(group: Group) -> list[Swept]:
    keys = dict.fromkeys(key for setup in group.setups for key in setup.settings)
    found = (
        _along(key, group.setups)
        for key in keys
        if key not in ("model", "code", "data_digest", "repeats", "folds")
    )
    return [each for each in found if each]


def _along(key: str, setups: list[Setup]) -> Swept | None:
    def others(setup: Setup) -> dict[str, str]:
        """A choice takes its own options and code with it."""
        rest = {k: v for k, v in setup.settings.items() if k != key and not k.startswith(f"{key}.")}
        return rest | {"code": ""} if key in ("features", "transform") else rest

    lines: dict[str, list[Setup]] = {}
    for setup in setups:
        if key in setup.settings:
            lines.setdefault(repr(sorted(others(setup).items())), []).append(setup)

    def over(pairs: frozenset[str]) -> list[dict[str, Setup]]:
        kept = ([s for s in line if s.by_pair.keys() >= pairs] for line in lines.values())
        by_value = ({s.settings[key]: s for s in line} for line in kept)
        return [line for line in by_value if len(line) > 1]

    # The most pairs that any line has at two values, so that a stray run cannot narrow the chart.
    sets = sorted(
        {frozenset(s.by_pair) for line in lines.values() for s in line},
        key=lambda p: (-len(p), sorted(p)),
    )
    pairs = next((pairs for pairs in sets if over(pairs)), None)
    if pairs is None:
        return None
    kept = over(pairs)
    rest = [others(next(iter(line.values()))) for line in kept]
    codes: dict[str, set[str]] = {}
    for settings in rest:
        codes.setdefault(spelled(settings | {"code": ""}), set()).add(settings["code"])
    alike = [
        *shared_params(rest),
        *(["code"] if all(len(some) == 1 for some in codes.values()) else []),
    ]
    telling = [
        {k: v for k, v in s.items() if k not in (*alike, "model") and v != "none"} for s in rest
    ]
    names = [
        f"{s.get('model', '')} {spelled(t)}".strip() for s, t in zip(rest, telling, strict=True)
    ]
    values = sorted(
        {v for line in kept for v in line}, key=lambda v: (number(v) is None, number(v) or 0, v)
    )
    lacking = sum(
        not s.by_pair.keys() >= pairs for line in lines.values() if len(line) > 1 for s in line
    )
    return Swept(key, values, sorted(pairs), dict(zip(names, kept, strict=True)), lacking)
