"""A network that plays any game, with the plain search."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from agents._support.imports import import_callable
from agents._support.workspaces import Workspaces
from agents.network.checkpoint import Checkpoint
from agents.network.config import GameConfig
from agents.network.evaluators import EvaluatorMaker
from agents.players.base import Agent, Labels
from agents.players.labels import label
from agents.search.compiled.mcts import MCTS
from agents.search.compiled.result import sample_pegs
from agents.search.evaluator import Evaluator, Floats, evaluate_all
from agents.search.plain import Forest, PlainMCTS, StateEvaluator
from agents.search.result import SearchResult
from agents.search.settings import SearchSettings, match_settings
from stackers_env.board import Board
from stackers_env.errors import InputError
from stackers_env.geometry import Game
from stackers_env.layouts import flattened

if TYPE_CHECKING:
    from torch import nn

MOST_SIMULATIONS = 500_000
"""For one move. Their tree takes some hundreds of megabytes."""

_SIMULATIONS_A_BATCH = 50_000
_TIME_USED = 0.9  # the rest is for the last simulation, and for freeing the tree


def state_evaluator(evaluator: Evaluator, game: GameConfig, knowledge: bool) -> StateEvaluator:
    """A network that learned beside `knowledge` is never asked about wins and forced blocks."""
    if not knowledge:
        return lambda states: evaluate_all(evaluator, game.positions(states), game.actions)
    tactics = MCTS(SearchSettings(0, chains=False, skip_forced=False))

    def evaluate(boards: Sequence[Board]) -> tuple[Floats, Floats]:
        policies, values, _ = label(game.positions(boards), partial(tactics.run, evaluator))
        with np.errstate(divide="ignore"):
            return np.log(policies), values

    return evaluate


class PlainAgent(Agent):
    """For a game of the user's own, call it with a state in place of a `Board`."""

    is_thread_safe = True

    def __init__(
        self,
        checkpoint: Checkpoint,
        simulations: int,
        milliseconds: int = 0,
        temperature: float = 0.0,
        exploration: float | None = None,
        select: str | None = None,
    ) -> None:
        super().__init__()
        if simulations > MOST_SIMULATIONS:
            raise InputError(f"the plain search takes at most {MOST_SIMULATIONS:,} simulations")
        self.checkpoint, self.temperature, self._select = checkpoint, temperature, select
        self._config = checkpoint.design.game
        self.game = self._config.board or self._config.rules
        self.seconds = milliseconds / 1000 * _TIME_USED or math.inf
        self.simulations = min(milliseconds * 20, MOST_SIMULATIONS) or simulations
        batch = 1 if milliseconds else min(50, _SIMULATIONS_A_BATCH // (simulations + 1))
        self.batch_size = self.least_batch = max(1, batch)
        self.settings = match_settings(self.simulations, False, exploration)
        if not self.simulations:
            self.settings = self.settings._replace(prior_temperature=1.0)
        self._evaluators = Workspaces(EvaluatorMaker(checkpoint.design, checkpoint.weights))

    def warm_up(self) -> None:
        self.search([self._config.make_rules().start()], simulations=1)

    def close(self) -> None:
        self._evaluators.clear()

    def search(self, states: Sequence[Any], **settings: Any) -> tuple[SearchResult, Forest]:
        """The results of one batch, and its trees. `settings` replace some of its own."""
        end, select = time.perf_counter() + self.seconds, self._select
        rules, changed = self._config.make_rules(), self.settings._replace(**settings)
        mcts = PlainMCTS(rules, changed, import_callable(select) if select else None)
        with self._evaluators.borrow() as evaluator:
            evaluate = state_evaluator(evaluator, self._config, self.checkpoint.knowledge)
            return mcts.run(evaluate, states, None, lambda: time.perf_counter() > end), mcts.forest

    def act(self, observations: ArrayLike, masks: ArrayLike | None = None) -> Any:
        seen = flattened(observations, self.board_game())
        pegs, shape = np.zeros(len(seen), np.int64), (len(seen), self._config.actions)
        masks = np.ones(shape) if masks is None else np.asarray(masks)
        if masks.shape != shape:
            raise InputError(f"masks should be {list(shape)}, not {list(masks.shape)}")
        waiting = masks.any(axis=1)
        pegs[waiting] = self.choose_pegs(self._boards(seen[waiting]))
        return pegs

    def label(self, observations: ArrayLike) -> Labels:
        boards = self._boards(flattened(observations, self.board_game()))
        results = self._search_all(boards, skip_forced=False)
        return Labels(results["policy"], results["value"], results["proved"])

    def module(self) -> nn.Module:
        from agents.network.policy import module_of  # which loads torch

        return module_of(self.checkpoint)

    def _boards(self, observations: Any) -> list[Board]:
        return [Board.from_observation(seen, self.board_game()) for seen in observations]

    def _check(self, board: Any) -> None:
        if isinstance(self.game, Game) or isinstance(board, Board):
            super()._check(board)

    def _search_all(self, states: Sequence[Any], **settings: Any) -> SearchResult:
        starts, size = range(0, len(states) or 1, self.batch_size), self.batch_size
        return np.concatenate([self.search(states[n : n + size], **settings)[0] for n in starts])

    def _choose_all(self, boards: Sequence[Any], seeds: Sequence[int]) -> list[int]:
        results = self._search_all(boards)
        if self.temperature:
            results["peg"] = sample_pegs(results["policy"], self.temperature, seeds)
        return list(results["peg"].tolist())
