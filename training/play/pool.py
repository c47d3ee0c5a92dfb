"""Self-play on this machine's cores.

The search runs without the GIL, so threads are enough, and none can outlive the trainer.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from agents._support.archive import Arrays
from agents.network.evaluators import make_evaluator
from agents.search.evaluator import Evaluator
from training.config.schema import Config
from training.learning.targets import GAME
from training.play.worker import Played, Worker, combine
from training.runs.saved_state import Snapshot, pack, unpack

Result = TypeVar("Result")


def result_of(future: Future[Result]) -> Result:
    while not wait([future], timeout=0.1).done:  # on Windows, Ctrl-C does not end a wait
        pass
    return future.result()


class Budget(NamedTuple):
    """A stretch of self-play. It ends with whichever limit comes first."""

    moves: int
    until: float  # on the `time.perf_counter` clock
    should_stop: Callable[[], bool]


class Pool(Protocol):
    @property
    def size(self) -> int:
        """How many workers there are now."""

    def set_weights(self, weights: Arrays) -> None: ...

    def play(self, budget: Budget, meanwhile: Callable[[], None]) -> Played:
        """Play until the budget is spent, and call `meanwhile` once on this thread."""

    def state(self) -> Snapshot: ...

    def restore(self, snapshot: Snapshot) -> None: ...

    def close(self) -> None: ...


class LocalPool:
    def __init__(self, config: Config, threads: int, learners_share: int, device: str) -> None:
        """`learners_share` of the threads stay idle while the learner has work."""
        self.size = threads
        self._config = config
        self._device = device
        self._learners_share = learners_share
        self._threads = ThreadPoolExecutor(threads)
        self._evaluators: list[Evaluator] = []
        self._idle = deque(self._new_worker(index) for index in range(threads))
        self._lock = threading.Lock()
        self._moves_left = 0

    def _new_worker(self, index: int) -> Worker:
        return Worker(self._config, np.random.default_rng([self._config.seed, 1, index]))

    def set_weights(self, weights: Arrays) -> None:
        config = self._config
        self._evaluators = [
            make_evaluator(config.network, weights, config.selfplay.precision, self._device)
            for _ in range(self.size)
        ]

    def play(self, budget: Budget, meanwhile: Callable[[], None]) -> Played:
        self._moves_left = budget.moves
        late, early = (
            self._evaluators[: self._learners_share],
            self._evaluators[self._learners_share :],
        )
        jobs = [self._threads.submit(self._work, evaluator, budget) for evaluator in early]
        meanwhile()
        jobs += [self._threads.submit(self._work, evaluator, budget) for evaluator in late]
        return combine([played for job in jobs for played in result_of(job)])

    def _work(self, evaluator: Evaluator, budget: Budget) -> list[Played]:
        parts = []
        while not budget.should_stop():
            with self._lock:
                if self._moves_left <= 0:
                    break
                worker = self._idle.popleft()
                self._moves_left -= len(worker.games)
            parts.append(worker.play_move(evaluator, budget.should_stop))
            # A worker that was stopped keeps its turn, so that resuming changes nothing.
            (self._idle.append if parts[-1].moves else self._idle.appendleft)(worker)
            if time.perf_counter() >= budget.until:
                break
        return parts

    def state(self) -> Snapshot:
        arrays: Arrays = {}
        for index, worker in enumerate(self._idle):
            arrays |= pack(f"worker{index}", worker.games)
        return Snapshot(arrays, {"generators": [w.rng.bit_generator.state for w in self._idle]})

    def restore(self, snapshot: Snapshot) -> None:
        """With fewer threads than before, all the saved games go on, taking turns."""
        for index, generator in enumerate(snapshot.header["generators"]):
            if index == len(self._idle):
                self._idle.append(self._new_worker(index))
            self._idle[index].take_over(unpack(f"worker{index}", snapshot.arrays, GAME))
            self._idle[index].rng.bit_generator.state = generator

    def close(self) -> None:
        self._moves_left = 0
        self._threads.shutdown()
