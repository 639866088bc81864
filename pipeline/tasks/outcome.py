"""What one seed of a run came to, and the summary of many seeds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

SUFFIXES = {"train": "in", "test": "out", "validation": "val"}
"""E_in is measured on the training rows, and so on."""


@dataclass(frozen=True)
class Outcome:
    steps: np.ndarray
    curves: dict[str, np.ndarray]
    converged: bool
    weights_at: Callable[[int], dict[str, np.ndarray]]


def trace_of(outcomes: list[Outcome]) -> dict[str, np.ndarray]:
    """The median of each curve, with its 5% and 95% curves. A seed that stopped stays put."""
    if len(outcomes) == 1:
        return {"iteration": outcomes[0].steps, **outcomes[0].curves}
    steps = max((outcome.steps for outcome in outcomes), key=lambda s: s[-1])
    trace = {"iteration": steps}
    for key in outcomes[0].curves:
        stack = np.empty((len(steps), len(outcomes)))
        for seed, outcome in enumerate(outcomes):
            values = outcome.curves[key]
            stack[: len(values), seed], stack[len(values) :, seed] = values, values[-1]
        stack.sort(axis=1)
        for suffix, share in (("", 0.5), ("_p05", 0.05), ("_p95", 0.95)):
            # As np.quantile does it, but from one sort for all three.
            low, part = divmod(share * (len(outcomes) - 1), 1)
            below, above = stack[:, int(low)], stack[:, int(low) + 1]
            trace[key + suffix] = below + part * (above - below)
    return trace
