"""The agents that have no network."""

import random
from collections.abc import Sequence
from itertools import compress

from agents._support.machine import require_memory
from agents._support.workspaces import Workspaces
from agents.classic import alphabeta, plain_uct, uct
from agents.classic.solver import Solver
from agents.players.positional import PositionalAgent
from stackers_env.baselines import baseline_peg
from stackers_env.board import Board
from stackers_env.compiled.rules import Discs, discs_of, peg_masks
from stackers_env.errors import InputError
from stackers_env.geometry import CELLS, PEGS


def _peg_lists(discs: Discs, sensible: bool) -> list[list[int]]:
    return [list(compress(range(PEGS), mask)) for mask in peg_masks(discs, sensible).tolist()]


class Baseline(PositionalAgent):
    """`random` and `tactical`."""

    batch_size, game = 64, None

    def __init__(self, tactical: bool) -> None:
        super().__init__()
        self._tactical = tactical

    def warm_up(self) -> None:
        super().warm_up()
        self.choose_pegs([Board()], [0])

    def _act(self, discs: Discs, seeds: Sequence[int]) -> list[int]:
        choices = zip(_peg_lists(discs, self._tactical), seeds, strict=True)
        return [random.Random(int(seed)).choice(pegs) for pegs, seed in choices]

    def _choose(self, board: Board, seed: int) -> int:
        return baseline_peg(board, self._tactical, int(seed))


class AlphaBeta(PositionalAgent):
    def __init__(self, depth: int) -> None:
        super().__init__()
        if not 1 <= depth <= CELLS:
            raise InputError(f"depth must be from 1 to {CELLS}, not {depth}")
        self._depth = depth
        self._memories = Workspaces(alphabeta.new_memory)

    def warm_up(self) -> None:
        super().warm_up()
        AlphaBeta(1)(Board())

    def _act(self, discs: Discs, seeds: Sequence[int]) -> list[int]:
        with self._memories.borrow() as memory:
            return [alphabeta.best_peg(memory, position, self._depth) for position in discs]


class SolverAgent(AlphaBeta):
    """Perfect where the solver succeeds. Elsewhere, and when lost, it plays as alpha-beta."""

    def __init__(self, nodes: int, depth: int) -> None:
        super().__init__(depth)
        self._solver = Solver(nodes)

    def warm_up(self) -> None:
        super().warm_up()
        Solver(nodes=10).value(Board())

    def close(self) -> None:
        self._solver.close()

    def _act(self, discs: Discs, seeds: Sequence[int]) -> list[int]:
        guesses = super()._act(discs, seeds)
        for row, pegs in enumerate(_peg_lists(discs, sensible=True)):
            solution = self._solver.solve(discs[row], [guesses[row], *pegs]) if pegs[1:] else None
            if solution and solution.peg is not None:
                guesses[row] = solution.peg
        return guesses


class UCT(PositionalAgent):
    game = None

    def __init__(self, simulations: int) -> None:
        super().__init__()
        if simulations < 1:
            raise InputError(f"sims must be at least 1, not {simulations}")
        require_memory(uct.tree_bytes(simulations), f"sims={simulations}")
        self._simulations = simulations

    def warm_up(self) -> None:
        super().warm_up()
        uct.best_peg(discs_of([Board()])[0], simulations=1, seed=0)

    def _act(self, discs: Discs, seeds: Sequence[int]) -> list[int]:
        games = zip(discs, seeds, strict=True)
        return [uct.best_peg(position, self._simulations, int(seed)) for position, seed in games]

    def _choose(self, board: Board, seed: int) -> int:
        return plain_uct.best_peg(board, self._simulations, int(seed))
