"""The jobs of a -m sweep, as lists of overrides, in the order of Hydra's basic sweeper."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice, product

from hydra.core.override_parser.types import Override

from pipeline.errors import PocketlineError

MAX_JOBS = 5_000


@dataclass(frozen=True)
class Axis:
    """One override, with each value that it sweeps over."""

    key: str
    overrides: list[str]
    """Such as `seed=0` and `seed=1`. An override that sweeps nothing is the only one."""

    @classmethod
    def of(cls, override: Override) -> "Axis":
        """Return the axis of an override. It ends one value past the limit, however long it is."""
        if override.is_interval_sweep():
            raise PocketlineError(
                f"{override.input_line} needs a sweeper plugin. Add hydra/sweeper=optuna."
            )
        if not override.is_sweep_override():
            return cls(override.key_or_group, [str(override.input_line)])
        values = islice(override.sweep_string_iterator(), MAX_JOBS + 1)
        prefix = override.get_key_element()
        return cls(override.key_or_group, [f"{prefix}={value}" for value in values])

    @property
    def has_dicts(self) -> bool:
        """Whether any of its values is a dict, which Hydra merges into the one that is there."""
        return any("{" in override for override in self.overrides)


@dataclass(frozen=True)
class SweptJob:
    """One point of a sweep.

    Composing takes 40 ms. So the jobs that differ only in plain values share one composed config,
    and each sets its own values in it.
    """

    overrides: list[str]
    shared_overrides: list[str]
    """The same, but with the sweep's first value in place of each of `plain_values`."""
    plain_values: list[str]
    """Those of its overrides that only replace a value."""


def swept_jobs(axes: list[Axis], is_group: Callable[[str], bool]) -> Iterator[SweptJob]:
    """Yield a job for each combination of the axes' values. The last axis varies fastest."""
    job_count = math.prod(len(axis.overrides) for axis in axes)
    if not 0 < job_count <= MAX_JOBS:
        raise PocketlineError(
            f"A -m sweep must have from 1 to {MAX_JOBS:,} jobs. "
            "Give the values as a list, as in seed=[0,1], or split the sweep."
        )
    plain = [position for position, axis in enumerate(axes) if _is_plain(axis, axes, is_group)]
    for overrides in product(*(axis.overrides for axis in axes)):
        shared = list(overrides)
        for position in plain:
            shared[position] = axes[position].overrides[0]
        yield SweptJob(list(overrides), shared, [overrides[position] for position in plain])


def refuse_sweep(override: Override) -> None:
    """Refuse an override that has several values, in a command without -m."""
    if not override.is_sweep_override():
        return
    text = str(override.input_line)
    key, _, values = text.partition("=")
    if key == "pair" and "v" not in values:
        raise PocketlineError(f"{text} is not a pair. Write one like pair=4v9.")
    remedy = "Add -m." if "(" in values else f"Write {key}=[{values}], or add -m."
    raise PocketlineError(f"{text} has several values. {remedy}")


def _is_plain(axis: Axis, axes: list[Axis], is_group: Callable[[str], bool]) -> bool:
    """Return whether an axis sweeps over values that can be set after all the other overrides."""
    only_replaces = axis.overrides[0].startswith(f"{axis.key}=") and not axis.has_dicts
    is_sweep = len(axis.overrides) > 1
    if not (is_sweep and only_replaces) or axis.key.startswith("hydra") or is_group(axis.key):
        return False
    for other in axes:
        if other is not axis and _overlap(axis.key, other.key):
            # Hydra reads the chosen files before it sets any value, so a choice has no order.
            is_choice = is_group(other.key) and not other.has_dicts
            if not is_choice:
                return False
    return True


def _overlap(key: str, other: str) -> bool:
    """Return whether one key lies within the other, so that the order of the two matters."""
    return f"{key}.".startswith(f"{other}.") or f"{other}.".startswith(f"{key}.")
