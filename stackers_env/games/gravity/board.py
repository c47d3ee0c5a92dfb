"""The rules, in plain Python."""

from __future__ import annotations

import random
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from stackers_env.errors import InputError
from stackers_env.games.gravity.game import STACKERS, Game, canonical
from stackers_env.games.gravity.history import move_order
from stackers_env.games.gravity.notation import parse_moves, parse_peg
from stackers_env.games.gravity.text import diagram
from stackers_env.games.interface import Array, Move, Moves, State


class Board(State):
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
        sides = canonical(game).from_observations(np.asarray(seen)[None]).reshape(2, -1)
        mine, theirs = (int.from_bytes(side.tobytes(), "little") for side in sides)
        is_second = (mine | theirs).bit_count() % 2
        return cls.from_moves(
            move_order((theirs, mine) if is_second else (mine, theirs), game), game
        )

    @classmethod
    def from_parts(cls, mine: int, theirs: int, moves: tuple[int, ...], game: Game) -> Board:
        """An unfinished board, from the mover's discs and the other's. Nothing is checked."""
        board = cls(game)
        board._discs, board._moves = (theirs, mine) if len(moves) % 2 else (mine, theirs), moves
        return board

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

    def after(self, action: int) -> Board:
        return self.play(action)

    def action_of(self, move: Move) -> int:
        return self.play(move).moves[-1]

    def sensible_moves(self) -> list[int]:
        """Wins, else moves after which the other side cannot win, else blocks, else anything.

        Where a line loses: moves that complete none, else anything.
        """
        game, mine, theirs = self._game, self._discs[self.to_move], self._discs[1 - self.to_move]

        def completes_a_line(discs: int, cell: int) -> bool:
            lines = game.masks_through[cell] if cell < game.cells else ()
            return any(line & ~discs == 1 << cell for line in lines)

        cells = [game.pegs * self.height(peg) + peg for peg in self.legal_moves]
        rows = [cell for cell in cells if completes_a_line(mine, cell)]
        if game.misere:
            return [cell % game.pegs for cell in [c for c in cells if c not in rows] or cells]
        blocks = [cell for cell in cells if completes_a_line(theirs, cell)]
        safe = [cell for cell in blocks or cells if not completes_a_line(theirs, cell + game.pegs)]
        return [c % game.pegs for c in rows or (safe if len(blocks) < 2 else []) or blocks or cells]

    def baseline_action(self, tactical: bool, rng: random.Random) -> int:
        return rng.choice(self.sensible_moves() if tactical else self.legal_moves)

    def observation(self, player: int) -> Array:
        """`uint8[2 * cells]`: the player's discs, and then the other's."""
        cells = self._game.cells
        both = self._discs[player] | self._discs[1 - player] << cells
        octets = np.frombuffer(both.to_bytes(cells // 4 + 1, "little"), np.uint8)
        return np.unpackbits(octets, count=2 * cells, bitorder="little")

    def action_name(self, action: int) -> str:
        """Such as `a1`."""
        return self._game.peg_names[action]

    def choices(self) -> str:
        return f"a peg from a1 to {self._game.peg_names[-1]} (or 0 to {self._game.pegs - 1})"

    def diagram(self, red_starts: bool = False) -> str:
        return diagram(self, red_starts)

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
        return f"Board.from_moves({self._game.write(self._moves)!r}{game})"


@lru_cache(maxsize=4096)
def _open_pegs(top_level: int, pegs: int) -> tuple[int, ...]:
    return tuple(peg for peg in range(pegs) if not top_level >> peg & 1)
