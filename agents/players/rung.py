"""A rung of the ladder, as an agent."""

import random
from collections.abc import Sequence
from functools import partial

from agents.ladder.rungs import Rung
from agents.ladder.search import Search
from agents.players.positional import PositionalAgent
from agents.runtime.workspaces import Workspaces
from stackers_env.games.gravity.bitboards import Discs
from stackers_env.games.gravity.game import STACKERS
from stackers_env.games.interface import AnyGame, Positions

_SIMULATIONS_A_BATCH = 5000


class RungAgent(PositionalAgent):
    game = STACKERS

    def __init__(self, rung: Rung) -> None:
        super().__init__()
        self._rung = rung
        self._searches = Workspaces(partial(Search, rung.simulations, rung.network))
        self.batch_size = max(1, min(50, _SIMULATIONS_A_BATCH // (rung.simulations + 1)))

    def warm_up(self, game: AnyGame | None = None) -> None:
        STACKERS.masks(start := STACKERS.starts(1))
        if self._rung.random_share + self._rung.tactical_share < 1:
            Search(0, self._rung.network).best_peg(start[0])

    def close(self) -> None:
        self._searches.clear()

    def _act(self, game: AnyGame, positions: Positions, seeds: Sequence[int]) -> list[int]:
        games = zip(positions, seeds, strict=True)
        return [self._peg(game, discs, int(seed)) for discs, seed in games]

    def _peg(self, game: AnyGame, discs: Discs, seed: int) -> int:
        roll = random.Random(seed).random  # the one method that Python promises to keep
        kind = roll() - self._rung.random_share
        if kind < self._rung.tactical_share:
            [pegs] = game.masks(discs[None], sensible=kind >= 0)[0].nonzero()
            return int(pegs[int(roll() * len(pegs))])
        with self._searches.borrow() as search:
            return search.best_peg(discs)
