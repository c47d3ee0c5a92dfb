"""Self-play in processes, for the plain search, which holds the GIL.

Each of the pool's threads hands its worker to a process for one move, and takes it back. So the
games stay in the trainer, and are saved and resumed as with threads.
"""

import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from queue import SimpleQueue
from typing import Any

import psutil
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from agents._support.archive import Arrays
from agents._support.commands import STOP_SIGNALS
from training.config.schema import Config
from training.play.pool import LocalPool, evaluators_for, result_of, warm_up
from training.play.worker import BaseWorker, Played, combine

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

_evaluator: Any = None  # in a worker's process


def _serve(trainer: int) -> None:
    """The trainer alone answers signals, and no process outlives it."""

    def watch() -> None:
        while psutil.Process().ppid() == trainer or (
            os.name == "nt" and psutil.pid_exists(trainer)
        ):
            time.sleep(0.5)
        os._exit(1)

    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _set_weights(config: Config, weights: Arrays, device: str) -> None:
    global _evaluator
    is_first, [_evaluator] = not _evaluator, evaluators_for(config, weights, device, [_evaluator])
    if is_first:
        warm_up(config, _evaluator)


def _play_move(worker: BaseWorker) -> tuple[Played, Any, Any]:
    return worker.play_move(_evaluator, lambda: False), worker.games, worker.rng


class ProcessPool(LocalPool):
    def __init__(self, config: Config, processes: int, learners_share: int, device: str) -> None:
        super().__init__(config, processes, learners_share, device)
        # loky sends lambdas and a script's own classes too, and never runs the script again.
        deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
        self._processes = [
            ProcessPoolExecutor(1, env=_ONE_THREAD, **deaf) for _ in range(processes)
        ]
        self._free: SimpleQueue[Any] = SimpleQueue()
        for process in self._processes:
            process.submit(_serve, os.getpid())
            self._free.put(process)

    def start(self, weights: Arrays) -> None:
        self.set_weights(weights)

    def set_weights(self, weights: Arrays) -> None:
        arguments = self._config, weights, self._device
        for job in [process.submit(_set_weights, *arguments) for process in self._processes]:
            _answer(job)

    def _play_move(self, worker: BaseWorker, should_stop: Callable[[], bool]) -> Played:
        process = self._free.get()
        try:
            job = process.submit(_play_move, worker)
            while not wait([job], timeout=0.1).done:
                if should_stop():
                    return combine([])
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
