"""Bringing each run's folder up to date: from the store if it has the run, or else afresh."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from threadpoolctl import threadpool_limits

from pipeline.analysis.results import numbers_digest
from pipeline.engine import footprint, results, training
from pipeline.engine.context import Context
from pipeline.engine.plan import Batch
from pipeline.engine.results import Finished
from pipeline.engine.runs import Run, covers
from pipeline.engine.watching import Watcher
from pipeline.errors import interruptible, stops_all_writing
from pipeline.storage import folders
from pipeline.storage.folders import EXTRAS, EXTRAS_MANIFEST
from pipeline.storage.parallel import cores, stream
from pipeline.tracking.client import Client

if TYPE_CHECKING:
    from pipeline.engine.extras import Facts

Writing = Callable[[], None]
"""The part of a run's work that is left for the main thread: drawing, and writing its files."""


@dataclass(frozen=True)
class Finishing:
    context: Context
    client: Client | None
    watcher: Watcher

    def finish(self, batches: list[Batch]) -> Iterator[tuple[Run, Exception | None]]:
        """Each run as it is finished, with its failure if it has one."""
        context, runs = self.context, [run for batch in batches for run in batch]
        # DVC is about to remove the evaluate stage's folders, so they must not spare any training.
        afresh = context.until == "train" and context.workspace.under_dvc
        missing = [run for run in runs if self._is_due(run, afresh)]
        for run in missing:
            if self.client and not run.force:
                self.client.restore(run.tracking[0].experiment, run.fingerprint, self._folder(run))
        # A library's own threads can be limited only once it is loaded.
        parts = {part for run in missing for c in run.candidates for part in c.settings.parts}
        for library in {name for part in parts for name in part.imports}:
            import_module(library)
        if missing and context.draws:
            import_module("pipeline.engine.extras")  # Matplotlib loads while the store opens

        light = all(candidate.is_light for run in runs for candidate in run.candidates)
        last_to_read = {
            c.source: b for b in batches for r in b for c in (*r.candidates, *r.finalists)
        }
        due, threads = set(missing), 1
        if light and len(batches) > 1:  # as many batches at once as there are cores and memory for
            threads = min(cores(), footprint.batches_that_fit(batches))
        with threadpool_limits(1, "blas"):
            drafts = stream(lambda b: self._draft(b, due, afresh), batches, threads)
            for batch, drafted in zip(batches, drafts, strict=True):
                for source in [source for source, last in last_to_read.items() if last is batch]:
                    source.release()
                for run in batch:
                    yield run, _attempt(drafted[run])

    def _folder(self, run: Run) -> Path:
        return self.context.workspace.run(run.folder_name)

    def _is_due(self, run: Run, afresh: bool) -> bool:
        return afresh or run.force or not folders.is_whole(self._folder(run))

    def _draft(
        self, batch: Batch, missing: set[Run], afresh: bool
    ) -> dict[Run, Writing | Exception]:
        due = []
        for run in [run for run in batch if run in missing]:
            if self.client:
                self.client.await_restored(self._folder(run))
            if self._is_due(run, afresh):
                due.append(run)
        with self.watcher.watching(due) as watch:
            computed = training.compute(due, self.context, watch)
        for candidate in (candidate for run in due for candidate in run.candidates):
            candidate.require_all_code_counted()
        took = watch.took()
        facts: Facts = {}
        drafted: dict[Run, Writing | Exception] = {}
        for run in batch:
            try:
                made = computed.get(run)
                if isinstance(made, Exception):
                    raise made
                drafted[run] = self._files(run, made, took.get(run, 0), facts)
            except Exception as error:
                drafted[run] = error
        return drafted

    def _files(
        self, run: Run, made: training.Computed | None, took: float, facts: "Facts"
    ) -> Writing:
        folder, finished, numbers, draft = self._folder(run), None, None, None
        if made and made.evaluation:
            finished = Finished.of(run, made.choice, made.evaluation)
            numbers = results.files(finished, made.evaluation.mean_w)
        if self.context.draws:
            whole = folders.is_whole(folder, manifest=EXTRAS_MANIFEST)
            had = folders.read_json(folder / EXTRAS) if whole else {}
            have = had.get("wanted", {})
            if finished or had.get("of") != numbers_digest(folder) or not covers(have, run.extras):
                from pipeline.engine import extras

                # What it had is made again beside what is new.
                draft = extras.draft(
                    finished or Finished.read(run, folder), have | run.extras, facts
                )

        def write() -> None:
            if made:
                run.took = took
            if numbers:
                folders.write(folder, numbers)
            if draft:
                draft.write(folder)

        return write


def _attempt(writing: Writing | Exception) -> Exception | None:
    """One run's failure is kept for the end. A disk that takes no more stops them all."""
    try:
        if isinstance(writing, Exception):
            raise writing
        with interruptible():
            writing()
    except Exception as error:
        if stops_all_writing(error):
            raise
        return error
    return None
