"""Threat chains: runs of threats, each with one forced reply, that end in a win."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stackers_env.games.rules import (
    Cells,
    Position,
    forced_blocks,
    play,
    playable,
    position_field,
    read_position,
    safe_moves,
    stacking_threats,
    write_position,
)
from stackers_env.games.tables import BLOCK
from stackers_env.kernels.bits import NONE, lowest, without_lowest
from stackers_env.kernels.jit import Record, kernel
from stackers_env.kernels.wide import read, write

NO_CHAIN = -1
_MAX_THREATS = 12
_MAX_NODES = 300


class ChainStack(NamedTuple):
    """Scratch space for `winning_chain`. Each thread needs its own."""

    game: Record
    links: NDArray[np.void]


def new_chain_stack(game: Record) -> ChainStack:
    fields = [position_field(game), ("untried", "u8", game["whole"].shape), ("cell", "i8")]
    return ChainStack(game, np.zeros(_MAX_THREATS, fields))


@kernel
def _safe_threats(game: Record, position: Position) -> Cells:
    """The safe moves after which the mover threatens to win."""
    moves = stacking_threats(game, position.me, position.my_wins)
    unplayable = ~playable(game, position)
    for index in range((game.line_count + BLOCK - 1) & -BLOCK):
        gap = read(game.lines, index) & ~position.me
        third_cell = without_lowest(without_lowest(gap))
        moves |= NONE if third_cell | (gap & unplayable) else gap
    return moves & safe_moves(game, position)


@kernel
def winning_chain(position: Position, stack: ChainStack) -> int:
    """The first cell of a winning chain, or `NO_CHAIN` if a bounded search finds none.

    The mover must have no immediate win. Where a line loses, nothing is a threat.
    """
    game, links = stack
    if game.misere:
        return NO_CHAIN
    write_position(links[0], position)
    write(links[0].untried, 0, _safe_threats(game, position))
    depth = nodes = 0
    while depth >= 0 and nodes < _MAX_NODES:
        link = links[depth]
        untried = read(link.untried, 0)
        if not untried:
            depth -= 1
            continue
        link.cell = lowest(untried)
        write(link.untried, 0, without_lowest(untried))
        nodes += 1
        defender = play(game, read_position(link), link.cell)
        if not safe_moves(game, defender):
            return int(links[0].cell)
        if depth + 1 < _MAX_THREATS:
            attacker = play(game, defender, lowest(forced_blocks(game, defender)))
            depth += 1
            write_position(links[depth], attacker)
            write(links[depth].untried, 0, _safe_threats(game, attacker))
    return NO_CHAIN
