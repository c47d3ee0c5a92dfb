"""The kernels for what only a `Game` can do with a whole batch of positions."""

import numpy as np
from numpy.typing import NDArray

from stackers_env.games.gravity.bitboards import (
    Cells,
    Discs,
    after_forced_blocks,
    below,
    cell_mask,
    disc_count,
    forced_blocks,
    no_cells,
    peg_of,
    play,
    position_of,
    safe_moves,
    starting_position,
    winning_moves,
    write_discs,
)
from stackers_env.games.gravity.chains import NO_CHAIN, ChainStack, winning_chain
from stackers_env.games.interface import Flags, Integers
from stackers_env.kernels.bits import count, lowest, random_member, without_lowest
from stackers_env.kernels.jit import Record, kernel
from stackers_env.kernels.wide import read, read_like, write

NO_FAULT, IMPOSSIBLE, OVER = range(3)
MIDGAME = np.dtype([("discs", "i8"), ("seed", "u8")])


@kernel
def _has_line(game: Record, discs: Cells) -> bool:
    found = False
    for index in range(game.line_count):
        found |= not read(game.lines, index) & ~discs
    return found


@kernel
def first_fault(game: Record, discs: Discs) -> tuple[int, int]:
    """What is wrong with the first position that has no move to make, and its row."""
    for row in range(len(discs)):
        me, you = read_like(discs[row], 0, no_cells(game)), read_like(discs[row], 1, no_cells(game))
        taken = me | you
        if _has_line(game, me) or _has_line(game, you) or count(taken) == game.cells:
            return OVER, row
        misplaced = me & you | below(game, taken) & ~taken | taken & ~read(game.whole, 0)
        if misplaced or not 0 <= count(you) - count(me) <= 1:
            return IMPOSSIBLE, row
    return NO_FAULT, 0


@kernel
def mark_obvious(game: Record, discs: Discs, marks: Flags) -> None:
    for row in range(len(discs)):
        position = position_of(game, discs[row])
        forcing = winning_moves(game, position) | forced_blocks(game, position)
        marks[row] = bool(forcing) or not safe_moves(game, position)


@kernel
def play_blocks(game: Record, discs: Discs, blocks: Integers, is_tie: Flags) -> None:
    """Play and count the forced blocks of each position, unless all that is left is a tie."""
    for row in range(len(discs)):
        start = position_of(game, discs[row])
        end = after_forced_blocks(game, start)
        is_tie[row] = disc_count(end) >= game.cells - 1 and not end.my_wins
        if not is_tie[row]:
            blocks[row] = disc_count(end) - disc_count(start)
            write_discs(discs[row], end)


@kernel
def turn(game: Record, discs: Discs, images: Integers, symmetries: Integers, out: Discs) -> None:
    for row in range(len(discs)):
        for side in range(2):
            cells, image = read_like(discs[row], side, no_cells(game)), no_cells(game)
            while cells:
                image |= cell_mask(game, images[symmetries[row], lowest(cells)])
                cells = without_lowest(cells)
            write(out[row], side, image)


@kernel
def draw_midgames(
    stack: ChainStack, plans: NDArray[np.void], moves: Integers, lengths: Integers
) -> None:
    """Only moves that leave neither side a chain of threats, or few games would last this long."""
    game = stack.game
    for row in range(len(plans)):
        position = starting_position(game)
        untried = safe_moves(game, position)
        while untried and lengths[row] < plans[row].discs:
            cell = random_member(untried, plans[row])
            untried &= ~cell_mask(game, cell)
            after = play(game, position, cell)
            if safe_moves(game, after) and winning_chain(after, stack) == NO_CHAIN:
                position, untried = after, safe_moves(game, after)
                moves[row, lengths[row]] = peg_of(game, cell)
                lengths[row] += 1
