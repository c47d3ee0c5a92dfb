"""Strength for each minute: default runs on two cores, against an earlier commit's. Needs git."""

from pathlib import Path

from agents.runtime.commands import run
from benchmarks.checkouts import checked_out, train
from training import Run, match


def main(
    commit: str = "e9ced7b", games: int = 300, seed: int = 0, out: Path = Path("runs/learning")
) -> None:
    """The runs take 11 minutes, one after another."""
    flags = f"--workers 2 --seed {seed}"
    with checked_out(commit) as checkout:
        theirs = train(out / f"{seed}-{commit}", f"{flags} --minutes 5", checkout)
    for minutes in (5, 1):
        ours = train(out / f"{seed}-{minutes}", f"{flags} --minutes {minutes}")
        result = match(f"{ours},ms=10", f"{theirs},ms=10", games)
        memory = max(row["memory_mb"] for row in Run(ours).metrics)
        print(
            f"{minutes} minutes against {commit}'s 5: {result.score:.1%} ({result.score_low:.0%} "
            f"to {result.score_high:.0%}), with at most {memory} MB",
            flush=True,
        )


if __name__ == "__main__":
    run(main)
