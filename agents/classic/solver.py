"""The exact solver.

Values are 1, 0 and -1, so two yes-or-no questions settle one: can the mover win, and can the mover
at least tie? They alternate down the tree, since I win just when you cannot even tie.
"""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents._support.machine import require_memory
from agents._support.workspaces import Workspaces
from agents.classic.ordering import (
    MOVE_LIST_FIELDS,
    list_moves,
    new_history,
    next_move,
    reward_cutoff,
)
from agents.classic.threats import NO_CHAIN, ChainStack, new_chain_stack, winning_chain
from agents.classic.zugzwang import ceiling, live_cells
from stackers_env.board import Board, legal_peg
from stackers_env.compiled.bits import Bits, count, hash_pair, lowest, without_lowest
from stackers_env.compiled.jit import Record, kernel
from stackers_env.compiled.observed import unfinished
from stackers_env.compiled.rules import (
    FLOOR,
    LEVEL,
    POSITION_FIELDS,
    Discs,
    Position,
    disc_count,
    discs_of,
    landing,
    peg_masks,
    pegs_of,
    play,
    position_of,
    read_position,
    safe_moves,
    winning_moves,
    write_position,
)
from stackers_env.errors import InputError
from stackers_env.geometry import CELLS, PEGS

_NO, _YES, _OPEN = 0, 1, 2
_NO_PEG = -1
_NODES_A_CALL = 1000  # Python sees the clock and Ctrl-C between calls

_ENTRY = np.dtype(
    [("key", "u8", 2), ("age", "u4"), ("lowest", "i1"), ("highest", "i1"), ("discs", "i1")],
    align=True,
)
_FRAME = np.dtype(
    [*POSITION_FIELDS, *MOVE_LIST_FIELDS, ("key", "u8", 2), ("slot", "i8"), ("needs_win", "?")],
    align=True,
)
_STATE = np.dtype([("depth", "i8"), ("nodes", "i8"), ("age", "u4")], align=True)


class _Memory(NamedTuple):
    state: Record
    frames: NDArray[np.void]
    table: NDArray[np.void]  # bounds on values; entries of another `age` count as empty
    history: NDArray[np.int32]
    chain_stack: ChainStack


def _new_memory(entries: int) -> _Memory:
    arrays = np.zeros(CELLS + 1, _FRAME), np.zeros(entries, _ENTRY), new_history()
    return _Memory(np.zeros(1, _STATE)[0], *arrays, new_chain_stack())


@kernel
def _without_spare_passes(moves: Bits, live: Bits) -> Bits:
    """Moves on pegs with no live cell left are all alike, so keep just one."""
    dead_pegs = ~pegs_of(live) & FLOOR
    dead_pegs |= dead_pegs << LEVEL
    passes = moves & (dead_pegs | dead_pegs << Bits(32))
    return moves & ~without_lowest(passes) if passes else moves


@kernel
def _holds(memory: _Memory, entry: Record, frame: Record) -> bool:
    same_key = entry.key[0] == frame.key[0] and entry.key[1] == frame.key[1]
    return bool(same_key and entry.age == memory.state.age)


@kernel
def _enter(memory: _Memory, frame: Record, position: Position, needs_win: bool) -> int:
    """Answer the question at once if possible; else list the moves to try."""
    memory.state.nodes += 1
    if disc_count(position) == CELLS:
        return _NO if needs_win else _YES
    moves = safe_moves(position)
    if not moves:
        return _NO
    write_position(frame, position)
    frame.needs_win, frame.slot = needs_win, -1
    if without_lowest(moves):
        taken = position.me | position.you
        mine, yours = live_cells(position.you), live_cells(position.me)
        if needs_win and not mine:
            return _NO
        if not needs_win and not yours:
            return _YES
        # The colour of a disc on no live line is irrelevant, so the key leaves it out.
        frame.key[0], frame.key[1] = taken & ~(position.you & yours), taken & ~(position.me & mine)
        frame.slot = hash_pair(frame.key[0], frame.key[1]) & Bits(len(memory.table) - 2)
        for entry in memory.table[frame.slot : frame.slot + 2]:
            if _holds(memory, entry, frame) and not entry.lowest < needs_win <= entry.highest:
                return _YES if entry.lowest >= needs_win else _NO
        if ceiling(position) < needs_win:
            return _NO
        if winning_chain(position, memory.chain_stack) != NO_CHAIN:
            return _YES
        moves = _without_spare_passes(moves, (mine | yours) & ~taken)
    list_moves(frame, position, moves, memory.history[disc_count(position) & 1])
    return _OPEN


@kernel
def _remember(memory: _Memory, frame: Record, answer: int) -> None:
    """Of a slot's two entries, the first keeps the earliest position and the second the latest."""
    discs = count(frame.me | frame.you)
    entry = memory.table[frame.slot]
    if entry.age == memory.state.age and entry.discs < discs:
        entry = memory.table[frame.slot + 1]
    if not _holds(memory, entry, frame):
        entry.key[0], entry.key[1] = frame.key[0], frame.key[1]
        entry.age, entry.discs, entry.lowest, entry.highest = memory.state.age, discs, -1, 1
    if answer == _YES:
        entry.lowest = frame.needs_win
    else:
        entry.highest = frame.needs_win - 1


@kernel
def _ask(memory: _Memory, discs: Discs, peg: int, needs_win: bool) -> int:
    """The question for a position or, unless `peg` is `_NO_PEG`, for the one after that move."""
    position = position_of(discs[0], discs[1])
    if peg != _NO_PEG:
        if landing(position, peg) & position.my_wins:
            return _NO
        position = play(position, lowest(landing(position, peg)))
    memory.state.depth = 0
    if winning_moves(position):
        return _YES
    return _enter(memory, memory.frames[0], position, needs_win)


@kernel
def _work(memory: _Memory, node_limit: int) -> int:
    """Go on with the question that `_ask` left open. Only safe moves are ever played."""
    state = memory.state
    while state.nodes < node_limit:
        frame = memory.frames[state.depth]
        child = play(read_position(frame), next_move(frame))
        reply = _enter(memory, memory.frames[state.depth + 1], child, not frame.needs_win)
        if reply == _OPEN:
            state.depth += 1
            continue
        while reply == _NO or frame.tried == frame.size:
            reply = _YES if reply == _NO else _NO
            if reply == _YES:
                reward_cutoff(frame, memory.history[count(frame.me | frame.you) & 1])
            if frame.slot >= 0:
                _remember(memory, frame, reply)
            if state.depth == 0:
                return reply
            state.depth -= 1
            frame = memory.frames[state.depth]
    return _OPEN


class _OutOfBudgetError(Exception):
    pass


class _Call:
    """One call of the solver: its budget, and the memory that its questions share."""

    def __init__(self, memory: _Memory, discs: Discs, nodes: float, seconds: float) -> None:
        self._memory, self._discs = memory, discs
        self._nodes, self._deadline = nodes, time.perf_counter() + seconds
        memory.state["nodes"] = 0
        memory.state["age"] += 1
        memory.history.fill(0)

    def can(self, needs_win: bool, after: int = _NO_PEG) -> bool:
        """Whether the mover can win or, without `needs_win`, at least tie."""
        answer = _ask(self._memory, self._discs, after, needs_win)
        while answer == _OPEN:
            spent = int(self._memory.state["nodes"])
            if spent >= self._nodes or time.perf_counter() >= self._deadline:
                raise _OutOfBudgetError
            answer = _work(self._memory, int(min(spent + _NODES_A_CALL, self._nodes)))
        return answer == _YES

    def value(self, after: int = _NO_PEG) -> int:
        return 1 if self.can(True, after) else 0 if self.can(False, after) else -1


class Solution(NamedTuple):
    value: int
    peg: int | None
    """One that keeps the value; `None` if the position is lost, or no such peg was offered."""


class Solver:
    """Exact values for the player to move: 1, 0 or -1, and `None` for "unknown".

    `nodes` and `seconds` are the budget of each call, and a thread's table has at most
    `2 ** table_bits` entries. A call forgets all earlier ones, so under a node budget the same
    position always gets the same answer.
    """

    def __init__(
        self, nodes: float = math.inf, seconds: float = math.inf, table_bits: int = 20
    ) -> None:
        if not (nodes >= 0 and seconds >= 0 and 0 <= table_bits <= 64):
            raise InputError("nodes and seconds must be at least 0, and table_bits from 0 to 64")
        self.nodes = nodes
        self.seconds = seconds
        entries = 2 ** max(int(min(nodes, 2**table_bits - 1)).bit_length(), 1)
        require_memory(entries * _ENTRY.itemsize, f"table_bits={table_bits}")
        self._memories = Workspaces(partial(_new_memory, entries))

    def value(self, board: Board) -> int | None:
        """The position's value."""
        if board.is_over:
            return 0 if board.winner is None else -1
        with self._call(discs_of([board])[0]) as call:
            return call.value()
        return None

    def move_values(self, board: Board) -> dict[int, int | None]:
        """The value of each legal move, for the player who makes it."""
        values: dict[int, int | None] = dict.fromkeys(board.legal_moves)
        with self._call(discs_of([board])[0]) as call:
            for peg in values:
                with suppress(_OutOfBudgetError):  # a later move may need no search
                    values[peg] = -call.value(after=peg)
        return values

    def best_move(self, board: Board, pegs: Sequence[int] | None = None) -> int | None:
        """The first of `pegs` that keeps the position's value; `None` if lost or unknown."""
        pegs = [legal_peg(board, peg) for peg in (board.legal_moves if pegs is None else pegs)]
        solution = self.solve(discs_of([board])[0], pegs)
        if solution and solution.value >= 0 and solution.peg is None:
            raise InputError(f"none of the pegs {pegs} keeps the position's value")
        return solution.peg if solution else None

    def solve(self, discs: Discs, pegs: Sequence[int]) -> Solution | None:
        """`value` and `best_move` together, for one position `[2]` from `discs_of`."""
        [is_open] = peg_masks(unfinished(discs[None]), sensible=False)
        if not all(0 <= peg < PEGS and is_open[peg] for peg in pegs):
            raise InputError(f"not all of the pegs {list(pegs)} can be played")
        with self._call(np.ascontiguousarray(discs)) as call:
            if (value := call.value()) < 0:
                return Solution(value, None)
            return Solution(value, next((p for p in pegs if not call.can(value == 0, p)), None))
        return None

    def close(self) -> None:
        """Give up its tables until the next call."""
        self._memories.clear()

    @contextmanager
    def _call(self, discs: Discs) -> Iterator[_Call]:
        """The block is left early if the budget runs out."""
        with self._memories.borrow() as memory, suppress(_OutOfBudgetError):
            yield _Call(memory, discs, self.nodes, self.seconds)
