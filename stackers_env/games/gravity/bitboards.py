"""The rules and tactics of any `Game` on bitboards, seen from the side to move.

`game` is the record from `tables.py`. Python hands positions to kernels as arrays of `Discs`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stackers_env.games.gravity.tables import BLOCK
from stackers_env.kernels.bits import NONE, ONE, Bits, count, has, lowest, without_lowest
from stackers_env.kernels.jit import Record, as_int, kernel
from stackers_env.kernels.wide import WORD, low_word, read, read_like, write

Cells = Any
"""A set of cells: `uint64`, or a wide integer for a board of more than 64."""

Discs = NDArray[np.uint64]
"""`[n, 2 * words]`: the mover's cells, and then the other's."""


class Position(NamedTuple):
    me: Cells
    you: Cells
    my_wins: Cells
    """The empty cells, playable or not, that would complete one of my lines."""
    your_wins: Cells


def position_field(game: Record) -> tuple[str, str, tuple[int, int]]:
    """For a record that `read_position` and `write_position` take."""
    return "position", "u8", (4, len(game["whole"]))


@kernel
def read_position(record: Record) -> Position:
    cells = record.position
    return Position(read(cells, 0), read(cells, 1), read(cells, 2), read(cells, 3))


@kernel
def write_position(record: Record, position: Position) -> None:
    write(record.position, 0, position.me)
    write(record.position, 1, position.you)
    write(record.position, 2, position.my_wins)
    write(record.position, 3, position.your_wins)


@kernel
def write_discs(discs: Discs, position: Position) -> None:
    write(discs, 0, position.me)
    write(discs, 1, position.you)


@kernel
def no_cells(game: Record) -> Cells:
    return read(game.whole, 0) & NONE


@kernel
def cell_mask(game: Record, cell: int) -> Cells:
    return (no_cells(game) | ONE) << Bits(cell)


@kernel
def above(game: Record, cells: Cells) -> Cells:
    """These may include cells beyond the top of the board."""
    return cells << Bits(game.pegs)


@kernel
def below(game: Record, cells: Cells) -> Cells:
    return cells >> Bits(game.pegs)


@kernel
def _winning_cells(discs: Cells, lines: NDArray[np.uint64], first: int, size: int) -> Cells:
    cells = discs & NONE
    for index in range(size):
        gap = read(lines, first + index) & ~discs
        cells |= NONE if without_lowest(gap) else gap
    return cells


@kernel
def starting_position(game: Record) -> Position:
    return Position(no_cells(game), no_cells(game), no_cells(game), no_cells(game))


@kernel
def position_of(game: Record, discs: Discs) -> Position:
    """From one row of `Discs`."""
    me, you = read_like(discs, 0, no_cells(game)), read_like(discs, 1, no_cells(game))
    mine = _winning_cells(me, game.lines, as_int(0), game.line_count)
    yours = _winning_cells(you, game.lines, as_int(0), game.line_count)
    return Position(me, you, mine & ~you, yours & ~me)


@kernel
def disc_count(position: Position) -> int:
    return int(count(position.me | position.you))


@kernel
def playable(game: Record, position: Position) -> Cells:
    """The lowest empty cell of each peg."""
    taken = position.me | position.you
    return (above(game, taken) | read(game.floor, 0)) & ~taken & read(game.whole, 0)


@kernel
def landing(game: Record, position: Position, peg: int) -> Cells:
    """The cell where a disc on `peg` lands, as a mask; empty if the peg is full."""
    return playable(game, position) & read(game.peg_zero, 0) << Bits(peg)


@kernel
def peg_of(game: Record, cell: int) -> int:
    return as_int(game.peg_of[np.uintp(cell)])


@kernel
def pegs_of(game: Record, cells: Cells) -> Cells:
    """A set of cells seen from above."""
    for _ in range(1, game.levels):
        cells |= below(game, cells)
    return cells & read(game.floor, 0)


@kernel
def play(game: Record, position: Position, cell: int) -> Position:
    """The position after a move, from the other side."""
    me = position.me | cell_mask(game, cell)
    # A padded list of lines is one vector instruction. Wide integers get none, so skip the padding.
    size = game.stride if len(game.whole) == 1 else as_int(game.lines_through[cell])
    wins = position.my_wins | _winning_cells(me, game.through, cell * game.stride, size)
    empty = ~(me | position.you)
    return Position(position.you, me, position.your_wins & empty, wins & empty)


@kernel
def reward(game: Record, position: Position, cell: int) -> int:
    """What a move pays its player at once: 1 for a line, or -1 where a line loses, and else 0."""
    return int(has(position.my_wins, cell) * (1 - 2 * game.misere))


@kernel
def winning_moves(game: Record, position: Position) -> Cells:
    return NONE if game.misere else playable(game, position) & position.my_wins


@kernel
def forced_blocks(game: Record, position: Position) -> Cells:
    return NONE if game.misere else playable(game, position) & position.your_wins


@kernel
def safe_moves(game: Record, position: Position) -> Cells:
    """The moves that do not lose at once, by the other side's line or, in misère, by one's own."""
    if game.misere:
        return playable(game, position) & ~position.my_wins
    blocks = forced_blocks(game, position)
    if without_lowest(blocks):
        return no_cells(game)
    return (blocks if blocks else playable(game, position)) & ~below(game, position.your_wins)


@kernel
def sensible_moves(game: Record, position: Position) -> Cells:
    """Wins, else safe moves, else blocks, else anything."""
    wins, blocks = winning_moves(game, position), forced_blocks(game, position)
    for moves in (wins, safe_moves(game, position), blocks):
        if moves:
            return moves
    return playable(game, position)


@kernel
def open_lines(game: Record, view: Position, first: int) -> tuple[Bits, Bits]:
    """Of 64 lines, those that only `view.me` has entered: lacking more than two discs, or two."""
    far = near = NONE
    for index in range(min(WORD, (game.line_count - first + BLOCK - 1) & -BLOCK)):
        # Word by word, since vector instructions do not take wide integers.
        own = opposed = NONE
        lacking = 0
        for word in range(len(game.whole)):
            line, shift = game.lines[np.uintp(first + index), word], Bits(WORD * word)
            mine = line & low_word(view.me >> shift)
            own, opposed = own | mine, opposed | line & low_word(view.you >> shift)
            second = without_lowest(line ^ mine)
            lacking += (line != mine) + (second != NONE) + (without_lowest(second) != NONE)
        is_open = (own != NONE) & (opposed == NONE)
        far |= Bits(is_open & (lacking > 2)) << Bits(index)
        near |= Bits(is_open & (lacking == 2)) << Bits(index)
    # The lines that fill up the table look open until both sides have moved.
    return far & ~NONE >> Bits(max(0, first + WORD - game.line_count)), near


@kernel
def stacking_threats(game: Record, discs: Cells, wins: Cells) -> Cells:
    """The cells that threaten the cell above: beneath a winning cell, or on top of a stack."""
    on_a_stack = below(game, read(game.whole, 0))
    for _ in range(2, game.connect):
        discs = above(game, discs)
        on_a_stack &= discs
    return below(game, wins) | on_a_stack


@kernel
def after_forced_blocks(game: Record, position: Position) -> Position:
    """Play on while the mover has one safe move, a block, and cannot win instead."""
    while forced_blocks(game, position) & safe_moves(game, position):
        if winning_moves(game, position):
            break
        position = play(game, position, lowest(forced_blocks(game, position)))
    return position
