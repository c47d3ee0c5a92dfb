"""The searches of one analysis. Each has a share of the agent's budget."""

from collections.abc import Iterable
from typing import NamedTuple

from agents.classic.solver import Solver
from agents.players.network import NetworkAgent
from agents.ui.analysis.lengths import lengths
from agents.ui.analysis.opinions import Length
from stackers_env.board import Board
from stackers_env.games.boards import BoardRules, discs_of

# Shares of the agent's budget.
SHORT = 1 / 32
LONG = 1 / 2

_SOLVER_FROM = 20  # discs
_SOLVER_NODES_A_SIMULATION = 100
_LENGTH_NODES_A_SIMULATION = 100
_LEAST_LENGTH_NODES = 100_000  # short wins are seen on any budget


class Finding(NamedTuple):
    """Of one position, for the player to move."""

    value: float
    proved: bool
    simulations: int = 0
    peg: int | None = None
    """The move that MCTS would play."""


class Searches:
    def __init__(self, agent: NetworkAgent, effort: int) -> None:
        self._simulations, self._seconds = agent.simulations * effort, agent.seconds * effort
        # A network that learned without knowledge of the game is still told the truth.
        self._settings = agent.settings._replace(
            knowledge=True, chains=True, proofs=True, transpositions=True, skip_forced=False
        )
        self._mcts = agent.deep_mcts(int(self._simulations * LONG) + 1)
        self._settled: dict[Board, Finding] = {}
        nodes = self._simulations * _SOLVER_NODES_A_SIMULATION
        self._solver = Solver(nodes, self._seconds, threads=agent.threads) if agent.solver else None

    def search(self, board: Board, share: float) -> Finding:
        """By MCTS alone."""
        if board.is_over:
            return Finding(float(BoardRules(board.game).result(board)), True)
        settings = self._settings._replace(simulations=min(int(self._simulations * share), 10**9))
        [result] = self._mcts.run(settings, discs_of([board]), self._seconds * share)
        value, proved = float(result["value"]), bool(result["proved"])
        return Finding(value, proved, int(result["simulations"]), int(result["peg"]))

    def settle(self, board: Board) -> Finding:
        """By a long search and, if that proves nothing, by the solver."""
        if board not in self._settled:
            found = self.search(board, LONG)
            solver = None if found.proved else self.solver(board, LONG)
            if solver and (value := solver.value(board)) is not None:
                found = Finding(value, True, found.simulations)
            self._settled[board] = found
        return self._settled[board]

    def solver(self, board: Board, share: float) -> Solver | None:
        """`None` if it is turned off, or this early in the game would only waste its budget."""
        if not self._solver or len(board.moves) < _SOLVER_FROM:
            return None
        self._solver.nodes = int(self._simulations * _SOLVER_NODES_A_SIMULATION * share)
        self._solver.seconds = self._seconds * share
        return self._solver

    def lengths(self, board: Board, pegs: Iterable[int], value: int) -> dict[int, Length]:
        nodes = self._simulations * _LENGTH_NODES_A_SIMULATION
        return lengths(board, pegs, value, max(nodes, _LEAST_LENGTH_NODES))
