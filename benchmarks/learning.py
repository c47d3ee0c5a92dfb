"""Strength for each minute: default runs on two cores, against an earlier commit's. Needs git."""

from pathlib import Path

from agents.runtime.commands import run
from benchmarks.checkouts import checked_out, train
from training import Run, match


def main(
    commit: str = "e9ced7b",
    minutes: float = 5,
    games: int = 300,
    seed: int = 0,
    out: Path = Path("runs/learning"),
) -> None:
    """Both sides train for MINUTES, and then ours for a fifth of that, one run after another."""
    flags = f"--workers 2 --seed {seed}"
    with checked_out(commit) as checkout:
        theirs = train(out / f"{seed}-{commit}", f"{flags} --minutes {minutes}", checkout)
    for length, opponents in {minutes: [theirs, "pretrained-v1"], minutes / 5: [theirs]}.items():
        ours = train(out / f"{seed}-{length:g}", f"{flags} --minutes {length}")
        memory = max(row["memory_mb"] for row in Run(ours).metrics)
        print(f"{length:g} minutes, with at most {memory} MB")
        for opponent in opponents:
            result = match(f"{ours},ms=10", f"{opponent},ms=10", games)
            interval = f"{result.score_low:.0%} to {result.score_high:.0%}"
            print(f"  against {opponent}: {result.score:.1%} ({interval})", flush=True)


if __name__ == "__main__":
    run(main)
