"""Clocks, and a scratch project to run commands in."""

import shutil
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

REPO = Path(__file__).parents[1]


@dataclass(frozen=True)
class Row:
    work: str
    ours: float
    baseline: str
    theirs: float
    note: str = ""

    def __str__(self) -> str:
        times = [
            f"{t:.3g} s" if t >= 0.1 else f"{1000 * t:.3g} ms" for t in (self.ours, self.theirs)
        ]
        cells = [
            self.work,
            times[0],
            self.baseline,
            times[1],
            f"{self.theirs / self.ours:.1f}×",
            self.note,
        ]
        return f"| {' | '.join(cells)} |"


def best_of(work: Callable[[], object], seconds: float = 0.5) -> float:
    """After a warm-up, the shortest of as many runs as fit in `seconds`."""
    work()
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


@dataclass
class Scratch:
    root: Path
    peak_mb: float = 0
    """Of the last command, with all of its processes added up."""

    def clear(self) -> None:
        """Forget results and stores, but keep the data's caches."""
        for name in ("outputs", "mlruns", ".dvc/cache"):
            shutil.rmtree(self.root / name, ignore_errors=True)
        (self.root / "mlflow.db").unlink(missing_ok=True)

    def time(self, *command: object, clear: bool = True) -> float:
        if clear:
            self.clear()
        self.peak_mb, start = 0, time.perf_counter()
        with (self.root / "log.txt").open("w") as log:
            process = subprocess.Popen([*map(str, command)], cwd=self.root, stdout=log, stderr=log)
        while process.returncode is None:
            with suppress(psutil.Error):
                family = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
                self.peak_mb = max(self.peak_mb, sum(p.memory_info().rss for p in family) / 1e6)
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
        if process.returncode:
            raise RuntimeError((self.root / "log.txt").read_text())
        return time.perf_counter() - start
