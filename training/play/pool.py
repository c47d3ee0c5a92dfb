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
from training.learning.games import stored_games
from training.play.lineup import Lineup
from training.play.worker import Played, Worker, combine
from training.runs.saved_state import Snapshot, prefixed, under

Result = TypeVar("Result")


def result_of(future: Future[Result]) -> Result:
    while not wait([future], timeout=0.1).done:  # on Windows, Ctrl-C does not end a wait
        pass
    return future.result()


class Jobs:
    """Work in other threads, and how long it has all been done."""

    def __init__(self, futures: Sequence[Future[Any]] = ()) -> None:
        self.futures, self._ends = list(futures), list[float]()
        for future in futures:
            future.add_done_callback(lambda _: self._ends.append(time.perf_counter()))

    @property
    def idle_seconds(self) -> float:
        is_done = self.futures and len(self._ends) == len(self.futures)
        return time.perf_counter() - max(self._ends) if is_done else 0.0


def evaluators_for(
    config: Config, networks: Sequence[Arrays], device: str, earlier: Sequence[Sequence[Evaluator]]
) -> list[list[Evaluator]]:
    """For each worker, one for each network, in place of its `earlier` ones.

    In int8, the workers share one compiled copy of the weights.
    """
    evaluators: list[list[Evaluator]] = [[] for _ in earlier]
    for index, weights in enumerate(networks):
        make = partial(make_evaluator, config.network, weights, config.selfplay.precision, device)
        shared = make() if config.selfplay.precision == "int8" else None
        for new, olds in zip(evaluators, earlier, strict=True):
            old = olds[index] if olds else None
            is_reused = isinstance(old, Int8Network) and isinstance(shared, Int8Network)
            new.append(old.with_weights_of(shared) if is_reused else make())  # type: ignore[union-attr]
    return evaluators


def warm_up(config: Config, lineup: Lineup, evaluators: Sequence[Evaluator]) -> None:
    """Call each kernel once, so that compiling is not counted as training time."""
    tiny = changed(config, {"selfplay.parallel_games": 4, "search.simulations": 1})
    Worker(tiny, np.random.default_rng(0), lineup).play_move(evaluators)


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

    def set_weights(self, networks: Sequence[Arrays]) -> None:
        """The learner's and, if `past` is an opponent, its past self's."""

    def warm_up(self) -> None:
        """Return once a worker has compiled its search."""

    def start(self, budget: Budget) -> None: ...

    def finish(self) -> Played: ...

    def state(self) -> Snapshot: ...

    def restore(self, snapshot: Snapshot) -> None: ...

    def close(self) -> None: ...


class LocalPool:
    def __init__(
        self, config: Config, lineup: Lineup, threads: int, learners_share: int, device: str
    ) -> None:
        """`learners_share` of the threads stay idle from `start` until `finish`."""
        self.size, self.waited = threads, 0.0
        self._config, self._lineup, self._game = config, lineup, config.game.load()
        self._device, self._learners_share = device, learners_share
        self._threads, self._jobs = ThreadPoolExecutor(threads), Jobs()
        self._evaluators: dict[Worker, list[Evaluator]] = {}  # a memo holds its worker's games
        self._idle = deque(self._new_worker(index) for index in range(threads))
        self._lock = threading.Lock()
        self._moves_left = 0

    def _new_worker(self, index: int) -> Worker:
        rng = np.random.default_rng([self._config.seed, 1, index])
        return Worker(self._config, rng, self._lineup)

    def set_weights(self, networks: Sequence[Arrays]) -> None:
        earlier = [self._evaluators.get(worker, []) for worker in self._idle]
        newer = evaluators_for(self._config, networks, self._device, earlier)
        self._evaluators = dict(zip(self._idle, newer, strict=True))

    def warm_up(self) -> None:
        warm_up(self._config, self._lineup, self._evaluators[self._idle[0]])

    def start(self, budget: Budget) -> None:
        self._budget, self._moves_left = budget, budget.moves
        self._jobs = Jobs(self._submit(self.size - self._learners_share))

    def finish(self) -> Played:
        self.waited += self._jobs.idle_seconds
        jobs = self._jobs.futures + self._submit(self._learners_share)
        return combine(self._game, [played for job in jobs for played in result_of(job)])

    def _submit(self, threads: int) -> list[Future[list[Played]]]:
        return [self._threads.submit(self._work, self._budget) for _ in range(threads)]

    def _work(self, budget: Budget) -> list[Played]:
        parts = []
        while not budget.should_stop():
            with self._lock:
                if self._moves_left <= 0:
                    break
                worker = self._idle.popleft()
                self._moves_left -= self._config.selfplay.parallel_games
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
            arrays |= prefixed(f"worker{index}", worker.games.to_arrays())
        return Snapshot(arrays, {"generators": [w.rng.bit_generator.state for w in self._idle]})

    def restore(self, snapshot: Snapshot) -> None:
        """With fewer threads than before, all the saved games go on, taking turns."""
        for index, generator in enumerate(snapshot.header["generators"]):
            if index == len(self._idle):
                self._idle.append(self._new_worker(index))
            worker = self._idle[index]
            worker.take_over(stored_games(self._game, under(f"worker{index}", snapshot.arrays)))
            worker.rng.bit_generator.state = generator

    def close(self) -> None:
        self._moves_left = 0
        self._threads.shutdown()
