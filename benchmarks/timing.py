"""Timing functions and commands, and the rows of the tables that show the times."""

import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

REPO = Path(__file__).parents[1]
TABLE_HEADER = "| Work | Ours | Baseline | Its time | Ratio | Note |\n|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Row:
    """Our time for some work beside a baseline's, in seconds. It prints as a row of Markdown."""

    work: str
    ours: float
    baseline: str
    theirs: float
    note: str = ""

    def __str__(self) -> str:
        cells = [
            self.work,
            _duration(self.ours),
            self.baseline,
            _duration(self.theirs),
            f"{self.theirs / self.ours:.1f}×",
            self.note,
        ]
        return f"| {' | '.join(cells)} |"


def best_of(work: Callable[[], object], seconds: float = 0.5) -> float:
    """Return the shortest time of as many calls as fit in `seconds`, after one to warm up."""
    work()
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


@dataclass
class Scratch:
    """A temporary project in which commands are timed."""

    root: Path
    peak_mb: float = 0
    """The peak memory of the last command, with all of its processes added up."""

    def clear(self) -> None:
        """Remove the results and MLflow's stores, but keep the data's caches."""
        for name in ("outputs", "mlruns", ".dvc/cache"):
            shutil.rmtree(self.root / name, ignore_errors=True)
        (self.root / "mlflow.db").unlink(missing_ok=True)

    def time(self, *command: object, clear: bool = True) -> float:
        """Run a command, and return its seconds. Earlier results are removed first, if `clear`."""
        if clear:
            self.clear()
        log_file = self.root / "log.txt"
        arguments = [str(word) for word in command]
        self.peak_mb = 0
        start = time.perf_counter()
        with log_file.open("w") as log:
            process = subprocess.Popen(arguments, cwd=self.root, stdout=log, stderr=log)
        while process.returncode is None:
            with suppress(psutil.Error):  # a process has just ended
                self.peak_mb = max(self.peak_mb, _megabytes_held(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
        if process.returncode:
            raise RuntimeError(log_file.read_text())
        return time.perf_counter() - start

    def best_time(self, *command: object, tries: int, clear: bool = True) -> float:
        """Run a command several times, and return the shortest time."""
        return min(self.time(*command, clear=clear) for _ in range(tries))


def _megabytes_held(pid: int) -> float:
    """Return the resident memory of a process and of all its descendants."""
    parent = psutil.Process(pid)
    processes = [parent, *parent.children(recursive=True)]
    return sum(process.memory_info().rss for process in processes) / 1e6


def _duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{1000 * seconds:.3g} ms"
