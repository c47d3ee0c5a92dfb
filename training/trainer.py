"""The AlphaZero loop.

In each iteration the workers play with fixed weights, while the learner works through the samples
of the iterations before. Neither sees the other until the iteration ends, so it makes no
difference where an iteration is interrupted, and the state can be saved at any pause.
"""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import psutil
import torch

from agents.network.checkpoint import Checkpoint
from training.config import Config
from training.config_files import keys_of
from training.games import GAME, samples_from
from training.learner import Learner
from training.monitor import Monitor
from training.pool import Pool, Shift
from training.replay import Replay
from training.run_folder import Row, RunFolder
from training.saved_state import Snapshot, StateStore, pack, prefixed, under, unpack
from training.worker import Harvest, combine

_SHORTEST_SHIFT = 0.05  # seconds


@dataclass
class Progress:
    iteration: int = 0  # how many are complete
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    monitor_seconds: float = 0.0
    games: int = 0
    # Of the iteration under way:
    started_at: float = 0.0
    steps_owed: int = 0
    losses: list[tuple[float, float]] = field(default_factory=list)


class Trainer:
    def __init__(
        self, config: Config, folder: RunFolder, store: StateStore, pool: Pool, device: str
    ) -> None:
        self.config = config
        self.progress = Progress()
        self.learner = Learner(config, torch.device(device), config.learning.precision)
        self._folder = folder
        self._store = store
        self._pool = pool
        self._monitor = Monitor(config)
        self._replay = Replay(config.learning.window, config.learning.window_share)
        self._rng = np.random.default_rng([config.seed, 0])
        self._harvest = combine([])
        self._playing = self.learner.weights()
        self._clocks = time.monotonic(), time.process_time()

    def start_from(self, checkpoint: Checkpoint) -> None:
        self.learner.start_from(checkpoint.weights)
        self._playing = self.learner.weights()

    def warm_up(self) -> None:
        self._monitor.warm_up(self._checkpoint())

    @property
    def share_done(self) -> float:
        """From 0 to 1. It sets the learning rate, so it ignores the clock if it can."""
        if self.config.iterations:
            return self.progress.iteration / self.config.iterations
        return self.progress.seconds / (60 * self.config.minutes)

    @property
    def _seconds_left(self) -> float:
        return (60 * self.config.minutes or math.inf) - self.progress.seconds

    @property
    def is_finished(self) -> bool:
        return self.share_done >= 1 or self._seconds_left <= 0

    def train(self, should_stop: Callable[[], bool], show: Callable[[Row], None]) -> Path:
        """Run until the end or until told to stop. Returns the newest checkpoint."""
        self._pool.set_weights(self._playing)
        self._clocks = time.monotonic(), time.process_time()
        self.save()
        next_save = time.monotonic() + self.config.saving.every_seconds
        while not self.is_finished and not should_stop():
            self._work(min(next_save, time.monotonic() + self._seconds_left), should_stop)
            if self._iteration_is_complete or self._seconds_left <= 0:
                self._end_iteration(should_stop, show)
            if time.monotonic() >= next_save:
                self.save()
                next_save = time.monotonic() + self.config.saving.every_seconds
        return self.save()

    @property
    def _moves_owed(self) -> int:
        return self.config.selfplay.moves_per_iteration - self._harvest.moves

    @property
    def _iteration_is_complete(self) -> bool:
        return self._moves_owed <= 0 and len(self.progress.losses) >= self.progress.steps_owed

    def _work(self, until: float, should_stop: Callable[[], bool]) -> None:
        until = max(until, time.monotonic() + _SHORTEST_SHIFT)
        shift = Shift(self._moves_owed, until, should_stop)
        harvest = self._pool.play(shift, meanwhile=lambda: self._learn(shift))
        self._harvest = combine([self._harvest, harvest])
        self._read_clocks()

    def _learn(self, shift: Shift) -> None:
        losses, config = self.progress.losses, self.config
        while len(losses) < self.progress.steps_owed and not shift.should_stop():
            batch = self._replay.draw(config.learning.batch_size, config.knowledge, self._rng)
            losses.append(self.learner.step(batch, self.share_done))
            if time.monotonic() >= shift.until:
                break

    def _read_clocks(self) -> None:
        before, self._clocks = self._clocks, (time.monotonic(), time.process_time())
        self.progress.seconds += self._clocks[0] - before[0]
        self.progress.cpu_seconds += self._clocks[1] - before[1]

    def _end_iteration(self, should_stop: Callable[[], bool], show: Callable[[Row], None]) -> None:
        progress, learning = self.progress, self.config.learning
        samples = samples_from(self._harvest.games, learning.result_weight, self.config.knowledge)
        self._replay.add(samples)
        progress.games += len(self._harvest.games)
        if progress.losses:  # the very first games have no learning beside them, and no number
            progress.iteration += 1
            self._playing = self.learner.weights()
            self._pool.set_weights(self._playing)
            row = self._metrics() | self._measure_strength(should_stop)
            self._folder.append_metrics(row)
            show(row)
            if progress.iteration.bit_count() == 1:  # the network changes fastest early on
                self._save_checkpoint()
        steps = max(1, round(len(samples) * learning.reuse / learning.batch_size))
        progress.steps_owed = steps if len(self._replay) else 0
        progress.losses, progress.started_at = [], progress.seconds
        self._harvest = combine([])

    def _metrics(self) -> Row:
        progress, games = self.progress, self._harvest.games
        seconds = progress.seconds - progress.started_at
        policy_loss, value_loss = np.mean(progress.losses, axis=0).tolist()
        row: Row = {
            "iteration": progress.iteration,
            "seconds": progress.seconds,
            "cpu_seconds": progress.cpu_seconds,
            "games": progress.games,
            "positions": self._replay.end,
            "steps": self.learner.steps,
            "simulations_per_second": self._harvest.simulations / seconds,
            "games_per_second": len(games) / seconds,
            "policy_loss": policy_loss,
            "value_loss": value_loss,
            "learning_rate": self.learner.learning_rate(self.share_done),
            "workers": self._pool.size,
            "memory_mb": psutil.Process().memory_info().rss // 2**20,
        }
        if len(games):
            row["game_length"] = float(games["length"].mean())
            row["first_player_score"] = float(games["result"].mean() + 1) / 2
        return {k: float(f"{v:.7g}") if isinstance(v, float) else v for k, v in row.items()}

    def _measure_strength(self, should_stop: Callable[[], bool]) -> Row:
        progress, before = self.progress, self.progress.seconds
        seconds = self._monitor.allowance(before, progress.monitor_seconds, self.is_finished)
        if not seconds:
            return {}
        row = self._monitor.measure(self._checkpoint(), seconds, should_stop)
        self._read_clocks()
        progress.monitor_seconds += progress.seconds - before
        return row | {"monitor_seconds": round(progress.monitor_seconds, 3)}

    def _checkpoint(self) -> Checkpoint:
        progress = self.progress
        trained = {
            "iteration": progress.iteration,
            "seconds": round(progress.seconds, 1),
            "games": progress.games,
        }
        return Checkpoint(self.config.network, self._playing, self.config.knowledge, trained)

    def _save_checkpoint(self) -> Path:
        iteration, limit = self.progress.iteration, self.config.saving.max_checkpoints
        return self._folder.add_checkpoint(iteration, self._checkpoint(), limit)

    def save(self) -> Path:
        checkpoint, pool = self._save_checkpoint(), self._pool.state()
        arrays = (
            prefixed("learner", self.learner.state())
            | prefixed("playing", self._playing)
            | prefixed("pool", pool.arrays)
            | pack("finished", self._harvest.games)
        )
        header = {
            "config": keys_of(self.config),
            "progress": asdict(self.progress),
            "generator": self._rng.bit_generator.state,
            "pool": pool.header,
            "harvest": [self._harvest.moves, self._harvest.simulations],
        }
        self._store.save(Snapshot(arrays, header), self._replay)
        return checkpoint

    def restore(self, snapshot: Snapshot) -> None:
        arrays, header = snapshot
        self.learner.restore(under("learner", arrays))
        self._playing = under("playing", arrays)
        self._pool.restore(Snapshot(under("pool", arrays), header["pool"]))
        self._harvest = Harvest(unpack("finished", arrays, GAME), *header["harvest"])
        self.progress = Progress(**header["progress"])
        self._rng.bit_generator.state = header["generator"]
        self._replay.restore(header["window"][1], self._store.samples())
