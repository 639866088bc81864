"""Setting the errors of our seeds beside errors that have been published."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from pipeline.results.run_result import RunResult

Published = Mapping[str, Mapping[Literal["E_in", "E_out"], float]]
"""Published errors, by the name of the run that reproduces them."""


def against_published(
    results: list[RunResult], published: Published
) -> dict[str, tuple[np.ndarray, float]]:
    """Return each of our seeds' errors and the published error, by a label like `1v5 pla E_in`.

    Runs with one seed are left out, as they show no spread.
    """
    comparisons = {}
    for result in results:
        seed_figures = result.seed_figures if result.name in published else {}
        if seed_figures:
            for metric, published_error in published[result.name].items():
                comparisons[f"{result.label} {metric}"] = (seed_figures[metric], published_error)
    return comparisons
