"""Processes that work for this one, and never outlive it."""

import os
import signal
import threading
import time
from collections.abc import Callable

import psutil
from joblib.externals.loky import ProcessPoolExecutor

_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


def new_process() -> ProcessPoolExecutor:
    """It ignores Ctrl-C. loky sends a script's lambdas and classes, and never reruns it."""
    deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    return ProcessPoolExecutor(1, env=_ONE_THREAD, **deaf)


def after_exit_of(parent: int, action: Callable[[], object]) -> None:
    def watch() -> None:
        while psutil.Process().ppid() == parent or (os.name == "nt" and psutil.pid_exists(parent)):
            time.sleep(0.5)
        action()

    threading.Thread(target=watch, daemon=True).start()
