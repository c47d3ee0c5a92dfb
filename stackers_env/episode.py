"""A game in progress, as the PettingZoo and the Gymnasium environment both see it."""

from typing import Any

import numpy as np

from stackers_env.board import Board
from stackers_env.errors import InputError
from stackers_env.files import unfinished_board
from stackers_env.geometry import STACKERS, Game
from stackers_env.notation import parse_peg
from stackers_env.observations import Array, Encoding, check_choice


def starting_board(options: dict[str, Any] | None, game: Game = STACKERS) -> Board:
    moves = (options or {}).get("moves")
    return Board(game) if moves is None else unfinished_board(Board.from_moves(moves, game))


def peg_of(action: Any, game: Game = STACKERS) -> int:
    if isinstance(action, str):
        raise InputError(
            f"{action!r:.40} is not an action: use an integer from 0 to {game.pegs - 1}"
        )
    return parse_peg(action, game)


def forfeits(illegal: str) -> bool:
    check_choice("illegal", illegal, ("forfeit", "raise"))
    return illegal == "forfeit"


class Episode:
    """Keeps both players' observations up to date, so that observing is just a copy."""

    def __init__(self, encoding: Encoding, illegal: str) -> None:
        self._forfeits = forfeits(illegal)
        self._encoding, self._pegs, self._cells = encoding, encoding.game.pegs, encoding.game.cells
        # Where each index of the flat layout is in this one.
        self._places = encoding.arrange(np.arange(2 * self._cells)).ravel().argsort().tolist()
        self.start(Board(encoding.game))

    def start(self, board: Board) -> None:
        self.board = Board(board.game)
        self.winner: int | None = None
        self.is_over = False
        self._views = [np.zeros(2 * self._cells, self._encoding.dtype) for _ in range(2)]
        self._open_pegs = np.ones(self._pegs, np.int8)
        self._next_cells = list(range(self._pegs))
        for peg in board.moves:
            self.play(peg)

    def play(self, action: Any) -> None:
        """If this raises, nothing has changed."""
        pegs, cells = self._pegs, self._cells
        is_peg = type(action) is int and 0 <= action < pegs
        peg = action if is_peg else peg_of(action, self._encoding.game)
        cell, player = self._next_cells[peg], self.board.to_move
        if cell >= cells and self._forfeits:
            self.winner, self.is_over = 1 - player, True
            return
        board = self.board = self.board.play(peg)
        self.winner, self.is_over = board.winner, board.is_over
        self._views[player][self._places[cell]] = 1
        self._views[1 - player][self._places[cells + cell]] = 1
        self._next_cells[peg] = cell + pegs
        if cell + pegs >= cells:
            self._open_pegs[peg] = 0

    def observation(self, player: int) -> Array:
        view = self._views[player].copy()
        return view if self._encoding.layout == "flat" else view.reshape(self._encoding.shape)

    def mask(self, player: int) -> Array:
        if self.is_over or player != self.board.to_move:
            return np.zeros(self._pegs, np.int8)
        return self._open_pegs.copy()

    def reward(self, player: int) -> float:
        return 0.0 if self.winner is None else 1.0 if self.winner == player else -1.0
