"""A network that plays: its search, and the exact solver in the endgame."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agents._support.machine import require_memory
from agents._support.workspaces import Workspaces
from agents.classic.solver import Solver
from agents.network.checkpoint import Checkpoint
from agents.network.evaluators import make_evaluator
from agents.players.base import Labels
from agents.players.labels import label
from agents.players.positional import PositionalAgent
from agents.search.compiled.mcts import MCTS
from agents.search.compiled.result import SEARCH_RESULT, SearchResult, sample_pegs
from agents.search.compiled.tree import forest_bytes
from agents.search.evaluator import Evaluator, Floats, evaluate_all
from agents.search.settings import match_settings
from stackers_env.board import Board
from stackers_env.compiled.observed import read_observations, unfinished
from stackers_env.compiled.rules import Discs, discs_of, peg_masks

if TYPE_CHECKING:
    from torch import nn

_ENDGAME = 30  # discs; before that the solver would only waste its budget
_SOLVER_NODES_A_SIMULATION = 10  # which take about as long as the simulation
_SOLVERS_SHARE_OF_TIME = 0.3
_TIME_USED = 0.96
_MOST_SIMULATIONS_A_MILLISECOND = 600
_LARGEST_TIMED_TREE = 2_000_000


class NetworkAgent(PositionalAgent):
    """Searches `simulations` a move or, if they are given, for `milliseconds`."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        simulations: int,
        milliseconds: int = 0,
        solve: bool = True,
        temperature: float = 0.0,
        exploration: float | None = None,
    ) -> None:
        super().__init__()
        self.checkpoint, self.knowledge = checkpoint, checkpoint.knowledge
        self.seconds = milliseconds / 1000 * _TIME_USED or math.inf
        if milliseconds:
            simulations = min(milliseconds * _MOST_SIMULATIONS_A_MILLISECOND, _LARGEST_TIMED_TREE)
        else:
            self.batch_size = max(1, min(50, 10_000 // (simulations + 1)))
        require_memory(forest_bytes(1, simulations), f"sims={simulations}")
        self.simulations, self.temperature = simulations, temperature
        self.settings = match_settings(simulations, self.knowledge, exploration)
        self._evaluators = Workspaces(
            partial(make_evaluator, checkpoint.design, checkpoint.weights)
        )
        self._mcts = MCTS(self.settings)
        self.solver = None
        if solve and simulations:
            nodes = simulations * _SOLVER_NODES_A_SIMULATION
            self.solver = Solver(nodes, self.seconds * _SOLVERS_SHARE_OF_TIME, table_bits=20)

    @property
    def evaluator(self) -> Evaluator:
        """A new one, for a search of the caller's own."""
        return make_evaluator(self.checkpoint.design, self.checkpoint.weights)

    def warm_up(self) -> None:
        with self._evaluators.borrow() as evaluator:
            MCTS(match_settings(1, self.knowledge)).run(evaluator, discs_of([Board()]))
        self.evaluate([Board()])
        self.candidates(Board())
        if self.temperature:
            sample_pegs(np.ones((1, 16), np.float32), self.temperature, [0])
        if self.solver:
            Solver(nodes=10).value(Board())

    def close(self) -> None:
        self._evaluators.clear()
        self._mcts = MCTS(self.settings)
        if self.solver:
            self.solver.close()

    def evaluate(self, boards: Sequence[Board]) -> tuple[Floats, Floats]:
        """The network's own logits `[n, 16]` and values `[n]`, with no search."""
        with self._evaluators.borrow() as evaluator:
            return evaluate_all(evaluator, unfinished(discs_of(boards)))

    def candidates(self, board: Board) -> list[int]:
        """The pegs among which the network learned to choose."""
        return np.flatnonzero(peg_masks(unfinished(discs_of([board])), self.knowledge)).tolist()

    def label(self, observations: ArrayLike) -> Labels:
        settings = self.settings._replace(knowledge=True, skip_forced=False)
        if not self.simulations:
            settings = settings._replace(prior_temperature=1.0, chains=False)
        return label(read_observations(observations)[0], partial(self._search, MCTS(settings)))

    def module(self) -> nn.Module:
        from agents.network.policy import PolicyValue  # which loads torch

        return PolicyValue.from_checkpoint(self.checkpoint)

    def _act(self, discs: Discs, seeds: Sequence[int]) -> NDArray[np.int64]:
        if not self.simulations:
            return self._act_without_search(discs, seeds)
        results = self._search(self._mcts, discs)
        if not self.temperature:
            return results["peg"]
        sampled = sample_pegs(results["policy"], self.temperature, seeds)
        return np.where(results["proved"], results["peg"], sampled)

    def _act_without_search(self, discs: Discs, seeds: Sequence[int]) -> NDArray[np.int64]:
        with self._evaluators.borrow() as evaluator:
            logits = evaluate_all(evaluator, discs)[0]
        logits = np.where(peg_masks(discs, self.knowledge), logits, -np.inf)
        if not self.temperature:
            return np.asarray(logits.argmax(axis=1))
        return sample_pegs(np.exp(logits - logits.max(1, keepdims=True)), self.temperature, seeds)

    def _search(self, mcts: MCTS, discs: Discs) -> SearchResult:
        results = np.zeros(len(discs), SEARCH_RESULT)
        with self._evaluators.borrow() as evaluator:
            for start in range(0, len(discs), self.batch_size):
                part = slice(start, start + self.batch_size)
                results[part] = self._search_batch(mcts, evaluator, discs[part])
        return results

    def _search_batch(self, mcts: MCTS, evaluator: Evaluator, discs: Discs) -> SearchResult:
        deadline, results = _Deadline(self.seconds), np.zeros(len(discs), SEARCH_RESULT)
        for row, (me, you) in enumerate(discs.tolist()):
            if self.solver and (me | you).bit_count() >= _ENDGAME:
                _solve(self.solver, evaluator, discs[row], mcts.settings.skip_forced, results[row])
        # A lost position is searched too, for the move that resists longest.
        rest, is_lost = ~results["policy"].any(axis=1), results["value"] < 0
        results[rest] = mcts.run(evaluator, discs[rest], should_stop=deadline.is_near)
        results["value"][is_lost], results["proved"][is_lost] = -1, True
        return results


def _solve(
    solver: Solver, evaluator: Evaluator, discs: Discs, skip_forced: bool, result: np.void
) -> None:
    """Fill in as much of one position's result as the solver finds."""
    pegs = np.flatnonzero(peg_masks(discs[None], sensible=True))
    peg = pegs[0] if skip_forced and len(pegs) == 1 else None
    if peg is None:
        logits = evaluate_all(evaluator, discs[None])[0][0]
        if solution := solver.solve(discs, pegs[np.argsort(-logits[pegs])].tolist()):
            result["value"], result["proved"], peg = solution.value, True, solution.peg
    if peg is not None:
        result["peg"], result["policy"][peg] = peg, 1


class _Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.perf_counter() + seconds
        self._last_look: float | None = None

    def is_near(self) -> bool:
        """Whether another stretch of work like the last would run over."""
        now = time.perf_counter()
        stretch, self._last_look = now - (self._last_look or now), now
        return now + stretch >= self._end
