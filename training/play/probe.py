"""Times the ways in which this machine could play, on real games, and remembers the fastest."""

import hashlib
import platform
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from importlib.metadata import version

import numpy as np

from stackers_env.io.outputs import write_atomically
from stackers_env.kernels.cache import cache_folder
from training.config.files import changed
from training.config.schema import SELF, Config
from training.config.sizing import sized
from training.play.host import Host, Networks
from training.play.lineup import Lineup

_WORTH_SWITCHING = 1.25
_SMALL_NETWORK = 600_000  # weights in blocks; a network up to this size plays in int8 untimed
_MOST_THREADS = 8  # that play on a GPU, or in a trial
_SHORT = {"search.simulations": 4}
VARIED = {
    "selfplay.random_opening_moves": 32,
    "selfplay.opponents": [SELF],
    "selfplay.openings": "",
}


def is_small(config: Config) -> bool:
    """The first layer does not count, as only a few of its rows are ever summed."""
    network = config.network
    return network.is_compilable and 2 * network.depth * network.width**2 <= _SMALL_NETWORK


def playing_device(device: str) -> str:
    """Where torch plays. Several threads cannot safely share Apple's GPU."""
    return "cpu" if device in ("mps", "auto") else device


def plays_on_gpu(config: Config) -> bool:
    return config.selfplay.precision != "int8" and playing_device(config.device) != "cpu"


def worker_count(config: Config, cores: int) -> int:
    """How many workers suit so many cores."""
    if config.plays_in_python or not plays_on_gpu(config):
        return cores
    # One thread searches while another waits for the GPU. Many would only queue for the GIL.
    return min(max(2, cores), _MOST_THREADS)


def torch_precisions(device: str) -> list[str]:
    """Without hardware for bfloat16, torch emulates it so slowly that even timing it would hurt."""
    import torch  # which a worker that plays in int8 never needs

    if device == "cpu":
        mkldnn = torch.backends.mkldnn.is_available()
        has_bfloat16 = mkldnn and torch.ops.mkldnn._is_mkldnn_bf16_supported()
        if torch.backends.cpu.get_cpu_capability() == "AVX512":  # oneDNN says yes to all of these
            has_bfloat16 = has_bfloat16 and torch.cpu._is_avx512_bf16_supported()
    else:
        has_bfloat16 = device.startswith("cuda") and torch.cuda.is_bf16_supported(False)
    return ["float32", "bfloat16"] if has_bfloat16 else ["float32"]


def rate_of(job: Callable[[], int]) -> float:
    """Units a second, in the best of a few tries. The first pays for compiling."""
    job()
    best, end = 0.0, time.perf_counter() + 0.2
    while (start := time.perf_counter()) < end:
        best = max(best, job() / (time.perf_counter() - start))
    return best


def fastest(question: object, choices: Sequence[str], rate: Callable[[str], float]) -> str:
    """The first of `choices`, unless another is clearly faster. A choice that fails loses.

    The answer is remembered, so that timing noise cannot make two equal runs differ.
    """
    usual = choices[0]
    if len(choices) == 1:
        return usual
    asked = repr((question, choices, platform.node(), version("torch")))
    note = cache_folder() / hashlib.sha256(asked.encode()).hexdigest()[:16]
    remembered = None
    with suppress(OSError):
        remembered = note.read_text("ascii", "replace")
    if remembered == usual:
        return usual

    rates: dict[str, float] = {}
    errors: dict[str, Exception] = {}
    for choice in sorted(choices, key=lambda choice: choice != remembered):
        try:
            rates[choice] = rate(choice) * (_WORTH_SWITCHING if choice == usual else 1)
        except Exception as error:  # a user's network may raise anything
            errors[choice] = error
        else:
            if choice == remembered:  # it was run all the same, as that network may have changed
                return choice
    if not rates:
        raise errors[usual]
    best = max(rates, key=rates.__getitem__)
    if not errors:  # a failure may pass, as when another program has filled the GPU
        with suppress(OSError):
            write_atomically(note, best.encode())
    return best


def selfplay_rate(config: Config, device: str, cores: int, precision: str) -> float:
    """Simulations a second. int8 plays on the cores, and the others on `device`."""
    from agents.network.modules import build, weights_of  # torch, as above

    config = changed(config, {"device": device, "selfplay.precision": precision})
    workers, on_gpu = worker_count(config, cores), plays_on_gpu(config)
    threads = 1 if config.plays_in_python else min(workers, _MOST_THREADS)
    config = changed(sized(config, threads, on_gpu), _SHORT | VARIED)
    networks, lineup = Networks(config.network, [weights_of(build(config.network))]), Lineup(config)
    hosts = [Host(config, lineup, networks, np.random.default_rng(n)) for n in range(threads)]
    with ThreadPoolExecutor(threads) as pool:
        rate = rate_of(lambda: sum(played.simulations for played in pool.map(Host.play, hosts)))
    return rate * workers / threads


def with_selfplay_precision(config: Config, device: str, cores: int) -> Config:
    """The config with the fastest precision in place of `auto`."""
    if config.selfplay.precision != "auto":
        return config
    choices = ["int8"] if config.network.is_compilable else []
    if not is_small(config):
        choices += torch_precisions(device)
    question = "playing", device, config.game, config.network, cores if device != "cpu" else 1
    best = fastest(question, choices, partial(selfplay_rate, config, device, cores))
    return changed(config, {"selfplay.precision": best})
