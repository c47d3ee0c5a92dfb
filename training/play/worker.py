"""Self-play: a few hundred games that advance together, one move at a time."""

import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.search import MCTS
from agents.search.evaluator import Evaluator
from stackers_env.board import Board
from stackers_env.compiled.bits import NONE, has, lowest
from stackers_env.compiled.jit import kernel
from stackers_env.compiled.rules import Discs, Position, discs_of, landing, play, position_of
from stackers_env.geometry import CELLS, PEGS
from training.config.schema import Config
from training.learning.targets import GAME, POLICY_STEPS, Games

_NO_GAME = np.zeros((), GAME)


class Played(NamedTuple):
    """What some self-play produced."""

    games: Games  # those that ended
    moves: int
    simulations: int


def combine(parts: list[Played]) -> Played:
    return Played(
        np.concatenate([np.zeros(0, GAME), *(played.games for played in parts)], dtype=GAME),
        sum(played.moves for played in parts),
        sum(played.simulations for played in parts),
    )


PackedGames = tuple[bytes, int, int]


def pack_games(played: Played) -> PackedGames:
    return zlib.compress(played.games.tobytes(), level=1), played.moves, played.simulations


def unpack_games(packed: PackedGames) -> Played:
    games, moves, simulations = packed
    return Played(np.frombuffer(zlib.decompress(games), GAME), moves, simulations)


@kernel
def _record_moves(
    games: Games, discs: Discs, results: NDArray[np.void], ended: NDArray[np.bool_]
) -> None:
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
        ended[slot] = game.result != 0 or game.length == CELLS
        after = play(position, cell)
        discs[slot, 0], discs[slot, 1] = after.me, after.you


@kernel
def _play_opening(games: Games, discs: Discs, slot: int, pegs: NDArray[np.int64]) -> None:
    """Play those of `pegs` that are legal and do not end the game."""
    game, position = games[slot], Position(NONE, NONE, NONE, NONE)
    for index in range(len(pegs)):
        cell = landing(position, pegs[index]) & ~position.my_wins
        if cell:
            position = play(position, lowest(cell))
            game.moves[game.length] = pegs[index]
            game.length += 1
    game.opening = game.length
    discs[slot, 0], discs[slot, 1] = position.me, position.you


class Worker:
    """Between moves, its whole state is `games` and `rng`."""

    def __init__(self, config: Config, rng: np.random.Generator) -> None:
        self.config = config
        self.rng = rng
        self._search = MCTS(config.search_settings())
        self.games: Games = np.zeros(config.selfplay.parallel_games, GAME)
        self._discs = np.zeros((len(self.games), 2), np.uint64)
        for slot in range(len(self.games)):
            self._start_game(slot)

    def take_over(self, games: Games) -> None:
        """Carry on with games that were saved in progress."""
        self.games = games.copy()
        self._discs = discs_of([Board.from_moves(g["moves"][: g["length"]]) for g in games])

    def play_move(self, evaluator: Evaluator, should_stop: Callable[[], bool]) -> Played:
        """Make one move in every game. If told to stop, leave everything as it was."""
        rng_before = self.rng.bit_generator.state
        results = self._search.run(evaluator, self._discs, self._noise(), should_stop)
        if should_stop():
            self.rng.bit_generator.state = rng_before
            return combine([])
        if not self._search.settings.gumbel:
            self._sample_early_moves(results)
        ended = np.zeros(len(self.games), np.bool_)
        _record_moves(self.games, self._discs, results, ended)
        finished = self.games[ended]
        for slot in np.flatnonzero(ended).tolist():
            self._start_game(slot)
        return Played(finished, len(self.games), int(results["simulations"].sum()))

    def _noise(self) -> NDArray[np.float32]:
        shape = (len(self.games), PEGS)
        if self._search.settings.gumbel:
            return self.rng.gumbel(size=shape).astype(np.float32)
        return self.rng.standard_gamma(self.config.search.dirichlet_alpha, shape, np.float32)

    def _sample_early_moves(self, results: NDArray[np.void]) -> None:
        """PUCT explores by playing early moves in proportion to their visits."""
        early = (self.games["length"] < self.config.search.sampled_moves) & ~results["proved"]
        policy = results["policy"][early]
        results["peg"][early] = (policy / self.rng.exponential(size=policy.shape)).argmax(axis=1)

    def _start_game(self, slot: int) -> None:
        length = self.rng.integers(self.config.selfplay.random_opening_moves + 1)
        self.games[slot] = _NO_GAME
        _play_opening(self.games, self._discs, slot, self.rng.integers(PEGS, size=length))
