"""A network that plays any game: its search and, where the game has one, the exact solver."""

from __future__ import annotations

import math
import time
import warnings
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agents.classic.solver import Solver
from agents.network.checkpoint import Checkpoint
from agents.network.evaluators import EvaluatorMaker
from agents.players.base import Labels, observed, waiting
from agents.players.positional import PositionalAgent
from agents.runtime.crew import check_threads
from agents.runtime.machine import require_memory
from agents.runtime.workspaces import Workspaces
from agents.search.backends import Search, new_search
from agents.search.compiled.deep import MOST_NODES, DeepMCTS
from agents.search.compiled.result import sample_actions
from agents.search.compiled.tree import forest_bytes, tiles_for
from agents.search.evaluator import Evaluator, evaluate_all
from agents.search.labels import label
from agents.search.plain import softmax
from agents.search.result import SearchResult, result_dtype
from agents.search.settings import match_settings
from stackers_env.errors import InputError
from stackers_env.games.gravity.board import Board
from stackers_env.games.interface import AnyGame, Flags, Floats, Packed, Positions, State

if TYPE_CHECKING:
    from torch import nn

_ENDGAME = 28  # discs; before that the solver would only waste its budget
_SOLVER_NODES_A_SIMULATION = 10  # which take about as long as the simulation
_SOLVERS_SHARE_OF_TIME = 0.3
_TIME_USED = 0.96
_MOST_SIMULATIONS_A_MILLISECOND = 600  # on one thread
_SIMULATIONS_A_BATCH = 10_000
# A tree that is not pruned must fit in memory, and its nodes are made in Python.
_MOST_UNPRUNED, _MOST_UNPRUNED_A_MILLISECOND = 500_000, 50


class NetworkAgent(PositionalAgent):
    """Searches `simulations` a move or, if they are given, for `milliseconds`.

    By the clock it keeps its tree from move to move. By simulations it does not, so that a move
    depends on nothing but its position.
    """

    game: AnyGame

    def __init__(
        self,
        checkpoint: Checkpoint,
        simulations: int,
        milliseconds: int = 0,
        solve: bool = True,
        temperature: float = 0.0,
        exploration: float | None = None,
        threads: int = 1,
        knowledge: bool | None = None,
        select: str | None = None,
    ) -> None:
        """`knowledge` is by default as in training. With `select`, it uses the plain search."""
        super().__init__()
        config = checkpoint.config
        self.checkpoint, self.game = checkpoint, config.game.load()
        self.knowledge = checkpoint.knowledge if knowledge is None else knowledge
        # Labels, the module and the solver have the rules' help unless it is turned off by name.
        self._has_help = knowledge is not False
        self.threads, self.temperature, self._select = check_threads(threads), temperature, select
        self._can_prune = self.game.is_compiled and not select
        if threads > 1 and not self._can_prune:
            raise InputError("threads needs the compiled search, and a game that is compiled")
        self.seconds = milliseconds / 1000 * _TIME_USED or math.inf
        self.simulations = simulations = self._budget(simulations, milliseconds)
        if not milliseconds and threads == 1:
            together = _SIMULATIONS_A_BATCH * (1 if config.is_compilable else 5)
            self.batch_size = max(1, min(50, together // (simulations + 1)))
            self.least_batch = 1 if config.is_compilable and not select else self.batch_size
        self.settings = match_settings(simulations, self.knowledge, exploration)
        self._new_evaluator = EvaluatorMaker(config, checkpoint.weights)
        self._evaluators = Workspaces(self._new_evaluator)
        self._mcts, self._labeller = self._new_searches()
        nodes = simulations * (2 if milliseconds else 1) + 1
        self._deep = Workspaces(partial(_deep_mcts, self.game, self._new_evaluator, threads, nodes))
        self.solver = None
        if solve and self._has_help and simulations and self.game.has_solver and not select:
            nodes = simulations * _SOLVER_NODES_A_SIMULATION
            self.solver = Solver(nodes, self.seconds * _SOLVERS_SHARE_OF_TIME, threads=threads)

    def _budget(self, simulations: int, milliseconds: int) -> int:
        if self._can_prune:
            by_the_clock = milliseconds * _MOST_SIMULATIONS_A_MILLISECOND * self.threads
            simulations = min(by_the_clock, 10**9) or simulations
            nodes = min(simulations, MOST_NODES // tiles_for(self.game))
        else:
            by_the_clock = min(milliseconds * _MOST_UNPRUNED_A_MILLISECOND, _MOST_UNPRUNED)
            nodes = simulations = by_the_clock or simulations
            if simulations > _MOST_UNPRUNED:
                raise InputError(f"a search in Python takes at most {_MOST_UNPRUNED:,} simulations")
        require_memory(forest_bytes(self.game, 1, nodes), f"sims={simulations}")
        return simulations

    @property
    def evaluator(self) -> Evaluator:
        """A new one, for a search of the caller's own."""
        return self._new_evaluator()

    def deep_mcts(self, nodes: int) -> DeepMCTS:
        """A new one with its network and threads, for a search of the caller's own."""
        return _deep_mcts(self.game, self._new_evaluator, self.threads, nodes)

    def warm_up(self, game: AnyGame | None = None) -> None:
        rules, settings = self.game, match_settings(1, self.knowledge)
        start = rules.unfinished(rules.starts(1))
        if self.simulations and self._is_deep:
            # Enough to fill the smallest tree, which a proof would cut short.
            blind = match_settings(80 * self.threads, knowledge=False)
            self.deep_mcts(1).run(blind, start, math.inf)
        elif self.simulations:
            new_search(settings, rules, self._select).run(self.evaluator, start)
        self._act_without_search(start, [0])
        if self.solver:
            Solver(nodes=10).value(Board())

    def close(self) -> None:
        self._evaluators.clear()
        self._deep.clear()
        self._mcts, self._labeller = self._new_searches()
        if self.solver:
            self.solver.close()

    def evaluate(self, states: Sequence[Any]) -> tuple[Floats, Floats]:
        """The network's own logits `[n, actions]` and values `[n]`, with no search."""
        return self._evaluate(self.game.unfinished(self.game.positions(states)))

    def candidates(self, state: Any) -> list[int]:
        """The actions among which the network learned to choose."""
        position = self.game.unfinished(self.game.positions([state]))
        return np.flatnonzero(self.game.masks(position, self.knowledge)).tolist()

    def label(self, observations: Any, masks: ArrayLike | None = None) -> Labels:
        game = self.game
        if self._are_states(observations, masks):
            positions = game.positions([*map(self._checked, observations)])
        elif game.is_observable:
            positions = waiting(game, observations, None)[0]
        else:
            seen, legal = observed(game, observations, masks)
            logits, values = self._unsearched(seen)
            return Labels(softmax(logits, legal), values, np.zeros(len(seen), bool))
        results = label(game, positions, partial(self._search, self._labeller), self._has_help)
        return Labels(*(results[name].copy() for name in ("policy", "value", "proved")))

    def search(self, boards: Sequence[State], share: float) -> SearchResult:
        """Of all the boards together, each with this share of a move's budget."""
        settings = self._labeller.settings._replace(simulations=int(self.simulations * share))
        end = time.perf_counter() + self.seconds * share * len(boards)
        mcts, positions = (
            new_search(settings, self.game, self._select),
            self.game.positions(boards),
        )
        return mcts.run(self.evaluator, positions, None, lambda: time.perf_counter() > end)

    def module(self) -> nn.Module:
        from agents.network.policy import module_of  # which loads torch

        return module_of(self.checkpoint, self._has_help)

    @property
    def _is_deep(self) -> bool:
        return self._can_prune and self.batch_size == 1

    def _new_searches(self) -> tuple[Search, Search]:
        """One for moves, and one for labels, which need a value even where the move is forced."""
        labelling = self.settings._replace(knowledge=self._has_help, skip_forced=False)
        if not self.simulations:
            labelling = labelling._replace(prior_temperature=1.0, chains=False)
        game, select = self.game, self._select
        return new_search(self.settings, game, select), new_search(labelling, game, select)

    def _evaluate(self, positions: Positions) -> tuple[Floats, Floats]:
        return self._evaluate_packed(self.game.packed(positions))

    def _evaluate_packed(self, packed: Packed) -> tuple[Floats, Floats]:
        with self._evaluators.borrow() as evaluator:
            return evaluate_all(evaluator, packed, self.game.actions)

    def _unsearched(self, observations: Packed) -> tuple[Floats, Floats]:
        if self.simulations:
            warnings.warn(
                f"{self.game} cannot be searched from observations, so the bare network answers. "
                "Give a list of states, such as [env.board], or use sims=0",
                stacklevel=1,
            )
        return self._evaluate_packed(observations)

    def _preferences(self, observations: Packed, masks: Flags) -> Floats:
        logits = self._unsearched(observations)[0]
        noise = np.random.default_rng(self._seeds(1, None)).gumbel(size=logits.shape)
        return np.asarray(logits + self.temperature * noise)

    def _act(self, game: AnyGame, positions: Positions, seeds: Sequence[int]) -> NDArray[np.int64]:
        if not self.simulations:
            return self._act_without_search(positions, seeds)
        results = self._search(self._mcts, positions)
        if not self.temperature:
            return results["peg"]
        sampled = sample_actions(results["policy"], self.temperature, seeds)
        return np.where(results["proved"], results["peg"], sampled)

    def _act_without_search(self, positions: Positions, seeds: Sequence[int]) -> NDArray[np.int64]:
        masks = self.game.masks(positions, self.knowledge)
        logits = np.where(masks, self._evaluate(positions)[0], -np.inf)
        if not self.temperature:
            return np.asarray(logits.argmax(axis=1))
        weights = np.exp(logits - logits.max(1, keepdims=True))
        return sample_actions(weights, self.temperature, seeds)

    def _search(self, mcts: Search, positions: Positions) -> SearchResult:
        results = np.zeros(len(positions), result_dtype(self.game.actions))
        for start in range(0, len(positions), self.batch_size):
            part = slice(start, start + self.batch_size)
            self._search_batch(mcts, positions[part], results[part])
        return results

    def _search_batch(self, mcts: Search, positions: Positions, results: SearchResult) -> None:
        end = time.perf_counter() + self.seconds
        if mcts.settings.skip_forced:  # which leaves the last tree for the move after
            moves = self.game.masks(positions, sensible=self.knowledge)
            is_forced = moves.sum(axis=1, keepdims=True) == 1
            results["peg"], results["policy"] = moves.argmax(axis=1), moves * is_forced
        if self.solver:
            self._solve(self.solver, positions, results)
        # A lost position is searched too, for the move that resists longest.
        rest, is_lost = ~results["policy"].any(axis=1), results["value"] < 0
        if self._is_deep and rest.any():
            with self._deep.borrow() as deep:
                seconds = end - time.perf_counter()
                results[:] = deep.run(mcts.settings, positions, seconds, reuse=seconds < math.inf)
        elif rest.any():
            with self._evaluators.borrow() as evaluator:
                found = mcts.run(
                    evaluator, positions[rest], None, lambda: time.perf_counter() > end
                )
            results[rest] = found
        results["value"][is_lost], results["proved"][is_lost] = -1, True

    def _solve(self, solver: Solver, positions: Positions, results: SearchResult) -> None:
        """Fill in what the solver finds of late positions, trying the likeliest pegs first."""
        game, discs = self.game, np.unpackbits(positions.view(np.uint8), axis=1).sum(axis=1)
        is_open = (discs >= _ENDGAME) & ~results["policy"].any(axis=1)
        for row in np.flatnonzero(is_open):
            position, result = positions[row : row + 1], results[row]
            [mask], [order] = game.masks(position, True), np.argsort(-self._evaluate(position)[0])
            if solution := solver.solve(position[0], order[mask[order]].tolist()):
                result["value"], result["proved"] = solution.value, True
                if solution.peg is not None:
                    result["peg"], result["policy"][solution.peg] = solution.peg, 1


def _deep_mcts(game: AnyGame, new_evaluator: EvaluatorMaker, threads: int, nodes: int) -> DeepMCTS:
    return DeepMCTS(game, [new_evaluator() for _ in range(threads)], nodes)
