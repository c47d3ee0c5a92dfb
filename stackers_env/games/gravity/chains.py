"""Threat chains: runs of threats, each with one forced reply, that end in a win."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stackers_env.games.gravity.bitboards import (
    Cells,
    Position,
    forced_blocks,
    open_lines,
    play,
    playable,
    read_position,
    safe_moves,
    stacking_threats,
    write_position,
)
from stackers_env.kernels.bits import NONE, lowest, without_lowest
from stackers_env.kernels.jit import Record, kernel
from stackers_env.kernels.wide import WORD, read, read_like, write

NO_CHAIN = -1
_MAX_THREATS = 12
_MAX_NODES = 300


class ChainStack(NamedTuple):
    """Scratch space for `winning_chain`. Each thread needs its own."""

    game: Record
    links: NDArray[np.void]
    pairs: NDArray[np.uint64]
    """The attacker's open lines that lack two discs. Only these can become threats."""


@cache
def _link_dtype(words: int) -> np.dtype[np.void]:
    fields = [("position", "u8", (4, words)), ("untried", "u8", (words,))]
    return np.dtype([*fields, ("cell", "i8"), ("pairs", "i8")])


def new_chain_stack(game: Record) -> ChainStack:
    words = len(game["whole"])
    pairs = np.zeros((game["line_count"] + 1, words), np.uint64)
    return ChainStack(game, np.zeros(_MAX_THREATS, _link_dtype(words)), pairs)


@kernel
def _safe_threats(position: Position, stack: ChainStack, pairs: int) -> Cells:
    """The safe moves after which the mover threatens to win."""
    moves = stacking_threats(stack.game, position.me, position.my_wins)
    unplayable = ~playable(stack.game, position)
    for index in range(pairs):
        gap = read_like(stack.pairs, index, moves) & ~position.me
        moves |= NONE if gap & unplayable else gap
    return moves & safe_moves(stack.game, position)


@kernel
def _list_pairs(position: Position, stack: ChainStack) -> int:
    """Returns how many the mover has."""
    size = 0
    for first in range(0, stack.game.line_count, WORD):
        lines = open_lines(stack.game, position, first)[1]
        while lines:
            write(stack.pairs, size, read(stack.game.lines, first + lowest(lines)))
            size, lines = size + 1, without_lowest(lines)
    return size


@kernel
def _add_pairs(position: Position, stack: ChainStack, size: int, cell: int) -> int:
    """Append those that the mover's disc in `cell` has made, and return the new number."""
    for index in range(stack.game.lines_through[cell]):
        line = read(stack.game.through, cell * stack.game.stride + index)
        second = without_lowest(line & ~position.me)
        write(stack.pairs, size, line)
        size += (second != NONE) & (without_lowest(second) | line & position.you == NONE)
    return size


@kernel
def winning_chain(position: Position, stack: ChainStack) -> int:
    """The first cell of a winning chain, or `NO_CHAIN` if a bounded search finds none.

    The mover must have no immediate win. Where a line loses, nothing is a threat.
    """
    game, links = stack.game, stack.links
    if game.misere:
        return NO_CHAIN
    write_position(links[0], position)
    links[0].pairs = _list_pairs(position, stack)
    write(links[0].untried, 0, _safe_threats(position, stack, links[0].pairs))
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
            pairs = _add_pairs(attacker, stack, link.pairs, link.cell)
            depth += 1
            write_position(links[depth], attacker)
            write(links[depth].untried, 0, _safe_threats(attacker, stack, pairs))
            links[depth].pairs = pairs
    return NO_CHAIN
