"""Self-play in processes, where the rules or the search are in Python and so hold the GIL.

Each of the pool's threads has a process make one move for a worker, and takes the worker's state
back. So the games stay in the trainer, and are saved and resumed as with threads.
"""

import os
import signal
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib.externals.loky import BrokenProcessPool

from agents.runtime.archive import Arrays
from agents.runtime.commands import STOP_SIGNALS
from training.config.schema import Config
from training.learning.games import Games
from training.play.children import new_process, serve
from training.play.lineup import Lineup
from training.play.pool import LocalPool, evaluators_for, result_of, warm_up
from training.play.worker import Played, Worker, combine


@dataclass(eq=False)
class _Distant:
    """The state of a worker that lives in a process."""

    index: int
    games: Games
    rng: np.random.Generator
    is_known: bool = False
    """Whether its process has this very state, and so need not replay the games."""

    def take_over(self, games: Games) -> None:
        self.games, self.is_known = games, False


class _Host:
    """What a worker's process holds."""

    def __init__(self, config: Config, lineup: Lineup, device: str) -> None:
        self._config, self._lineup, self._device = config, lineup, device
        self._workers: dict[int, Worker] = {}
        self._evaluators: list[Any] = []

    def set_weights(self, networks: Sequence[Arrays]) -> None:
        [self._evaluators] = evaluators_for(
            self._config, networks, self._device, [self._evaluators]
        )

    def warm_up(self) -> None:
        warm_up(self._config, self._lineup, self._evaluators)

    def play_move(self, index: int, games: Games | None, rng: Any) -> tuple[Played, Games, Any]:
        if games is not None:
            self._workers[index] = Worker(self._config, np.random.default_rng(0), self._lineup)
            self._workers[index].take_over(games)
        worker = self._workers[index]
        worker.rng = rng
        return worker.play_move(self._evaluators), worker.games, worker.rng


_host: Any = None


def _start(trainer: int, host: _Host) -> None:
    """The trainer alone answers signals, and no process outlives it."""
    global _host
    _host = host
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    serve(trainer, lambda: os._exit(1))


def _call(method: str, *arguments: Any) -> Any:
    return getattr(_host, method)(*arguments)


class ProcessPool(LocalPool):
    def __init__(
        self, config: Config, lineup: Lineup, processes: int, learners_share: int, device: str
    ) -> None:
        super().__init__(config, lineup, processes, learners_share, device)
        self._processes = [new_process() for _ in range(processes)]
        host = _Host(config, lineup, device)
        self._starts = [process.submit(_start, os.getpid(), host) for process in self._processes]

    def _new_worker(self, index: int) -> Any:
        worker = super()._new_worker(index)
        return _Distant(index, worker.games, worker.rng)

    def _ask_all(self, *call: Any) -> None:
        for job in self._starts + [process.submit(_call, *call) for process in self._processes]:
            _answer(job)

    def warm_up(self) -> None:
        self._ask_all("warm_up")

    def set_weights(self, networks: Sequence[Arrays]) -> None:
        self._ask_all("set_weights", networks)

    def _play_move(self, worker: Any, should_stop: Callable[[], bool]) -> Played:
        process = self._processes[worker.index % len(self._processes)]
        games, worker.is_known = None if worker.is_known else worker.games, False
        job = process.submit(_call, "play_move", worker.index, games, worker.rng)
        while not wait([job], timeout=0.1).done:
            if should_stop():
                return combine(self._game)
        played, worker.games, worker.rng = _answer(job)
        worker.is_known = True
        return Played(*played)

    def close(self) -> None:
        super().close()
        for process in self._processes:
            process.shutdown(kill_workers=True)


def _answer(job: Any) -> Any:
    try:
        return result_of(job)
    except BrokenProcessPool as error:
        reason = str(error.__cause__ or error).strip(' \n"').splitlines()[-1]
        raise OSError(f"a self-play process died. The last save is untouched: {reason}") from None
