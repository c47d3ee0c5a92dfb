"""Everything that a run in progress consists of, and how it is saved and restored."""

import time
from dataclasses import asdict

import numpy as np
import psutil

from agents.network.checkpoint import Checkpoint
from agents.network.cost import cost_of
from agents.runtime.archive import Arrays
from training.config import Config
from training.config.files import keys_of
from training.config.schema import SELF
from training.learning.games import Games, stored_games
from training.learning.learner import Learner, Losses
from training.learning.replay import ReplayBuffer
from training.learning.samples import Samples, stored_samples
from training.play.selfplay import SelfPlay
from training.play.worker import Played, combine
from training.runs.folder import RunFolder
from training.runs.metrics import Row
from training.runs.migrations import with_simulations
from training.runs.progress import Progress
from training.runs.saved_state import Snapshot, StateStore, prefixed, under

_SHORTEST_STRETCH = 0.05  # seconds
_PASSES_A_STEP = 3  # a backward pass counts as two forward ones


class TrainingState:
    def __init__(
        self,
        config: Config,
        folder: RunFolder,
        store: StateStore,
        selfplay: SelfPlay,
        learner: Learner,
    ) -> None:
        self.config, self.selfplay, self.learner = config, selfplay, learner
        self.replay, self.progress, self._game = (
            ReplayBuffer(config),
            Progress(),
            config.game.load(),
        )
        self.played = combine(self._game)  # in the iteration under way
        self.replay.add(self.played.games)  # which compiles it, before the clock starts
        self._unsaved: list[Games] = []  # of the iterations since the last save
        self._folder, self._store, self._cost = folder, store, cost_of(config.network)
        self._next_save, self._positions = 0.0, 0

    @property
    def moves_owed(self) -> int:
        return self.config.selfplay.moves_per_iteration - self.played.moves

    @property
    def steps_owed(self) -> int:
        return max(0, self.progress.steps_owed - len(self.progress.losses))

    def note_step(self, losses: Losses) -> None:
        self.progress.losses.append(losses)
        self.progress.trained += self.config.learning.batch_size

    def note_games(self, played: Played) -> None:
        self.played = combine(self._game, [self.played, played])
        self.progress.read_clocks()

    @property
    def iteration_is_complete(self) -> bool:
        all_done = self.moves_owed <= 0 and not self.steps_owed
        return all_done or self.progress.seconds_left(self.config) <= 0

    def end_iteration(self) -> Row | None:
        """Its metrics. One in which nothing was learned has none, and no number."""
        learning, progress, row = self.config.learning, self.progress, None
        self._unsaved.append(self.played.games)
        progress.games += len(self.played.games)
        progress.simulations += self.played.simulations
        progress.evaluations += self.played.evaluations
        if progress.losses:
            progress.iteration += 1
            row = self._metrics()
        new_positions, self._positions = self.replay.end - self._positions, self.replay.end
        steps = max(1, round(new_positions * learning.reuse / learning.batch_size))
        progress.steps_owed = steps if len(self.replay) else 0
        progress.losses, progress.started_at = [], progress.seconds
        self.played, self.selfplay.pool.waited = combine(self._game), 0.0
        return row

    def next_pause(self) -> float:
        """When to look up from the work, to save or to finish."""
        now = time.perf_counter()
        end = now + self.progress.seconds_left(self.config)
        return max(min(self._next_save, end), now + _SHORTEST_STRETCH)

    @property
    def save_is_due(self) -> bool:
        return time.perf_counter() >= self._next_save

    def _metrics(self) -> Row:
        progress, games, pool = self.progress, self.played.games.headers, self.selfplay.pool
        passes = progress.evaluations + _PASSES_A_STEP * progress.trained
        seconds = max(progress.seconds - progress.started_at, 1e-6)  # a coarse clock may show 0
        row: Row = {
            "iteration": progress.iteration,
            "seconds": progress.seconds,
            "cpu_seconds": progress.cpu_seconds,
            "games": progress.games,
            "simulations": progress.simulations,
            "evaluations": progress.evaluations,
            "flops": self._cost.flops * passes,
            "parameters": self._cost.parameters,
            "positions": self.replay.end,
            "steps": self.learner.steps,
            "simulations_per_second": self.played.simulations / seconds,
            "games_per_second": len(games) / seconds,
            **progress.mean_losses(),
            "learning_rate": self.learner.learning_rate(progress.share_done(self.config)),
            "workers": pool.size,
            "waiting_share": pool.waited / seconds,
            "memory_mb": psutil.Process().memory_info().rss // 2**20,
        }
        if len(games):
            row["game_length"] = float(games["length"].mean())
            row["first_player_score"] = float(games["result"].mean() + 1) / 2
        opponents = np.array(self.config.selfplay.opponents)
        names = opponents[games["opponent"] % len(opponents)]
        for name in sorted(set(names.tolist()) - {SELF}):
            own = games[names == name]
            results = np.where(own["seat"] == 1, -own["result"], own["result"])
            row[f"score_against_{name}"] = float(results.mean() + 1) / 2
        return {k: float(f"{v:.7g}") if isinstance(v, float) else v for k, v in row.items()}

    def checkpoint(self) -> Checkpoint:
        progress = self.progress
        trained = {
            "iteration": progress.iteration,
            "seconds": round(progress.seconds, 1),
            "games": progress.games,
        }
        return Checkpoint(
            self.config.network, self.selfplay.weights, self.config.knowledge, trained
        )

    def save_checkpoint(self) -> None:
        limit = self.config.saving.max_checkpoints
        self._folder.add_checkpoint(self.progress.iteration, self.checkpoint(), limit)

    def save(self) -> None:
        self.save_checkpoint()
        selfplay = self.selfplay.state()
        arrays = (
            selfplay.arrays
            | prefixed("learner", self.learner.state())
            | prefixed("finished", self.played.games.to_arrays())
        )
        header = selfplay.header | {
            "config": keys_of(self.config),
            "request": vars(self.config.request),
            "rules": self._game.fingerprint,
            "progress": asdict(self.progress),
            "generator": self.replay.rng.bit_generator.state,
            "harvest": list(self.played[1:]),
            "checkpoints": list(self._folder.checkpoints()),
        }
        games, window = (
            Games.joined(self._game, self._unsaved),
            (self.replay.start, self.replay.end),
        )
        self._store.save(Snapshot(arrays, header), games.to_arrays(), window)
        self._unsaved = []
        self._next_save = time.perf_counter() + self.config.saving.every_seconds

    def restore(self, snapshot: Snapshot) -> None:
        arrays, header = snapshot
        self.learner.restore(under("learner", arrays))
        self.selfplay.restore(snapshot)
        finished = stored_games(self._game, under("finished", arrays))
        self.played = Played(finished, *header["harvest"])
        progress = self.progress = Progress(**header["progress"])
        if "simulations" not in header["progress"]:
            rows = with_simulations(self._folder.read_metrics()[: progress.iteration])
            progress.simulations = rows[-1]["simulations"] if rows else 0
        if "evaluations" not in header["progress"]:  # earlier releases counted neither
            progress.evaluations = progress.simulations
            progress.trained = self.learner.steps * header["config"]["learning.batch_size"]
        self.replay.rng.bit_generator.state = header["generator"]
        start, self._positions = header["window"]
        pieces = map(self._samples_in, self._store.pieces(newest_first=True))
        self.replay.restore(start, self._positions, pieces)
        if not len(self.replay):  # its files were lost
            progress.steps_owed = 0
        self._folder.check_checkpoints(header["checkpoints"], self.config.saving.max_checkpoints)

    def _samples_in(self, piece: Arrays) -> Samples:
        if fields := under("samples", piece):
            return stored_samples(self._game, fields, self.config.knowledge)
        return self.replay.samples_from(stored_games(self._game, piece))
