"""Agents that go by the discs alone, and so need no `Board` for each game of a batch."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agents.players.base import Agent
from stackers_env.board import Board
from stackers_env.compiled.observed import unfinished
from stackers_env.compiled.rules import Discs, discs_of
from stackers_env.geometry import STACKERS, Game


class PositionalAgent(Agent):
    is_thread_safe = True
    game: Game | str | None = STACKERS

    def choose_from_discs(self, discs: Discs, seeds: Sequence[int]) -> NDArray[np.int64]:
        """`choose_pegs` for `[n, 2]` positions. The vector environment calls this."""
        return np.asarray(self._act(unfinished(discs), self._seeds(len(discs), seeds)), np.int64)

    def warm_up(self) -> None:
        unfinished(discs_of([Board()]))

    def _choose_all(self, boards: Sequence[Board], seeds: Sequence[int]) -> list[int]:
        if any(board.game is not STACKERS for board in boards):  # for one that plays any game
            return super()._choose_all(boards, seeds)
        return list(np.asarray(self._act(discs_of(boards), seeds), np.int64).tolist())

    def _act(self, discs: Discs, seeds: Sequence[int]) -> ArrayLike:
        raise NotImplementedError
