"""The rules, in plain Python."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from stackers_env.errors import InputError
from stackers_env.geometry import STACKERS, Game, canonical
from stackers_env.history import move_order
from stackers_env.layouts import flattened, mask_of
from stackers_env.notation import Move, Moves, format_moves, parse_moves, parse_peg


class Board:
    """An immutable position. Boards with the same discs are equal, whatever the move order."""

    __slots__ = ("_discs", "_game", "_moves", "_winner")

    def __init__(self, game: Game = STACKERS) -> None:
        self._game = game if game is STACKERS else canonical(game)
        self._discs = (0, 0)
        self._moves: tuple[int, ...] = ()
        self._winner: int | None = None

    @classmethod
    def from_moves(cls, moves: Moves, game: Game = STACKERS) -> Board:
        """The board after `moves`. An illegal move raises `ValueError` with its number."""
        board = cls(game)
        for number, peg in enumerate(parse_moves(moves, game), 1):
            try:
                board = board.play(peg)
            except ValueError as error:
                raise InputError(f"move {number}: {error}") from None
        return board

    @classmethod
    def from_observation(
        cls, observation: ArrayLike | dict[str, ArrayLike], game: Game = STACKERS
    ) -> Board:
        """The inverse of `observe`: one view of the player to move, in any layout.

        An observation has no history, so `moves` is one of the orders that lead to it.
        """
        seen = observation["observation"] if isinstance(observation, dict) else observation
        mine, theirs = map(mask_of, flattened(np.asarray(seen)[None], game).reshape(2, -1))
        is_second = (mine | theirs).bit_count() % 2
        return cls.from_moves(
            move_order((theirs, mine) if is_second else (mine, theirs), game), game
        )

    def play(self, move: Move) -> Board:
        """The board after the mover drops a disc on a peg."""
        game, moves, (first, second) = self._game, self._moves, self._discs
        peg = move if type(move) is int and 0 <= move < game.pegs else parse_peg(move, game)
        if self._winner is not None or len(moves) == game.cells:
            raise InputError("the game is already over")
        cell = game.pegs * ((first | second) >> peg & game.peg_zero).bit_count() + peg
        if cell >= game.cells:
            raise InputError(f"peg {game.peg_names[peg]} ({peg}) is full")
        player = len(moves) & 1
        discs = (second if player else first) | 1 << cell

        after = Board.__new__(Board)
        after._game = game
        after._discs = (first, discs) if player else (discs, second)
        after._moves = (*moves, peg)
        after._winner = None
        for line in game.masks_through[cell]:
            if discs & line == line:
                after._winner = player ^ game.misere
        return after

    def action_name(self, peg: int) -> str:
        """Such as `a1`."""
        return self._game.peg_names[peg]

    def height(self, peg: int) -> int:
        """How many discs are on a peg."""
        return ((self._discs[0] | self._discs[1]) >> peg & self._game.peg_zero).bit_count()

    def owner(self, cell: int) -> int | None:
        """The player whose disc is in a cell."""
        return next((player for player in (0, 1) if self._discs[player] >> cell & 1), None)

    @property
    def game(self) -> Game:
        """The size of the arena, and what wins."""
        return self._game

    @property
    def discs(self) -> tuple[int, int]:
        """Each player's cells, as masks."""
        return self._discs

    @property
    def moves(self) -> tuple[int, ...]:
        """The pegs that were played, in order."""
        return self._moves

    @property
    def to_move(self) -> int:
        """0 for the first player, 1 for the second."""
        return len(self._moves) & 1

    @property
    def winner(self) -> int | None:
        """0 or 1; `None` while the game goes on and after a tie."""
        return self._winner

    @property
    def is_over(self) -> bool:
        """Whether a player has a row, or the arena is full."""
        return self._winner is not None or len(self._moves) == self._game.cells

    @property
    def legal_moves(self) -> tuple[int, ...]:
        """The pegs that are not full; none once the game is over."""
        if self.is_over:
            return ()
        game = self._game
        return _open_pegs((self._discs[0] | self._discs[1]) >> game.cells - game.pegs, game.pegs)

    @property
    def last_cell(self) -> int | None:
        """Where the latest disc landed."""
        if not self._moves:
            return None
        peg = self._moves[-1]
        return self._game.pegs * (self.height(peg) - 1) + peg

    @property
    def winning_line(self) -> tuple[int, ...]:
        """The cells of a completed row, in order; empty if there is none."""
        discs = 0 if self._winner is None else self._discs[1 - self.to_move]
        rows = zip(self._game.lines, self._game.line_masks, strict=True)
        return next((line for line, mask in rows if discs & mask == mask), ())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Board) and (self._discs, self._game) == (other._discs, other._game)

    def __hash__(self) -> int:
        return hash(self._discs)

    def __reduce__(self) -> tuple[object, ...]:
        return Board.from_moves, (self._moves, self._game)

    def __repr__(self) -> str:
        game = "" if self._game is STACKERS else f", game={self._game!r}"
        return f"Board.from_moves({format_moves(self._moves, self._game)!r}{game})"


@lru_cache(maxsize=4096)
def _open_pegs(top_level: int, pegs: int) -> tuple[int, ...]:
    return tuple(peg for peg in range(pegs) if not top_level >> peg & 1)


def trusted_board(discs: tuple[int, int], moves: tuple[int, ...], game: Game) -> Board:
    """An unfinished board from parts that are known to agree, without replaying its moves."""
    board = Board(game)
    board._discs, board._moves = discs, moves
    return board
