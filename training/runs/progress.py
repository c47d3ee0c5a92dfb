"""How far a run has got, over all its sittings."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from multiprocessing import active_children
from statistics import fmean

import psutil

from training.config import Config


def _childrens_seconds() -> float:
    """The processor time of the workers that are processes."""
    seconds = 0.0
    for child in active_children():
        with suppress(psutil.Error):
            seconds += sum(psutil.Process(child.pid).cpu_times()[:2])
    return seconds


@dataclass
class Progress:
    iteration: int = 0  # how many are complete
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    games: int = 0
    simulations: int = 0
    evaluations: int = 0
    trained: int = 0  # positions in all the batches
    passes_before_growth: int = 0  # which is 0 until the network has grown
    # Of the iteration under way:
    started_at: float = 0.0
    steps_owed: int = 0
    losses: list[dict[str, float]] = field(default_factory=list)

    @property
    def passes(self) -> int:
        """Through the network. A backward pass counts as two forward ones."""
        return self.evaluations + 3 * self.trained

    @property
    def has_grown(self) -> bool:
        return self.passes_before_growth > 0

    @property
    def steps_left(self) -> int:
        return max(0, self.steps_owed - len(self.losses))

    def add_step(self, losses: dict[str, float], batch_size: int) -> None:
        self.losses.append(losses)
        self.trained += batch_size

    def start_iteration(self, steps: int) -> None:
        self.started_at, self.steps_owed, self.losses = self.seconds, steps, []

    def start_clocks(self) -> None:
        self._clocks = time.perf_counter(), time.process_time() + _childrens_seconds()

    def read_clocks(self) -> None:
        before = self._clocks
        self.start_clocks()
        self.seconds += self._clocks[0] - before[0]
        self.cpu_seconds += max(0.0, self._clocks[1] - before[1])

    @contextmanager
    def clocks_stopped(self) -> Iterator[None]:
        self.read_clocks()
        try:
            yield
        finally:
            self.start_clocks()

    def share_done(self, config: Config) -> float:
        """From 0 to 1. It sets the learning rate, so for exact runs a count beats the clock."""
        counts = self.iteration, self.games, self.simulations
        limits = config.iterations, config.total_games, config.total_simulations
        if shares := [count / limit for count, limit in zip(counts, limits, strict=True) if limit]:
            return max(shares) if self.iteration else 0.0  # every run learns at least once
        return self.seconds / (60 * config.minutes)

    def seconds_left(self, config: Config) -> float:
        return (60 * config.minutes or math.inf) - self.seconds

    def is_finished(self, config: Config) -> bool:
        return self.share_done(config) >= 1 or self.seconds_left(config) <= 0

    def mean_losses(self) -> dict[str, float]:
        names = dict.fromkeys(name for step in self.losses for name in step)
        return {name: fmean(step[name] for step in self.losses if name in step) for name in names}
