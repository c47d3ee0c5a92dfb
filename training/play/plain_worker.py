"""Self-play of any game, with the plain search."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agents._support.imports import import_callable
from agents._support.rules import states_of
from agents.players.plain import state_evaluator
from agents.search.evaluator import Evaluator, Floats
from agents.search.plain import PlainMCTS
from agents.search.result import SearchResult
from stackers_env.errors import InputError
from training.config.schema import Config
from training.learning.targets import POLICY_STEPS, Games, game_dtype
from training.play.openings import Integers
from training.play.worker import BaseWorker, Worker


class PlainWorker(BaseWorker):
    """It replays each game's moves for every search, which costs far less than the search."""

    def __init__(self, config: Config, rng: np.random.Generator) -> None:
        rules = config.game.make_rules()
        super().__init__(config, rng, game_dtype(rules.actions, rules.most_moves))
        self._start_games(np.arange(len(self.games)))

    @property
    def positions(self) -> NDArray[Any]:
        return self.config.game.positions(self._states())

    def take_over(self, games: Games) -> None:
        self.games = games.copy()

    def _states(self) -> list[Any]:
        rules = self.config.game.make_rules()
        return [states_of(rules, g["moves"][: g["length"]].tolist())[-1] for g in self.games]

    def _search(
        self, evaluator: Evaluator, noise: Floats, should_stop: Callable[[], bool]
    ) -> SearchResult:
        config, select = self.config, self.config.search.select
        rule = None if select == "puct" else import_callable(select)
        mcts = PlainMCTS(config.game.make_rules(), config.search_settings(), rule)
        evaluate = state_evaluator(evaluator, config.game, config.knowledge)
        return mcts.run(evaluate, self._states(), noise, should_stop)

    def _record(self, results: SearchResult) -> tuple[Integers, int]:
        rules, games, ended = self.config.game.make_rules(), self.games, []
        at = np.arange(len(games)), games["length"].copy()
        games["moves"][at], games["value"][at] = results["peg"], results["value"]
        games["policy"][at] = results["policy"] * POLICY_STEPS + 0.5
        games["length"] += 1
        for slot, (state, length) in enumerate(
            zip(self._states(), games["length"].tolist(), strict=True)
        ):
            if not len(rules.legal(state)):
                games["result"][slot] = rules.result(state) * (-1) ** length
                ended.append(slot)
            elif length == rules.most_moves:
                raise InputError(f"a game of {self.config.game} has gone on past its most_moves")
        return np.array(ended, np.int64), int(results["simulations"].sum())

    def _start_games(self, slots: Integers) -> None:
        """Each gets some random moves, but none that would end it."""
        rules = self.config.game.make_rules()
        most = min(self.config.selfplay.random_opening_moves, rules.most_moves - 1)
        self.games[slots] = 0
        for game in map(self.games.__getitem__, slots):
            state = rules.start()
            for _ in range(self.rng.integers(most + 1)):
                legal = list(rules.legal(state))
                after = rules.play(state, action := legal[self.rng.integers(len(legal))])
                if len(rules.legal(after)):
                    state, game["moves"][game["length"]] = after, action
                    game["length"] += 1
            game["opening"] = game["length"]


def new_worker(config: Config, rng: np.random.Generator) -> BaseWorker:
    return (PlainWorker if config.is_plain else Worker)(config, rng)
