"""How much memory there is for a job, and the refusal of one that needs more."""

import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pipeline.errors import PocketlineError

GB = 10**9


def require(size: int, what: str, remedy: str) -> None:
    """Refuse `what` if its `size` in bytes cannot fit beside all that this process holds."""
    available = available_bytes()
    if size > available:
        raise PocketlineError(
            f"{what} would need about {size / GB:,.1f} GB of memory, and this machine has "
            f"{available / GB:,.1f} GB for it. {remedy}"
        )


def available_bytes() -> int:
    """Return the number of bytes that this process could still take.

    What other programs hold is not counted, so that the answer is the same a minute later.
    """
    import psutil

    held = psutil.Process().memory_info()
    limits = [psutil.virtual_memory().total, *_cgroup_limits()]
    available = min(limits) - held.rss
    if sys.platform == "linux":
        import resource

        address_limit, _ = resource.getrlimit(resource.RLIMIT_AS)  # `ulimit -v`
        if address_limit != resource.RLIM_INFINITY:
            available = min(available, address_limit - held.vms)
    return max(available, 0)


def _cgroup_limits(root: Path = Path("/")) -> Iterator[int]:
    """Yield the memory limits of this process's control groups, and of each group above them.

    That is how a container or a Slurm job is limited.
    """
    try:
        memberships = (root / "proc/self/cgroup").read_text().splitlines()
    except OSError:
        return
    for membership in memberships:
        _, controllers, group_name = membership.split(":", 2)
        is_version_1 = bool(controllers)
        file_name = "memory.limit_in_bytes" if is_version_1 else "memory.max"
        own_group = Path(group_name.lstrip("/"))
        for group in (own_group, *own_group.parents):
            file = root / "sys/fs/cgroup" / controllers / group / file_name
            with suppress(OSError, ValueError):  # there is no such file, or it says "max"
                yield int(file.read_text())
