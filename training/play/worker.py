"""Self-play: a few hundred games that advance together, one move at a time."""

import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.search import MCTS
from agents.search.evaluator import Evaluator
from stackers_env.board import Board
from stackers_env.compiled.bits import has, lowest
from stackers_env.compiled.jit import kernel
from stackers_env.compiled.rules import Discs, discs_of, landing, play, position_of
from stackers_env.geometry import CELLS, PEGS
from training.config.files import changed
from training.config.schema import Config
from training.learning.targets import GAME, POLICY_STEPS, Games
from training.play.openings import Integers, start_games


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


class Worker:
    """Between moves, its whole state is `games` and `rng`."""

    def __init__(self, config: Config, rng: np.random.Generator) -> None:
        self.config = config
        self.rng = rng
        self._search = MCTS(config.search_settings())
        self.games: Games = np.zeros(config.selfplay.parallel_games, GAME)
        self.discs = np.zeros((len(self.games), 2), np.uint64)
        self._start_games(np.arange(len(self.games)))

    def take_over(self, games: Games) -> None:
        """Carry on with games that were saved in progress."""
        self.games = games.copy()
        self.discs = discs_of([Board.from_moves(g["moves"][: g["length"]]) for g in games])

    def play_move(self, evaluator: Evaluator, should_stop: Callable[[], bool]) -> Played:
        """Make one move in every game. If told to stop, leave everything as it was."""
        rng_before = self.rng.bit_generator.state
        results = self._search.run(evaluator, self.discs, self._noise(), should_stop)
        if should_stop():
            self.rng.bit_generator.state = rng_before
            return combine([])
        if not self._search.settings.gumbel:
            self._sample_early_moves(results)
        ended = np.empty(len(self.games), np.int64)
        endings, simulations = _record_moves(self.games, self.discs, results, ended)
        finished = self.games.take(ended[:endings])
        self._start_games(ended[:endings])
        return Played(finished, len(self.games), simulations)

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

    def _start_games(self, slots: Integers) -> None:
        start_games(self.games, self.discs, slots, self.config.selfplay, self.rng)


def warm_up(config: Config, evaluator: Evaluator) -> None:
    """Call each kernel once, so that compiling is not counted as training time."""
    tiny = changed(config, {"selfplay.parallel_games": 1, "search.simulations": 1})
    Worker(tiny, np.random.default_rng(0)).play_move(evaluator, lambda: False)
