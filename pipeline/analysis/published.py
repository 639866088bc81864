"""Setting our seeds beside figures that have been published."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from pipeline.results.run_result import RunResult

Published = Mapping[str, Mapping[Literal["E_in", "E_out"], float]]
"""By the name of a run."""


def against_published(
    results: list[RunResult], published: Published
) -> dict[str, tuple[np.ndarray, float]]:
    """Return for each published figure the same figure from each of our seeds, and then itself."""
    spreads = {}
    for result in results:
        seed_figures = result.seed_figures if result.name in published else {}
        if seed_figures:
            for key, figure in published[result.name].items():
                spreads[f"{result.label} {key}"] = (seed_figures[key], figure)
    return spreads
