"""A game in progress, as the PettingZoo and the Gymnasium environment both see it."""

import operator
from contextlib import suppress
from typing import Any

import numpy as np

from stackers_env.errors import InputError
from stackers_env.games.gravity.board import Board
from stackers_env.games.gravity.game import STACKERS, Game
from stackers_env.games.interface import AnyGame, Array, State
from stackers_env.observations import Encoding, check_choice


def starting_board(options: dict[str, Any] | None, game: AnyGame = STACKERS) -> State:
    moves = (options or {}).get("moves")
    return game.read(() if moves is None else moves).unfinished()


def checked_action(action: Any, game: AnyGame) -> int:
    with suppress(TypeError):
        if not isinstance(action, bool) and 0 <= (number := operator.index(action)) < game.actions:
            return number
    raise InputError(
        f"{action!r:.40} is not an action: use an integer from 0 to {game.actions - 1}"
    )


def forfeits(illegal: str) -> bool:
    check_choice("illegal", illegal, ("forfeit", "raise"))
    return illegal == "forfeit"


class Episode:
    """Of any game."""

    board: Any

    def __init__(self, encoding: Encoding, illegal: str) -> None:
        self._encoding, self._forfeits = encoding, forfeits(illegal)
        self.start(encoding.game.start())

    def start(self, board: State) -> None:
        self.board, self.winner, self.is_over = board, board.winner, board.is_over

    def play(self, action: Any) -> None:
        """If this raises, nothing has changed."""
        action = checked_action(action, self._encoding.game)
        if action not in self.board.legal_moves and self._forfeits:
            self.winner, self.is_over = 1 - self.board.to_move, True
        else:
            self.start(self.board.play(action))

    def observation(self, player: int) -> Array:
        """All zeros off turn, like the mask, if the rules do not say what that player sees."""
        seen, encoding = self.board.observation(player), self._encoding
        return (
            np.zeros(encoding.shape, encoding.dtype)
            if seen is None
            else seen.astype(encoding.dtype)
        )

    def mask(self, player: int) -> Array:
        mask = np.zeros(self._encoding.game.actions, np.int8)
        mask[self.board.legal_moves] = not self.is_over and player == self.board.to_move
        return mask

    def reward(self, player: int) -> float:
        return 0.0 if self.winner is None else 1.0 if self.winner == player else -1.0


class BoardEpisode(Episode):
    """A faster one for a board: it keeps both players' views, so observing is just a copy."""

    board: Board

    def __init__(self, encoding: Encoding, illegal: str, game: Game) -> None:
        self._game, self._pegs, self._cells = game, game.pegs, game.cells
        # Where each index of the flat layout is in this one.
        self._places = encoding.arrange(np.arange(2 * self._cells)).ravel().argsort().tolist()
        super().__init__(encoding, illegal)

    def start(self, board: State) -> None:
        self.board, self.winner, self.is_over = Board(self._game), None, False
        self._views = [np.zeros(2 * self._cells, self._encoding.dtype) for _ in range(2)]
        self._open_pegs = np.ones(self._pegs, np.int8)
        self._next_cells = list(range(self._pegs))
        for peg in board.moves:
            self.play(peg)

    def play(self, action: Any) -> None:
        pegs, cells = self._pegs, self._cells
        is_peg = type(action) is int and 0 <= action < pegs
        peg = action if is_peg else checked_action(action, self._game)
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


def new_episode(encoding: Encoding, illegal: str) -> Episode:
    game = encoding.game
    return (
        BoardEpisode(encoding, illegal, game)
        if isinstance(game, Game)
        else Episode(encoding, illegal)
    )
