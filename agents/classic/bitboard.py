"""The rules of Stackers alone, with every mask a constant.

The solver's search and the frozen ladder are written against these.
"""

import numpy as np
from numpy.typing import NDArray

from stackers_env.games import chains
from stackers_env.games.chains import ChainStack
from stackers_env.games.rules import Position
from stackers_env.games.tables import tables_of
from stackers_env.geometry import LINE_MASKS, MASKS_THROUGH, PEG_ZERO, STACKERS
from stackers_env.kernels.bits import NONE, Bits, bit, lowest, without_lowest
from stackers_env.kernels.jit import kernel

LEVEL = Bits(16)
FLOOR = Bits(0xFFFF)
THIRD_LEVEL = Bits(0xFFFF << 32)
LINES = np.array(LINE_MASKS, Bits)
# Rows are filled up with repeats, which lets the loop in `play` become one vector instruction.
THROUGH = np.array([(masks * 2)[:8] for masks in MASKS_THROUGH], Bits)
_PEG_ZERO = Bits(PEG_ZERO)

GAME = np.array([tables_of(STACKERS)])
"""A kernel that passes on `GAME[0]` gets the shared kernels with these tables folded in."""

POSITION_FIELD = "position", "u8", (4, 1)


@kernel
def _winning_cells(discs: Bits, lines: NDArray[np.uint64]) -> Bits:
    cells = NONE
    for index in range(len(lines)):
        gap = lines[index] & ~discs
        cells |= NONE if without_lowest(gap) else gap
    return cells


@kernel
def position_of(me: Bits, you: Bits) -> Position:
    return Position(me, you, _winning_cells(me, LINES) & ~you, _winning_cells(you, LINES) & ~me)


@kernel
def playable(position: Position) -> Bits:
    """The lowest empty cell of each peg."""
    taken = position.me | position.you
    return (taken << LEVEL | FLOOR) & ~taken


@kernel
def landing(position: Position, peg: int) -> Bits:
    """The cell where a disc on `peg` lands, as a mask; empty if the peg is full."""
    return playable(position) & _PEG_ZERO << Bits(peg)


@kernel
def pegs_of(cells: Bits) -> Bits:
    """A set of cells seen from above, as a 16-bit mask."""
    cells |= cells >> Bits(32)
    return (cells | cells >> LEVEL) & FLOOR


@kernel
def play(position: Position, cell: int) -> Position:
    """The position after a move, from the other side. The move wins if `cell` is in `my_wins`."""
    me = position.me | bit(cell)
    wins = position.my_wins | _winning_cells(me, THROUGH[cell])
    empty = ~(me | position.you)
    return Position(position.you, me, position.your_wins & empty, wins & empty)


@kernel
def winning_moves(position: Position) -> Bits:
    return playable(position) & position.my_wins


@kernel
def forced_blocks(position: Position) -> Bits:
    return playable(position) & position.your_wins


@kernel
def safe_moves(position: Position) -> Bits:
    """The moves after which the other side cannot win at once."""
    blocks = forced_blocks(position)
    if without_lowest(blocks):
        return NONE
    return (blocks if blocks else playable(position)) & ~(position.your_wins >> LEVEL)


@kernel
def sensible_moves(position: Position) -> Bits:
    """Wins, else safe moves, else blocks, else anything."""
    for moves in (winning_moves(position), safe_moves(position), forced_blocks(position)):
        if moves:
            return moves
    return playable(position)


@kernel
def after_forced_blocks(position: Position) -> Position:
    """Play on while the mover has one safe move, a block, and cannot win instead."""
    while forced_blocks(position) & safe_moves(position) and not winning_moves(position):
        position = play(position, lowest(forced_blocks(position)))
    return position


@kernel
def winning_chain(position: Position, stack: ChainStack) -> int:
    return chains.winning_chain(position, ChainStack(GAME[0], stack.links, stack.pairs))
