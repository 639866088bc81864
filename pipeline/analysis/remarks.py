"""Remarks on a command's runs that keep chance, or one common class, from passing for a result."""

from pipeline.analysis.paired import SIGNIFICANCE_LEVEL, PairedDifference
from pipeline.errors import first_few
from pipeline.results.run_result import RunResult

_MAX_SENTENCES = 3


def no_better_than_commonest(results: list[RunResult]) -> list[str]:
    """Return sentences that name the runs whose E_out is no lower than a constant answer's.

    That answer is the commonest class of the training rows.
    """
    labels_by_baseline: dict[str, list[str]] = {}
    for result in results:
        baseline = _unbeaten_baseline(result)
        if baseline:
            labels_by_baseline.setdefault(baseline, []).append(result.label)
    if len(labels_by_baseline) > _MAX_SENTENCES:
        all_labels = [label for labels in labels_by_baseline.values() for label in labels]
        return [f"{first_few(all_labels)}: no better than always answering the commonest class."]
    return [
        f"{first_few(labels, 3)}: no better than always answering the commonest class, {baseline}."
        for baseline, labels in labels_by_baseline.items()
    ]


def mcnemar_remark(results: list[RunResult]) -> list[str]:
    """Return a sentence on whether two runs differ by McNemar's test, if that applies."""
    if not _mcnemar_applies(results):
        return []
    first, second = results
    differences = first.answers["loss"] - second.answers["loss"]
    wins = (differences < 0).sum()
    losses = (differences > 0).sum()
    if wins + losses == 0:
        return []
    p = PairedDifference(differences).p_value()
    verdict = "more than chance" if p < SIGNIFICANCE_LEVEL else "within chance"
    return [
        f"The gap in E_out is {verdict}: they disagree on {wins + losses:,} of "
        f"{len(differences):,} test rows ({wins:,} to {losses:,}; McNemar's p = {p:.2g})."
    ]


def duplicates(results: list[RunResult]) -> list[list[RunResult]]:
    """Return the groups of runs of one name that came to the very same curves and answers."""
    groups: dict[tuple[str, str], list[RunResult]] = {}
    for result in results:
        groups.setdefault((result.name, result.numbers_digest), []).append(result)
    return [group for group in groups.values() if len(group) > 1]


def _unbeaten_baseline(result: RunResult) -> str:
    """Return the commonest class and its test error as text; or nothing, if the run does better."""
    if not result.is_classification:
        return ""
    answers = result.answers
    baseline_error = (answers["label"] != answers["commonest"]).mean()
    error = result.metrics["E_out"]
    which_seed = ""
    if result.data_follows_seed and "E_out_mean" in result.metrics:
        error = answers["loss"].mean()  # only the first seed's test rows are kept
        which_seed = " for the first seed"
    if error < baseline_error - 1e-9:
        return ""
    class_name = result.record["classes"][answers["commonest"].item()]
    return f"{class_name!r}, which has E_out {baseline_error:.2%}{which_seed}"


def _mcnemar_applies(results: list[RunResult]) -> bool:
    """Return whether these are two classifiers, of one seed each, tested on the same rows."""
    if len(results) != 2:
        return False
    if not all(result.is_classification and len(result.seeds) == 1 for result in results):
        return False
    first, second = results
    is_same_pair = first.params.get("pair") == second.params.get("pair")
    return is_same_pair and first.tags["test_digest"] == second.tags["test_digest"]
