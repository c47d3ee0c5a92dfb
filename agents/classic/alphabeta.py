"""Fixed-depth alpha-beta with a handmade evaluation. Forced replies do not count as depth."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.classic.ordering import (
    MOVE_LIST_FIELDS,
    list_moves,
    new_history,
    next_move,
    reward_cutoff,
)
from agents.classic.threats import NO_CHAIN, ChainStack, new_chain_stack, winning_chain
from stackers_env.compiled.bits import NONE, Bits, count, lowest, without_lowest
from stackers_env.compiled.jit import Record, kernel
from stackers_env.compiled.rules import (
    LEVEL,
    LINES,
    POSITION_FIELDS,
    THIRD_LEVEL,
    Discs,
    Position,
    disc_count,
    forced_blocks,
    pegs_of,
    play,
    playable,
    position_of,
    read_position,
    safe_moves,
    sensible_moves,
    winning_moves,
    write_position,
)
from stackers_env.geometry import CELLS, PEGS

_WIN = 1_000_000
_OPEN = 3 * _WIN  # in place of a score: the position must be searched
_NODES_A_CALL = 200_000

_FRAME = np.dtype(
    [
        *POSITION_FIELDS,
        *MOVE_LIST_FIELDS,
        *[(name, "i8") for name in ("depth", "alpha", "beta", "best_cell")],
    ],
    align=True,
)


class Memory(NamedTuple):
    frames: NDArray[np.void]
    history: NDArray[np.int32]
    chain_stack: ChainStack


def new_memory() -> Memory:
    return Memory(np.zeros(CELLS + 1, _FRAME), new_history(), new_chain_stack())


@kernel
def _prospects(mine: Bits, theirs: Bits, wins: Bits, open_cells: Bits) -> int:
    """Unopposed lines, and winning cells. Endgames turn on the third level, so it counts most."""
    score = 0
    for index in range(len(LINES)):
        own, gap = LINES[index] & mine, LINES[index] & ~mine
        pair = 16 if gap & THIRD_LEVEL & ~open_cells else 9
        single = 4 if gap & THIRD_LEVEL else 3
        worth = pair if without_lowest(own) else single
        score += worth if (own != NONE) & (gap & theirs == NONE) else 0
    return int(score + 14 * count(wins) + 70 * count(wins & THIRD_LEVEL))


@kernel
def _evaluate(position: Position) -> int:
    # A winning cell right above one of the opponent's is never reached.
    my_wins = position.my_wins & ~(position.your_wins << LEVEL)
    your_wins = position.your_wins & ~(position.my_wins << LEVEL)
    open_cells = playable(position)
    mine = _prospects(position.me, position.you, my_wins, open_cells)
    return mine - _prospects(position.you, position.me, your_wins, open_cells)


@kernel
def _enter(memory: Memory, frame: Record, position: Position) -> int:
    """The position's score, or `_OPEN` with its moves listed. The mover has no immediate win."""
    empty = CELLS - disc_count(position)
    moves = safe_moves(position)
    if not moves:
        return -_WIN - empty if empty else 0
    if not forced_blocks(position):
        if frame.depth == 0:
            score = _evaluate(position)
            if score < frame.beta and winning_chain(position, memory.chain_stack) != NO_CHAIN:
                return _WIN
            return score
        frame.depth -= 1
    write_position(frame, position)
    list_moves(frame, position, moves, memory.history[empty & 1])
    frame.best_cell = frame.cells[0]
    return _OPEN


@kernel
def _start(memory: Memory, discs: Discs, depth: int) -> bool:
    """False if the move is obvious, and so already chosen."""
    root, position = memory.frames[0], position_of(discs[0], discs[1])
    moves = sensible_moves(position)
    if winning_moves(position) or not without_lowest(safe_moves(position)):
        root.best_cell = lowest(pegs_of(moves))
        return False
    root.depth, root.alpha, root.beta = depth, -2 * _WIN, 2 * _WIN
    return _enter(memory, root, position) == _OPEN


@kernel
def _work(memory: Memory, ply: int) -> int:
    """Search on from `ply` for a while. Returns the ply reached, or -1 once finished."""
    for _ in range(_NODES_A_CALL):
        frame, child = memory.frames[ply], memory.frames[ply + 1]
        child.depth, child.alpha, child.beta = frame.depth, -frame.beta, -frame.alpha
        score = _enter(memory, child, play(read_position(frame), next_move(frame)))
        if score == _OPEN:
            ply += 1
            continue
        while True:
            if -score > frame.alpha:
                frame.alpha, frame.best_cell = -score, frame.cells[frame.tried - 1]
            if frame.alpha >= frame.beta:
                reward_cutoff(frame, memory.history[count(frame.me | frame.you) & 1])
            elif frame.tried < frame.size:
                break
            if ply == 0:
                return -1
            score, ply = frame.alpha, ply - 1
            frame = memory.frames[ply]
    return ply


def best_peg(memory: Memory, discs: Discs, depth: int) -> int:
    """For one unfinished position, `[2]`."""
    memory.history.fill(0)
    ply = 0 if _start(memory, discs, depth) else -1
    while ply >= 0:
        ply = _work(memory, ply)
    return int(memory.frames[0]["best_cell"]) % PEGS
