"""Trains the runs of a sweep in other processes on this machine."""

import os
import signal
import threading
from collections import defaultdict
from concurrent.futures import wait
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from training.api import Callbacks, train
from training.config import Config
from training.play.children import new_process, serve


def _start(sweeper: int, stop_file: Path) -> None:
    """The process signals itself, since on Windows a signal from outside kills without a save."""
    serve(sweeper, lambda: signal.raise_signal(signal.SIGTERM), or_when=stop_file.exists)


def _train(config: Config, path: Path, callbacks: Callbacks, trust: bool, slot: int) -> None:
    import torch  # which the sweep's own process never needs

    if config.device in ("auto", "cuda") and (gpus := torch.cuda.device_count()) > 1:
        torch.cuda.set_device(slot % gpus)
    train(config, path, callbacks, progress=False, trust=trust)


class LocalTrainers:
    """Each thread that calls it gets a process, and keeps it, as a new one takes seconds."""

    def __init__(self, callbacks: Callbacks) -> None:
        self._callbacks = callbacks
        self._processes: dict[int, ProcessPoolExecutor] = {}
        self._slots: dict[int, int] = defaultdict(count().__next__)  # which spread over the GPUs
        self._scratch = TemporaryDirectory()
        self._stop_file = Path(self._scratch.name, "stop")

    def __call__(self, config: Config, path: Path, trust: bool, abandoned: threading.Event) -> None:
        """Once `abandoned` is set, the run saves and stops."""
        thread = threading.get_ident()
        if thread not in self._processes:
            self._processes[thread] = new_process()
            self._processes[thread].submit(_start, os.getpid(), self._stop_file).result()
        arguments = config, path, self._callbacks, trust, self._slots[thread]
        job = self._processes[thread].submit(_train, *arguments)
        while not wait([job], timeout=0.1).done:
            if abandoned.is_set():
                self._stop_file.touch()
        try:
            job.result()
        except BrokenProcessPool:
            del self._processes[thread]
            raise OSError("its process was ended, perhaps for lack of memory") from None

    def close(self) -> None:
        for process in self._processes.values():
            process.shutdown(kill_workers=True)
        self._scratch.cleanup()
