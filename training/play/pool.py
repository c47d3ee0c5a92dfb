"""Self-play on this machine's cores.

The compiled search runs without the GIL, so threads are enough, and none can outlive the trainer.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from agents.network.evaluators import make_evaluator
from agents.network.int8.sparse import Int8Network
from agents.runtime.archive import Arrays
from agents.search.evaluator import Evaluator
from training.config.files import changed
from training.config.schema import Config
from training.learning.samples import game_dtype
from training.play.worker import Played, Worker, combine
from training.runs.saved_state import Snapshot, pack, under, unpack

Result = TypeVar("Result")


def result_of(future: Future[Result]) -> Result:
    while not wait([future], timeout=0.1).done:  # on Windows, Ctrl-C does not end a wait
        pass
    return future.result()


def learn_beside(jobs: Sequence[Future[Any]], learn: Callable[[], None]) -> float:
    """Call `learn`, and return for how many seconds it went on after the last of `jobs`."""
    ends: list[float] = []
    for job in jobs:
        job.add_done_callback(lambda _: ends.append(time.perf_counter()))
    learn()
    return time.perf_counter() - max(ends) if jobs and len(ends) == len(jobs) else 0.0


def evaluators_for(
    config: Config, weights: Arrays, device: str, earlier: Sequence[Evaluator | None]
) -> list[Evaluator]:
    """One in place of each of `earlier`. In int8 they share one compiled copy of the weights."""
    make = partial(make_evaluator, config.network, weights, config.selfplay.precision, device)
    shared = make() if config.selfplay.precision == "int8" else None
    return [
        old.with_weights_of(shared)
        if isinstance(old, Int8Network) and isinstance(shared, Int8Network)
        else make()
        for old in earlier
    ]


def warm_up(config: Config, evaluator: Evaluator) -> None:
    """Call each kernel once, so that compiling is not counted as training time."""
    tiny = changed(config, {"selfplay.parallel_games": 1, "search.simulations": 1})
    Worker(tiny, np.random.default_rng(0)).play_move(evaluator, lambda: False)


class Budget(NamedTuple):
    """A stretch of self-play. It ends with whichever limit comes first."""

    moves: int
    until: float  # on the `time.perf_counter` clock
    should_stop: Callable[[], bool]


class Pool(Protocol):
    waited: float
    """Seconds in which the workers were done and the learner was not. The trainer resets it."""

    @property
    def size(self) -> int:
        """How many workers there are now."""

    def start(self, weights: Arrays) -> None:
        """Set the first weights, and return once a worker has compiled its search."""

    def set_weights(self, weights: Arrays) -> None: ...

    def play(self, budget: Budget, meanwhile: Callable[[], None]) -> Played:
        """Play until the budget is spent, and call `meanwhile` once on this thread."""

    def state(self) -> Snapshot: ...

    def restore(self, snapshot: Snapshot) -> None: ...

    def close(self) -> None: ...


class LocalPool:
    def __init__(self, config: Config, threads: int, learners_share: int, device: str) -> None:
        """`learners_share` of the threads stay idle while the learner has work."""
        self.size, self.waited = threads, 0.0
        self._config = config
        self._device, self._game_dtype = device, game_dtype(config.game.load())
        self._learners_share = learners_share
        self._threads = ThreadPoolExecutor(threads)
        self._evaluators: dict[Worker, Evaluator] = {}  # its memo holds that worker's games
        self._idle = deque(self._new_worker(index) for index in range(threads))
        self._lock = threading.Lock()
        self._moves_left = 0

    def _new_worker(self, index: int) -> Worker:
        return Worker(self._config, np.random.default_rng([self._config.seed, 1, index]))

    def start(self, weights: Arrays) -> None:
        self.set_weights(weights)
        warm_up(self._config, self._evaluators[self._idle[0]])

    def set_weights(self, weights: Arrays) -> None:
        earlier = [self._evaluators.get(worker) for worker in self._idle]
        newer = evaluators_for(self._config, weights, self._device, earlier)
        self._evaluators = dict(zip(self._idle, newer, strict=True))

    def play(self, budget: Budget, meanwhile: Callable[[], None]) -> Played:
        def submit(threads: int) -> list[Future[list[Played]]]:
            return [self._threads.submit(self._work, budget) for _ in range(threads)]

        self._moves_left = budget.moves
        jobs = submit(self.size - self._learners_share)
        self.waited += learn_beside(jobs, meanwhile)
        jobs += submit(self._learners_share)
        return combine([played for job in jobs for played in result_of(job)], self._game_dtype)

    def _work(self, budget: Budget) -> list[Played]:
        parts = []
        while not budget.should_stop():
            with self._lock:
                if self._moves_left <= 0:
                    break
                worker = self._idle.popleft()
                self._moves_left -= len(worker.games)
            parts.append(self._play_move(worker, budget.should_stop))
            # A worker that was stopped keeps its turn, so that resuming changes nothing.
            (self._idle.append if parts[-1].moves else self._idle.appendleft)(worker)
            if time.perf_counter() >= budget.until:
                break
        return parts

    def _play_move(self, worker: Worker, should_stop: Callable[[], bool]) -> Played:
        return worker.play_move(self._evaluators[worker], should_stop)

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
            worker = self._idle[index]
            worker.take_over(unpack(under(f"worker{index}", snapshot.arrays), worker.games.dtype))
            worker.rng.bit_generator.state = generator

    def close(self) -> None:
        self._moves_left = 0
        self._threads.shutdown()
