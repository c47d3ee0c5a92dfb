"""Processes and threads that work for this process, and never outlive it."""

import ctypes
import math
import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any

import psutil
from joblib.externals.loky import ProcessPoolExecutor, process_executor

POLL_SECONDS = 0.1
"""The longest that one wait lasts. On Windows, Ctrl-C does not end a wait."""

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def new_process() -> ProcessPoolExecutor:
    """It ignores Ctrl-C. loky sends a script's lambdas and classes, and never reruns it."""
    deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    return ProcessPoolExecutor(1, env=_ONE_THREAD, **deaf)


def serve(parent: int, stop: Callable[[], object], or_when: Callable[[], bool] = bool) -> None:
    """A new process's first job. It calls `stop` once its parent has gone or `or_when` is true."""
    # loky would take 300 MB of growth for a leak, and replace the process with all that it holds.
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf

    def has_parent() -> bool:
        return psutil.Process().ppid() == parent or (os.name == "nt" and psutil.pid_exists(parent))

    def watch() -> None:
        while has_parent() and not or_when():
            time.sleep(0.2)
        stop()

    threading.Thread(target=watch, daemon=True).start()


class DaemonThreads:
    """A thread pool that can give up on a job. Python waits at exit for a `ThreadPoolExecutor`."""

    def __init__(self, size: int) -> None:
        self._start(size)

    def _start(self, size: int) -> None:
        self._queue: SimpleQueue[Any] = SimpleQueue()
        self._threads = [
            threading.Thread(target=_run_jobs, args=[self._queue], daemon=True) for _ in range(size)
        ]
        for thread in self._threads:
            thread.start()

    def submit(self, job: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        self._queue.put((job, future))
        return future

    def replace(self) -> None:
        """End the threads when they next run Python, wherever that is, and start new ones."""
        for thread in self._threads:
            ident = ctypes.c_ulong(thread.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, ctypes.py_object(SystemExit))
        self.close()
        self._start(len(self._threads))

    def close(self) -> None:
        for _ in self._threads:
            self._queue.put(None)
        for thread in self._threads:
            thread.join(POLL_SECONDS)


def _run_jobs(queue: SimpleQueue[Any]) -> None:
    for job, future in iter(queue.get, None):
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)
