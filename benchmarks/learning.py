"""Strength for each minute: a default run on two cores, against the same of another commit.

Needs git, and for commit f40eda7 `beautifulsoup4`. A run that is in OUT is not trained again.
"""

from pathlib import Path

from agents.runtime.commands import run
from benchmarks.checkouts import checked_out, train
from benchmarks.scores import show
from training import match


def main(
    commit: str = "f40eda7",
    minutes: float = 5,
    games: int = 400,
    seed: int = 0,
    out: Path = Path("runs/learning"),
) -> None:
    """Each side trains for MINUTES, one after the other."""
    flags = f"--workers 2 --seed {seed} --minutes {minutes}"
    with checked_out(commit) as checkout:
        theirs = train(out / f"{commit}-{minutes:g}-{seed}", flags, checkout)
    ours = train(out / f"ours-{minutes:g}-{seed}", flags)
    show(f"against {commit}", match(f"{ours},ms=10", f"{theirs},ms=10", games))


if __name__ == "__main__":
    run(main)
