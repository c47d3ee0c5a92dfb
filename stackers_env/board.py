"""The rules, in plain Python."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from stackers_env.errors import InputError
from stackers_env.geometry import CELLS, LINE_MASKS, LINES, MASKS_THROUGH, PEG_ZERO, PEGS
from stackers_env.history import move_order
from stackers_env.layouts import disc_masks
from stackers_env.notation import PEG_NAMES, Move, Moves, format_moves, parse_moves, parse_peg


class Board:
    """An immutable position. Boards with the same discs are equal, whatever the move order."""

    __slots__ = ("_discs", "_moves", "_winner")

    def __init__(self) -> None:
        self._discs = (0, 0)
        self._moves: tuple[int, ...] = ()
        self._winner: int | None = None

    @classmethod
    def from_moves(cls, moves: Moves) -> Board:
        """The board after `moves`. An illegal move raises `ValueError` with its number."""
        board = cls()
        for number, peg in enumerate(parse_moves(moves), 1):
            try:
                board = board.play(peg)
            except ValueError as error:
                raise InputError(f"move {number}: {error}") from None
        return board

    @classmethod
    def from_observation(cls, observation: ArrayLike | dict[str, ArrayLike]) -> Board:
        """The inverse of `observe`: one view of the player to move, `[128]` or in any layout.

        An observation has no history, so `moves` is one of the orders that lead to it.
        """
        seen = observation["observation"] if isinstance(observation, dict) else observation
        [[mine, theirs]] = disc_masks(np.asarray(seen)[None]).tolist()
        is_second = (mine | theirs).bit_count() % 2
        return cls.from_moves(move_order((theirs, mine) if is_second else (mine, theirs)))

    def play(self, move: Move) -> Board:
        """The board after the mover drops a disc on a peg."""
        peg = move if type(move) is int and 0 <= move < PEGS else parse_peg(move)
        if self.is_over:
            raise InputError("the game is already over")
        cell = PEGS * self.height(peg) + peg
        if cell >= CELLS:
            raise InputError(f"peg {PEG_NAMES[peg]} ({peg}) is full")
        player = len(self._moves) & 1
        discs = self._discs[player] | 1 << cell

        after = Board.__new__(Board)
        after._discs = (self._discs[0], discs) if player else (discs, self._discs[1])
        after._moves = (*self._moves, peg)
        after._winner = None
        for line in MASKS_THROUGH[cell]:
            if discs & line == line:
                after._winner = player
        return after

    def height(self, peg: int) -> int:
        """How many discs are on a peg."""
        return ((self._discs[0] | self._discs[1]) >> peg & PEG_ZERO).bit_count()

    def owner(self, cell: int) -> int | None:
        """The player whose disc is in a cell."""
        return next((player for player in (0, 1) if self._discs[player] >> cell & 1), None)

    @property
    def discs(self) -> tuple[int, int]:
        """Each player's cells, as 64-bit masks."""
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
        return self._winner is not None or len(self._moves) == CELLS

    @property
    def legal_moves(self) -> tuple[int, ...]:
        """The pegs that are not full; none once the game is over."""
        if self.is_over:
            return ()
        top_level = (self._discs[0] | self._discs[1]) >> 48
        return tuple(peg for peg in range(PEGS) if not top_level >> peg & 1)

    @property
    def last_cell(self) -> int | None:
        """Where the latest disc landed."""
        if not self._moves:
            return None
        peg = self._moves[-1]
        return PEGS * (self.height(peg) - 1) + peg

    @property
    def winning_line(self) -> tuple[int, ...]:
        """The cells of a completed row, in order; empty if there is none."""
        discs = 0 if self._winner is None else self._discs[self._winner]
        rows = zip(LINES, LINE_MASKS, strict=True)
        return next((line for line, mask in rows if discs & mask == mask), ())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Board) and self._discs == other._discs

    def __hash__(self) -> int:
        return hash(self._discs)

    def __reduce__(self) -> tuple[object, ...]:
        return Board.from_moves, (self._moves,)

    def __repr__(self) -> str:
        return f"Board.from_moves({format_moves(self._moves)!r})"


def legal_peg(board: Board, move: Move) -> int:
    """`move` as a peg. Raises `ValueError` if it cannot be played."""
    return board.play(move).moves[-1]


def trusted_board(discs: tuple[int, int], moves: tuple[int, ...]) -> Board:
    """An unfinished board from parts that are known to agree, without replaying its moves."""
    board = Board()
    board._discs, board._moves = discs, moves
    return board
