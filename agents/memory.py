"""Refuses sizes that cannot fit, before anything is allocated."""

from pathlib import Path

import psutil

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def total_memory() -> int:
    total: int = psutil.virtual_memory().total
    try:
        return min(total, int(_CONTAINER_LIMIT.read_text()))
    except (OSError, ValueError):
        return total


def require_memory(size: float, cause: str) -> None:
    if size > total_memory():
        raise ValueError(
            f"{cause} would need about {size / 2**30:,.1f} GB of memory, "
            f"and this machine has {total_memory() / 2**30:,.1f} GB"
        )
