"""The solver's search.

Values are 1, 0 and -1, so two yes-or-no questions settle one: can the mover win, and can the mover
at least tie? They alternate down the tree, since I win just when you cannot even tie.

Several threads can work on one question, as in ABDADA (Weill, 1996). They share the table, and
each puts off a move that another is searching, unless it is the first move of its position.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.classic.bitboard import FLOOR, GAME, LEVEL, POSITION_FIELD, winning_chain
from agents.classic.ordering import (
    add_bonus,
    list_moves,
    move_list_fields,
    new_history,
    next_move,
    put_off,
    reward_cutoff,
)
from agents.classic.table import Key, Table, bounds_of, key_of, remember
from agents.classic.zugzwang import ceiling, live_cells
from stackers_env.games.gravity.bitboards import (
    Position,
    disc_count,
    pegs_of,
    play,
    read_position,
    safe_moves,
    winning_moves,
    write_position,
)
from stackers_env.games.gravity.chains import NO_CHAIN, ChainStack, new_chain_stack
from stackers_env.games.gravity.game import CELLS
from stackers_env.kernels.bits import NONE, Bits, count, lowest, without_lowest
from stackers_env.kernels.jit import Record, as_int, kernel

NO, YES, OPEN = 0, 1, 2

_SHARED_BELOW = 46  # discs; later positions are solved too soon to be worth sharing out
_SPARE_MOVE = Bits(2**63)

_FRAME = np.dtype(
    [
        POSITION_FIELD,
        *move_list_fields(GAME[0]),
        ("hashed", "u8"),
        ("half", "u8"),
        ("has_key", "?"),
        ("needs_win", "?"),
        ("last_cell", "i1"),
    ],
    align=True,
)
_STATE = np.dtype([("depth", "i8"), ("nodes", "i8")], align=True)


class Prover(NamedTuple):
    """One thread's memory."""

    state: Record
    frames: NDArray[np.void]
    history: NDArray[np.int32]
    replies: NDArray[np.int32]  # a history for each last move
    chain_stack: ChainStack
    table: Table
    busy: NDArray[np.uint64]  # hashes of positions that are being searched; empty for one thread


def new_prover(table: Table, busy: NDArray[np.uint64]) -> Prover:
    frames, replies = np.zeros(CELLS + 1, _FRAME), np.zeros((2, CELLS, CELLS), np.int32)
    state = np.zeros(1, _STATE)[0]
    return Prover(
        state, frames, new_history(GAME[0]), replies, new_chain_stack(GAME[0]), table, busy
    )


@kernel
def _spare_cells(live: Bits, empty: Bits) -> Bits:
    """The empty cells of pegs that have no live cell left. To play there is to pass."""
    pegs = ~pegs_of(GAME[0], live & empty) & FLOOR
    pegs |= pegs << LEVEL
    return (pegs | pegs << Bits(32)) & empty


@kernel
def _settled_by_zugzwang(position: Position, moves: Bits, needs_win: bool) -> bool:
    while moves:
        if ceiling(play(GAME[0], position, lowest(moves))) < (not needs_win):
            return True
        moves = without_lowest(moves)
    return False


@kernel
def _enter(prover: Prover, frame: Record, position: Position, needs_win: bool) -> int:
    """Answer the question at once if possible; else list the moves to try."""
    prover.state.nodes += 1
    discs = disc_count(position)
    if discs == CELLS:
        return NO if needs_win else YES
    moves = safe_moves(GAME[0], position)
    if not moves:
        return NO
    frame.needs_win, frame.has_key = needs_win, without_lowest(moves) != NONE
    if frame.has_key:
        empty = ~(position.me | position.you)
        mine, yours = live_cells(position.you), live_cells(position.me)
        if needs_win and not mine:
            return NO
        if not needs_win and not yours:
            return YES
        # Two passes cancel out, as whoever would gain without them answers one with the other.
        spare = _spare_cells(mine | yours, empty)
        passes, can_pass = moves & spare, count(spare) & 1
        moves &= ~(without_lowest(passes) if can_pass else passes)
        if not moves:
            return NO
        # The colour of a disc on no live line is irrelevant, so the key leaves it out.
        taken = ~empty | spare
        first, second = taken & ~(position.you & yours), taken & ~(position.me & mine)
        key = key_of(prover.table, first, second, _SPARE_MOVE if can_pass else NONE)
        if winning_chain(position, prover.chain_stack) != NO_CHAIN:
            return YES
        least, most = bounds_of(prover.table, key)
        if not least < needs_win <= most:
            return YES if least >= needs_win else NO
        if _settled_by_zugzwang(position, moves, needs_win):
            return YES
        frame.hashed, frame.half = key
    write_position(frame, position)
    list_moves(GAME[0], frame, position, moves, prover.history[discs & 1])
    add_bonus(frame, prover.replies[discs & 1, frame.last_cell])
    return OPEN


@kernel
def _busy_slot(prover: Prover, frame: Record) -> int:
    """-1 for a position that threads do not share out."""
    if len(prover.busy) and frame.has_key and disc_count(read_position(frame)) < _SHARED_BELOW:
        return as_int(frame.hashed & Bits(len(prover.busy) - 1))
    return -1


@kernel
def _claim(prover: Prover, frame: Record, child: Record) -> bool:
    """Whether to search the child now."""
    slot = _busy_slot(prover, child)
    if slot >= 0:
        if frame.tried > 1 and prover.busy[slot] == child.hashed and put_off(frame):
            return False
        prover.busy[slot] = child.hashed
    return True


@kernel
def _leave(prover: Prover, frame: Record, answer: int) -> None:
    discs = disc_count(read_position(frame))
    if answer == YES:
        reward_cutoff(frame, prover.history[discs & 1])
        reward_cutoff(frame, prover.replies[discs & 1, frame.last_cell])
    if frame.has_key:
        key = Key(frame.hashed, frame.half)
        remember(prover.table, key, discs, as_int(frame.needs_win), answer == YES)
    slot = _busy_slot(prover, frame)
    if slot >= 0:
        prover.busy[slot] = NONE


@kernel
def _answered_elsewhere(prover: Prover) -> int:
    """Go back to the first position on the path that another thread has settled, if any."""
    for depth in range(prover.state.depth + 1 if len(prover.busy) else 0):
        frame = prover.frames[depth]
        least, most = bounds_of(prover.table, Key(frame.hashed, frame.half))
        if frame.has_key and not least < frame.needs_win <= most:
            prover.state.depth = depth - 1
            return YES if least >= frame.needs_win else NO
    return OPEN


@kernel
def ask(prover: Prover, position: Position, needs_win: bool) -> int:
    """Whether the mover can win or, without `needs_win`, at least tie. `work` goes on if `OPEN`."""
    prover.state.depth = 0
    if winning_moves(GAME[0], position):
        return YES
    return _enter(prover, prover.frames[0], position, needs_win)


@kernel
def work(prover: Prover, node_limit: int) -> int:
    """Search for an answer until `state.nodes` is at the limit. It plays safe moves only."""
    state, reply = prover.state, _answered_elsewhere(prover)
    while state.depth >= 0:
        frame, child = prover.frames[state.depth], prover.frames[state.depth + 1]
        if reply == NO or (reply == YES and frame.tried == frame.size):
            reply = YES if reply == NO else NO
            _leave(prover, frame, reply)
            state.depth -= 1
        elif state.nodes >= node_limit:
            return OPEN
        else:
            cell = child.last_cell = next_move(frame)
            reply = _enter(
                prover, child, play(GAME[0], read_position(frame), cell), not frame.needs_win
            )
            if reply == OPEN and _claim(prover, frame, child):
                state.depth += 1
    return reply
