"""Sizes a run to its network, its time and its machine, in the keys that the user has left alone.

One learner keeps up with only a few workers. So further workers spend their time on better games,
and not on more games than it can learn from. `benchmarks/scheduling.py` checks these numbers.
"""

import math
from typing import NamedTuple

from agents.network.features import WINDOWS
from training.config.files import Keys, changed, keys_of
from training.config.schema import MOST_MOVES, Config

SIZED = (
    *("search.simulations", "search.considered", "search.value_scale"),
    *("selfplay.parallel_games", "selfplay.moves_per_iteration"),
    *("learning.batch_size", "learning.reuse", "learning.learning_rate", "learning.window"),
    "learning.weight_decay",
)


class _Recipe(NamedTuple):
    keys: Keys
    """For five minutes on two cores, where they differ from the defaults."""
    simulations: tuple[int, int] = 32, 96
    """The fewest and the most, for a learner that keeps up."""
    workers_fed: float = 2.0
    """How many workers one thread of the learner keeps up with."""
    least_reuse: float = 1.5


# One layer over patterns is so cheap that it learns most from many quick games, each seen once.
_ONE_LAYER = _Recipe({}, simulations=(16, 48), workers_fed=1.5, least_reuse=1.0)
_DEEPER = _Recipe(
    {
        "search.simulations": 64,
        "selfplay.moves_per_iteration": 8192,
        "learning.batch_size": 512,
        "learning.reuse": 3.0,
        "learning.learning_rate": 4e-3,
        "learning.window": 1_000_000,
    }
)
# With no tactics, a short search must trust its values more. Decay clears the noise from rare rows.
_WINDOWS = _Recipe(
    {
        "search.simulations": 12,
        "search.value_scale": 1.2,
        "learning.reuse": 1.5,
        "learning.weight_decay": 0.2,
    },
    simulations=(12, 48),
    workers_fed=1.5,
    least_reuse=1.0,
)
# Python makes moves some twenty times as slowly, so games are scarce and each gets little search.
_IN_PYTHON = _Recipe(
    _DEEPER.keys
    | {
        "search.simulations": 12,
        "selfplay.parallel_games": 64,
        "selfplay.moves_per_iteration": 1024,
        "learning.batch_size": 256,
        "learning.reuse": 4.0,
        "learning.learning_rate": 3e-3,
    }
)

_WINDOWS_IN_PYTHON = _Recipe(
    _WINDOWS.keys
    | {
        "search.simulations": 8,
        "selfplay.parallel_games": 128,
        "selfplay.moves_per_iteration": 2048,
        "learning.batch_size": 512,
        "learning.reuse": 4.0,
        "learning.learning_rate": 5e-3,
    }
)

_CORE_MINUTES = 10  # the recipes were tuned for five minutes on two cores
_MOST_LEARNER_THREADS = 4  # beyond which the serial part of a step leaves little to gain
_TURNS = 8  # of each worker in an iteration, at whose end all wait for the slowest
_GAMES_ON_A_GPU = 1024
_FEW_SIMULATIONS, _CONSIDERED_WITH_MORE = 16, 8


def learner_threads(cores: int) -> int:
    """How many of the cores the sparse learner gets."""
    return min(max(1, cores // 4), _MOST_LEARNER_THREADS)


def _recipe(config: Config) -> _Recipe:
    network = config.network
    if network.features == WINDOWS:
        return _WINDOWS_IN_PYTHON if config.plays_in_python else _WINDOWS
    if config.plays_in_python:
        return _IN_PYTHON
    is_one_layer = network.is_compilable and (network.features, network.depth) == ("patterns", 0)
    return _ONE_LAYER if is_one_layer else _DEEPER


def sized(config: Config, workers: int, plays_on_gpu: bool = False) -> Config:
    """The config with every key of `SIZED` set, so that a resumed run keeps them."""
    chosen = keys_of(config, only_set=True)
    if chosen.keys() >= {*SIZED}:
        return config  # a saved run's, whose rules may not be allowed to load
    recipe = _recipe(config)
    keys = keys_of(Config()) | recipe.keys
    is_int8 = config.network.is_compilable and config.selfplay.precision in ("auto", "int8")
    if plays_on_gpu and not config.plays_in_python:
        keys["selfplay.parallel_games"] = _GAMES_ON_A_GPU
    elif is_int8 and not config.plays_in_python:
        keys |= _for_int8(recipe, keys, config.minutes, workers, chosen.get("search.simulations"))
    if (keys | chosen)["search.simulations"] > _FEW_SIMULATIONS:
        keys["search.considered"] = _CONSIDERED_WITH_MORE
    moves = _TURNS * workers * (keys | chosen)["selfplay.parallel_games"]
    least = keys["selfplay.moves_per_iteration"]
    keys["selfplay.moves_per_iteration"] = min(max(moves, least), MOST_MOVES)
    return changed(config, {key: (keys | chosen)[key] for key in SIZED})


def _for_int8(
    recipe: _Recipe, keys: Keys, minutes: float, workers: int, simulations: int | None
) -> Keys:
    """Only workers in int8 can outrun the learner. Then reuse falls, and simulations rise."""
    default, threads = keys["search.simulations"], learner_threads(workers)
    step = min(default, 16)
    if not simulations:
        # A short run gains more from many games, and a long one from good ones.
        length = minutes * workers / _CORE_MINUTES or 1
        fewest, most = recipe.simulations
        simulations = min(max(step * int(default * math.sqrt(length) / step), fewest), most)
    fed = recipe.workers_fed * math.sqrt(threads) * simulations / default
    surplus = max(1.0, (workers - threads) / fed)
    relief = min(surplus, keys["learning.reuse"] / recipe.least_reuse)
    return {
        "search.simulations": step * round(simulations * surplus / relief / step),
        "learning.reuse": round(keys["learning.reuse"] / relief, 1),
        "learning.batch_size": keys["learning.batch_size"] * threads,
    }
