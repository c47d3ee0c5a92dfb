"""One side of `release.py`, run in a checkout. It reads a job's name, and prints its result."""

import json
import random
import sys
from pathlib import Path

import numpy as np
import torch

import agents
from agents.classic import Solver
from agents.network.evaluators import make_evaluator
from agents.search import MCTS, SearchSettings, discs_of
from agents.search.settings import match_settings
from stackers_env import Board
from training.config.files import make_config
from training.learning.learner import Learner
from training.learning.samples import make_batch, samples_from
from training.play.worker import Worker

# The defaults differ between releases, so every key that affects speed is named.
KEYS = {"search.simulations": 64, "search.considered": 8, "selfplay.parallel_games": 128}
KEYS |= {"workers": 1}
BATCH, STEPS = 512, 5
TACTICAL = agents.load("tactical")
SEARCHES = {
    "Gumbel, 64 simulations": SearchSettings(64, gumbel=True),
    "As in a match, 200 simulations": match_settings(200, True),
}


def position(plies: int, rng: random.Random) -> Board:
    board = Board()
    while len(board.moves) < plies:
        board = board.play(TACTICAL.choose_pegs([board], [rng.randrange(2**32)])[0])
        board = Board() if board.is_over else board
    return board


class Side:
    def __init__(self, network: Path) -> None:
        checkpoint = agents.load(network).checkpoint
        config = make_config(KEYS | {f"network.{key}": value for key, value in checkpoint.config})
        self._evaluator = make_evaluator(config.network, checkpoint.weights)
        self._rng, worker = np.random.default_rng(0), Worker(config, np.random.default_rng(0))
        self._play_move = lambda: worker.play_move([self._evaluator], lambda: False)
        games = [self._play_move().games for _ in range(100)]
        self._learner, game = Learner(config), config.game.load()
        self._samples = samples_from(game, games[0].joined(game, games), 0.9, True)
        self._batch = lambda *drawn: make_batch(game, *drawn)
        self._learner.start_from(checkpoint.weights)  # fresh weights leave far more units active
        rng = random.Random(0)
        self._endings = [position(30, rng) for _ in range(20)]

    def visits(self) -> dict[str, list[list[int]]]:
        rng, found = random.Random(0), {}
        discs = discs_of([position(rng.randrange(30), rng) for _ in range(256)])
        noise = np.random.default_rng(0).gumbel(size=(len(discs), 16)).astype(np.float32)
        for name, settings in SEARCHES.items():
            search = MCTS(settings)
            search.run(self._evaluator, discs, noise)
            found[name] = search.forest.nodes[:, 0]["visits"].tolist()
        return found

    def play(self) -> int:
        return self._play_move().simulations

    def solve(self) -> int:
        solver = Solver()  # a new one, which remembers none of them
        return 60 * len([solver.value(board) for board in self._endings])  # for a rate a minute

    def learn(self) -> int:
        for _ in range(STEPS):
            drawn = self._samples.take(self._rng.integers(len(self._samples), size=BATCH))
            self._learner.step(self._batch(drawn, self._rng.integers(8, size=BATCH)), 1.0)
        return STEPS * BATCH


if __name__ == "__main__":
    torch.set_num_threads(1)
    side = Side(Path(sys.argv[1]))
    for job in sys.stdin:
        print(json.dumps(getattr(side, job.strip())()), flush=True)
