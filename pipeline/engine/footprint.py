"""A lower bound on a run's memory, by which only what is sure not to fit is refused."""

from pipeline.engine.candidate import Candidate
from pipeline.engine.runs import Run
from pipeline.storage import memory

_COPIES_AT_WORK = 8
"""A generous multiple of the lower bound, for the copies that fitting, folds and scoring make."""
_BYTES_PER_ITERATION = 8
"""What each seed's curves take, if its walk never converges."""


def least_bytes(candidate: Candidate) -> int:
    """Return the size of the features and the prepared rows, which must exist at the same time."""
    source = candidate.source
    feature_rows = sum(source.class_sizes) * source.copies + source.held_out_rows
    prepared_rows = candidate.rows
    # How many of the held-out rows belong to two classes among many is not known yet.
    if candidate.available == sum(source.class_sizes):
        prepared_rows += source.held_out_rows
    values = feature_rows * source.width + prepared_rows * (candidate.width + 1)
    return values * source.item_size


def require(runs: list[Run]) -> None:
    """Refuse the command if one of its runs cannot fit in memory."""
    candidates = [candidate for run in runs for candidate in run.candidates]
    if not candidates:
        return
    largest = max(candidates, key=least_bytes)
    source = largest.source
    # Rows that have just been loaded are counted in what the process holds already.
    loaded = source.input_size if source.data.unsaved else 0
    what = f"{largest.name}, on {largest.rows:,} rows of {largest.width:,} features,"
    memory.require(least_bytes(largest) - loaded, what, _remedy(largest))


def batches_that_fit(batches: list[list[Run]]) -> int:
    """Return how many batches can safely be worked on at once, which is at least one."""
    largest = max(_generous_bytes(batch) for batch in batches)
    return max(1, memory.room() // largest)


def _generous_bytes(batch: list[Run]) -> int:
    """Return more than a batch is likely to take. Its runs share rows, and each keeps curves."""
    rows = max(least_bytes(candidate) for run in batch for candidate in run.candidates)
    iterations = sum(max(map(_iterations_of_all_seeds, run.finalists)) for run in batch)
    return _COPIES_AT_WORK * rows + _BYTES_PER_ITERATION * iterations


def _iterations_of_all_seeds(candidate: Candidate) -> int:
    return candidate.settings.repeats * candidate.budget.iterations_for(candidate.rows)


def _remedy(candidate: Candidate) -> str:
    """Return a sentence that names the settings on which this candidate's size depends."""
    settings = candidate.settings
    ways = []
    if settings.augment:
        ways.append("lower augment")
    if candidate.width > candidate.source.width:
        options = [key for key in ("degree", "components") if key in settings.transform.options]
        ways.append(f"lower transform.{options[0]}" if options else "use transform=none")
    ways.append("lower train_size" if settings.train_size else "set train_size")
    return f"To need less, {' or '.join(ways)}; or take data with fewer rows or features."
