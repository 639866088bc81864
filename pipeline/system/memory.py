"""How much memory there is for a job, and the refusal of one that needs more."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pipeline.errors import PocketlineError

GB = 10**9


def require(size: int, what: str, remedy: str) -> None:
    """Refuse `what` if its `size` in bytes cannot fit beside all that this process holds."""
    if size > (left := room()):
        raise PocketlineError(
            f"{what} would need about {size / GB:,.1f} GB of memory, and this machine has "
            f"{left / GB:,.1f} GB for it. {remedy}"
        )


def room() -> int:
    """The bytes that this process could still take.

    What other programs hold is not counted, so a command is not refused by the minute.
    """
    import psutil

    held = psutil.Process().memory_info()
    left = min([psutil.virtual_memory().total, *_group_limits()]) - held.rss
    if sys.platform == "linux":
        import resource

        addresses, _ = resource.getrlimit(resource.RLIMIT_AS)  # `ulimit -v`
        if addresses != resource.RLIM_INFINITY:
            left = min(left, addresses - held.vms)
    return max(left, 0)


def _group_limits(root: Path = Path("/")) -> Iterator[int]:
    """Those of a container or a Slurm job: of its control group and each above, in v1 or v2."""
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            own = Path(group.lstrip("/"))
            for folder in (own, *own.parents):
                with suppress(OSError, ValueError):  # no such file, or "max"
                    yield int((root / "sys/fs/cgroup" / controllers / folder / name).read_text())
