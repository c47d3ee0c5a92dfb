"""The agents that have no network."""

import random
from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from agents.classic import alphabeta, python_uct, uct
from agents.classic.solver import Solver
from agents.players.positional import PositionalAgent
from agents.runtime.machine import require_memory
from agents.runtime.workspaces import Workspaces
from stackers_env.baselines import baseline_action
from stackers_env.board import Board
from stackers_env.errors import InputError
from stackers_env.games.boards import board_game
from stackers_env.games.interface import AnyGame, Positions
from stackers_env.games.lookup import Variant, board_after, require_board
from stackers_env.geometry import STACKERS

_MOST_DEPTH = 64


def _action_lists(game: AnyGame, positions: Positions, sensible: bool) -> list[list[int]]:
    masks = game.masks(positions, sensible).tolist()
    return [list(compress(range(game.actions), mask)) for mask in masks]


class Baseline(PositionalAgent):
    """`random` and `tactical`."""

    batch_size = 64

    def __init__(self, tactical: bool) -> None:
        super().__init__()
        self._tactical = tactical

    def warm_up(self, game: Variant | None = None) -> None:
        self.choose_pegs([board_after((), self.game_for(game))], [0])

    def _preferences(self, observations: Any, masks: Any) -> Any:
        if self._tactical:
            return super()._preferences(observations, masks)
        return np.random.default_rng(self._seeds(1, None)).random(masks.shape)

    def _act(self, game: AnyGame, positions: Positions, seeds: Sequence[int]) -> list[int]:
        if not game.has_tactics:
            turns = zip(positions, seeds, strict=True)
            return [baseline_action(turn, self._tactical, int(seed)) for turn, seed in turns]
        choices = zip(_action_lists(game, positions, self._tactical), seeds, strict=True)
        return [random.Random(int(seed)).choice(actions) for actions, seed in choices]


class AlphaBeta(PositionalAgent):
    def __init__(self, depth: int) -> None:
        super().__init__()
        if not 1 <= depth <= _MOST_DEPTH:
            raise InputError(f"depth must be from 1 to {_MOST_DEPTH}, not {depth}")
        self._depth = depth
        self._memories: Workspaces[dict[AnyGame, alphabeta.Memory]] = Workspaces(dict)

    def game_for(self, wanted: Variant | None = None) -> Variant:
        return require_board(super().game_for(wanted), self.name or "alphabeta")

    def warm_up(self, game: Variant | None = None) -> None:
        AlphaBeta(1)(board_after((), self.game_for(game)))

    def _act(self, game: AnyGame, positions: Positions, seeds: Sequence[int]) -> list[int]:
        with self._memories.borrow() as memories:
            if game not in memories:
                memories[game] = alphabeta.new_memory(game.tables)
            return [alphabeta.best_peg(memories[game], discs, self._depth) for discs in positions]


class SolverAgent(AlphaBeta):
    """Perfect where the solver succeeds. Elsewhere, and when lost, it plays as alpha-beta."""

    game = STACKERS

    def __init__(self, nodes: int, depth: int) -> None:
        super().__init__(depth)
        self._solver = Solver(nodes)

    def warm_up(self, game: Variant | None = None) -> None:
        super().warm_up(game)
        Solver(nodes=10).best_move(Board())

    def close(self) -> None:
        self._solver.close()

    def _act(self, game: AnyGame, positions: Positions, seeds: Sequence[int]) -> list[int]:
        guesses = super()._act(game, positions, seeds)
        for row, pegs in enumerate(_action_lists(game, positions, sensible=True)):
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
        size = uct.tree_bytes(board_game(STACKERS).tables, simulations)
        require_memory(size, f"sims={simulations}")
        self._simulations = simulations

    def warm_up(self, game: Variant | None = None) -> None:
        UCT(1).choose_pegs([board_after((), self.game_for(game))], [0])

    def _act(self, game: AnyGame, positions: Positions, seeds: Sequence[int]) -> list[int]:
        games = zip(positions, seeds, strict=True)
        search: Any = partial(uct.best_peg, game.tables) if game.board else python_uct.best_action
        return [search(position, self._simulations, int(seed)) for position, seed in games]
