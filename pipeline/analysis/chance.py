"""Remarks that keep luck, or one common class, from being read as a result."""

from pipeline.analysis import paired
from pipeline.errors import brief
from pipeline.results.run_result import RunResult


def no_better_than_commonest(results: list[RunResult]) -> list[str]:
    """Return a sentence for the runs whose E_out is no lower than a constant answer's.

    That answer is the commonest class of the training rows.
    """
    labels_by_baseline: dict[str, list[str]] = {}
    for result in results:
        baseline = _unbeaten_baseline(result)
        if baseline:
            labels_by_baseline.setdefault(baseline, []).append(result.label)
    if len(labels_by_baseline) > 3:
        labels = [label for some in labels_by_baseline.values() for label in some]
        return [f"{brief(labels)}: no better than always answering the commonest class."]
    return [
        f"{brief(labels, 3)}: no better than always answering the commonest class, {baseline}."
        for baseline, labels in labels_by_baseline.items()
    ]


def _unbeaten_baseline(result: RunResult) -> str:
    """Return the commonest class and its test error; or nothing, if the run does better."""
    if result.tags["error_measure"] != "classification":
        return ""
    answers = result.answers
    baseline_error = (answers["label"] != answers["commonest"]).mean()
    error = result.metrics["E_out"]
    where = ""
    if "data_by_seed" in result.tags and "E_out_mean" in result.metrics:
        error = answers["loss"].mean()  # only the first seed's test rows are kept
        where = " for the first seed"
    if error < baseline_error - 1e-9:
        return ""
    name = result.record["classes"][answers["commonest"].item()]
    return f"{name!r}, which has E_out {baseline_error:.2%}{where}"


def gaps_within_chance(results: list[RunResult]) -> list[str]:
    """A sentence, if there are just two runs, of one seed each, tested on the same rows."""
    if len(results) != 2 or any(r.tags["error_measure"] != "classification" for r in results):
        return []
    rows = {(r.tags["test_digest"], r.params.get("pair"), r.params["repeats"]) for r in results}
    if len(rows) > 1 or results[0].params["repeats"] != "1":
        return []
    a, b = (result.answers["loss"] for result in results)
    if (a == b).all():
        return []
    p, split = paired.p_value(a - b), f"{(a < b).sum():,} to {(a > b).sum():,}"
    verdict = "within chance" if p >= paired.LEVEL else "more than chance"
    return [
        f"The gap in E_out is {verdict}: they disagree on {(a != b).sum():,} of "
        f"{len(a):,} test rows ({split}; McNemar's p = {p:.2g})."
    ]


def duplicates(results: list[RunResult]) -> list[list[RunResult]]:
    """Return the groups of runs of one name that came to the very same curves and answers."""
    groups: dict[tuple[str, str], list[RunResult]] = {}
    for result in results:
        groups.setdefault((result.name, result.numbers_digest), []).append(result)
    return [group for group in groups.values() if len(group) > 1]
