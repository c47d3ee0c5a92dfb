"""Threads that work on one job together, for as long as the quickest of them does."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from stackers_env.errors import InputError

MOST_THREADS = 256


def check_threads(threads: int) -> int:
    if threads not in range(1, MOST_THREADS + 1):
        raise InputError(f"threads must be a whole number from 1 to {MOST_THREADS}, not {threads}")
    return int(threads)


class Crew:
    """The caller's thread and `size - 1` helpers, which are kept from one job to the next."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.dismissed = np.zeros(1, bool)
        """A job must watch this, and return soon after it is set. Kernels can read it too."""
        self._helpers: dict[int, ThreadPoolExecutor] = {}  # by process: a fork inherits no threads

    def run(self, job: Callable[[int], None]) -> None:
        """Call `job(thread)` on each thread. The first that ends dismisses the rest."""

        def shift(thread: int) -> None:
            try:
                job(thread)
            finally:
                self.dismissed[0] = True

        self.dismissed[0] = False
        if self.size == 1:
            return job(0)
        if os.getpid() not in self._helpers:
            self._helpers = {os.getpid(): ThreadPoolExecutor(self.size - 1)}
        helpers = [self._helpers[os.getpid()].submit(shift, n) for n in range(1, self.size)]
        try:
            shift(0)
        finally:
            wait(helpers)
        for helper in helpers:
            helper.result()
