"""The AlphaZero loop: play, learn, store the games, publish the weights.

In each iteration the workers play with fixed weights, while the learner works through the samples
of the iterations before. Neither sees the other until the iteration ends, so it makes no
difference where an iteration is interrupted, and the state can be saved at any pause.
"""

import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

import psutil

from agents.network.checkpoint import Checkpoint
from agents.network.cost import cost_of
from agents.runtime.archive import Arrays
from stackers_env.errors import InputError
from training.config import Config
from training.config.files import keys_of
from training.learning.games import Games, game_metrics, stored_games
from training.learning.learner import Learner
from training.learning.replay import ReplayBuffer
from training.learning.samples import Samples, sample_dtype
from training.play.selfplay import SelfPlay
from training.play.worker import Played, combine
from training.runs.folder import RunFolder
from training.runs.metrics import Row
from training.runs.progress import Progress
from training.runs.run import LiveRun, Run
from training.runs.saved_state import Snapshot, prefixed, under, unpack

_SHORTEST_STRETCH = 0.05  # seconds between two pauses
_MOST_BARREN_GAMES = 1000
_MOST_UNSAVED_BYTES = 20 * 2**20  # as a save makes several copies of them


class Trainer:
    def __init__(
        self,
        config: Config,
        folder: RunFolder,
        learner: Learner,
        selfplay: SelfPlay,
        provenance: dict[str, Any],
    ) -> None:
        """`provenance` is saved with the state, for the next sitting to check."""
        self.config, self.learner, self.selfplay = config, learner, selfplay
        self.replay, self.progress = ReplayBuffer(config), Progress()
        self._folder, self._provenance = folder, provenance
        self._game, self._network = config.game.load(), config.network
        self._cost = self._first_cost = cost_of(config.network)
        self._played = combine(self._game)  # in the iteration under way
        self._unsaved: list[Games] = []  # of the iterations since the last save
        self._barren_games = 0  # since the last one that gave a sample
        self._next_save = 0.0
        self.replay.add(self._played.games)  # which compiles it, before the clock starts

    def train(self, run: LiveRun, callbacks: Sequence[Callable[[Run], object]]) -> None:
        """Run until the end, or until the run is told to stop."""
        selfplay, replay, learner = self.selfplay, self.replay, self.learner
        config, progress = self.config, self.progress
        progress.start_clocks()
        self.save()
        while not run.is_finished and not run.is_stopping:
            if self._is_time_to_grow:
                self._grow()
                progress.passes_before_growth = progress.passes
                progress.steps_owed += len(replay) // config.learning.batch_size  # to catch up
            pause = self._next_pause()
            selfplay.start(self._moves_left, pause, lambda: run.is_stopping)
            while progress.steps_left and not run.is_stopping:
                losses = learner.step(replay.sample(), progress.share_done(config))
                progress.add_step(losses, config.learning.batch_size)
                if time.perf_counter() >= pause:
                    break
            self._played = combine(self._game, [self._played, selfplay.finish()])
            progress.read_clocks()

            if self._iteration_is_over:
                new_samples = len(replay.add(self._played.games))
                if progress.losses:  # the very first games have no learning beside them
                    selfplay.publish(learner.weights())
                if row := self._end_iteration(new_samples):
                    self._report(row, run, callbacks)
            if time.perf_counter() >= self._next_save:
                self.save()
        self.save()

    @property
    def _moves_left(self) -> int:
        return self.config.selfplay.moves_per_iteration - self._played.moves

    @property
    def _iteration_is_over(self) -> bool:
        is_done = self._moves_left <= 0 and not self.progress.steps_left
        return is_done or self.progress.seconds_left(self.config) <= 0

    @property
    def _is_time_to_grow(self) -> bool:
        progress = self.progress
        is_due = 0 < self.config.growth.at <= progress.share_done(self.config)
        is_mid_iteration = self._played.moves or progress.losses
        return is_due and progress.iteration > 0 and not is_mid_iteration and not progress.has_grown

    def _grow(self) -> None:
        self._network = self.config.grown_network
        self.learner.grow(self._network)
        self.selfplay.grow(self._network)
        self._cost = cost_of(self._network)

    def _next_pause(self) -> float:
        """When the next save is due, or the run's time is up."""
        now = time.perf_counter()
        end = now + self.progress.seconds_left(self.config)
        return max(min(self._next_save, end), now + _SHORTEST_STRETCH)

    def _end_iteration(self, new_samples: int) -> Row | None:
        """Count it, plan the next, and return its metrics. It has none if nothing was learned."""
        learning, progress, played, row = self.config.learning, self.progress, self._played, None
        self._barren_games = 0 if new_samples else self._barren_games + len(played.games)
        if self._barren_games >= _MOST_BARREN_GAMES:
            raise InputError(
                f"{self._barren_games:,} games in a row had no position to learn from, as tactics "
                "decided every move. Give selfplay.openings that leave the game open"
            )
        self._unsaved.append(played.games)
        if sum(games.moves.nbytes for games in self._unsaved) > _MOST_UNSAVED_BYTES:
            self._next_save = 0.0
        progress.games += len(played.games)
        progress.simulations += played.simulations
        progress.evaluations += played.evaluations
        if progress.losses:
            progress.iteration += 1
            row = self._metrics()
        steps = max(1, round(new_samples * learning.reuse / learning.batch_size))
        progress.start_iteration(steps if len(self.replay) else 0)
        self._played, self.selfplay.waited = combine(self._game), 0.0
        return row

    def _metrics(self) -> Row:
        progress, played = self.progress, self._played
        seconds = max(progress.seconds - progress.started_at, 1e-6)  # a coarse clock may show 0
        row: Row = {
            "iteration": progress.iteration,
            "seconds": progress.seconds,
            "cpu_seconds": progress.cpu_seconds,
            "games": progress.games,
            "simulations": progress.simulations,
            "evaluations": progress.evaluations,
            **self._flops(),
            "parameters": self._cost.parameters,
            "positions": self.replay.end,
            "steps": self.learner.steps,
            "simulations_per_second": played.simulations / seconds,
            "games_per_second": len(played.games) / seconds,
            **progress.mean_losses(),
            "learning_rate": self.learner.learning_rate(progress.share_done(self.config)),
            "workers": self.selfplay.size,
            "waiting_share": self.selfplay.waited / seconds,
            "memory_mb": psutil.Process().memory_info().rss // 2**20,
            **game_metrics(self._game, played.games, self.config.selfplay.opponents),
        }
        return {k: float(f"{v:.7g}") if isinstance(v, float) else v for k, v in row.items()}

    def _flops(self) -> Row:
        before, now = self._first_cost.flops, self._cost.flops
        if before is None or now is None:
            return {}
        early = self.progress.passes_before_growth
        return {"flops": before * early + now * (self.progress.passes - early)}

    def _report(self, row: Row, run: LiveRun, callbacks: Sequence[Callable[[Run], object]]) -> None:
        if self.progress.iteration.bit_count() == 1:  # the network changes fastest early on
            self._save_checkpoint()
        try:
            with run.recording(row, self.checkpoint()):
                for callback in callbacks:
                    callback(run)
        except BaseException:
            self.save()
            raise
        self.progress.read_clocks()
        self.progress.started_at = self.progress.seconds  # callbacks count against no iteration

    def checkpoint(self) -> Checkpoint:
        config, progress = self.config, self.progress
        trained = {
            "iteration": progress.iteration,
            "seconds": round(progress.seconds, 1),
            "games": progress.games,
        }
        return Checkpoint(self._network, self.selfplay.weights, config.knowledge, trained)

    def _save_checkpoint(self) -> None:
        limit = self.config.saving.max_checkpoints
        self._folder.add_checkpoint(self.progress.iteration, self.checkpoint(), limit)

    def save(self) -> None:
        self._save_checkpoint()
        selfplay = self.selfplay.state()
        arrays = (
            selfplay.arrays
            | prefixed("learner", self.learner.state())
            | prefixed("finished", self._played.games.to_arrays())
        )
        header = {
            **selfplay.header,
            **self._provenance,
            "config": keys_of(self.config),
            "progress": asdict(self.progress),
            "generator": self.replay.rng.bit_generator.state,
            "harvest": list(self._played[1:]),
            "checkpoints": list(self._folder.checkpoints()),
        }
        games = Games.joined(self._game, self._unsaved).to_arrays()
        window = self.replay.start, self.replay.end
        self._folder.states.save(Snapshot(arrays, header), games, window)
        self._unsaved = []
        self._next_save = time.perf_counter() + self.config.saving.every_seconds

    def restore(self, saved: Snapshot) -> None:
        arrays, header = saved
        self.progress = Progress(**header["progress"])
        if self.progress.has_grown:
            self._grow()
        self.learner.restore(under("learner", arrays))
        self.selfplay.restore(saved)
        finished = stored_games(self._game, under("finished", arrays))
        self._played = Played(finished, *header["harvest"])
        self.replay.rng.bit_generator.state = header["generator"]
        start, end = header["window"]
        pieces = self._folder.states.pieces(self.config, newest_first=True)
        self.replay.restore(start, end, map(self._contents, pieces))
        if not len(self.replay):  # its files were lost
            self.progress.steps_owed = 0
        self._folder.check_checkpoints(header["checkpoints"], self.config.saving.max_checkpoints)

    def _contents(self, piece: Arrays) -> Games | Samples:
        if fields := under("samples", piece):  # an earlier release kept these, and not the games
            return unpack(fields, sample_dtype(self._game))
        return stored_games(self._game, piece)
