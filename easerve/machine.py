"""How much of the machine this process may use, within a container's or a systemd unit's limits."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path


@cache
def cores(root: Path = Path("/")) -> int:
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [
        *_limits(root, "", "cpu.max"),
        *_limits(root, "cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ]
    return min([count or 1, *(-(-quota // period) for quota, period in quotas if quota > 0)])


def memory(root: Path = Path("/")) -> int:
    """In bytes."""
    files = ("", "memory.max"), ("", "memory.high"), ("memory", "memory.limit_in_bytes")
    limits = [limit for place in files for (limit,) in _limits(root, *place)]
    return min([os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"), *limits])


def _limits(root: Path, controller: str, *names: str) -> Iterator[list[int]]:
    """The numbers in these files, for this process's control group and each above it.

    Version 2 has one tree, under no controller's name. A file that says `max` gives none.
    """
    group = Path()
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if controller in controllers.split(","):
                group = Path(path.lstrip("/"))
    for folder in (group, *group.parents):
        with suppress(OSError, ValueError):
            place = root / "sys/fs/cgroup" / controller / folder
            yield [int(word) for name in names for word in (place / name).read_text().split()]
