"""Measures strength during training and at its end. Nothing learns from it."""

import math
import time
from collections.abc import Generator
from contextlib import closing
from functools import partial
from itertools import takewhile
from typing import Any, TypeVar

from agents import load
from agents.players.spec import load_setting
from agents.runtime.machine import usable_cores
from stackers_env.io.imports import allowing
from training.callbacks.base import Callback
from training.config import Config
from training.evaluation.entrants import Entrant, common_game, enter
from training.evaluation.grading import error_summary, find_errors, shipped_positions
from training.evaluation.matches import Match, play_games
from training.evaluation.openings import choose_openings
from training.evaluation.rating import Climb
from training.evaluation.scales import Scale
from training.runs.metrics import MEASURES, Row
from training.runs.run import LiveRun, Run

Item = TypeVar("Item")

_GREATEST_SHARE = 0.09  # of the run's time, leaving room to notice that time is up
_FIRST_GUESS = 0.02  # seconds a game
_LAST_RATINGS_SIZE = 4  # times the games of the others, on the ladder, whose games are quick
_FEWEST_RATED_GAMES = 20
_ANCHORS_SHARE = 2  # times as long as the other figures took


class Monitor(Callback):
    def __init__(self, config: Config) -> None:
        self._settings, game = config.monitor, config.game.load()
        self._options = f"sims={self._settings.simulations},solve=off"
        self._users_code = config.users_code
        cores = usable_cores()
        self._threads = min(config.workers or cores, cores)  # the workers may be a cluster's
        self._openings = choose_openings(self._settings.games // 2, 0, game=game)
        self._scale = Scale(game, self._settings.anchors, self._enter)
        self._is_ladder_compiled = not self._scale.is_ladder
        self._positions = shipped_positions(game)
        self._cost = _FIRST_GUESS * self._settings.games
        self._spent, self._points_passed = 0.0, 0

    def on_start(self, run: Run) -> None:
        assert isinstance(run, LiveRun)
        self._spent = max((row.get("monitor_seconds", 0.0) for row in run.metrics), default=0.0)
        self._points_passed = self._points_due(run)
        if not self._settings.games:
            return
        with run.interruptible():
            # Loading them compiles them, before the clock starts.
            specs = self._settings.baseline, *self._scale.names
            entrants = self._network(run), *map(self._enter, specs)
            for entrant in entrants:
                entrant.close()
            common_game(entrants)

    def __call__(self, run: Run) -> None:
        assert isinstance(run, LiveRun)
        if self._settings.games and not run.is_interrupted:
            with run.interruptible():
                self._measure_if_due(run)

    def _measure_if_due(self, run: LiveRun) -> None:
        if not self._is_ladder_compiled and run.progress.iteration > 1:
            # The ladder is compiled only now, so that training starts quickly.
            with run.progress.clocks_stopped():
                load("ladder,rung=12")  # the lowest rung that searches
            self._is_ladder_compiled = True
        elapsed, start = run.progress.seconds, time.perf_counter()
        if self._points_due(run) > self._points_passed:
            self._points_passed = self._points_due(run)
            with run.progress.clocks_stopped():
                run.log(**self._in_full(run, run.is_finished))
        elif self._spent + self._cost <= self._settings.time_share * elapsed:
            end = start + _GREATEST_SHARE * elapsed - self._spent
            figures = self._measure(run, self._network(run), end)
            seconds = time.perf_counter() - start
            self._cost, self._spent = seconds if figures else 2 * seconds, self._spent + seconds
            run.log(**figures | {"monitor_seconds": round(self._spent, 3)})

    def last_figures(self, run: LiveRun) -> Row:
        """Measure a run that ended between iterations, or that a callback stopped."""
        is_measured = any("rating" in row for row in run.metrics[-1:])
        if self._settings.games and not is_measured and not run.is_interrupted:
            with run.interruptible():
                return self._in_full(run, is_last=True)
        return {}

    def _in_full(self, run: LiveRun, is_last: bool) -> Row:
        """Measure with no limit of time. The first time, measure the untrained network too."""

        figures = self._measure(run, self._network(run), is_last=is_last)
        first = run.checkpoints[0]
        is_wanted = not any("untrained_elo" in row for row in run.metrics) and not int(first.stem)
        if figures and is_wanted:
            untrained = self._enter(f"{first.absolute()},{self._options}")
            start = self._measure(run, untrained, is_untrained=True)
            figures |= {f"untrained_{name}": start[name] for name in MEASURES if name in start}
        return figures

    def _points_due(self, run: LiveRun) -> int:
        share = 1 if run.is_finished else run.progress.share_done(run.config)
        return int(share * self._settings.points)

    def _enter(self, spec: Any) -> Entrant:
        with allowing(self._users_code):
            return Entrant(spec, partial(load_setting, spec))

    def _network(self, run: Run) -> Entrant:
        return enter(run.agent(self._options))

    def _measure(
        self,
        run: LiveRun,
        network: Entrant,
        end: float = math.inf,
        is_last: bool = False,
        is_untrained: bool = False,
    ) -> Row:
        """The figures, or none at all if the clock reached `end` before the rating began."""
        start = time.perf_counter()

        def has_time() -> bool:
            return end == math.inf or (not run.is_stopping and time.perf_counter() < end)

        def collect(results: Generator[Item, None, None]) -> list[Item]:
            with closing(results):
                return list(takewhile(lambda _: has_time(), results)) if has_time() else []

        baseline = self._enter(self._settings.baseline)
        match = Match(network.name, baseline.name)
        with closing(baseline):
            for game in collect(play_games(network, baseline, self._openings, 0, self._threads)):
                match.add(game)
        if len(match.games) < self._settings.games:
            return {}
        summary = vars(match.result())
        figures = {name: summary[name] for name in ("score", "elo", "elo_low", "elo_high")}
        if self._positions:
            errors = collect(find_errors(network, self._positions, 0, self._threads))
            if len(errors) < len(self._positions):
                return {}
            summary = error_summary(errors)
            figures |= {name: summary[name] for name in ("error_rate", "error_low", "error_high")}
        games = self._settings.games
        if self._scale.is_ladder:
            games *= _LAST_RATINGS_SIZE if is_last else 1
        elif end < math.inf:  # anchors may be very slow, so they get what games there is time for
            now = time.perf_counter()
            end = min(end, now + _ANCHORS_SHARE * (now - start))
        ratings = [row["rating"] for row in run.metrics if "rating" in row and not is_untrained]
        climb = Climb(network, self._scale, games, run.config.seed, *ratings[-1:])
        collect(climb.play(self._threads))
        if (rating := climb.result()) and rating.games >= min(games, _FEWEST_RATED_GAMES):
            figures |= {
                "rating": rating.elo,
                "rating_low": rating.elo_low,
                "rating_high": rating.elo_high,
            }
        figures["monitor_seconds"] = self._spent
        return {"baseline": baseline.name} | {name: round(x, 4) for name, x in figures.items()}
