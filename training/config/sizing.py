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
    *("learning.weight_decay", "learning.value_weight", "growth.at", "growth.depth"),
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
# A long run outgrows that layer. Its games cost more, so each is seen twice.
_WIDENING = _Recipe(
    {"growth.at": 0.2, "learning.batch_size": 2048, "learning.reuse": 2.0},
    simulations=(16, 48),
    workers_fed=0.7,
    least_reuse=1.0,
)
_DEEPENING = _WIDENING._replace(
    keys=_WIDENING.keys | {"growth.at": 0.1, "growth.depth": 1, "learning.batch_size": 4096},
    workers_fed=0.5,
)
_DEEPER = _Recipe(
    {
        "learning.weight_decay": 0.05,
        "learning.value_weight": 1.0,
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
        "learning.value_weight": 1.0,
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
# About what the default run does in that time.
_GAMES, _SIMULATIONS, _ITERATIONS = 300_000, 180_000_000, 900
_LONG, _VERY_LONG = 3, 12  # times that length, from which the default network grows
_MOST_LEARNER_THREADS = 4  # beyond which the serial part of a step leaves little to gain
_TURNS = 8  # of each worker in an iteration, at whose end all wait for the slowest
_GAMES_ON_A_GPU = 1024
_FEW_SIMULATIONS, _CONSIDERED_WITH_MORE = 16, 8


def learner_threads(cores: int) -> int:
    """How many of the cores the sparse learner gets."""
    return min(max(1, cores // 4), _MOST_LEARNER_THREADS)


def _recipe(config: Config, length: float) -> _Recipe:
    network = config.network
    if network.features == WINDOWS:
        return _WINDOWS_IN_PYTHON if config.plays_in_python else _WINDOWS
    if config.plays_in_python:
        return _IN_PYTHON
    if not network.is_compilable or (network.features, network.depth) != ("patterns", 0):
        return _DEEPER
    is_size_chosen = network.model_fields_set & {"width", "depth"}
    is_declined = "at" in config.growth.model_fields_set and not config.growth.at
    if length < _LONG or is_size_chosen or is_declined:
        return _ONE_LAYER
    return _WIDENING if length < _VERY_LONG else _DEEPENING


def sized(config: Config, workers: int, plays_on_gpu: bool = False) -> Config:
    """The config with every key of `SIZED` set, so that a resumed run keeps them."""
    chosen = keys_of(config, only_set=True)
    if chosen.keys() >= {*SIZED}:
        return config  # a saved run's, whose rules may not be allowed to load
    length = _length(config, workers)
    recipe = _recipe(config, length)
    keys = keys_of(Config()) | recipe.keys
    if chosen.keys() & {"growth.width", "growth.depth"}:  # naming a size asks for growth
        keys["growth.at"] = keys["growth.at"] or _WIDENING.keys["growth.at"]
    is_int8 = config.network.is_compilable and config.selfplay.precision in ("auto", "int8")
    if plays_on_gpu and not config.plays_in_python:
        keys["selfplay.parallel_games"] = _GAMES_ON_A_GPU
    elif is_int8 and not config.plays_in_python:
        keys |= _for_int8(recipe, keys, length, workers, chosen.get("search.simulations"))
    if (keys | chosen)["search.simulations"] > _FEW_SIMULATIONS:
        keys["search.considered"] = _CONSIDERED_WITH_MORE
    moves = _TURNS * workers * (keys | chosen)["selfplay.parallel_games"]
    least = keys["selfplay.moves_per_iteration"]
    keys["selfplay.moves_per_iteration"] = min(max(moves, least), MOST_MOVES)
    return changed(config, {key: (keys | chosen)[key] for key in SIZED})


def _length(config: Config, workers: int) -> float:
    """In runs of five minutes on two cores. A count is a rough guide, and gives 1 or more."""
    counts = (
        config.total_games / _GAMES,
        config.total_simulations / _SIMULATIONS,
        config.iterations / _ITERATIONS,
    )
    lengths = [max(count, 1) for count in counts if count]
    return min([*lengths, config.minutes * workers / _CORE_MINUTES or math.inf])


def _for_int8(
    recipe: _Recipe, keys: Keys, length: float, workers: int, simulations: int | None
) -> Keys:
    """Only workers in int8 can outrun the learner. Then reuse falls, and simulations rise."""
    default, threads = keys["search.simulations"], learner_threads(workers)
    step = min(default, 16)
    if not simulations:
        # A short run gains more from many games, and a long one from good ones.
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
