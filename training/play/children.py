"""Processes that work for this one, and never outlive it."""

import math
import os
import signal
import threading
import time
from collections.abc import Callable

import psutil
from joblib.externals.loky import ProcessPoolExecutor, process_executor

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def new_process() -> ProcessPoolExecutor:
    """It ignores Ctrl-C. loky sends a script's lambdas and classes, and never reruns it."""
    deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    return ProcessPoolExecutor(1, env=_ONE_THREAD, **deaf)


def serve(parent: int, stop: Callable[[], object], or_when: Callable[[], bool] = bool) -> None:
    """A new process's first job. It calls `stop` when its parent has gone, `or_when` says so."""
    # loky would take 300 MB of growth for a leak, and replace the process with all that it holds.
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf

    def has_parent() -> bool:
        return psutil.Process().ppid() == parent or (os.name == "nt" and psutil.pid_exists(parent))

    def watch() -> None:
        while has_parent() and not or_when():
            time.sleep(0.2)
        stop()

    threading.Thread(target=watch, daemon=True).start()
