"""Bounds that need no search, because the other side has an answer ready for every move.

It answers a disc on the first or third level by playing on top of it. The next cells of pegs of odd
height answer each other. So the mover gets at most those cells and the first and third levels, and
the other side is sure of the rest.
"""

import numpy as np

from agents.classic.bitboard import FLOOR, GAME, LEVEL, LINES, THIRD_LEVEL
from stackers_env.games.gravity.bitboards import Position, disc_count, pegs_of, playable
from stackers_env.games.gravity.game import PEG_ZERO, PEGS
from stackers_env.kernels.bits import NONE, Bits, bit, lowest, without_lowest
from stackers_env.kernels.jit import kernel

# The 60 lines that are not upright, so that a set of them fits in one word.
_SLANTS = np.setdiff1d(LINES, Bits(PEG_ZERO) << np.arange(PEGS, dtype=Bits))
_ALL_SLANTS = Bits(2 ** len(_SLANTS) - 1)
_OCTETS = np.arange(256, dtype=Bits) << np.arange(0, 64, 8, dtype=Bits)[:, None]
_MISSED = (_OCTETS[:, :, None] & _SLANTS == 0) @ (Bits(1) << np.arange(len(_SLANTS), dtype=Bits))


@kernel
def live_cells(blockers: Bits) -> Bits:
    """The cells of all lines that hold none of `blockers`."""
    cells = NONE
    for index in range(len(LINES)):
        cells |= NONE if LINES[index] & blockers else LINES[index]
    return cells


@kernel
def _lines_outside(cells: Bits) -> Bits:
    """The set of `_SLANTS` that hold none of the cells."""
    lines = _ALL_SLANTS
    for octet in range(8):
        lines &= _MISSED[octet, cells >> Bits(8 * octet) & Bits(255)]
    return lines


@kernel
def _can_be_answered(reachable: Bits, odd_pegs: Bits) -> bool:
    """Whether the mover gets no line: each in reach needs two cells that answer each other."""
    if pegs_of(GAME[0], ~reachable) != FLOOR:
        return False
    lines, paired = _lines_outside(~reachable), NONE
    while lines:
        cells = _SLANTS[lowest(lines)] & odd_pegs & ~paired
        if not without_lowest(cells):
            return False
        paired |= cells ^ without_lowest(without_lowest(cells))
        lines = without_lowest(lines)
    return True


@kernel
def ceiling(position: Position) -> int:
    """A value that the mover cannot exceed: -1, 0, or 1 if nothing is known."""
    open_cells = playable(GAME[0], position)
    reachable = position.me | open_cells | (FLOOR | THIRD_LEVEL) & ~position.you
    # The game ends at a winning cell that the other side is sure of, before the one above it.
    reachable &= ~((position.your_wins & ~reachable) << LEVEL)
    odd_pegs = open_cells & ~(FLOOR | THIRD_LEVEL)
    if disc_count(position) % 2 == 0:
        if not _can_be_answered(reachable, odd_pegs):
            return 1
        return -1 if live_cells(reachable) else 0

    # With an odd number of cells left, the answers run out unless three of them are set aside:
    # a winning cell on the third level, and those below and above it. The mover must go below.
    traps = position.your_wins & THIRD_LEVEL & ~open_cells
    while traps:
        trap = bit(lowest(traps))
        if _can_be_answered((reachable | trap >> LEVEL) & ~trap, odd_pegs & ~(trap >> LEVEL)):
            return -1
        traps = without_lowest(traps)
    return 1
