"""How self-play scales with workers, and how many of them one learner keeps up with."""

import math
import pickle
import time
from contextlib import closing

import numpy as np
import torch

from agents.network.checkpoint import find_checkpoint, load_checkpoint
from agents.runtime.commands import run
from benchmarks.timing import compare, rate
from training import load_config
from training.config.sizing import sized
from training.learning.learner import Learner
from training.learning.samples import make_batch, samples_from
from training.play.pool import Budget, LocalPool
from training.play.worker import Played, pack_games


def play(pool: LocalPool, moves: int) -> Played:
    return pool.play(Budget(moves, math.inf, lambda: False), meanwhile=lambda: None)


def main(config: str = "quick", network: str = "runs/quick") -> None:
    """NETWORK is a checkpoint or run folder that was trained with CONFIG."""
    torch.set_num_threads(1)
    settings = sized(load_config(config, {"selfplay.precision": "int8"}), 2)
    weights = load_checkpoint(find_checkpoint(network)).weights
    with (
        closing(LocalPool(settings, 1, 0, "cpu")) as one,
        closing(LocalPool(settings, 2, 0, "cpu")) as two,
    ):
        for pool in (one, two):
            pool.set_weights(weights)
            play(pool, 16384 * pool.size)  # until games are at every stage
        jobs = {
            "2 workers": lambda: play(two, 4096).moves,
            "1 worker": lambda: play(one, 4096).moves,
        }
        compare("Self-play moves a second", jobs, rounds=40)
        start = time.perf_counter()
        played = play(one, 8192)
        games_a_second = len(played.games) / (time.perf_counter() - start)

    game, learning, rng = settings.game.load(), settings.learning, np.random.default_rng(0)
    samples = samples_from(game, played.games, learning.result_weight, settings.knowledge)
    learner = Learner(settings, torch.device("cpu"), "float32")
    learner.start_from(weights)

    def learn() -> int:
        drawn = samples.take(rng.integers(len(samples), size=learning.batch_size))
        symmetries = rng.integers(len(game.action_orders), size=len(drawn))
        learner.step(make_batch(game, drawn, symmetries), 1.0)
        return learning.batch_size

    learn()
    needed = games_a_second * len(samples) / len(played.games) * learning.reuse
    learned = rate(learn, 5)
    print(f"\nOne worker: {games_a_second:.0f} games a second")
    print(f"A game as sent: {len(pack_games(played)[0]) / len(played.games):.0f} bytes")
    print(f"Weights as sent: {len(pickle.dumps(weights)) / 1000:.0f} kB")
    print(f"One learner core: {learned:,.0f} samples a second, or {learned / needed:.1f} workers")


if __name__ == "__main__":
    run(main)
