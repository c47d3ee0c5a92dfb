"""The peak memory of a run on two cores, from its start to its report. Needs Linux."""

import resource
from pathlib import Path

from agents.runtime.commands import run
from benchmarks.checkouts import train


def main(config: str = "quick", minutes: float = 5, out: Path = Path("runs/memory")) -> None:
    """A board's workers are threads, so the run is one process."""
    (out / config).mkdir(parents=True)  # a run that is already there would take next to none
    train(out / config, f"--config {config} --workers 2 --minutes {minutes}")
    print(f"{resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**10:.0f} MiB at the peak")


if __name__ == "__main__":
    run(main)
