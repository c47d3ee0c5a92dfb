"""Measures strength during training, within a small share of its time. Nothing learns from it."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from itertools import takewhile
from typing import TypeVar

from agents._support.machine import usable_cores
from stackers_env.geometry import STACKERS
from training.callbacks.base import Callback
from training.config import Config
from training.config.schema import MonitorSection
from training.judging.entrants import Entrant, common_game, enter
from training.judging.grading import error_summary, find_errors, read_positions
from training.judging.matches import Match, play_games
from training.judging.openings import choose_openings
from training.runs.metrics import Row
from training.runs.run import LiveRun, Run

Item = TypeVar("Item")

_GREATEST_SHARE = 0.09  # of the run's time, leaving room to notice that time is up
_FIRST_GUESS = 0.02  # seconds a game


class Monitor(Callback):
    def __init__(self, config: Config) -> None:
        self._settings, game = config.monitor, config.game.board
        if game is not STACKERS and self._settings.baseline == MonitorSection().baseline:
            self._settings = self._settings.model_copy(update={"baseline": "tactical"})
        if not game:  # a match needs a `Board`
            self._settings = self._settings.model_copy(update={"games": 0})
        cores = usable_cores()
        self._threads = min(config.workers or cores, cores)  # the workers may be a cluster's
        self._openings = choose_openings(self._settings.games // 2, 0, game=game or STACKERS)
        self._positions = read_positions() if game is STACKERS else []
        self._cost = _FIRST_GUESS * self._settings.games
        self._spent = 0.0

    def on_start(self, run: Run) -> None:
        self._spent = max((row.get("monitor_seconds", 0.0) for row in run.metrics), default=0.0)
        if self._settings.games:
            entrants = self._entrants(run)  # which compiles them
            for entrant in entrants:
                entrant.close()
            common_game(entrants)

    def __call__(self, run: Run) -> None:
        assert isinstance(run, LiveRun)
        elapsed, start = run.progress.seconds, time.perf_counter()
        share = _GREATEST_SHARE if run.is_finished else self._settings.time_share
        if self._settings.games and self._spent + self._cost <= share * elapsed:
            end = start + _GREATEST_SHARE * elapsed - self._spent
            figures = self._measure(run, lambda: not run.is_stopping and time.perf_counter() < end)
            seconds = time.perf_counter() - start
            self._cost, self._spent = seconds if figures else 2 * seconds, self._spent + seconds
            run.log(**figures, monitor_seconds=round(self._spent, 3))

    def _entrants(self, run: Run) -> tuple[Entrant, Entrant]:
        network = run.agent(f"sims={self._settings.simulations},solve=off")
        return enter(network), enter(self._settings.baseline)

    def _measure(self, run: Run, has_time: Callable[[], bool]) -> Row:
        """Nothing, if it had to be cut short."""

        def collect(results: Generator[Item, None, None]) -> list[Item]:
            with closing(results):
                return list(takewhile(lambda _: has_time(), results)) if has_time() else []

        network, baseline = self._entrants(run)
        match = Match(network.name, baseline.name)
        with closing(baseline):
            for game in collect(play_games(network, baseline, self._openings, 0, self._threads)):
                match.add(game)
        errors = collect(find_errors(network, self._positions, 0, self._threads))
        if len(errors) < len(self._positions) or len(match.games) < self._settings.games:
            return {}
        figures, names = match.summary(), ["score", "elo", "elo_low", "elo_high"]
        if errors:
            figures |= error_summary(errors)
            names += ["error_rate", "error_low", "error_high"]
        return {"baseline": baseline.name} | {name: round(figures[name], 4) for name in names}
