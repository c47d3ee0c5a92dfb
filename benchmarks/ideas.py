"""Two other things to learn, each as a loop that plays the plain loop after equal time."""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from torch import Tensor

import agents
import training
from agents.network.int8.sparse import compile_network
from agents.runtime.commands import run
from benchmarks.scores import show
from training import Batch
from training.learning.samples import outcome_of
from training.play.worker import Played, Worker, combine


class Plain:
    """The trainer's loop, on one thread."""

    def __init__(self, keys: dict[str, Any]) -> None:
        self.config = config = training.fit_config("quick", keys)
        self.game, self.rng = config.game.load(), np.random.default_rng(config.seed)
        self.learner, self.replay = training.Learner(config), training.ReplayBuffer(config)
        self.worker = Worker(config, self.rng)
        self.network = compile_network(config.network, self.learner.weights())

    def play_move(self) -> Played:
        return self.worker.play_move([self.network])

    def learn(self, batch: Batch, progress: float) -> None:
        self.learner.step(batch, progress)

    def iterate(self, progress: float) -> int:
        """Returns the number of games that ended."""
        selfplay, learning = self.config.selfplay, self.config.learning
        turns = selfplay.moves_per_iteration // selfplay.parallel_games
        games = combine(self.game, [self.play_move() for _ in range(turns)]).games
        for _ in range(round(len(self.replay.add(games)) * learning.reuse / learning.batch_size)):
            self.learn(self.replay.sample(), progress)
        newest = compile_network(self.config.network, self.learner.weights())
        self.network = self.network.with_weights_of(newest)
        return len(games)


class InnerNodes(Plain):
    """Tree learning, as in Athénan: each batch also has values of the searches' inner nodes."""

    LEAST_VISITS, SHARE = 3, 0.5

    def iterate(self, progress: float) -> int:
        self.found: list[tuple[Any, Any]] = []
        return super().iterate(progress)

    def play_move(self) -> Played:
        played = super().play_move()
        forest: Any = self.worker.search.forest
        index = np.arange(forest.nodes.shape[1])
        is_inner = (index > 0) & (index < forest.states["size"][:, None])
        is_inner &= forest.nodes["visit_count"] >= self.LEAST_VISITS
        total, visits, proved = (
            forest.nodes[name][is_inner] for name in ("value_sum", "visit_count", "proved")
        )
        values = np.where(proved, proved - 2, total / visits).clip(-1, 1)
        self.found.append((forest.positions[is_inner, :2], values))  # the discs come first
        return played

    def learn(self, batch: Batch, progress: float) -> None:
        if len(self.found) > 1:
            positions, values = map(np.concatenate, zip(*self.found, strict=True))
            self.found = [(positions, values)]
        [(positions, values)] = self.found
        rows = self.rng.integers(len(values), size=int(self.SHARE * len(batch)))
        both = np.concatenate([batch.positions, positions[rows]])
        no_moves = (0, len(rows)), (0, 0)
        mixed = Batch(
            partial(self.game.observations, both),
            np.pad(batch.allowed, no_moves),
            np.pad(batch.policy, no_moves),
            np.concatenate([batch.outcome, outcome_of(values[rows], np.zeros(len(rows)))]),
            positions=both,
        )
        self.learner.step(mixed, progress)


def action_value_loss(outputs: Sequence[Tensor], batch: Batch) -> dict[str, Tensor]:
    """The policy head gives each move's value, and the move played learns the lambda return."""
    win, _, loss = batch.outcome.unbind(1)
    played = action_values(outputs).gather(1, batch.move[:, None]).squeeze(1)
    return {"action_value_loss": (played - (win - loss)).square().mean()}


def action_values(outputs: Sequence[Tensor]) -> Tensor:
    return (outputs[0] + outputs[1][:, :1]).tanh()  # the second term is shared by all moves


class ActionValues(Plain):
    """No search, as in KLENT: a second network's action values improve the policy that played."""

    ENTROPY, INERTIA = 0.03, 0.1  # the paper's alpha and beta

    def __init__(self, keys: dict[str, Any]) -> None:
        keys = keys | {"search.simulations": 0, "learning.result_weight": 0.88}
        super().__init__(keys | {"learning.window_share": 0.05})
        critic = training.fit_config("quick", keys | {"learning.loss": action_value_loss})
        self.critic = training.Learner(critic)

    def learn(self, batch: Batch, progress: float) -> None:
        self.critic.step(batch, progress)
        values = action_values(self.critic.outputs).numpy()
        prior = np.log(batch.policy + 1 / 510)  # a stored policy is rounded to 255ths
        improved = batch.allowed * np.exp(
            (values + self.INERTIA * prior) / (self.ENTROPY + self.INERTIA)
        )
        batch.policy = improved / improved.sum(1, keepdims=True)
        self.learner.step(batch, progress)


def train(kind: type[Plain], seed: int, minutes: float, folder: str) -> tuple[Path, int]:
    """Returns the network, and how many games it took."""
    loop = kind({"seed": seed, "workers": 1, "device": "cpu"})
    games = loop.iterate(0.0)  # compiling is not timed
    start = time.perf_counter()
    while (progress := (time.perf_counter() - start) / 60 / minutes) < 1:
        games += loop.iterate(progress)
    return agents.save(loop.learner.module(), f"{folder}/{kind.__name__}-{seed}.safetensors"), games


def main(minutes: float = 2, seeds: int = 2, games: int = 1600, workers: int = 2) -> None:
    """Each loop trains for MINUTES on one core, and plays the plain loop of its seed."""
    trials = [(kind, seed) for kind in (Plain, InnerNodes, ActionValues) for seed in range(seeds)]
    with TemporaryDirectory() as folder:
        jobs = (delayed(train)(*trial, minutes, folder) for trial in trials)
        results = dict(zip(trials, Parallel(workers)(jobs), strict=True))
        for (kind, seed), (path, played) in results.items():
            print(f"{kind.__name__}, seed {seed}: {played:,} games")
            if kind is not Plain:
                a, b = (f"{p},sims=100,solve=off" for p in (path, results[Plain, seed][0]))
                show("against the plain loop", training.match(a, b, games))


if __name__ == "__main__":
    run(main)
