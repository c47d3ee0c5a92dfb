"""The searches of one analysis. Each has a share of the agent's budget."""

from collections.abc import Iterable

from agents.classic.solver import Solver
from agents.players.network import NetworkAgent
from agents.ui.analysis.lengths import lengths
from agents.ui.analysis.opinions import Length
from agents.ui.analysis.proofs import Finding, Proofs
from stackers_env.games.gravity.board import Board
from stackers_env.games.gravity.game import discs_of

# Shares of the agent's budget.
SHORT = 1 / 32
LONG = 1 / 2

_SOLVER_FROM = 20  # discs
_SOLVER_NODES_A_SIMULATION = 100
_LENGTH_NODES_A_SIMULATION = 100
_LEAST_LENGTH_NODES = 100_000  # short wins are seen on any budget


class Searches:
    def __init__(self, agent: NetworkAgent, effort: int, proofs: Proofs) -> None:
        self.effort, self.proofs = effort, proofs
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
        """By MCTS alone, unless there is a proof already."""
        if board.is_over:
            return Finding(float(board.value_for(board.to_move)), True)
        return self.proofs.of(board) or self._run_mcts(board, share)

    def _run_mcts(self, board: Board, share: float) -> Finding:
        settings = self._settings._replace(simulations=min(int(self._simulations * share), 10**9))
        [result] = self._mcts.run(settings, discs_of([board]), self._seconds * share)
        value, proved = float(result["value"]), bool(result["proved"])
        found = Finding(value, proved, int(result["simulations"]), int(result["peg"]))
        return self.proofs.add(board, found)

    def settle(self, board: Board) -> Finding:
        """By a long search and, if that proves nothing, by the solver."""
        if board not in self._settled:
            self._settled[board] = self._solve(
                board, self.search(board, LONG), self.solver(board, LONG)
            )
        return self.proofs.of(board) or self._settled[board]

    def prove(self, board: Board, share: float) -> Finding:
        """As `settle`, with this share for the solver however early it is.

        It also looks for the peg of a win or a tie that is known only from the position before.
        """
        found = self.search(board, LONG)
        if _lacks_its_peg(board, found) and (fresh := self._run_mcts(board, LONG)).proved:
            found = fresh
        self._settled[board] = self._solve(board, found, self._solver_with(share))
        return self._settled[board]

    def solve_pegs(self, board: Board) -> None:
        """Add to the proofs whichever of the position's pegs the solver can settle."""
        solver = self.solver(board, LONG)
        for peg, value in (solver.move_values(board) if solver else {}).items():
            if value is not None:
                self.proofs.add(board.play(peg), Finding(-value, True))

    def _solve(self, board: Board, found: Finding, solver: Solver | None) -> Finding:
        if not solver or (found.proved and not _lacks_its_peg(board, found)):
            return found
        pegs = sorted(board.legal_moves, key=lambda peg: peg != found.peg)
        if (solution := solver.solve(discs_of([board])[0], pegs)) is None:
            return found
        solved = Finding(solution.value, True, found.simulations, solution.peg)
        return self.proofs.add(board, solved)

    def solver(self, board: Board, share: float) -> Solver | None:
        """`None` if it is turned off, or this early in the game would only waste its budget."""
        return self._solver_with(share) if len(board.moves) >= _SOLVER_FROM else None

    def _solver_with(self, share: float) -> Solver | None:
        if self._solver:
            self._solver.nodes = int(self._simulations * _SOLVER_NODES_A_SIMULATION * share)
            self._solver.seconds = self._seconds * share
        return self._solver

    def lengths(self, board: Board, pegs: Iterable[int], value: int) -> dict[int, Length]:
        nodes = self._simulations * _LENGTH_NODES_A_SIMULATION
        return lengths(board, pegs, value, max(nodes, _LEAST_LENGTH_NODES))


def _lacks_its_peg(board: Board, found: Finding) -> bool:
    return found.proved and found.value >= 0 and found.peg is None and not board.is_over
