"""A network that plays: its search, and the exact solver in the endgame."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agents._support.crew import check_threads
from agents._support.machine import require_memory
from agents._support.workspaces import Workspaces
from agents.classic.solver import Solver
from agents.network.checkpoint import Checkpoint
from agents.network.evaluators import EvaluatorMaker
from agents.players.base import Labels
from agents.players.labels import label
from agents.players.positional import PositionalAgent
from agents.search.compiled.deep import MOST_NODES, DeepMCTS
from agents.search.compiled.mcts import MCTS
from agents.search.compiled.result import SEARCH_RESULT, sample_pegs
from agents.search.compiled.tree import forest_bytes
from agents.search.evaluator import Evaluator, Floats, evaluate_all
from agents.search.result import SearchResult
from agents.search.settings import match_settings
from stackers_env.board import Board
from stackers_env.compiled.observed import read_observations, unfinished
from stackers_env.compiled.rules import Discs, discs_of, peg_masks
from stackers_env.errors import InputError

if TYPE_CHECKING:
    from torch import nn

_ENDGAME = 28  # discs; before that the solver would only waste its budget
_SOLVER_NODES_A_SIMULATION = 10  # which take about as long as the simulation
_SOLVERS_SHARE_OF_TIME = 0.3
_TIME_USED = 0.96
_MOST_SIMULATIONS_A_MILLISECOND = 600  # on one thread
_SIMULATIONS_A_BATCH = 10_000


class NetworkAgent(PositionalAgent):
    """Searches `simulations` a move or, if they are given, for `milliseconds`.

    By the clock it keeps its tree from move to move. By simulations it does not, so that a move
    depends on nothing but its position.
    """

    def __init__(
        self,
        checkpoint: Checkpoint,
        simulations: int,
        milliseconds: int = 0,
        solve: bool = True,
        temperature: float = 0.0,
        exploration: float | None = None,
        threads: int = 1,
    ) -> None:
        super().__init__()
        self.checkpoint, self.knowledge = checkpoint, checkpoint.knowledge
        self.threads = check_threads(threads)
        if threads > 1 and not checkpoint.design.is_compilable:
            raise InputError("threads needs the built-in mlp and built-in features")
        self.seconds = milliseconds / 1000 * _TIME_USED or math.inf
        if milliseconds:
            simulations = min(milliseconds * _MOST_SIMULATIONS_A_MILLISECOND * threads, 10**9)
        elif threads == 1:
            self.batch_size = max(1, min(50, _SIMULATIONS_A_BATCH // (simulations + 1)))
        require_memory(forest_bytes(1, min(simulations, MOST_NODES)), f"sims={simulations}")
        self.simulations, self.temperature = simulations, temperature
        self.settings = match_settings(simulations, self.knowledge, exploration)
        self._new_evaluator = EvaluatorMaker(checkpoint.design, checkpoint.weights)
        self._evaluators = Workspaces(self._new_evaluator)
        self._mcts, self._labeller = self._new_searches()
        nodes = simulations * (2 if milliseconds else 1) + 1
        self._deep = Workspaces(partial(_deep_mcts, self._new_evaluator, threads, nodes))
        self.solver = None
        if solve and simulations:
            nodes = simulations * _SOLVER_NODES_A_SIMULATION
            self.solver = Solver(nodes, self.seconds * _SOLVERS_SHARE_OF_TIME, threads=threads)

    @property
    def evaluator(self) -> Evaluator:
        """A new one, for a search of the caller's own."""
        return self._new_evaluator()

    def deep_mcts(self, nodes: int) -> DeepMCTS:
        """A new one with its network and threads, for a search of the caller's own."""
        return _deep_mcts(self._new_evaluator, self.threads, nodes)

    def warm_up(self) -> None:
        start, settings = discs_of([Board()]), match_settings(1, self.knowledge)
        if self.batch_size > 1:
            MCTS(settings).run(self.evaluator, start)
        else:  # enough to fill the smallest tree
            self.deep_mcts(1).run(settings._replace(simulations=80 * self.threads), start, math.inf)
        self.evaluate([Board()])
        self.candidates(Board())
        if self.temperature:
            sample_pegs(np.ones((1, 16), np.float32), self.temperature, [0])
        if self.solver:
            Solver(nodes=10).value(Board())

    def close(self) -> None:
        self._evaluators.clear()
        self._deep.clear()
        self._mcts, self._labeller = self._new_searches()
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
        return label(read_observations(observations)[0], partial(self._search, self._labeller))

    def module(self) -> nn.Module:
        from agents.network.policy import module_of  # which loads torch

        return module_of(self.checkpoint)

    def _new_searches(self) -> tuple[MCTS, MCTS]:
        """One for moves, and one for labels, which need a value even where the move is forced."""
        labelling = self.settings._replace(knowledge=True, skip_forced=False)
        if not self.simulations:
            labelling = labelling._replace(prior_temperature=1.0, chains=False)
        return MCTS(self.settings), MCTS(labelling)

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
        for start in range(0, len(discs), self.batch_size):
            part = slice(start, start + self.batch_size)
            results[part] = self._search_batch(mcts, discs[part])
        return results

    def _search_batch(self, mcts: MCTS, discs: Discs) -> SearchResult:
        end, results = time.perf_counter() + self.seconds, np.zeros(len(discs), SEARCH_RESULT)
        if mcts.settings.skip_forced:  # which leaves the last tree for the move after
            pegs = peg_masks(discs, sensible=self.knowledge)
            results["peg"], results["policy"] = pegs.argmax(1), pegs * (pegs.sum(1)[:, None] == 1)
        with self._evaluators.borrow() as evaluator:
            is_late = np.array([(me | you).bit_count() for me, you in discs.tolist()]) >= _ENDGAME
            if self.solver and (rows := is_late & ~results["policy"].any(axis=1)).any():
                results[rows] = _solve(self.solver, evaluator, discs[rows])
            # A lost position is searched too, for the move that resists longest.
            rest, is_lost = ~results["policy"].any(axis=1), results["value"] < 0
            if self.batch_size > 1:
                results[rest] = mcts.run(evaluator, discs[rest])
            elif rest.any():
                with self._deep.borrow() as deep:
                    seconds = end - time.perf_counter()
                    results = deep.run(mcts.settings, discs, seconds, reuse=seconds < math.inf)
        results["value"][is_lost], results["proved"][is_lost] = -1, True
        return results


def _deep_mcts(new_evaluator: EvaluatorMaker, threads: int, nodes: int) -> DeepMCTS:
    return DeepMCTS([new_evaluator() for _ in range(threads)], nodes)


def _solve(solver: Solver, evaluator: Evaluator, discs: Discs) -> SearchResult:
    """As much of each position's result as the solver finds, trying the likeliest pegs first."""
    results, masks = np.zeros(len(discs), SEARCH_RESULT), peg_masks(discs, sensible=True)
    orders = np.argsort(-evaluate_all(evaluator, discs)[0])
    for position, mask, order, result in zip(discs, masks, orders, results, strict=True):
        if solution := solver.solve(position, order[mask[order]].tolist()):
            result["value"], result["proved"] = solution.value, True
            if solution.peg is not None:
                result["peg"], result["policy"][solution.peg] = solution.peg, 1
    return results
