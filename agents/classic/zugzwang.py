"""Bounds that need no search, because the other side has an answer ready for every move.

It answers a disc on the first or third level by playing on top of it. The next cells of pegs of odd
height answer each other. So the mover gets at most those cells and the first and third levels, and
the other side is sure of the rest.
"""

from stackers_env.compiled.bits import NONE, Bits, bit, lowest, without_lowest
from stackers_env.compiled.jit import kernel
from stackers_env.compiled.rules import (
    FLOOR,
    LEVEL,
    LINES,
    THIRD_LEVEL,
    Position,
    disc_count,
    playable,
)


@kernel
def live_cells(blockers: Bits) -> Bits:
    """The cells of all lines that hold none of `blockers`."""
    cells = NONE
    for index in range(len(LINES)):
        cells |= NONE if LINES[index] & blockers else LINES[index]
    return cells


@kernel
def ceiling(position: Position) -> int:
    """A value that the mover cannot exceed: -1, 0, or 1 if nothing is known."""
    open_cells = playable(position)
    reachable = position.me | open_cells | (FLOOR | THIRD_LEVEL) & ~position.you
    # The game ends at a winning cell that the other side is sure of, before the one above it.
    reachable &= ~((position.your_wins & ~reachable) << LEVEL)
    if disc_count(position) % 2 == 0:
        if live_cells(~reachable):
            return 1
        return -1 if live_cells(reachable) else 0

    # With an odd number of cells left, the answers run out unless three of them are set aside:
    # a winning cell on the third level, and those below and above it. The mover must go below.
    traps = position.your_wins & THIRD_LEVEL & ~open_cells
    while traps:
        trap = bit(lowest(traps))
        if not live_cells(~((reachable | trap >> LEVEL) & ~trap)):
            return -1
        traps = without_lowest(traps)
    return 1
