"""The exact solver: its budgets and threads. `proof.py` has its search."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from agents.classic.bitboard import GAME
from agents.classic.proof import NO, OPEN, YES, Prover, ask, new_prover, work
from agents.classic.table import ENTRY_BYTES, forget, new_table
from agents.runtime.crew import Crew, check_threads
from agents.runtime.machine import require_memory
from agents.runtime.workspaces import Workspaces
from stackers_env.errors import InputError
from stackers_env.games.gravity.bitboards import Discs, landing, play, position_of
from stackers_env.games.gravity.board import Board
from stackers_env.games.gravity.game import PEGS, STACKERS, discs_of, require_stackers
from stackers_env.kernels.bits import Bits, lowest
from stackers_env.kernels.jit import kernel

_NO_PEG = -1
_NODES_A_CALL = 1000  # Python sees the clock and Ctrl-C between calls
_BUSY_SLOTS = 2**14


@kernel
def _ask_after(prover: Prover, discs: Discs, peg: int, needs_win: bool) -> int:
    """The question for a position or, unless `peg` is `_NO_PEG`, for the one after that move."""
    position = position_of(GAME[0], discs)
    if peg != _NO_PEG:
        if landing(GAME[0], position, peg) & position.my_wins:
            return NO
        position = play(GAME[0], position, lowest(landing(GAME[0], position, peg)))
    return ask(prover, position, needs_win)


def _discs_of(board: Board) -> Discs:
    require_stackers(board.game, "the solver")
    discs: Discs = discs_of([board])[0]
    return discs


class _OutOfBudgetError(Exception):
    pass


class _Provers:
    """A prover for each thread, and their one table."""

    def __init__(self, entries: int, threads: int) -> None:
        self.table, self.busy = new_table(entries), np.zeros(_BUSY_SLOTS * (threads > 1), Bits)
        self.each = [new_prover(self.table, self.busy) for _ in range(threads)]
        self.crew = Crew(threads)

    def reset(self) -> None:
        forget(self.table)
        for prover in self.each:
            prover.state["nodes"] = 0
            prover.history.fill(0)
            prover.replies.fill(0)


class _Call:
    """One call of the solver: its budget, and the memory that its questions share."""

    def __init__(self, provers: _Provers, discs: Discs, nodes: float, seconds: float) -> None:
        self._provers, self._discs = provers, discs
        self._nodes, self._deadline = nodes / len(provers.each), time.perf_counter() + seconds
        provers.reset()

    def can(self, needs_win: bool, after: int = _NO_PEG) -> bool:
        """Whether the mover can win or, without `needs_win`, at least tie."""
        provers, answers = self._provers, set()

        def answer(thread: int) -> None:
            prover = provers.each[thread]
            found = _ask_after(prover, self._discs, after, needs_win)
            while found == OPEN and not provers.crew.dismissed[0]:
                spent = int(prover.state["nodes"])
                if spent >= self._nodes or time.perf_counter() >= self._deadline:
                    break
                found = work(prover, math.ceil(min(spent + _NODES_A_CALL, self._nodes)))
            answers.add(found)

        provers.busy.fill(0)
        provers.crew.run(answer)
        if answers == {OPEN}:
            raise _OutOfBudgetError
        return YES in answers

    def value(self, after: int = _NO_PEG) -> int:
        return 1 if self.can(True, after) else 0 if self.can(False, after) else -1


class Solution(NamedTuple):
    value: int
    peg: int | None
    """One that keeps the value; `None` if the position is lost, or no such peg was offered."""


class Solver:
    """Exact values for the player to move: 1, 0 or -1, and `None` for "unknown".

    `nodes` and `seconds` are the budget of each call, whose `threads` share a table of at most
    `2 ** table_bits` entries. A call forgets all earlier ones, so with one thread and a node budget
    the same position always gets the same answer.
    """

    def __init__(
        self,
        nodes: float = math.inf,
        seconds: float = math.inf,
        table_bits: int = 20,
        threads: int = 1,
    ) -> None:
        if not (nodes >= 0 and seconds >= 0 and 0 <= table_bits <= 64):
            raise InputError("nodes and seconds must be at least 0, and table_bits from 0 to 64")
        self.nodes = nodes
        self.seconds = seconds
        entries = 2 ** max(int(min(nodes, 2**table_bits - 1)).bit_length(), 1)
        require_memory(entries * ENTRY_BYTES, f"table_bits={table_bits}")
        self._provers = Workspaces(partial(_Provers, entries, check_threads(threads)))

    def value(self, board: Board) -> int | None:
        """The position's value."""
        discs = _discs_of(board)
        if board.is_over:
            return 0 if board.winner is None else -1
        with self._call(discs) as call:
            return call.value()
        return None

    def move_values(self, board: Board) -> dict[int, int | None]:
        """The value of each legal move, for the player who makes it."""
        values: dict[int, int | None] = dict.fromkeys(board.legal_moves)
        with self._call(_discs_of(board)) as call:
            for peg in values:
                with suppress(_OutOfBudgetError):  # a later move may need no search
                    values[peg] = -call.value(after=peg)
        return values

    def best_move(self, board: Board, pegs: Sequence[int] | None = None) -> int | None:
        """The first of `pegs` that keeps the position's value; `None` if lost or unknown."""
        pegs = [board.action_of(peg) for peg in (board.legal_moves if pegs is None else pegs)]
        solution = self.solve(_discs_of(board), pegs)
        if solution and solution.value >= 0 and solution.peg is None:
            raise InputError(f"none of the pegs {pegs} keeps the position's value")
        return solution.peg if solution else None

    def solve(self, discs: Discs, pegs: Sequence[int]) -> Solution | None:
        """`value` and `best_move` together, for one position `[2]` from `discs_of`."""
        game = STACKERS
        [is_open] = game.masks(game.unfinished(discs[None]))
        if not all(0 <= peg < PEGS and is_open[peg] for peg in pegs):
            raise InputError(f"not all of the pegs {list(pegs)} can be played")
        with self._call(np.ascontiguousarray(discs)) as call:
            if (value := call.value()) < 0:
                return Solution(value, None)
            return Solution(value, next((p for p in pegs if not call.can(value == 0, p)), None))
        return None

    def close(self) -> None:
        """Give up its tables until the next call."""
        self._provers.clear()

    @contextmanager
    def _call(self, discs: Discs) -> Iterator[_Call]:
        """The block is left early if the budget runs out."""
        with self._provers.borrow() as provers, suppress(_OutOfBudgetError):
            yield _Call(provers, discs, self.nodes, self.seconds)
