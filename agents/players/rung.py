"""A rung of the ladder, as an agent."""

import random
from collections.abc import Sequence
from functools import partial

from agents._support.workspaces import Workspaces
from agents.ladder.rungs import Rung
from agents.ladder.search import Search
from agents.players.positional import PositionalAgent
from stackers_env.board import Board
from stackers_env.compiled.rules import Discs, discs_of, peg_masks

_SIMULATIONS_A_BATCH = 5000


class RungAgent(PositionalAgent):
    def __init__(self, rung: Rung) -> None:
        super().__init__()
        self._rung, self._searches = rung, Workspaces(partial(Search, rung.simulations))
        self.batch_size = max(1, min(50, _SIMULATIONS_A_BATCH // (rung.simulations + 1)))

    def warm_up(self) -> None:
        super().warm_up()
        start = discs_of([Board()])
        peg_masks(start, sensible=True)
        if self._rung.random_share + self._rung.tactical_share < 1:
            Search(0).best_peg(start[0])

    def close(self) -> None:
        self._searches.clear()

    def _act(self, discs: Discs, seeds: Sequence[int]) -> list[int]:
        return [self._peg(position, int(seed)) for position, seed in zip(discs, seeds, strict=True)]

    def _peg(self, discs: Discs, seed: int) -> int:
        roll = random.Random(seed).random  # the one method that Python promises to keep
        kind = roll() - self._rung.random_share
        if kind < self._rung.tactical_share:
            [pegs] = peg_masks(discs[None], sensible=kind >= 0)[0].nonzero()
            return int(pegs[int(roll() * len(pegs))])
        with self._searches.borrow() as search:
            return search.best_peg(discs)
