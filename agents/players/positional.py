"""Agents that go by positions alone, and so need no `Board` for each game of a batch."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agents.players.base import Agent
from stackers_env.games.boards import board_game
from stackers_env.games.interface import AnyGame, Positions
from stackers_env.games.lookup import AnyBoard, batched
from stackers_env.games.rules import Discs
from stackers_env.geometry import Game


class PositionalAgent(Agent):
    is_thread_safe = True

    def choose_from_discs(
        self, game: Game, discs: Discs, seeds: Sequence[int]
    ) -> NDArray[np.int64]:
        """`choose_pegs` for positions. The vector environment calls this."""
        rules, seeds = board_game(self.board_game(game)), self._seeds(len(discs), seeds)
        return np.asarray(self._act(rules, rules.unfinished(discs), seeds), np.int64)

    def _choose_all(self, boards: Sequence[AnyBoard], seeds: Sequence[int]) -> list[int]:
        actions: list[int] = []
        for game, alike in groupby(boards, lambda board: batched(board.game)):
            positions = game.positions(list(alike))
            own_seeds = seeds[len(actions) : len(actions) + len(positions)]
            actions += np.asarray(self._act(game, positions, own_seeds), np.int64).tolist()
        return actions

    def _act(self, game: AnyGame, positions: Positions, seeds: Sequence[int]) -> ArrayLike:
        raise NotImplementedError
