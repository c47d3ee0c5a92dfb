"""Sizes a run to its machine, in the keys that the user has left alone.

The defaults are for two cores. One learner keeps up with only a few workers, so further workers
spend their time on better games, and not on more games than it can learn from.
"""

import math

from training.config.files import Keys, changed, keys_of
from training.config.schema import Config

SIZED = (
    *("search.simulations", "selfplay.parallel_games", "selfplay.moves_per_iteration"),
    *("learning.batch_size", "learning.reuse"),
)
_MOST_LEARNER_THREADS = 4  # beyond which the serial part of a step leaves little to gain
_TURNS = 8  # of each worker in an iteration; they all wait for the last turn of the slowest
_GAMES_ON_A_GPU = 1024
_WORKERS_FED = 3  # by one thread of the learner, at the default settings


def learner_threads(cores: int) -> int:
    """For the sparse learner."""
    return min(max(1, cores // 4), _MOST_LEARNER_THREADS)


def sized(config: Config, workers: int, plays_on_gpu: bool = False) -> Config:
    """The config with a value in each key of `SIZED`, so that a resumed run keeps them."""
    chosen, keys = keys_of(config, only_set=True), keys_of(config)

    def suggest(key: str, value: float) -> None:
        keys[key] = chosen.get(key, value)

    if plays_on_gpu:
        suggest("selfplay.parallel_games", _GAMES_ON_A_GPU)
    if config.network.is_compilable and config.selfplay.precision in ("auto", "int8"):
        for key, value in _for_fast_workers(config, workers).items():
            suggest(key, value)
    moves = _TURNS * workers * keys["selfplay.parallel_games"]
    suggest("selfplay.moves_per_iteration", max(moves, config.selfplay.moves_per_iteration))
    return changed(config, {key: keys[key] for key in SIZED})


def _for_fast_workers(config: Config, workers: int) -> Keys:
    threads, learning = learner_threads(workers), config.learning
    surplus = max(1.0, (workers - threads) / (_WORKERS_FED * math.sqrt(threads)))
    reuse = max(1.0, learning.reuse / surplus)
    simulations = config.search.simulations * surplus * reuse / learning.reuse
    return {
        "learning.batch_size": learning.batch_size * threads,
        "learning.reuse": round(reuse, 1),
        "search.simulations": 8 * round(simulations / 8),
    }
