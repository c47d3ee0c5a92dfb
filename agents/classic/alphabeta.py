"""Fixed-depth alpha-beta with a handmade evaluation. Forced replies do not count as depth."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.classic.ordering import (
    list_moves,
    move_list_fields,
    new_history,
    next_move,
    reward_cutoff,
)
from stackers_env.games.gravity.bitboards import (
    Cells,
    Discs,
    Position,
    above,
    disc_count,
    forced_blocks,
    pegs_of,
    play,
    playable,
    position_field,
    position_of,
    read_position,
    safe_moves,
    sensible_moves,
    winning_moves,
    write_position,
)
from stackers_env.games.gravity.chains import NO_CHAIN, ChainStack, new_chain_stack, winning_chain
from stackers_env.kernels.bits import NONE, count, lowest, without_lowest
from stackers_env.kernels.jit import Record, kernel
from stackers_env.kernels.wide import read

_WIN = 1_000_000
_OPEN = 3 * _WIN  # in place of a score: the position must be searched
_NODES_A_CALL = 200_000


class Memory(NamedTuple):
    frames: NDArray[np.void]
    history: NDArray[np.int32]
    chain_stack: ChainStack


def new_memory(game: Record) -> Memory:
    numbers = [(name, "i8") for name in ("depth", "alpha", "beta", "best_cell")]
    frame = np.dtype([position_field(game), *numbers, *move_list_fields(game)], align=True)
    return Memory(np.zeros(game["cells"] + 2, frame), new_history(game), new_chain_stack(game))


@kernel
def _prospects(game: Record, mine: Cells, theirs: Cells, wins: Cells, open_cells: Cells) -> int:
    """Unopposed lines, and winning cells. Endgames turn on the odd levels, so those count most."""
    score, odd = 0, read(game.odd, 0)
    for index in range(game.line_count):
        line = read(game.lines, index)
        own, gap = line & mine, line & ~mine
        pair = 16 if gap & odd & ~open_cells else 9
        single = 4 if gap & odd else 3
        worth = pair if without_lowest(own) else single
        score += worth if (own != NONE) & (gap & theirs == NONE) else 0
    return int(score + 14 * count(wins) + 70 * count(wins & odd))


@kernel
def _evaluate(game: Record, position: Position) -> int:
    # A winning cell right above one of the opponent's is never reached.
    my_wins = position.my_wins & ~above(game, position.your_wins)
    your_wins = position.your_wins & ~above(game, position.my_wins)
    open_cells = playable(game, position)
    mine = _prospects(game, position.me, position.you, my_wins, open_cells)
    lead = mine - _prospects(game, position.you, position.me, your_wins, open_cells)
    return -lead if game.misere else lead


@kernel
def _enter(memory: Memory, frame: Record, position: Position) -> int:
    """The position's score, or `_OPEN` with its moves listed. The mover has no immediate win."""
    game = memory.chain_stack.game
    empty = game.cells - disc_count(position)
    moves = safe_moves(game, position)
    if not moves:
        return -_WIN - empty if empty else 0
    if not forced_blocks(game, position):
        if frame.depth == 0:
            score = _evaluate(game, position)
            if score < frame.beta and winning_chain(position, memory.chain_stack) != NO_CHAIN:
                return _WIN
            return score
        frame.depth -= 1
    write_position(frame, position)
    list_moves(game, frame, position, moves, memory.history[empty & 1])
    frame.best_cell = frame.cells[0]
    return _OPEN


@kernel
def _start(memory: Memory, discs: Discs, depth: int) -> bool:
    """False if the move is obvious, and so already chosen."""
    game = memory.chain_stack.game
    root, position = memory.frames[0], position_of(game, discs)
    moves = sensible_moves(game, position)
    if winning_moves(game, position) or not without_lowest(safe_moves(game, position)):
        root.best_cell = lowest(pegs_of(game, moves))
        return False
    root.depth, root.alpha, root.beta = depth, -2 * _WIN, 2 * _WIN
    return _enter(memory, root, position) == _OPEN


@kernel
def _work(memory: Memory, ply: int) -> int:
    """Search on from `ply` for a while. Returns the ply reached, or -1 once finished."""
    game = memory.chain_stack.game
    for _ in range(_NODES_A_CALL):
        frame, child = memory.frames[ply], memory.frames[ply + 1]
        child.depth, child.alpha, child.beta = frame.depth, -frame.beta, -frame.alpha
        score = _enter(memory, child, play(game, read_position(frame), next_move(frame)))
        if score == _OPEN:
            ply += 1
            continue
        while True:
            if -score > frame.alpha:
                frame.alpha, frame.best_cell = -score, frame.cells[frame.tried - 1]
            if frame.alpha >= frame.beta:
                reward_cutoff(frame, memory.history[disc_count(read_position(frame)) & 1])
            elif frame.tried < frame.size:
                break
            if ply == 0:
                return -1
            score, ply = frame.alpha, ply - 1
            frame = memory.frames[ply]
    return ply


def best_peg(memory: Memory, discs: Discs, depth: int) -> int:
    """For one unfinished position."""
    memory.history.fill(0)
    ply = 0 if _start(memory, discs, depth) else -1
    while ply >= 0:
        ply = _work(memory, ply)
    return int(memory.frames[0]["best_cell"]) % int(memory.chain_stack.game["pegs"])
