"""Self-play: a few hundred games that advance together, one move at a time."""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.search import MCTS
from agents.search.evaluator import Evaluator, Floats
from agents.search.result import SearchResult
from stackers_env.board import Board
from stackers_env.compiled.bits import has, lowest
from stackers_env.compiled.jit import kernel
from stackers_env.compiled.rules import Discs, discs_of, landing, play, position_of
from stackers_env.geometry import CELLS, PEGS
from training.config.schema import Config
from training.learning.targets import GAME, POLICY_STEPS, Games
from training.play.openings import Integers, start_games


class Played(NamedTuple):
    """What some self-play produced."""

    games: Games  # those that ended
    moves: int
    simulations: int


def combine(parts: list[Played]) -> Played:
    games = [played.games for played in parts if len(played.games)] or [np.zeros(0, GAME)]
    return Played(
        np.concatenate(games, dtype=games[0].dtype),
        sum(played.moves for played in parts),
        sum(played.simulations for played in parts),
    )


PackedGames = tuple[bytes, int, int]


def pack_games(played: Played) -> PackedGames:
    return zlib.compress(played.games.tobytes(), level=1), played.moves, played.simulations


def unpack_games(packed: PackedGames, dtype: np.dtype[np.void] = GAME) -> Played:
    games, moves, simulations = packed
    return Played(np.frombuffer(zlib.decompress(games), dtype), moves, simulations)


@kernel
def _record_moves(
    games: Games, discs: Discs, results: NDArray[np.void], ended: Integers
) -> tuple[int, int]:
    """Lists the games that `ended`. Returns their number, and that of all the simulations."""
    endings = simulations = 0
    for slot in range(len(games)):
        game, result = games[slot], results[slot]
        ply = game.length
        game.moves[ply] = result.peg
        game.value[ply], game.proved[ply] = result.value, result.proved
        for peg in range(PEGS):
            game.policy[ply, peg] = int(result.policy[peg] * POLICY_STEPS + 0.5)
        game.length += 1

        position = position_of(discs[slot, 0], discs[slot, 1])
        cell = lowest(landing(position, result.peg))
        if has(position.my_wins, cell):
            game.result = -1 if ply % 2 else 1
        ended[endings] = slot
        endings += game.result != 0 or game.length == CELLS
        simulations += result.simulations
        after = play(position, cell)
        discs[slot, 0], discs[slot, 1] = after.me, after.you
    return endings, simulations


class BaseWorker(ABC):
    """Between moves, its whole state is `games` and `rng`."""

    def __init__(self, config: Config, rng: np.random.Generator, dtype: np.dtype[np.void]) -> None:
        self.config, self.rng = config, rng
        self.games: Games = np.zeros(config.selfplay.parallel_games, dtype)

    def play_move(self, evaluator: Evaluator, should_stop: Callable[[], bool]) -> Played:
        """Make one move in every game. If told to stop, leave everything as it was."""
        rng_before = self.rng.bit_generator.state
        results = self._search(evaluator, self._noise(), should_stop)
        if should_stop():
            self.rng.bit_generator.state = rng_before
            return combine([])
        if self.config.search.root == "puct":
            self._sample_early_moves(results)
        ended, simulations = self._record(results)
        finished = self.games.take(ended)
        self._start_games(ended)
        return Played(finished, len(self.games), simulations)

    def _noise(self) -> Floats:
        shape = self.games["policy"].shape[::2]
        if self.config.search.root == "gumbel":
            return self.rng.gumbel(size=shape).astype(np.float32)
        return self.rng.standard_gamma(self.config.search.dirichlet_alpha, shape, np.float32)

    def _sample_early_moves(self, results: SearchResult) -> None:
        """PUCT explores by playing early moves in proportion to their visits."""
        early = (self.games["length"] < self.config.search.sampled_moves) & ~results["proved"]
        policy = results["policy"][early]
        results["peg"][early] = (policy / self.rng.exponential(size=policy.shape)).argmax(axis=1)

    @property
    @abstractmethod
    def positions(self) -> NDArray[Any]:
        """Of its games, as `GameConfig.positions` gives them."""

    @abstractmethod
    def take_over(self, games: Games) -> None:
        """Carry on with games that were saved in progress."""

    @abstractmethod
    def _search(
        self, evaluator: Evaluator, noise: Floats, should_stop: Callable[[], bool]
    ) -> SearchResult: ...

    @abstractmethod
    def _record(self, results: SearchResult) -> tuple[Integers, int]:
        """Play the moves. Returns the slots whose games have ended, and the simulations spent."""

    @abstractmethod
    def _start_games(self, slots: Integers) -> None: ...


class Worker(BaseWorker):
    """Plays Stackers with the compiled search."""

    def __init__(self, config: Config, rng: np.random.Generator) -> None:
        super().__init__(config, rng, GAME)
        self._mcts = MCTS(config.search_settings())
        self.discs = np.zeros((len(self.games), 2), np.uint64)
        self._start_games(np.arange(len(self.games)))

    @property
    def positions(self) -> Discs:
        return self.discs

    def take_over(self, games: Games) -> None:
        self.games = games.copy()
        self.discs = discs_of([Board.from_moves(g["moves"][: g["length"]]) for g in games])

    def _search(
        self, evaluator: Evaluator, noise: Floats, should_stop: Callable[[], bool]
    ) -> SearchResult:
        return self._mcts.run(evaluator, self.discs, noise, should_stop)

    def _record(self, results: SearchResult) -> tuple[Integers, int]:
        ended = np.empty(len(self.games), np.int64)
        endings, simulations = _record_moves(self.games, self.discs, results, ended)
        return ended[:endings], simulations

    def _start_games(self, slots: Integers) -> None:
        start_games(self.games, self.discs, slots, self.config.selfplay, self.rng)
