"""Strength for each game on Ray, beside local workers. Start a cluster with two cores first.

Both sides train for the same number of iterations, and so on as many games. A third set of local
runs has 15% fewer, which gives the scale. All then play the same opponent.
"""

import math
from pathlib import Path
from statistics import fmean, stdev

from agents.runtime.commands import run
from benchmarks.checkouts import train
from training import Run, match

OPPONENT = "pretrained-v1,sims=0"


def main(
    ray: str = "auto",
    iterations: int = 40,
    seeds: int = 4,
    games: int = 800,
    out: Path = Path("runs/cluster"),
) -> None:
    sides = {
        "Ray": f"--iterations {iterations} --ray {ray}",
        "local": f"--iterations {iterations}",
        "local-short": f"--iterations {round(iterations / 1.15)}",
    }
    for name, flags in sides.items():
        flags += " --workers 2 --set monitor.games=0 --set search.simulations=32 --seed"
        runs = [Run(train(out / f"{name}-{seed}", f"{flags} {seed}")) for seed in range(seeds)]
        scores = [match(f"{run},sims=32,solve=off", OPPONENT, games).score for run in runs]
        played = fmean(run.metrics[-1]["games"] for run in runs)
        error = stdev(scores) / seeds**0.5 if seeds > 1 else math.nan
        print(f"{name:<12}{played:>8,.0f} games {fmean(scores):>7.1%} ± {error:.1%}", flush=True)


if __name__ == "__main__":
    run(main)
