"""Threat chains: runs of threats, each with one forced reply, that end in a win."""

import numpy as np
from numpy.typing import NDArray

from stackers_env.compiled.bits import NONE, Bits, lowest, without_lowest
from stackers_env.compiled.jit import kernel
from stackers_env.compiled.rules import (
    LINES,
    POSITION_FIELDS,
    Position,
    forced_blocks,
    play,
    playable,
    read_position,
    safe_moves,
    stacking_threats,
    write_position,
)

NO_CHAIN = -1
_MAX_THREATS = 12
_MAX_NODES = 300
_LINK = np.dtype([*POSITION_FIELDS, ("untried", "u8"), ("cell", "i8")], align=True)

ChainStack = NDArray[np.void]


def new_chain_stack() -> ChainStack:
    """Scratch space for `winning_chain`. Each thread needs its own."""
    return np.zeros(_MAX_THREATS, _LINK)


@kernel
def _threatening_moves(discs: Bits, wins: Bits, open_cells: Bits) -> Bits:
    """The playable cells where the owner of `discs` would threaten to win on the next move."""
    moves = stacking_threats(discs, wins)
    for index in range(len(LINES)):
        gap = LINES[index] & ~discs
        third_cell = without_lowest(without_lowest(gap))
        moves |= NONE if third_cell | (gap & ~open_cells) else gap
    return moves & open_cells


@kernel
def _safe_threats(position: Position) -> Bits:
    threats = _threatening_moves(position.me, position.my_wins, playable(position))
    return threats & safe_moves(position)


@kernel
def winning_chain(position: Position, stack: ChainStack) -> int:
    """The first cell of a winning chain, or `NO_CHAIN` if a bounded search finds none.

    The mover must have no immediate win.
    """
    write_position(stack[0], position)
    stack[0].untried = _safe_threats(position)
    depth = nodes = 0
    while depth >= 0 and nodes < _MAX_NODES:
        link = stack[depth]
        if not link.untried:
            depth -= 1
            continue
        link.cell = lowest(link.untried)
        link.untried = without_lowest(link.untried)
        nodes += 1
        defender = play(read_position(link), link.cell)
        if not safe_moves(defender):
            return int(stack[0].cell)
        if depth + 1 < _MAX_THREATS:
            attacker = play(defender, lowest(forced_blocks(defender)))
            depth += 1
            write_position(stack[depth], attacker)
            stack[depth].untried = _safe_threats(attacker)
    return NO_CHAIN
