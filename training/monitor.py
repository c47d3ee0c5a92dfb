"""Measures strength during training, within a small share of its time. Nothing learns from it."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from typing import TypeVar

from agents.cores import usable_cores
from agents.network.checkpoint import Checkpoint
from agents.network_agent import NetworkAgent
from agents.spec import factory
from training.config import Config
from training.judging.entrants import Entrant
from training.judging.grading import error_summary, find_errors, read_positions
from training.judging.matches import Match, play_games
from training.judging.openings import choose_openings
from training.run_folder import Row

Item = TypeVar("Item")

_GREATEST_SHARE = 0.09  # of the run's time, leaving room to notice that time is up
_FIRST_GUESS = 0.02  # seconds a game


class Monitor:
    def __init__(self, config: Config) -> None:
        self._settings = config.monitor
        self._threads = config.workers or usable_cores()
        self._openings = choose_openings(self._settings.games // 2, seed=0)
        self._positions = read_positions()
        self._cost = _FIRST_GUESS * self._settings.games

    def warm_up(self, checkpoint: Checkpoint) -> None:
        if self._settings.games:
            for entrant in self._entrants(checkpoint):
                entrant.close()

    def _entrants(self, checkpoint: Checkpoint) -> tuple[Entrant, Entrant]:
        network = partial(NetworkAgent, checkpoint, self._settings.simulations, solve=False)
        baseline = self._settings.baseline
        return Entrant("network", network), Entrant(baseline, factory(baseline))

    def allowance(self, elapsed: float, spent: float, is_last_chance: bool) -> float:
        """The seconds that a measurement may take now; 0 if none is due."""
        share = _GREATEST_SHARE if is_last_chance else self._settings.time_share
        is_due = self._settings.games and spent + self._cost <= share * elapsed
        return _GREATEST_SHARE * elapsed - spent if is_due else 0

    def measure(
        self, checkpoint: Checkpoint, seconds: float, should_stop: Callable[[], bool]
    ) -> Row:
        """Nothing, if it had to be cut short."""
        start = time.monotonic()

        def collect(results: Generator[Item, None, None]) -> list[Item]:
            collected = []
            with closing(results):
                while not should_stop() and time.monotonic() < start + seconds:
                    try:
                        collected.append(next(results))
                    except StopIteration:
                        break
            return collected

        network, baseline = self._entrants(checkpoint)
        match = Match(network.name, baseline.name)
        with closing(baseline):
            for game in collect(play_games(network, baseline, self._openings, 0, self._threads)):
                match.add(game)
        errors = collect(find_errors(network, self._positions, 0, self._threads))
        self._cost = time.monotonic() - start
        if len(errors) < len(self._positions):
            self._cost *= 2
            return {}
        figures = match.summary() | error_summary(errors)
        names = ("score", "elo", "elo_low", "elo_high", "error_rate", "error_low", "error_high")
        return {"baseline": baseline.name} | {name: round(figures[name], 4) for name in names}
