"""The compiled search or the plain one, behind the same `run`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from agents.search.compiled.mcts import MCTS
from agents.search.evaluator import Evaluator, evaluate_all
from agents.search.labels import label
from agents.search.plain import Node, PlainMCTS
from agents.search.result import SearchResult
from agents.search.settings import SearchSettings
from stackers_env.games.interface import AnyGame, Floats, Positions, State
from stackers_env.io.imports import import_callable


class StateRules:
    """The `Rules` of any game, on its `State`s."""

    def __init__(self, game: AnyGame) -> None:
        self.actions, self.most_moves, self.start = game.actions, game.most_moves, game.start

    def legal(self, state: State) -> Sequence[int]:
        return state.legal_moves

    def play(self, state: State, action: int) -> State:
        return state.after(action)

    def mover(self, state: State) -> int:
        return state.to_move

    def result(self, state: State) -> int:
        return state.value_for(state.to_move)

    def observe(self, state: State) -> Any:
        return state.observation(state.to_move)


class PlainSearch:
    """`PlainMCTS` for positions and an `Evaluator`, as `MCTS` takes them."""

    def __init__(self, settings: SearchSettings, game: AnyGame, select: str) -> None:
        self.settings, self._game, self._select = settings, game, select

    def run(
        self,
        evaluator: Evaluator,
        positions: Positions,
        noise: Floats | None = None,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> SearchResult:
        game, rule = self._game, None if self._select == "puct" else import_callable(self._select)
        tactics = MCTS(SearchSettings(0, chains=False, skip_forced=False), game)

        def evaluate(states: Sequence[Any]) -> tuple[Floats, Floats]:
            leaves = game.positions(states)
            if not (self.settings.knowledge and game.has_tactics):
                return evaluate_all(evaluator, game.packed(leaves), game.actions)
            # A network that learned beside tactics knows nothing of wins and forced blocks.
            labels = label(game, leaves, partial(tactics.run, evaluator))
            with np.errstate(divide="ignore"):
                return np.log(labels["policy"]), labels["value"]

        def select(node: Node) -> Any:
            return rule and rule(node._replace(state=node.state.for_user()))

        mcts = PlainMCTS(StateRules(game), self.settings, rule and select)
        return mcts.run(evaluate, game.states(positions), noise, should_stop)


Search = MCTS | PlainSearch


def new_search(settings: SearchSettings, game: AnyGame, select: str | None) -> Search:
    """`select` is the plain search's rule, `puct` or a `python:` name, or `None` for `MCTS`."""
    return PlainSearch(settings, game, select) if select else MCTS(settings, game)
