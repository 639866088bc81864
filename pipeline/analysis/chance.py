"""A word on two runs that are seen side by side, lest a gap that is luck be read as a result."""

from pipeline.analysis import paired
from pipeline.analysis.results import Result
from pipeline.storage import folders


def gaps_within_chance(results: list[Result]) -> list[str]:
    """A sentence, if there are just two runs, of one seed each, tested on the same rows."""
    if len(results) != 2 or any(r.tags["error_measure"] != "classification" for r in results):
        return []
    rows = {(r.tags["test_digest"], r.params.get("pair"), r.params["repeats"]) for r in results}
    if len(rows) > 1 or results[0].params["repeats"] != "1":
        return []
    a, b = (folders.read_arrays(result.folder / "answers.npz")["loss"] for result in results)
    if (a == b).all():
        return []
    p, split = paired.p_value(a - b), f"{(a < b).sum():,} to {(a > b).sum():,}"
    verdict = "within chance" if p >= paired.LEVEL else "more than chance"
    return [
        f"The gap in E_out is {verdict}: they disagree on {(a != b).sum():,} of "
        f"{len(a):,} test rows ({split}; McNemar's p = {p:.2g})."
    ]
