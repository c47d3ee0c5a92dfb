"""How self-play scales with workers, and how many of them one learner keeps up with."""

import time

from agents.network.checkpoint import find_checkpoint, load_checkpoint
from agents.runtime.commands import run
from benchmarks.timing import compare, rate
from training import Learner, ReplayBuffer, SelfPlay, fit_config
from training.config.files import changed
from training.play.worker import Played


def play(selfplay: SelfPlay, moves: int) -> Played:
    selfplay.start(moves)
    return selfplay.finish()


def main(network: str = "runs/quick", rounds: int = 40) -> None:
    """NETWORK is a checkpoint or run folder."""
    config = fit_config("quick", {"start_from": network, "workers": 2})
    weights = load_checkpoint(find_checkpoint(network)).weights
    with (
        SelfPlay(changed(config, {"workers": 1}), weights) as one,
        SelfPlay(config, weights) as two,
    ):
        for selfplay in (one, two):
            play(selfplay, 16384 * selfplay.size)  # until games are at every stage
        jobs = {
            "2 workers": lambda: play(two, 4096).moves,
            "1 worker": lambda: play(one, 4096).moves,
        }
        compare("Self-play moves a second", jobs, rounds)
        start = time.perf_counter()
        games = play(one, 1024 * rounds).games
        games_a_second = len(games) / (time.perf_counter() - start)

        learner, replay = Learner(config), ReplayBuffer(config)
        learner.start_from(weights)
        needed = games_a_second * len(replay.add(games)) / len(games) * config.learning.reuse

        def learn() -> int:
            learner.step(replay.sample(), 1.0)
            return config.learning.batch_size

        learn()
        learned = rate(learn, rounds / 8)
    game_bytes, weight_bytes = (
        sum(array.nbytes for array in arrays.values()) for arrays in (games.to_arrays(), weights)
    )
    print(f"\nOne worker: {games_a_second:.0f} games a second")
    print(f"A game as sent: {game_bytes / len(games):.0f} bytes")
    print(f"Weights as sent: {weight_bytes / 1000:.0f} kB")
    print(f"One learner core: {learned:,.0f} samples a second, or {learned / needed:.1f} workers")


if __name__ == "__main__":
    run(main)
