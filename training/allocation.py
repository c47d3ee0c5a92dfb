"""Shares a machine, or a cluster, between the workers and the learner."""

from collections.abc import Mapping
from typing import Any

import torch

from agents.runtime.machine import usable_cores
from agents.runtime.torch_state import thread_count_kept
from training.config import Config, load_config
from training.config.files import changed
from training.config.layers import Source
from training.config.sizing import sized
from training.hardware import (
    check_memory,
    choose_device,
    choose_precisions,
    with_learning_precision,
    without_emulation,
)
from training.learning.samples import sample_dtype
from training.play.probe import plays_on_gpu, worker_count

_WINDOW_BYTES = 2**29


def fit_config(config: Source = "quick", overrides: Mapping[str, Any] | None = None) -> Config:
    """`load_config`, with the device, workers, sizes and precisions that `train` would choose here.

    `SelfPlay`, `ReplayBuffer` and `Learner` take such a config.
    """
    return fitted(load_config(config, overrides), cluster_cores=None)


def _with_a_window_that_fits(config: Config) -> Config:
    """`sized` never imports a user's rules, so it cannot know how large their samples are."""
    if config.game.board or "window" in config.learning.model_fields_set:
        return config
    room = max(_WINDOW_BYTES // sample_dtype(config.game.load()).itemsize, 100)
    return changed(config, {"learning.window": min(sized(config, 1).learning.window, room)})


def fitted(config: Config, cluster_cores: int | None) -> Config:
    """On a cluster `selfplay.precision = "auto"` stays, as each node knows its processor best."""
    config = _with_a_window_that_fits(config)
    check_memory(sized(config, 1), 1)  # before any probe builds the network
    with thread_count_kept():
        torch.set_num_threads(1)
        device = choose_device(config)
        config = changed(without_emulation(config, device), {"device": device})
        if cluster_cores is not None:
            config = sized(with_learning_precision(config, device), config.workers or cluster_cores)
            check_memory(config, 1)
            return config
        config = choose_precisions(config, device)
    workers = config.workers or worker_count(config, usable_cores())
    config = changed(sized(config, workers, plays_on_gpu(config)), {"workers": workers})
    check_memory(config, workers)
    return config
