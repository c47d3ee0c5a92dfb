"""Self-play in processes, where the rules or the search are in Python and so hold the GIL.

Each of the pool's threads hands its worker to a process for one move, and takes it back. So the
games stay in the trainer, and are saved and resumed as with threads.
"""

import os
import signal
from collections.abc import Callable
from concurrent.futures import wait
from queue import SimpleQueue
from typing import Any

from joblib.externals.loky import BrokenProcessPool

from agents.runtime.archive import Arrays
from agents.runtime.commands import STOP_SIGNALS
from training.config.schema import Config
from training.play.children import new_process, serve
from training.play.pool import LocalPool, evaluators_for, result_of, warm_up
from training.play.worker import Played, Worker, combine

_evaluator: Any = None  # in a worker's process


def _start(trainer: int) -> None:
    """The trainer alone answers signals, and no process outlives it."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    serve(trainer, lambda: os._exit(1))


def _set_weights(config: Config, weights: Arrays, device: str) -> None:
    global _evaluator
    is_first, [_evaluator] = not _evaluator, evaluators_for(config, weights, device, [_evaluator])
    if is_first:
        warm_up(config, _evaluator)


def _play_move(worker: Worker) -> tuple[Played, Any, Any]:
    return worker.play_move(_evaluator, lambda: False), worker.games, worker.rng


class ProcessPool(LocalPool):
    def __init__(self, config: Config, processes: int, learners_share: int, device: str) -> None:
        super().__init__(config, processes, learners_share, device)
        self._processes = [new_process() for _ in range(processes)]
        self._free: SimpleQueue[Any] = SimpleQueue()
        for process in self._processes:
            process.submit(_start, os.getpid())
            self._free.put(process)

    def start(self, weights: Arrays) -> None:
        self.set_weights(weights)

    def set_weights(self, weights: Arrays) -> None:
        arguments = self._config, weights, self._device
        for job in [process.submit(_set_weights, *arguments) for process in self._processes]:
            _answer(job)

    def _play_move(self, worker: Worker, should_stop: Callable[[], bool]) -> Played:
        process = self._free.get()
        try:
            job = process.submit(_play_move, worker)
            while not wait([job], timeout=0.1).done:
                if should_stop():
                    return combine([], self._game_dtype)
            played, worker.games, worker.rng = _answer(job)
            return Played(*played)
        finally:
            self._free.put(process)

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
