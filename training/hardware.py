"""Fits a config to this machine: its device, precisions, workers, sizes and memory."""

import math
import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import torch

from agents.runtime.machine import require_memory, usable_cores
from agents.runtime.torch_state import thread_count_kept
from agents.search.compiled.tree import forest_bytes
from stackers_env.errors import InputError
from training.config.files import changed, keys_of
from training.config.layers import Source, load_config
from training.config.schema import Config
from training.config.sizing import sized
from training.learning.batch import Batch
from training.learning.games import move_dtype
from training.learning.learner import Learner, learning_threads
from training.learning.samples import batch_of, sample_dtype
from training.play import probe
from training.play.probe import playing_device
from training.play.worker import Worker

_PROBE_BATCHES = (16, 128, 1024)
_SLOW_STEP = 0.1  # seconds, beyond which a larger batch is not timed
_WINDOW_BYTES = 192 * 2**20
_THREAD_BYTES = 16 * 2**20  # its stack, and its evaluator's memo
_PROCESS_BYTES = 200 * 2**20  # with torch loaded
_USUAL_MOVES = 200  # in a long game
_STATE_BYTES = 400  # for a node's state in Python


def fit_config(config: Source = "quick", overrides: Mapping[str, Any] | None = None) -> Config:
    """`load_config`, with the device, workers, sizes and precisions that `train` would choose here.

    `SelfPlay`, `ReplayBuffer` and `Learner` take such a config.
    """
    return fitted(load_config(config, overrides), cluster_cores=None)


def fitted(config: Config, cluster_cores: int | None, automatic: Collection[str] = ()) -> Config:
    """`automatic` names the precisions that `auto` chose in an earlier sitting.

    On a cluster `selfplay.precision = "auto"` stays, as each node knows its processor best.
    """
    config = _with_a_window_that_fits(config)
    check_memory(sized(config, 1), 1)  # before any probe builds the network
    with thread_count_kept():
        torch.set_num_threads(1)
        device = choose_device(config)
        config = changed(without_emulation(config, device, automatic), {"device": device})
        if cluster_cores is not None:
            config = sized(with_learning_precision(config, device), config.workers or cluster_cores)
            check_memory(config, 1)
            return config
        config = choose_precisions(config, device)
    workers = config.workers or probe.worker_count(config, usable_cores())
    config = changed(sized(config, workers, probe.plays_on_gpu(config)), {"workers": workers})
    check_memory(config, workers)
    return config


def _with_a_window_that_fits(config: Config) -> Config:
    """A large board or observation makes large samples."""
    if "window" in config.learning.model_fields_set:
        return config
    room = max(_WINDOW_BYTES // sample_dtype(config.game.load()).itemsize, 100)
    return changed(config, {"learning.window": min(sized(config, 1).learning.window, room)})


def _failure_on(device: str) -> str | None:
    """Torch may list a GPU for which it has no kernels, so only running one shows that it works."""
    try:
        ones = torch.ones(2, 2, device=device)
        (ones @ ones).relu().sum().item()
    except (RuntimeError, AssertionError) as error:
        return _first_line(error)
    return None


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _named_device(name: str) -> str:
    if name == "mps" and not torch.backends.mps.is_available():
        raise InputError("device = 'mps', but torch finds no Apple GPU here")
    present = torch.cuda.device_count()
    if name.startswith("cuda") and int(name.partition(":")[2] or 0) >= present:
        raise InputError(f"device = {name!r}, but torch finds {present} CUDA devices here")
    if failure := _failure_on(name):
        raise InputError(f"device = {name!r}, but torch cannot compute there: {failure}")
    return name


def _automatic_device(config: Config) -> str:
    """The processor skips inputs that are zero, so a GPU is not always faster."""

    def rate(device: str) -> float:
        try:
            return samples_a_second(config, device, config.learning.precision)
        except Exception as error:
            if device != "cpu":
                reason = _first_line(error)
                warnings.warn(f"{device} does not work, so it is not used: {reason}", stacklevel=1)
            raise

    gpus = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    devices = ["cpu", *(name for name, is_listed in gpus.items() if is_listed)]
    question = "device", config.game, config.network, config.workers or usable_cores()
    return probe.fastest(question, devices, rate)


def choose_device(config: Config) -> str:
    """Where to learn."""
    device = _automatic_device(config) if config.device == "auto" else _named_device(config.device)
    if device == "cuda" and torch.cuda.device_count() > 1:
        # Each thread has a current GPU of its own, and the workers must use the caller's.
        return f"cuda:{torch.cuda.current_device()}"
    return device


def without_emulation(config: Config, device: str, automatic: Collection[str]) -> Config:
    """A run that chose bfloat16 elsewhere gives it up here if this machine would emulate it."""
    places = {"learning.precision": device, "selfplay.precision": playing_device(device)}
    for key, place in places.items():
        is_chosen = key in automatic and keys_of(config)[key] == "bfloat16"
        if is_chosen and "bfloat16" not in probe.torch_precisions(place):
            warnings.warn(f"this machine has no bfloat16, so {key} is chosen again", stacklevel=1)
            config = changed(config, {key: "auto"})
    return config


def check_memory(config: Config, threads: int) -> None:
    game, network, games = config.game.load(), config.grown_network, config.selfplay.parallel_games
    sample, simulations = sample_dtype(game).itemsize, config.search.simulations
    worker = games * min(game.most_moves, _USUAL_MOVES) * move_dtype(game).itemsize
    worker += forest_bytes(game, games, simulations)
    worker += _THREAD_BYTES
    if config.plays_in_python:
        worker += games * simulations * _STATE_BYTES + _PROCESS_BYTES
    places = math.prod(game.shape) // 2 if network.architecture == "resnet" else 1
    units = network.width * (2 * network.depth + 1) * places
    table = "growth" if config.growth.at else "network"
    needs = {
        f"{table}.width and {table}.depth": network.bytes_needed + threads * network.weight_count,
        "learning.window": config.learning.window * sample,
        "learning.batch_size": config.learning.batch_size * (units + 1024) * 12,
        "selfplay.moves_per_iteration": config.selfplay.moves_per_iteration * 3 * sample,
        "search.simulations, selfplay.parallel_games and workers": threads * worker,
    }
    require_memory(sum(needs.values()), f"this config (mostly {max(needs, key=needs.__getitem__)})")


def samples_a_second(config: Config, device: str, precision: str) -> float:
    """The learner's speed, with the threads and the batch size that a run would give it."""
    keys = {"device": device, "learning.precision": precision, "learning.teacher": ""}
    if not config.network.is_compilable:
        keys["selfplay.precision"] = "float32"  # workers that call torch leave it one thread
    config = sized(changed(config, keys), config.workers or usable_cores())
    learner = Learner(config)

    def step(batch: Batch) -> int:
        with suppress(FloatingPointError):  # the targets mean nothing, so a user's loss may be NaN
            learner.step(batch)
        return len(batch.positions)

    with thread_count_kept():
        torch.set_num_threads(learning_threads(config).torch)
        # A network that is meant for a GPU could take the processor minutes for one full batch.
        for size in sorted({min(size, config.learning.batch_size) for size in _PROBE_BATCHES}):
            rate = probe.rate_of(partial(step, varied_batch(config, size)))
            if size / rate > _SLOW_STEP:
                break
    return rate


def varied_batch(config: Config, size: int) -> Batch:
    """Positions from random openings."""
    openings = probe.VARIED | {"selfplay.parallel_games": size}
    worker = Worker(changed(config, openings), np.random.default_rng(0))
    return batch_of(config.game.load(), worker.positions)


def with_learning_precision(config: Config, device: str) -> Config:
    if config.learning.precision != "auto":
        return config
    is_settled = device == "cpu" and probe.is_small(config)
    choices = ["float32"] if is_settled else probe.torch_precisions(device)
    rate = partial(samples_a_second, config, device)
    best = probe.fastest(("learning", device, config.game, config.network), choices, rate)
    return changed(config, {"learning.precision": best})


def choose_precisions(config: Config, device: str) -> Config:
    """The config with each `auto` precision replaced by the one that measures fastest."""
    cores = config.workers or usable_cores()
    config = probe.with_selfplay_precision(config, playing_device(device), cores)
    return with_learning_precision(config, device)
