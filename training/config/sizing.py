"""Sizes a run to its time and its machine, in the keys that the user has left alone.

One learner keeps up with only a few workers. So further workers spend their time on better games,
and not on more games than it can learn from. `benchmarks/scheduling.py` checks these numbers.
"""

import math

from training.config.files import Keys, changed, keys_of
from training.config.schema import MOST_MOVES, Config

SIZED = (
    *("search.simulations", "selfplay.parallel_games", "selfplay.moves_per_iteration"),
    *("learning.batch_size", "learning.reuse"),
)
_DEFAULT = Config()
_CORE_MINUTES = 10  # that the defaults are for
_FEWEST_SIMULATIONS, _MOST_SIMULATIONS = 32, 96  # for a learner that keeps up
_WORKERS_FED = 2.0  # by one thread of the learner, at the defaults
_MOST_LEARNER_THREADS = 4  # beyond which the serial part of a step leaves little to gain
_LEAST_REUSE = 1.5
_TURNS = 8  # of each worker in an iteration, at whose end all wait for the slowest
_GAMES_ON_A_GPU = 1024
# The plain search is some twenty times as slow, so each position must count for more.
_PLAIN: Keys = {
    **{"search.simulations": 32, "selfplay.parallel_games": 64},
    **{"learning.batch_size": 256, "learning.reuse": 8.0},
}
_LEAST_PLAIN_MOVES = 1024


def learner_threads(cores: int) -> int:
    """For the sparse learner."""
    return min(max(1, cores // 4), _MOST_LEARNER_THREADS)


def sized(config: Config, workers: int, plays_on_gpu: bool = False) -> Config:
    """The config with every key of `SIZED` set, so that a resumed run keeps them."""
    chosen, keys = keys_of(config, only_set=True), keys_of(config)
    least = _DEFAULT.selfplay.moves_per_iteration
    if config.is_plain:
        keys, least = keys | _PLAIN, _LEAST_PLAIN_MOVES
    elif plays_on_gpu:
        keys["selfplay.parallel_games"] = _GAMES_ON_A_GPU
    elif config.network.is_compilable and config.selfplay.precision in ("auto", "int8"):
        keys |= _for_int8(config, workers, chosen.get("search.simulations"))
    moves = _TURNS * workers * (keys | chosen)["selfplay.parallel_games"]
    keys["selfplay.moves_per_iteration"] = min(max(moves, least), MOST_MOVES)
    return changed(config, {key: (keys | chosen)[key] for key in SIZED})


def _for_int8(config: Config, workers: int, simulations: int | None) -> Keys:
    """Workers that call torch are so much slower that the learner keeps up with many."""
    default, threads = _DEFAULT.search.simulations, learner_threads(workers)
    if not simulations:
        # A short run gains more from many games, and a long one from good ones.
        length = config.minutes * workers / _CORE_MINUTES or 1
        wanted = 16 * int(default * math.sqrt(length) / 16)
        simulations = min(max(wanted, _FEWEST_SIMULATIONS), _MOST_SIMULATIONS)
    fed = _WORKERS_FED * math.sqrt(threads) * simulations / default
    surplus = max(1.0, (workers - threads) / fed)
    relief = min(surplus, _DEFAULT.learning.reuse / _LEAST_REUSE)
    return {
        "search.simulations": 16 * round(simulations * surplus / relief / 16),
        "learning.reuse": round(_DEFAULT.learning.reuse / relief, 1),
        "learning.batch_size": _DEFAULT.learning.batch_size * threads,
    }
