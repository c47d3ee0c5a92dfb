"""Everything that a run in progress consists of, and how it is saved and restored."""

import time
from dataclasses import asdict

import numpy as np
import psutil

from agents.network.checkpoint import Checkpoint
from training.config import Config
from training.config.files import keys_of
from training.learning.learner import Learner
from training.learning.replay import Replay
from training.learning.samples import Minibatch, game_dtype, make_batch, sample_dtype
from training.play.pool import Pool
from training.play.worker import Played, combine
from training.runs.folder import RunFolder
from training.runs.metrics import Row
from training.runs.migrations import with_simulations
from training.runs.progress import Progress
from training.runs.saved_state import Snapshot, StateStore, pack, prefixed, under, unpack

_SHORTEST_STRETCH = 0.05  # seconds


class TrainingState:
    def __init__(
        self, config: Config, folder: RunFolder, store: StateStore, pool: Pool, learner: Learner
    ) -> None:
        self.config, self.pool, self.learner = config, pool, learner
        self.progress = Progress()
        self.game, learning = config.game.load(), config.learning
        self._game_dtype, self._sample_dtype = game_dtype(self.game), sample_dtype(self.game)
        self.replay = Replay(learning.window, learning.window_share, self._sample_dtype)
        self.rng = np.random.default_rng([config.seed, 0])
        self.playing = self.learner.weights()
        self.played = combine([], self._game_dtype)  # in the iteration under way
        self._folder, self._store = folder, store
        self._next_save = 0.0

    def start_from(self, checkpoint: Checkpoint) -> None:
        self.learner.start_from(checkpoint.weights)
        self.playing = self.learner.weights()

    def draw_batch(self) -> Minibatch:
        """From the replay window, with each position turned at random."""
        drawn = self.replay.sample(self.config.learning.batch_size, self.rng)
        symmetries = self.rng.integers(len(self.game.action_orders), size=len(drawn))
        return make_batch(self.game, drawn, symmetries)

    @property
    def moves_owed(self) -> int:
        return self.config.selfplay.moves_per_iteration - self.played.moves

    @property
    def iteration_is_complete(self) -> bool:
        progress = self.progress
        all_done = self.moves_owed <= 0 and len(progress.losses) >= progress.steps_owed
        return all_done or progress.seconds_left(self.config) <= 0

    def begin_iteration(self, new_samples: int) -> None:
        learning, progress = self.config.learning, self.progress
        steps = max(1, round(new_samples * learning.reuse / learning.batch_size))
        progress.steps_owed = steps if len(self.replay) else 0
        progress.losses, progress.started_at = [], progress.seconds
        self.played, self.pool.waited = combine([], self._game_dtype), 0.0

    def next_pause(self) -> float:
        """When to look up from the work, to save or to finish."""
        now = time.perf_counter()
        end = now + self.progress.seconds_left(self.config)
        return max(min(self._next_save, end), now + _SHORTEST_STRETCH)

    @property
    def save_is_due(self) -> bool:
        return time.perf_counter() >= self._next_save

    def metrics(self) -> Row:
        """Of the iteration that has just ended."""
        progress, games = self.progress, self.played.games
        seconds = max(progress.seconds - progress.started_at, 1e-6)  # a coarse clock may show 0
        row: Row = {
            "iteration": progress.iteration,
            "seconds": progress.seconds,
            "cpu_seconds": progress.cpu_seconds,
            "games": progress.games,
            "simulations": progress.simulations,
            "positions": self.replay.end,
            "steps": self.learner.steps,
            "simulations_per_second": self.played.simulations / seconds,
            "games_per_second": len(games) / seconds,
            **progress.mean_losses(),
            "learning_rate": self.learner.learning_rate(progress.share_done(self.config)),
            "workers": self.pool.size,
            "waiting_share": self.pool.waited / seconds,
            "memory_mb": psutil.Process().memory_info().rss // 2**20,
        }
        if len(games):
            row["game_length"] = float(games["length"].mean())
            row["first_player_score"] = float(games["result"].mean() + 1) / 2
        return {k: float(f"{v:.7g}") if isinstance(v, float) else v for k, v in row.items()}

    def checkpoint(self) -> Checkpoint:
        progress = self.progress
        trained = {
            "iteration": progress.iteration,
            "seconds": round(progress.seconds, 1),
            "games": progress.games,
        }
        return Checkpoint(self.config.network, self.playing, self.config.knowledge, trained)

    def save_checkpoint(self) -> None:
        limit = self.config.saving.max_checkpoints
        self._folder.add_checkpoint(self.progress.iteration, self.checkpoint(), limit)

    def save(self) -> None:
        self.save_checkpoint()
        pool = self.pool.state()
        arrays = (
            prefixed("learner", self.learner.state())
            | prefixed("playing", self.playing)
            | prefixed("pool", pool.arrays)
            | pack("finished", self.played.games)
        )
        header = {
            "config": keys_of(self.config),
            "request": vars(self.config.request),
            "progress": asdict(self.progress),
            "generator": self.rng.bit_generator.state,
            "pool": pool.header,
            "harvest": [self.played.moves, self.played.simulations],
            "checkpoints": list(self._folder.checkpoints()),
        }
        self._store.save(Snapshot(arrays, header), self.replay)
        self._next_save = time.perf_counter() + self.config.saving.every_seconds

    def restore(self, snapshot: Snapshot) -> None:
        arrays, header = snapshot
        self.learner.restore(under("learner", arrays))
        self.playing = under("playing", arrays)
        self.pool.restore(Snapshot(under("pool", arrays), header["pool"]))
        finished = unpack(under("finished", arrays), self._game_dtype)
        self.played = Played(finished, *header["harvest"])
        self.progress = Progress(**header["progress"])
        if "simulations" not in header["progress"]:
            rows = with_simulations(self._folder.read_metrics()[: self.progress.iteration])
            self.progress.simulations = rows[-1]["simulations"] if rows else 0
        self.rng.bit_generator.state = header["generator"]
        pieces = self._store.samples(self._sample_dtype, self.game, self.config.knowledge)
        self.replay.restore(header["window"][1], pieces)
        if not len(self.replay):  # its files were lost
            self.progress.steps_owed = 0
        self._folder.check_checkpoints(header["checkpoints"], self.config.saving.max_checkpoints)
