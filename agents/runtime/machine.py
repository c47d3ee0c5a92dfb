"""The cores and memory that this process may really use, and the code that it runs."""

import hashlib
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

from stackers_env.errors import InputError

_ROOT = Path(__file__).parents[2]
_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")


def _control_groups(controller: str) -> Iterator[Path]:
    """The folders of this process's cgroups, v1 and v2, and of all their ancestors."""
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                group = Path(name.lstrip("/"))
                yield from (_CGROUPS / controllers / part for part in (group, *group.parents))


def _limits(controller: str, *files: str) -> Iterator[list[int]]:
    """The numbers in some files of each cgroup, where they set a limit."""
    for folder in _control_groups(controller):
        with suppress(OSError, ValueError):  # no such file, or "max"
            numbers = [int(word) for name in files for word in (folder / name).read_text().split()]
            if numbers[0] > 0:
                yield numbers


def usable_cores() -> int:
    from joblib import cpu_count  # imported late, as most agents never ask

    # joblib knows affinity and the root cgroup. A cluster's job is limited further down.
    quotas = [*_limits("cpu", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([int(cpu_count()), *(math.ceil(quota / period) for quota, period in quotas)])


def total_memory() -> int:
    """The least of the machine's memory, its cgroups' limits, and what `ulimit` leaves."""
    groups = [*_limits("memory", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    limits = [psutil.virtual_memory().total, *(limit for [limit] in groups)]
    if psutil.LINUX:
        process = psutil.Process()
        used = process.memory_info()
        for kind, spent in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                limits.append(max(0, limit - spent))
    return int(min(limits))


@cache
def code_digest(root: Path = _ROOT) -> str:
    """It changes with any edit to Stackers' source, but not with a system's line endings."""
    sources = [
        (file.relative_to(root).as_posix(), file.read_bytes().splitlines())
        for package in ("stackers_env", "agents", "training")
        for file in (root / package).rglob("[!.]*.py")
        if file.is_file()
    ]
    return hashlib.sha256(repr(sorted(sources)).encode()).hexdigest()[:12]


def require_memory(size: float, cause: str) -> None:
    """Refuse a size that cannot fit, before anything is allocated."""
    if size > (total := total_memory()):
        raise InputError(
            f"{cause} would need about {size / 2**30:,.1f} GB of memory, "
            f"and this process can have {total / 2**30:,.1f} GB"
        )
