"""Fits a config to this machine: its device, its memory and its fastest precisions."""

import hashlib
import platform
import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import torch

from agents._support.machine import require_memory
from agents.network.evaluators import make_evaluator
from agents.network.modules import build, weights_of
from agents.search import MCTS, SearchSettings
from agents.search.compiled.tree import forest_bytes
from stackers_env.compiled.cache import cache_folder
from stackers_env.errors import InputError
from stackers_env.files import write_atomically
from training.config.files import keys_of, make_config
from training.config.schema import Config
from training.learning.learner import Learner
from training.learning.replay import make_batch
from training.learning.targets import GAME, SAMPLE

_PROBE_SIZE = 128
_WORTH_SWITCHING = 0.8
_THREAD_BYTES = 16 * 2**20  # its stack, and its evaluator's memo


def find_device(name: str) -> str:
    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    present = torch.cuda.device_count()
    if name != "cpu" and int(name.partition(":")[2] or 0) >= present:
        raise InputError(f"device = {name!r}, but torch finds {present} CUDA devices here")
    return name


def check_memory(config: Config, threads: int) -> None:
    design, games = config.network, config.selfplay.parallel_games
    units = design.width * (2 * design.depth + 1) * (64 if design.architecture == "resnet" else 1)
    needs = {
        "network.width and network.depth": design.bytes_needed + threads * design.weight_count,
        "learning.window": config.learning.window * SAMPLE.itemsize,
        "learning.batch_size": config.learning.batch_size * (units + 1024) * 12,
        "selfplay.moves_per_iteration": config.selfplay.moves_per_iteration * 3 * SAMPLE.itemsize,
        "search.simulations, selfplay.parallel_games and workers": threads
        * (forest_bytes(games, config.search.simulations) + games * GAME.itemsize + _THREAD_BYTES),
    }
    require_memory(sum(needs.values()), f"this config (mostly {max(needs, key=needs.__getitem__)})")


def _seconds(job: Callable[[], object]) -> float:
    """The best of a few tries, the first of which pays for compiling."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < 8 and sum(times[1:]) < 0.2):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def _selfplay_job(config: Config, device: str, precision: str) -> Callable[[], object]:
    design = config.network
    evaluator = make_evaluator(design, weights_of(build(design)), precision, device)
    search = MCTS(SearchSettings(simulations=4))
    games = min(config.selfplay.parallel_games, _PROBE_SIZE)
    return lambda: search.run(evaluator, np.zeros((games, 2), np.uint64))


def _learning_job(config: Config, device: str, precision: str) -> Callable[[], object]:
    learner = Learner(config, torch.device(device), precision)
    size = min(config.learning.batch_size, 4 * _PROBE_SIZE)
    batch = make_batch(np.zeros(size, SAMPLE), np.zeros(size, np.int64), config.knowledge)
    return lambda: learner.gradients(batch)


def _fastest(section: str, config: Config, device: str) -> str:
    """The choice is remembered, so that timing noise cannot make two equal runs differ."""
    choices = ["float32"]
    if section == "selfplay" and config.network.is_compilable and device == "cpu":
        choices.insert(0, "int8")
    if torch.cuda.is_bf16_supported() if device != "cpu" else _processor_has_bfloat16():
        choices.append("bfloat16")
    if len(choices) == 1:
        return choices[0]

    question = repr((section, choices, device, config.network, platform.node(), torch.__version__))
    note = cache_folder() / hashlib.sha256(question.encode()).hexdigest()[:16]
    with suppress(OSError):
        if (remembered := note.read_text("ascii", "replace")) in choices:
            return remembered
    make_job = _selfplay_job if section == "selfplay" else _learning_job
    seconds = {choice: _seconds(make_job(config, device, choice)) for choice in choices}
    seconds[choices[0]] *= _WORTH_SWITCHING
    fastest = min(seconds, key=seconds.__getitem__)
    with suppress(OSError):
        write_atomically(note, fastest.encode())
    return fastest


def _processor_has_bfloat16() -> bool:
    """Elsewhere torch emulates it, so slowly that even timing it would hurt."""
    return torch.backends.mkldnn.is_available() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def choose_precisions(config: Config, device: str) -> Config:
    """The config with each `auto` precision replaced by the one that measures fastest."""
    keys = keys_of(config)
    for section in ("selfplay", "learning"):
        if keys[f"{section}.precision"] == "auto":
            keys[f"{section}.precision"] = _fastest(section, config, device)
    return make_config(keys)
