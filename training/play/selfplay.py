"""Games in the background, while the caller learns.

Threads take turns with the workers. The compiled search runs without the GIL, so a thread plays by
itself. For a game in Python it waits for a process, and on Ray for the cluster.
"""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Self

import numpy as np
import torch

from agents.network.config import NetworkConfig
from agents.network.growth import grown
from agents.runtime.archive import Arrays
from agents.runtime.machine import usable_cores
from agents.runtime.torch_state import thread_count_kept
from stackers_env.errors import InputError
from training.config.files import changed
from training.config.schema import PAST, Config
from training.learning.games import stored_games
from training.learning.learner import learning_threads
from training.play.children import POLL_SECONDS, DaemonThreads
from training.play.host import (
    Host,
    Networks,
    ProcessHost,
    WorkerState,
    hosting_process,
)
from training.play.lineup import Lineup
from training.play.probe import playing_device, plays_on_gpu, with_selfplay_precision
from training.play.worker import Played, combine
from training.runs.saved_state import Snapshot, prefixed, under

if TYPE_CHECKING:
    from training.play.cluster import Cluster

_MOST_PAST = 8  # networks, spread evenly over the run
_POLLS_TO_STOP = 20  # after which a worker that was told to stop is taken to be stuck


class SelfPlay:
    """Workers that play with the weights that were last published. Use it in a `with` block.

    Games go on from one `start` to the next, so `finish` hands over only those that have ended.
    While it is open, torch has only the learner's share of the cores.
    """

    waited: float
    """Seconds in which the workers were done and the learner was not. The trainer resets it."""

    def __init__(self, config: Config, weights: Arrays, ray: str | None = None) -> None:
        """`weights` are from `Learner.weights`. `ray` is the address of a cluster to play on."""
        self.weights, self.waited, self._config = weights, 0.0, config
        self._past: dict[int, Arrays] = {0: weights} if PAST in config.selfplay.opponents else {}
        self._published, self._is_playing, self._is_closing = 0, False, False
        self._networks = self._chosen_networks()
        self._idle: deque[Host | ProcessHost | Cluster] = deque()  # in the order of their turns
        self._busy: list[Host | ProcessHost | Cluster] = []
        self._lock = threading.Lock()
        self._cluster: Cluster | None = None
        with ExitStack() as stack:
            stack.enter_context(thread_count_kept())
            torch.set_num_threads(learning_threads(config).torch)
            self._lineup = stack.enter_context(closing(Lineup(config)))
            if ray:
                self._join_cluster(ray, stack)
            else:
                self._start_hosts(stack)
            self._threads = stack.enter_context(closing(DaemonThreads(self._thread_count)))
            self._resources = stack.pop_all()

    def _join_cluster(self, address: str, stack: ExitStack) -> None:
        from training.play.cluster import Cluster, connected  # which needs an extra

        stack.enter_context(connected(address))
        self._thread_count, self._learners_share = 1, 0
        cluster = stack.enter_context(closing(Cluster(self._config, self._lineup, self._networks)))
        cluster.warm_up()
        self._cluster = cluster
        self._idle.append(cluster)

    def _start_hosts(self, stack: ExitStack) -> None:
        workers = self._config.workers or usable_cores()
        device = playing_device(self._config.device)
        config = with_selfplay_precision(self._config, device, workers)
        self._thread_count, self._learners_share = workers, learners_share(config)
        self._config = changed(config, {"device": device})
        processes = workers if config.plays_in_python and workers > 1 else 0
        self._processes = [stack.enter_context(hosting_process()) for _ in range(processes)]
        hosts = [self._new_host(index) for index in range(workers)]
        for host in hosts if processes else hosts[:1]:  # threads share their compiled code
            host.warm_up()
        self._idle.extend(hosts)

    def _new_host(self, index: int) -> Host | ProcessHost:
        rng = np.random.default_rng([self._config.seed, 1, index])
        if not self._processes:
            return Host(self._config, self._lineup, self._networks, rng)
        process = self._processes[index % len(self._processes)]
        return ProcessHost(process, self._config, self._lineup, self._networks, rng)

    @property
    def size(self) -> int:
        """How many workers there are now."""
        return self._cluster.size if self._cluster else self._thread_count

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
        self._moves_left = self._config.selfplay.moves_per_iteration if moves is None else moves
        self._until, self._is_playing = until, True
        self._should_stop = lambda: self._is_closing or should_stop()
        self._played: list[Played] = []
        self._jobs = self._submit(self._thread_count - self._learners_share)

    def finish(self) -> Played:
        """Lend the learner's cores to the workers, and wait until the moves are played."""
        self._expect(is_playing=True)
        if self._jobs and all(job.done() and not job.exception() for job in self._jobs):
            self.waited += time.perf_counter() - max(job.result() for job in self._jobs)
        self._jobs += self._submit(self._learners_share)
        for job in self._wait_for_jobs():
            job.result()
        return combine(self._config.game.load(), self._played)

    def _submit(self, threads: int) -> list[Future[float]]:
        return [self._threads.submit(self._work) for _ in range(threads)]

    def _work(self) -> float:
        """One thread's share of the moves. Returns the time at which it ended."""
        turn = self._config.selfplay.parallel_games
        while not self._should_stop():
            with self._lock:
                if self._moves_left <= 0:
                    break
                self._moves_left -= turn
                self._busy.append(host := self._idle.popleft())
            played = host.play(self._should_stop)
            with self._lock:
                self._moves_left += turn - played.moves  # a cluster sends any number of moves
                self._played.append(played)
                self._busy.remove(host)
                # A worker that was stopped keeps its turn, so that resuming changes nothing.
                self._idle.insert(len(self._idle) if played.moves else 0, host)
            if time.perf_counter() >= self._until:
                break
        return time.perf_counter()

    def _wait_for_jobs(self) -> list[Future[float]]:
        """Returns those that ended. A user's code may loop for ever, and is then left behind."""
        polls_left = _POLLS_TO_STOP
        while polls_left and wait(self._jobs, POLL_SECONDS).not_done:
            polls_left -= bool(self._should_stop())
        ended = [job for job in self._jobs if job.done()]
        if len(ended) < len(self._jobs):
            self._threads.replace()
        with self._lock:
            self._idle.extendleft(self._busy)  # a move that never ended has changed nothing
            self._busy.clear()
        self._is_playing = False
        return ended

    def publish(self, weights: Arrays) -> None:
        """The workers play with these from the next `start`."""
        self._expect(is_playing=False)
        self.weights, self._published = weights, self._published + 1
        if PAST in self._config.selfplay.opponents:
            gap = 1 << (self._published // _MOST_PAST).bit_length()
            known = self._past | {self._published: weights}
            self._past = {number: past for number, past in known.items() if number % gap == 0}
        self._send_networks()

    def grow(self, network: NetworkConfig) -> None:
        """From now on, weights are those of this larger network. The workers' play is unchanged."""
        self._expect(is_playing=False)
        small, seed = self._config.network, self._config.seed
        self.weights = grown(self.weights, small, network, seed)
        self._past = {n: grown(past, small, network, seed) for n, past in self._past.items()}
        self._config = self._config.model_copy(update={"network": network})
        self._send_networks()

    def _chosen_networks(self) -> Networks:
        weights = [self.weights]
        if PAST in self._config.selfplay.opponents:
            rng = np.random.default_rng([self._config.seed, 2, self._published])
            weights.append(self._past[rng.choice(sorted(self._past))])
        return Networks(self._config.network, weights)

    def _send_networks(self) -> None:
        self._networks = self._chosen_networks()
        for host in self._idle:
            host.set_networks(self._networks)

    def _expect(self, is_playing: bool) -> None:
        if self._is_playing != is_playing:
            raise InputError(f"call {'start' if is_playing else 'finish'}() first")

    def _local_hosts(self) -> list[Host | ProcessHost]:
        """Games in progress on a cluster are not saved, as they are only seconds of work."""
        return [host for host in self._idle if isinstance(host, Host | ProcessHost)]

    def state(self) -> Snapshot:
        workers = [host.state() for host in self._local_hosts()]
        arrays = prefixed("playing", self.weights)
        for index, worker in enumerate(workers):
            arrays |= prefixed(f"pool/worker{index}", worker.games.to_arrays())
        for number, weights in self._past.items():
            arrays |= prefixed(f"past{number}", weights)
        header = {
            "pool": {"generators": [worker.generator for worker in workers]},
            "past": list(self._past),
            "published": self._published,
        }
        return Snapshot(arrays, header)

    def restore(self, snapshot: Snapshot) -> None:
        """With fewer workers than before, all the saved games go on, taking turns."""
        arrays, header = snapshot
        self.weights, self._published = under("playing", arrays), header["published"]
        self._past = {number: under(f"past{number}", arrays) for number in header["past"]}
        if PAST in self._config.selfplay.opponents and not self._past:
            self._past = {0: self.weights}  # `past` is a new opponent, so its history starts here
        self._send_networks()
        if self._cluster:
            return
        generators, game = header["pool"]["generators"], self._config.game.load()
        self._idle.extend(map(self._new_host, range(len(self._idle), len(generators))))
        for index, (host, generator) in enumerate(
            zip(self._local_hosts(), generators, strict=False)
        ):
            games = stored_games(game, under(f"pool/worker{index}", arrays))
            host.restore(WorkerState(games, generator))

    def close(self) -> None:
        """Stop the workers, and give torch its threads back."""
        self._is_closing = True
        with self._resources:
            if self._is_playing:
                self._wait_for_jobs()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def learners_share(config: Config) -> int:
    """How many of the threads stay idle from `start` until `finish`."""
    if plays_on_gpu(config) and not config.plays_in_python:
        return 0  # they mostly wait for the GPU
    return max(learning_threads(config))
