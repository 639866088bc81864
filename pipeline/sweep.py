"""Running jobs through the stages. Every interface, DVC included, comes here."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from pipeline import digests, folders, terminal
from pipeline.config import Settings
from pipeline.errors import explain, stops_all_writing, whereabouts
from pipeline.grid import Unit, plan
from pipeline.parallel import cores, stream
from pipeline.runs import Run, covers
from pipeline.source import Source
from pipeline.stages import train
from pipeline.stages.download import download
from pipeline.stages.features import extract
from pipeline.stages.track import Tracking
from pipeline.workspace import Workspace


@dataclass
class Sweep:
    """One command's work, and how it went."""

    workspace: Workspace
    until: str
    units: list[Unit] = field(default_factory=list)
    tracking: Tracking | None = None
    failures: dict[Run, str] = field(default_factory=dict)
    logs: dict[Run, Future[Any]] = field(default_factory=dict)

    def folder(self, run: Run) -> Path:
        return self.workspace.run(run.folder_name)

    @property
    def runs(self) -> list[Run]:
        return [run for unit in self.units for run in unit.runs]

    def prepare(self, jobs: list[Settings]) -> list[Path]:
        """Run the shared stages and plan the runs. Returns the last stage's folders."""
        unread = ["test.npz"] if self.until == "train" else []
        datasets: dict[str, Path] = {}
        sources: dict[str, Source] = {}
        sourced = []
        for job in jobs:
            if (data := digests.of(job.data)) not in datasets:
                datasets[data] = download(job, self.workspace, unread)
            if self.until != "download":
                key = digests.of(data, job.features, job.deskew, job.augment, job.validation)
                if key not in sources:
                    sources[key] = extract(job, datasets[data], self.workspace, unread)
                sourced.append((job, sources[key]))
        if self.until not in ("download", "features"):
            self.units = plan(sourced)
        return [source.folder for source in sources.values()] or list(datasets.values())

    def run(self, advance: Callable[[int], None]) -> None:
        """Train, evaluate and hand to the tracker whatever is not finished."""
        missing = {
            run: self.tracking
            and not unit.job.force
            and self.tracking.restore(unit.job, run, self.folder(run))
            for unit in self.units
            for run in unit.runs
            if self.until == "train" or unit.job.force or not self.is_on_disk(run)
        }
        if missing and self.until != "train":
            import pipeline.stages.results  # noqa: F401  (Matplotlib loads while the store opens)
        threads = cores() if all(unit.is_light for unit in self.units) else 1
        drafts = stream(lambda unit: self._compute(unit, missing), self.units, threads)
        last_to_read = {unit.source.folder: unit for unit in self.units}
        for unit, drafted in zip(self.units, drafts, strict=True):
            if last_to_read[unit.source.folder] is unit:
                unit.source.release()
            for draft in drafted:
                self._attempt([draft.run], draft.write, self.folder(draft.run))
            for run in unit.runs:
                if self.tracking and run not in self.failures:
                    self.logs[run] = self.tracking.log(unit.job, self.folder(run))
                    self.logs[run].add_done_callback(lambda _: advance(1))
                else:
                    advance(1)

    def is_on_disk(self, run: Run) -> bool:
        if not folders.is_whole(self.folder(run)):
            return False
        have = folders.read_json(self.folder(run) / "result.json")["extras"]
        if covers(have, run.extras):
            return True
        run.extras = have | run.extras  # what it had is made again beside what is new
        return False

    def _compute(self, unit: Unit, missing: dict[Run, Any]) -> list[Any]:
        wanted = []
        for run in unit.runs:
            if restoring := missing.get(run):
                wait([restoring])
            if run in missing and not (restoring and self.is_on_disk(run)):
                wanted.append(run)
        if not wanted:
            return []
        samples = train.Samples(unit)
        if self.until != "train":
            from pipeline.stages.evaluate import Examiner
            from pipeline.stages.results import draft

            examiner = Examiner(samples)
        drafts: list[Any] = []

        def work(course: train.Course) -> None:
            trained = train.train(course, samples, self.workspace)
            if self.until == "train":
                return train.save(course, trained, self.workspace)
            drafts.extend(draft(e) for e in examiner.evaluate(course, trained) if e.run in wanted)

        for course in train.courses(unit):
            if runs := [run for run in course.runs if run in wanted]:
                self._attempt(runs, work, course)
        return drafts

    def _attempt(self, runs: list[Run], work: Callable[[Any], None], argument: object) -> None:
        """One run's failure is kept for the end. A disk that takes no more stops them all."""
        try:
            work(argument)
        except Exception as error:
            if stops_all_writing(error):
                raise
            self.failures |= dict.fromkeys(runs, explain(error) + whereabouts(error))


def execute(
    jobs: list[Settings], workspace: Workspace, until: str, command: list[str]
) -> list[Any]:
    """Run `jobs` up to the stage `until`, print what came of them, and return their results."""
    from pipeline import closing
    from pipeline.stages.summary import read_results, summarise

    sweep = Sweep(workspace, until)
    # BLAS's own threads would make sums depend on the core count, and fight with ours.
    with threadpool_limits(1, "blas"):
        made = sweep.prepare(jobs)
        for note in dict.fromkeys(note for unit in sweep.units for note in unit.source.notes):
            terminal.say(note)
        if not sweep.units:
            terminal.say(f"{until}: ready in {', '.join(map(workspace.show, made))}")
            return []
        dry_run = any(job.dry_run for job in jobs)
        if until == "track":
            sweep.tracking = Tracking(workspace, digests.of(command)[:6], read_only=dry_run)
        if dry_run:
            closing.list_work(sweep)
            return []
        with terminal.progress("Runs", len(sweep.runs)) as advance:
            sweep.run(advance)
            good = [run for run in sweep.runs if run not in sweep.failures]
            results, summary = [], None
            if good and until != "train":
                results = read_results(list(dict.fromkeys(map(sweep.folder, good))))
                summary = summarise(results, jobs[0].published, jobs[0].data["name"], workspace)
            wait(sweep.logs.values())
    closing.conclude(sweep, results, summary)
    return results
