"""`examples/reanalyse.py` beside the same loop without Reanalyse, at equal games and equal time."""

import time
from statistics import fmean

import training
from agents.runtime.commands import run
from benchmarks.timing import use_one_core
from examples import reanalyse
from training.evaluation.statistics import Interval, interval_text, mean_interval


def trial(name: str, iterations: int, share: float, seeds: int, games: int) -> float:
    """Print the mean rating, and return the processor seconds that a run took."""
    ratings, seconds = [], []
    for seed in range(seeds):
        start = time.process_time()
        agent = reanalyse.train(iterations, share, seed)
        seconds.append(time.process_time() - start)
        rating = training.rate_agent(agent, games, seed)
        ratings.append(Interval(rating.elo, rating.elo_low, rating.elo_high))
    elo, low, high = mean_interval(ratings) if seeds > 1 else ratings[0]
    each = ", ".join(f"{rating.value:.0f}" for rating in ratings)
    print(
        f"{name:<24}{iterations:>4} iterations{fmean(seconds):>6.1f} s"
        f"{elo:>6.0f} ({interval_text(low, high)}), from {each}",
        flush=True,
    )
    return fmean(seconds)


def main(iterations: int = 20, share: float = 0.5, seeds: int = 3, games: int = 1000) -> None:
    """An iteration has a fixed number of moves. Each run is rated in GAMES games."""
    use_one_core()
    reanalyse.train(2, share)  # compiling is not timed
    slow = trial("Reanalyse", iterations, share, seeds, games)
    quick = trial("Plain, at equal games", iterations, 0, seeds, games)
    trial("Plain, at equal time", max(1, round(iterations * slow / quick)), 0, seeds, games)


if __name__ == "__main__":
    run(main)
