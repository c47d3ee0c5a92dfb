"""The rules on bitboards, seen from the side to move.

Python hands positions to kernels as `uint64[n, 2]` arrays of (mover's discs, other's discs).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stackers_env.board import Board
from stackers_env.compiled.bits import (
    NONE,
    Bits,
    bit,
    count,
    has,
    lowest,
    random_member,
    without_lowest,
)
from stackers_env.compiled.jit import Record, kernel
from stackers_env.geometry import LINE_MASKS, MASKS_THROUGH, PEG_ZERO, PEGS, require_stackers

Discs = NDArray[np.uint64]

LEVEL = Bits(16)
FLOOR = Bits(0xFFFF)
THIRD_LEVEL = Bits(0xFFFF << 32)
LINES = np.array(LINE_MASKS, Bits)
# Rows are filled up with repeats, which lets the loop in `play` become one vector instruction.
THROUGH = np.array([(masks * 2)[:8] for masks in MASKS_THROUGH], Bits)
_PEG_ZERO = Bits(PEG_ZERO)

POSITION_FIELDS = [("me", "u8"), ("you", "u8"), ("my_wins", "u8"), ("your_wins", "u8")]


class Position(NamedTuple):
    me: Bits
    you: Bits
    my_wins: Bits
    """The empty cells, playable or not, that would complete one of my lines."""
    your_wins: Bits


def discs_of(boards: Sequence[Board]) -> Discs:
    """`uint64[n, 2]`: the mover's discs and the other's, with bit `cell` set for each."""
    for board in boards:
        require_stackers(board.game, "compiled code")
    pairs = [board.discs[::-1] if board.to_move else board.discs for board in boards]
    return np.array(pairs, Bits).reshape(-1, 2)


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
def read_position(record: Record) -> Position:
    return Position(record.me, record.you, record.my_wins, record.your_wins)


@kernel
def write_position(record: Record, position: Position) -> None:
    record.me, record.you, record.my_wins, record.your_wins = position


@kernel
def disc_count(position: Position) -> int:
    return int(count(position.me | position.you))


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
def stacking_threats(discs: Bits, wins: Bits) -> Bits:
    """The cells that threaten the cell above: beneath a winning cell, or on top of a pair."""
    return wins >> LEVEL | (discs << LEVEL & discs << Bits(32) & THIRD_LEVEL)


@kernel
def after_forced_blocks(position: Position) -> Position:
    """Play on while the mover has one safe move, a block, and cannot win instead."""
    while forced_blocks(position) & safe_moves(position) and not winning_moves(position):
        position = play(position, lowest(forced_blocks(position)))
    return position


@kernel
def _list_pegs(discs: Discs, sensible: bool, out: NDArray[np.bool_]) -> None:
    for row in range(len(discs)):
        position = position_of(discs[row, 0], discs[row, 1])
        pegs = pegs_of(sensible_moves(position) if sensible else playable(position))
        for peg in range(PEGS):
            out[row, peg] = has(pegs, peg)


def peg_masks(discs: Discs, sensible: bool) -> NDArray[np.bool_]:
    """`[n, 16]`: the pegs of `sensible_moves`, or else all that are not full."""
    masks = np.empty((len(discs), PEGS), np.bool_)
    _list_pegs(discs, sensible, masks)
    return masks


@kernel
def baseline_cell(position: Position, tactical: bool, dice: Record) -> int:
    """The move of the `random` or the `tactical` player."""
    return random_member(sensible_moves(position) if tactical else playable(position), dice)
