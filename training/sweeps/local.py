"""Trains the runs of a sweep in other processes on this machine."""

import os
import signal
import threading
from concurrent.futures import wait
from pathlib import Path

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from training.api import train
from training.config import Config
from training.play.children import new_process, serve


def _start(sweeper: int) -> int:
    serve(sweeper, lambda: os.kill(os.getpid(), signal.SIGTERM))
    return os.getpid()


def _train(config: Config, path: Path) -> None:
    train(config, path, progress=False)


class LocalTrainers:
    """Each thread that calls it gets a process, and keeps it, as a new one takes seconds."""

    def __init__(self) -> None:
        self._processes: dict[int, tuple[ProcessPoolExecutor, int]] = {}

    def __call__(self, config: Config, path: Path, abandoned: threading.Event) -> None:
        """Once `abandoned` is set, the run saves and stops."""
        thread = threading.get_ident()
        if thread not in self._processes:
            process = new_process()
            self._processes[thread] = process, process.submit(_start, os.getpid()).result()
        process, child = self._processes[thread]
        job = process.submit(_train, config, path)
        while not wait([job], timeout=0.1).done:
            if abandoned.is_set():
                os.kill(child, signal.SIGTERM)
                wait([job])
        try:
            job.result()
        except BrokenProcessPool:
            del self._processes[thread]
            raise OSError("its process was ended, perhaps for lack of memory") from None

    def close(self) -> None:
        for process, _ in self._processes.values():
            process.shutdown(kill_workers=True)
