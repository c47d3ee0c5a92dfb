"""Shares a machine, or a cluster, between the workers and the learner."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import NamedTuple

import numpy as np
import torch

from agents.runtime.machine import usable_cores
from training.config import Config
from training.config.sizing import learner_threads, sized
from training.hardware import (
    check_memory,
    choose_precisions,
    playing_device,
    with_learning_precision,
)
from training.learning.learner import Learner, learns_sparsely
from training.learning.samples import batch_of, game_dtype, samples_from
from training.play.pool import LocalPool, Pool
from training.play.probe import gpu_threads
from training.play.processes import ProcessPool


class Allocation(NamedTuple):
    config: Config
    """With its sizes and precisions settled."""
    pool: Pool
    learner: Learner


def allocated(
    config: Config, device: str, ray_address: str | None
) -> AbstractContextManager[Allocation]:
    return _on_a_cluster(config, device, ray_address) if ray_address else _here(config, device)


@contextmanager
def _here(config: Config, device: str) -> Iterator[Allocation]:
    config = choose_precisions(config, device)
    is_int8 = config.selfplay.precision == "int8"
    on_gpu = not is_int8 and playing_device(device) != "cpu"
    workers = config.workers or (gpu_threads(usable_cores()) if on_gpu else usable_cores())
    config = sized(config, workers, on_gpu)
    check_memory(config, workers)
    # Workers that call torch would each start as many threads as the learner has.
    threads = _threads_to_learn(config, device, min(workers, usable_cores())) if is_int8 else 1
    kind = ProcessPool if config.plays_in_python and workers > 1 else LocalPool
    pool = kind(config, workers, 0 if on_gpu else threads, playing_device(device))
    with closing(pool):
        yield Allocation(config, pool, _make_learner(config, device, threads))


@contextmanager
def _on_a_cluster(config: Config, device: str, address: str) -> Iterator[Allocation]:
    """`selfplay.precision = "auto"` stays, as each worker knows its own processor best."""
    from training.play.cluster import RayPool, cluster_cores, connected

    with connected(address):
        config = sized(with_learning_precision(config, device), config.workers or cluster_cores())
        check_memory(config, 1)
        learner = _make_learner(config, device, _threads_to_learn(config, device, usable_cores()))
        with closing(RayPool(config, address)) as pool:
            yield Allocation(config, pool, learner)


def _threads_to_learn(config: Config, device: str, cores: int) -> int:
    if learns_sparsely(config, device, config.learning.precision):
        return learner_threads(cores)
    return max(1, cores // 2) if device == "cpu" else 1


def _make_learner(config: Config, device: str, threads: int) -> Learner:
    """Its kernels are compiled now, which is not counted as training time."""
    precision = config.learning.precision
    torch.set_num_threads(1 if learns_sparsely(config, device, precision) else threads)
    learner = Learner(config, torch.device(device), precision, threads)
    game = config.game.load()
    samples_from(game, np.zeros(0, game_dtype(game)), 1.0, config.knowledge)
    learner.warm_up(batch_of(game, game.packed(game.starts(2))))
    return learner
