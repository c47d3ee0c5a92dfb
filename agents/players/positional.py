"""Agents that go by positions alone, and so need no `Board` for each game of a batch."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agents.players.base import Agent
from stackers_env.games.interface import AnyGame, Positions, State


class PositionalAgent(Agent):
    is_thread_safe = True

    def choose_from_positions(
        self, game: AnyGame, positions: Positions, seeds: Sequence[int]
    ) -> NDArray[np.int64]:
        """`choose_pegs` for positions. The vector environment and self-play call this."""
        game, seeds = self.game_for(game), self._seeds(len(positions), seeds)
        return np.asarray(self._act(game, game.unfinished(positions), seeds), np.int64)

    def _choose_all(self, boards: Sequence[State], seeds: Sequence[int]) -> list[int]:
        actions: list[int] = []
        for game, alike in groupby(boards, lambda board: board.game):
            positions = game.positions(list(alike))
            own_seeds = seeds[len(actions) : len(actions) + len(positions)]
            actions += np.asarray(self._act(game, positions, own_seeds), np.int64).tolist()
        return actions

    def _act(self, game: AnyGame, positions: Positions, seeds: Sequence[int]) -> ArrayLike:
        raise NotImplementedError
