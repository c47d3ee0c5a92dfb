"""Timing that is fair to peers: one core for all, and turns taken in one run."""

import os
import statistics
import time
from collections.abc import Callable

Job = Callable[[], int]
"""Does a little work, and returns how many units that was."""


def use_one_core() -> None:
    """Call this before importing JAX, which sizes its thread pool on import."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ["JAX_PLATFORMS"] = "cpu"


def rate(job: Job, seconds: float) -> float:
    start, units = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < seconds:
        units += job()
    return units / elapsed


def compare(title: str, jobs: dict[str, Job], rounds: int = 12, seconds: float = 0.25) -> None:
    """Print each job's mean rate, and its ratio to that of the last, which is the peer.

    The turns are many and short, as a shared machine's speed changes from second to second.
    """
    for job in jobs.values():
        job()  # compiling is not timed
    timings = [[rate(job, seconds) for job in jobs.values()] for _ in range(rounds)]
    rates = [statistics.mean(column) for column in zip(*timings, strict=True)]
    print(f"\n{title}")
    for name, value in zip(jobs, rates, strict=True):
        print(f"  {name:<40}{value:>14,.0f}{value / rates[-1]:>9.2f}x", flush=True)
