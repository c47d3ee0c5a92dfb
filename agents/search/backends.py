"""The compiled search or the plain one, behind the same `run`."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from agents.search.compiled.mcts import MCTS
from agents.search.evaluator import Evaluator, Floats, evaluate_all
from agents.search.labels import label
from agents.search.plain import Node, PlainMCTS
from agents.search.result import SearchResult
from agents.search.settings import SearchSettings
from stackers_env.games.boards import BoardGame
from stackers_env.games.interface import AnyGame, Positions
from stackers_env.games.lookup import BoardRules, own_state
from stackers_env.imports import import_callable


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
            if not (self.settings.knowledge and isinstance(game, BoardGame)):
                return evaluate_all(evaluator, game.packed(leaves), game.actions)
            # A network that learned beside tactics knows nothing of wins and forced blocks.
            labels = label(game, leaves, partial(tactics.run, evaluator))
            with np.errstate(divide="ignore"):
                return np.log(labels["policy"]), labels["value"]

        def select(node: Node) -> Any:
            return rule and rule(node._replace(state=own_state(node.state)))

        mcts = PlainMCTS(BoardRules(game.board or game), self.settings, rule and select)
        return mcts.run(evaluate, game.states(positions), noise, should_stop)


Search = MCTS | PlainSearch


def new_search(settings: SearchSettings, game: AnyGame, select: str | None) -> Search:
    """`select` is the plain search's rule, `puct` or a `python:` name, or `None` for `MCTS`."""
    return PlainSearch(settings, game, select) if select else MCTS(settings, game)
