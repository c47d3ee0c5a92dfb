"""What `compiled.batch` does for the vector environment, in plain Python and for any game."""

import random
from typing import Any

import numpy as np

from stackers_env.baselines import sensible_pegs
from stackers_env.board import Board
from stackers_env.compiled.batch import BOTH_SEATS, RANDOM_SEAT, Flags, Games, Pegs
from stackers_env.geometry import Game
from stackers_env.layouts import Array
from stackers_env.observations import views_of

_GAME = np.dtype(
    [
        ("board", "O"),
        ("seed", "u8"),
        *[(name, "i2") for name in ("length", "seat", "steps", "reward")],
        *[(name, "?") for name in ("is_over", "is_truncated")],
    ]
)


def _choose(game: Any, options: Any) -> int:
    """Advances the game's own seed."""
    rng = random.Random(int(game["seed"]))
    game["seed"] = rng.getrandbits(64)
    return int(rng.choice(options))


def _drop(game: Any, peg: int) -> None:
    board = game["board"] = game["board"].play(peg)
    game["length"], game["is_over"] = len(board.moves), board.is_over
    game["reward"] = 0 if board.winner is None else 1 if board.winner == game["seat"] else -1


class PlainBatch:
    def __init__(self, game: Game) -> None:
        self._start = Board(game)

    def new_games(self, size: int) -> Games:
        games = np.zeros(size, _GAME)
        games["board"] = self._start
        return games

    def boards(self, games: Games) -> list[Board]:
        return list(games["board"])

    def set_up(self, games: Games, which: Flags, board: Board) -> None:
        games["board"][which], games["length"][which] = board, len(board.moves)

    def restart(self, games: Games, which: Flags, seat: int) -> None:
        self.set_up(games, which, self._start)
        for name in ("steps", "reward", "is_over", "is_truncated"):
            games[name][which] = 0
        for index in np.flatnonzero(which):
            fixed = 0 if seat == BOTH_SEATS else seat
            games["seat"][index] = _choose(games[index], (0, 1)) if seat == RANDOM_SEAT else fixed

    def first_bad_action(self, games: Games, actions: Pegs, allow_full: bool) -> int:
        for index in np.flatnonzero(~(games["is_over"] | games["is_truncated"])).tolist():
            board = games["board"][index]
            if actions[index] not in (range(board.game.pegs) if allow_full else board.legal_moves):
                return int(index)
        return -1

    def play_actions(self, games: Games, actions: Pegs, seat: int) -> None:
        done = games["is_over"] | games["is_truncated"]
        for index in np.flatnonzero(~done):
            game, peg = games[index], int(actions[index])
            game["steps"] += 1
            if peg in game["board"].legal_moves:
                _drop(game, peg)
                game["seat"] ^= seat == BOTH_SEATS
            else:
                game["is_over"], game["reward"] = True, -1
        self.restart(games, done, seat)

    def reply_as_baseline(self, games: Games, tactical: bool) -> None:
        for index in np.flatnonzero(~games["is_over"] & (games["length"] % 2 != games["seat"])):
            game, board = games[index], games["board"][index]
            _drop(game, _choose(game, sensible_pegs(board) if tactical else board.legal_moves))

    def reply_with(self, games: Games, indices: Pegs, pegs: Pegs) -> None:
        for index, peg in zip(indices, pegs.tolist(), strict=True):
            _drop(games[index], peg)

    def observe(self, games: Games, observations: Array, masks: Array) -> None:
        observations[:] = views_of(games["board"], games["seat"].tolist(), self._start.game)
        masks[:] = 0
        for row in np.flatnonzero(~games["is_over"]):
            masks[row, list(games["board"][row].legal_moves)] = 1
