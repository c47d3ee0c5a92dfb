"""A network that plays: its search, and the exact solver in the endgame."""

import math
import time
from collections.abc import Sequence

import numpy as np

from agents.base import Agent
from agents.classic.solver import Solver
from agents.memory import require_memory
from agents.network.checkpoint import Checkpoint
from agents.network.evaluators import make_evaluator
from agents.search.batch import Search, evaluate_all
from agents.search.selection import Floats
from agents.search.tree import Settings, forest_bytes
from stackers_env.baselines import sensible_pegs
from stackers_env.board import Board
from stackers_env.compiled.rules import discs_of

_ENDGAME = 30  # discs; before that the solver would only waste its budget
_SOLVER_NODES_A_SIMULATION = 10  # which take about as long as the simulation
_SOLVERS_SHARE_OF_TIME = 0.3
_TIME_USED = 0.96
_MOST_SIMULATIONS_A_MILLISECOND = 600
_LARGEST_TIMED_TREE = 2_000_000


def play_settings(simulations: int, knowledge: bool) -> Settings:
    return Settings(
        simulations,
        exploration=0.5,
        prior_temperature=1.5,
        knowledge=knowledge,
        chains=knowledge,
        proofs=knowledge,
        transpositions=knowledge,
    )


class NetworkAgent(Agent):
    """Searches `simulations` a move or, if they are given, for `milliseconds`."""

    def __init__(
        self, checkpoint: Checkpoint, simulations: int, milliseconds: int = 0, solve: bool = True
    ) -> None:
        super().__init__()
        self.knowledge = checkpoint.knowledge
        self.evaluator = make_evaluator(checkpoint.design, checkpoint.weights)
        self.seconds = milliseconds / 1000 * _TIME_USED or math.inf
        if milliseconds:
            simulations = min(milliseconds * _MOST_SIMULATIONS_A_MILLISECOND, _LARGEST_TIMED_TREE)
        else:
            self.batch_size = max(1, min(50, 10_000 // (simulations + 1)))
        self.simulations = simulations
        require_memory(forest_bytes(1, simulations), f"sims={simulations}")
        self._search = Search(play_settings(simulations, self.knowledge))
        self.solver = None
        if solve and simulations:
            nodes = simulations * _SOLVER_NODES_A_SIMULATION
            self.solver = Solver(nodes, self.seconds * _SOLVERS_SHARE_OF_TIME, table_bits=20)

    def warm_up(self) -> None:
        Search(play_settings(1, self.knowledge)).run(self.evaluator, discs_of([Board()]))
        self.judge([Board()])
        if self.solver:
            Solver(nodes=10).value(Board())

    def judge(self, boards: Sequence[Board]) -> tuple[Floats, Floats]:
        """The network's own logits `[n, 16]` and values `[n]`, with no search."""
        return evaluate_all(self.evaluator, discs_of(boards))

    def candidates(self, board: Board) -> list[int]:
        """The pegs among which the network learned to choose."""
        return sensible_pegs(board) if self.knowledge else list(board.legal_moves)

    def _choose_all(self, boards: Sequence[Board], seeds: Sequence[int]) -> list[int]:
        size = self.batch_size
        batches = (boards[start : start + size] for start in range(0, len(boards), size))
        return [peg for batch in batches for peg in self._choose_batch(batch)]

    def _choose_batch(self, boards: Sequence[Board]) -> list[int]:
        if not self.simulations:
            ratings = zip(boards, self.judge(boards)[0], strict=True)
            return [max(self.candidates(b), key=logits.__getitem__) for b, logits in ratings]
        deadline = _Deadline(self.seconds)
        solved = [self._solve(board) for board in boards]
        rest = [board for board, peg in zip(boards, solved, strict=True) if peg is None]
        verdicts = self._search.run(self.evaluator, discs_of(rest), should_stop=deadline.is_near)
        searched = iter(verdicts["peg"].tolist())
        return [next(searched) if peg is None else peg for peg in solved]

    def _solve(self, board: Board) -> int | None:
        if not self.solver or len(board.moves) < _ENDGAME:
            return None
        pegs = sensible_pegs(board)
        if len(pegs) == 1:
            return pegs[0]
        logits = self.judge([board])[0][0]
        return self.solver.best_move(board, [pegs[i] for i in np.argsort(-logits[pegs])])


class _Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.perf_counter() + seconds
        self._last_look: float | None = None

    def is_near(self) -> bool:
        """Whether another stretch of work like the last would run over."""
        now = time.perf_counter()
        stretch, self._last_look = now - (self._last_look or now), now
        return now + stretch >= self._end
