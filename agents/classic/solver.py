"""The exact solver.

Values are 1, 0 and -1, so two yes-or-no questions settle one: can the mover win, and can the mover
at least tie? They alternate down the tree, since I win just when you cannot even tie.
"""

import math
import time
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
from agents.classic.zugzwang import ceiling, live_cells
from agents.threats import NO_CHAIN, ChainStack, new_chain_stack, winning_chain
from stackers_env.board import Board
from stackers_env.compiled.bits import Bits, count, hash_pair, without_lowest
from stackers_env.compiled.jit import Record, kernel
from stackers_env.compiled.rules import (
    FLOOR,
    LEVEL,
    POSITION_FIELDS,
    Discs,
    Position,
    disc_count,
    discs_of,
    pegs_of,
    play,
    position_of,
    read_position,
    safe_moves,
    winning_moves,
    write_position,
)
from stackers_env.geometry import CELLS

_NO, _YES, _OPEN = 0, 1, 2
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
def _ask(memory: _Memory, discs: Discs, needs_win: bool) -> int:
    position = position_of(discs[0, 0], discs[0, 1])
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


class Solver:
    """Exact values for the player to move: 1, 0 or -1, and `None` for "unknown".

    `nodes` and `seconds` are the budget of each call. A call forgets all earlier ones, so under
    a node budget the same position always gets the same answer.
    """

    def __init__(
        self, nodes: float = math.inf, seconds: float = math.inf, table_bits: int = 20
    ) -> None:
        self.nodes = nodes
        self.seconds = seconds
        self._deadline = math.inf
        useful_bits = int(min(nodes, 2**table_bits - 1)).bit_length()
        self._state = np.zeros(1, _STATE)
        self._arrays = (
            np.zeros(CELLS + 1, _FRAME),
            np.zeros(2 ** max(useful_bits, 1), _ENTRY),
            new_history(),
            new_chain_stack(),
        )

    def value(self, board: Board) -> int | None:
        self._start()
        try:
            return self._value(board)
        except _OutOfBudgetError:
            return None

    def move_values(self, board: Board) -> dict[int, int | None]:
        """The value of each legal move, for the player who makes it."""
        self._start()
        values: dict[int, int | None] = {}
        for peg in board.legal_moves:
            try:
                values[peg] = -self._value(board.play(peg))
            except _OutOfBudgetError:
                values[peg] = None
        return values

    def best_move(self, board: Board, pegs: list[int]) -> int | None:
        """The first of `pegs` that keeps the position's value; `None` if lost or unknown."""
        self._start()
        try:
            for needs_win in (True, False):
                if self._can(board, needs_win):
                    return next(p for p in pegs if not self._can(board.play(p), not needs_win))
        except _OutOfBudgetError:
            pass
        return None

    def _start(self) -> None:
        self._deadline = time.perf_counter() + self.seconds
        self._state["nodes"] = 0
        self._state["age"] += 1
        self._memory().history.fill(0)

    def _memory(self) -> _Memory:
        return _Memory(self._state[0], *self._arrays)

    def _value(self, board: Board) -> int:
        return 1 if self._can(board, True) else 0 if self._can(board, False) else -1

    def _can(self, board: Board, needs_win: bool) -> bool:
        """Whether the mover can win or, without `needs_win`, at least tie."""
        if board.is_over:
            return board.winner is None and not needs_win
        memory = self._memory()
        answer = _ask(memory, discs_of([board]), needs_win)
        while answer == _OPEN:
            spent = int(memory.state["nodes"])
            if spent >= self.nodes or time.perf_counter() >= self._deadline:
                raise _OutOfBudgetError
            answer = _work(memory, int(min(spent + _NODES_A_CALL, self.nodes)))
        return answer == _YES
