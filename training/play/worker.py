"""Self-play of any game: a few hundred games that advance together, one move at a time."""

import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agents.search.backends import new_search
from agents.search.evaluator import Evaluator, Floats
from agents.search.result import SearchResult
from stackers_env.errors import InputError
from stackers_env.games.boards import board_game
from stackers_env.games.interface import Array, Integers
from training.config.schema import Config
from training.learning.samples import POLICY_STEPS, Games, game_dtype


class Played(NamedTuple):
    """What some self-play produced."""

    games: Games  # those that ended
    moves: int
    simulations: int


def combine(parts: list[Played], dtype: np.dtype[np.void]) -> Played:
    return Played(
        np.concatenate([np.zeros(0, dtype), *(played.games for played in parts)], dtype=dtype),
        sum(played.moves for played in parts),
        sum(played.simulations for played in parts),
    )


PackedGames = tuple[bytes, int, int]


def pack_games(played: Played) -> PackedGames:
    return zlib.compress(played.games.tobytes(), level=1), played.moves, played.simulations


def unpack_games(packed: PackedGames, dtype: np.dtype[np.void]) -> Played:
    games, moves, simulations = packed
    return Played(np.frombuffer(zlib.decompress(games), dtype), moves, simulations)


class Worker:
    """Between moves, its whole state is `games` and `rng`."""

    def __init__(
        self, config: Config, rng: np.random.Generator, games: Games | None = None
    ) -> None:
        """It carries on with `games` that were in progress, or else starts new ones."""
        self.config, self.rng, self._game = config, rng, config.game.load()
        select = config.search.select if config.is_plain else None
        self._search = new_search(config.search_settings(), self._game, select)
        if games is None:
            self.games: Games = np.zeros(config.selfplay.parallel_games, game_dtype(self._game))
            self.positions = self._game.starts(len(self.games))
            self._start_games(np.arange(len(self.games)))
        else:
            self.take_over(games)

    def __reduce__(self) -> tuple[object, ...]:
        return Worker, (self.config, self.rng, self.games)  # a user's states may not pickle

    def take_over(self, games: Games) -> None:
        self.games = games.copy()
        self.positions = self._game.replay(games["moves"], games["length"])[1]

    def play_move(self, evaluator: Evaluator, should_stop: Callable[[], bool]) -> Played:
        """Make one move in every game. If told to stop, leave everything as it was."""
        rng_before = self.rng.bit_generator.state
        results = self._search.run(evaluator, self.positions, self._noise(), should_stop)
        if should_stop():
            self.rng.bit_generator.state = rng_before
            return Played(self.games[:0], 0, 0)
        if self.config.search.root == "puct":
            self._sample_early_moves(results)
        ended = self._record(results)
        finished = self.games.take(ended)
        self._start_games(ended)
        return Played(finished, len(self.games), int(results["simulations"].sum()))

    def _noise(self) -> Floats:
        shape = len(self.games), self._game.actions
        if self.config.search.root == "gumbel":
            return self.rng.gumbel(size=shape).astype(np.float32)
        return self.rng.standard_gamma(self.config.search.dirichlet_alpha, shape, np.float32)

    def _sample_early_moves(self, results: SearchResult) -> None:
        """PUCT explores by playing early moves in proportion to their visits."""
        early = (self.games["length"] < self.config.search.sampled_moves) & ~results["proved"]
        policy = results["policy"][early]
        results["peg"][early] = (policy / self.rng.exponential(size=policy.shape)).argmax(axis=1)

    def _record(self, results: SearchResult) -> Integers:
        """Play the moves, and return the slots whose games have ended."""
        games = self.games
        at = np.arange(len(games)), games["length"].astype(np.intp)
        games["moves"][at] = results["peg"]
        games["policy"][at] = results["policy"] * POLICY_STEPS + 0.5
        games["value"][at], games["proved"][at] = results["value"], results["proved"]
        games["length"] += 1
        self.positions, is_over, games["result"] = self._game.step(self.positions, results["peg"])
        if (~is_over & (games["length"] == self._game.most_moves)).any():
            raise InputError(f"a game of {self._game} has gone on past its most_moves")
        return np.flatnonzero(is_over)

    def _start_games(self, slots: Integers) -> None:
        """Each begins with some random moves, from which nothing is learned."""
        game, selfplay = self._game, self.config.selfplay
        most = min(selfplay.random_opening_moves, game.most_moves - 1)
        self._set_up(slots, *game.random_openings(len(slots), most, self.rng))
        if selfplay.midgame_share and game.board:
            chosen = slots[self.rng.random(len(slots)) < selfplay.midgame_share]
            self._set_up(chosen, *board_game(game.board).random_midgames(len(chosen), self.rng))

    def _set_up(self, slots: Integers, moves: Array, lengths: Array) -> None:
        games = np.zeros(len(slots), self.games.dtype)
        games["moves"][:, : moves.shape[1]] = moves
        games["length"] = games["opening"] = lengths
        self.games[slots], self.positions[slots] = games, self._game.replay(moves, lengths)[1]
