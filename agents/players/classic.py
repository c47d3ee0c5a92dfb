"""The agents that have no network."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from agents.classic import alphabeta, python_uct, uct
from agents.classic.solver import Solver
from agents.players.positional import PositionalAgent
from agents.runtime.machine import require_memory
from agents.runtime.workspaces import Workspaces
from stackers_env.errors import InputError
from stackers_env.games.gravity.board import Board
from stackers_env.games.gravity.game import STACKERS, require_board
from stackers_env.games.interface import AnyGame, Positions

_MOST_DEPTH = 64


class Baseline(PositionalAgent):
    """`random` and `tactical`."""

    batch_size = 64

    def __init__(self, tactical: bool) -> None:
        super().__init__()
        self._tactical = tactical

    def warm_up(self, game: AnyGame | None = None) -> None:
        self.choose_pegs([self.game_for(game).start()], [0])

    def _preferences(self, observations: Any, masks: Any) -> Any:
        if self._tactical:
            return super()._preferences(observations, masks)
        return np.random.default_rng(self._seeds(1, None)).random(masks.shape)

    def _act(self, game: AnyGame, positions: Positions, seeds: Sequence[int]) -> list[int]:
        return list(game.baseline_actions(positions, self._tactical, seeds))


class AlphaBeta(PositionalAgent):
    def __init__(self, depth: int) -> None:
        super().__init__()
        if not 1 <= depth <= _MOST_DEPTH:
            raise InputError(f"depth must be from 1 to {_MOST_DEPTH}, not {depth}")
        self._depth = depth
        self._memories: Workspaces[dict[AnyGame, alphabeta.Memory]] = Workspaces(dict)

    def game_for(self, wanted: AnyGame | None = None) -> AnyGame:
        return require_board(super().game_for(wanted), self.name or "alphabeta")

    def warm_up(self, game: AnyGame | None = None) -> None:
        AlphaBeta(1)(self.game_for(game).start())

    def _act(self, game: AnyGame, positions: Positions, seeds: Sequence[int]) -> list[int]:
        with self._memories.borrow() as memories:
            if game not in memories:
                memories[game] = alphabeta.new_memory(require_board(game, "alphabeta").tables)
            return [alphabeta.best_peg(memories[game], discs, self._depth) for discs in positions]


class SolverAgent(AlphaBeta):
    """Perfect where the solver succeeds. Elsewhere, and when lost, it plays as alpha-beta."""

    game = STACKERS

    def __init__(self, nodes: int, depth: int) -> None:
        super().__init__(depth)
        self._solver = Solver(nodes)

    def warm_up(self, game: AnyGame | None = None) -> None:
        super().warm_up(game)
        Solver(nodes=10).best_move(Board())

    def close(self) -> None:
        self._solver.close()

    def _act(self, game: AnyGame, positions: Positions, seeds: Sequence[int]) -> list[int]:
        guesses = super()._act(game, positions, seeds)
        for row, mask in enumerate(game.masks(positions, sensible=True)):
            pegs = np.flatnonzero(mask).tolist()
            choices = [guesses[row], *pegs]
            solution = self._solver.solve(positions[row], choices) if pegs[1:] else None
            if solution and solution.peg is not None:
                guesses[row] = solution.peg
        return guesses


class UCT(PositionalAgent):
    def __init__(self, simulations: int) -> None:
        super().__init__()
        if simulations < 1:
            raise InputError(f"sims must be at least 1, not {simulations}")
        require_memory(simulations * uct.NODE.itemsize, f"sims={simulations}")
        self._simulations = simulations

    def warm_up(self, game: AnyGame | None = None) -> None:
        UCT(1).choose_pegs([self.game_for(game).start()], [0])

    def _act(self, game: AnyGame, positions: Positions, seeds: Sequence[int]) -> list[int]:
        games = zip(positions, seeds, strict=True)
        search: Any = python_uct.best_action
        if game.is_compiled:
            search = partial(uct.best_action, game.compiled_rules())
        return [search(position, self._simulations, int(seed)) for position, seed in games]
