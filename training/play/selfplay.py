"""Games in the background, while the caller learns."""

import math
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Self

import numpy as np
import torch

from agents.runtime.archive import Arrays
from agents.runtime.machine import usable_cores
from agents.runtime.torch_state import thread_count_kept
from stackers_env.errors import InputError
from training.config.schema import PAST, Config
from training.learning.learner import learning_threads
from training.play.lineup import Lineup
from training.play.pool import Budget, LocalPool, Pool
from training.play.probe import playing_device, plays_on_gpu, with_selfplay_precision
from training.play.processes import ProcessPool
from training.play.worker import Played
from training.runs.saved_state import Snapshot, prefixed, under

_MOST_PAST = 8  # networks, spread evenly over the run


class SelfPlay:
    """Workers that play with the weights that were last published. Use it in a `with` block.

    Games go on from one `start` to the next, so `finish` hands over only those that have ended.
    While it is open, torch has only the learner's share of the cores.
    """

    def __init__(self, config: Config, weights: Arrays, ray: str | None = None) -> None:
        """`weights` are from `Learner.weights`. `ray` is the address of a cluster to play on."""
        self.weights, self._config = weights, config
        self._past: dict[int, Arrays] = {0: weights} if PAST in config.selfplay.opponents else {}
        self._published, self._is_playing = 0, False
        with ExitStack() as stack:
            stack.enter_context(thread_count_kept())
            torch.set_num_threads(learning_threads(config).torch)
            lineup = stack.enter_context(closing(Lineup(config)))
            self.pool: Pool = stack.enter_context(closing(_new_pool(config, lineup, ray)))
            self._send_weights()
            self.pool.warm_up()
            self._resources = stack.pop_all()

    def start(
        self,
        moves: int | None = None,
        until: float = math.inf,
        should_stop: Callable[[], bool] = bool,
    ) -> None:
        """Begin to play so many moves in all, by default `selfplay.moves_per_iteration`.

        Workers pause sooner once `time.perf_counter()` passes `until`, or `should_stop` says so.
        """
        self._expect(is_playing=False)
        moves = self._config.selfplay.moves_per_iteration if moves is None else moves
        self.pool.start(Budget(moves, until, should_stop))
        self._is_playing = True

    def finish(self) -> Played:
        """Lend the learner's cores to the workers, and wait until the moves are played."""
        self._expect(is_playing=True)
        self._is_playing = False
        return self.pool.finish()

    def publish(self, weights: Arrays) -> None:
        """The workers play with these from the next `start`."""
        self._expect(is_playing=False)
        self.weights, self._published = weights, self._published + 1
        if PAST in self._config.selfplay.opponents:
            gap = 1 << (self._published // _MOST_PAST).bit_length()
            known = self._past | {self._published: weights}
            self._past = {number: past for number, past in known.items() if number % gap == 0}
        self._send_weights()

    def _send_weights(self) -> None:
        networks = [self.weights]
        if PAST in self._config.selfplay.opponents:
            rng = np.random.default_rng([self._config.seed, 2, self._published])
            networks.append(self._past[rng.choice(sorted(self._past))])
        self.pool.set_weights(networks)

    def _expect(self, is_playing: bool) -> None:
        if self._is_playing != is_playing:
            raise InputError(f"call {'start' if is_playing else 'finish'}() first")

    def state(self) -> Snapshot:
        pool = self.pool.state()
        arrays = prefixed("playing", self.weights) | prefixed("pool", pool.arrays)
        for number, weights in self._past.items():
            arrays |= prefixed(f"past{number}", weights)
        header = {"pool": pool.header, "past": list(self._past), "published": self._published}
        return Snapshot(arrays, header)

    def restore(self, snapshot: Snapshot) -> None:
        arrays, header = snapshot
        self.weights, self._published = under("playing", arrays), header["published"]
        self._past = {n: under(f"past{n}", arrays) for n in header["past"]} or self._past
        self.pool.restore(Snapshot(under("pool", arrays), header["pool"]))
        self._send_weights()

    def close(self) -> None:
        """Stop the workers, and give torch its threads back."""
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _new_pool(config: Config, lineup: Lineup, ray: str | None) -> Pool:
    if ray:
        from training.play.cluster import RayPool  # which needs an extra

        return RayPool(config, lineup, ray)
    workers, device = config.workers or usable_cores(), playing_device(config.device)
    config = with_selfplay_precision(config, device, workers)
    only_waits = plays_on_gpu(config) and not config.plays_in_python
    learners_share = 0 if only_waits else max(learning_threads(config))
    kind = ProcessPool if config.plays_in_python and workers > 1 else LocalPool
    return kind(config, lineup, workers, learners_share, device)
