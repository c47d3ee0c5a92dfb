"""What a network thinks of a position, peg by peg."""

import time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.classic.solver import Solver
from agents.players.base import Agent
from agents.players.network import NetworkAgent
from agents.search.compiled.mcts import MCTS
from agents.search.compiled.tree import ROOT, UNEXPLORED
from stackers_env.baselines import sensible_pegs
from stackers_env.board import Board
from stackers_env.compiled.rules import discs_of
from stackers_env.errors import InputError

_SOLVER_FROM = 20  # discs
_SOLVER_NODES_A_SIMULATION = 100
_PEGS_SHARE = 1 / 16  # of the budget, for a search of its own after each peg
_LEAST_VISITS_IN_A_LINE = 3


class PegOpinion(NamedTuple):
    peg: int
    prior: float
    visits: int
    value: float
    """For the player who makes the move: 1 is a win, 0 a tie and -1 a loss."""
    proved: bool


class Analysis(NamedTuple):
    value: float
    """For the player to move."""
    proved: bool
    pegs: list[PegOpinion]
    """Every legal peg, the best first."""
    line: list[int]

    def to_json(self) -> dict[str, object]:
        return self._asdict() | {"pegs": [opinion._asdict() for opinion in self.pegs]}


class Analyst:
    """Has the agent's budget for the position, and as much again shared among its pegs."""

    def __init__(self, agent: Agent) -> None:
        if not isinstance(agent, NetworkAgent):
            raise InputError("analysis needs a network: pretrained, a checkpoint or a run folder")
        self._agent, self._evaluator = agent, agent.evaluator
        settings = agent.settings._replace(skip_forced=False)
        self._root_search = MCTS(settings)
        self._peg_search = MCTS(settings._replace(simulations=int(agent.simulations * _PEGS_SHARE)))
        nodes = agent.simulations * _SOLVER_NODES_A_SIMULATION
        self._solver = Solver(nodes, agent.seconds, table_bits=20) if agent.solver else None

    def analyse(self, board: Board) -> Analysis:
        if board.is_over:
            return Analysis(0.0 if board.winner is None else -1.0, True, [], [])
        result = self._search(self._root_search, board)
        pegs = _ranked(self._opinions(board, result))
        best = pegs[0]
        proved = all(peg.proved for peg in pegs) or (best.proved and best.value == 1)
        line = [best.peg, *self._best_line(board.play(best.peg))]
        return Analysis(best.value, proved, pegs, line)

    def _search(self, search: MCTS, board: Board) -> np.void:
        share = 1 if search is self._root_search else _PEGS_SHARE
        end = time.perf_counter() + self._agent.seconds * share
        discs = discs_of([board])
        results = search.run(self._evaluator, discs, None, lambda: time.perf_counter() > end)
        result: np.void = results[0]
        return result

    def _priors(self, board: Board) -> dict[int, float]:
        pegs = self._agent.candidates(board)
        logits = self._agent.evaluate([board])[0][0][pegs]
        weights = np.exp(logits - logits.max())
        return dict(zip(pegs, (weights / weights.sum()).tolist(), strict=True))

    def _opinions(self, board: Board, result: np.void) -> list[PegOpinion]:
        root, priors = self._root_search.forest.nodes[0, ROOT], self._priors(board)
        exact: dict[int, int | None] = {}
        if self._solver and len(board.moves) >= _SOLVER_FROM:
            exact = self._solver.move_values(board)
        if result["proved"]:
            settled = board.legal_moves if result["value"] < 0 else [int(result["peg"])]
            exact |= dict.fromkeys(settled, int(result["value"]))

        opinions = []
        for peg in board.legal_moves:
            visits = int(root["visits"][peg]) if result["simulations"] else 0
            child = self._root_search.forest.nodes[0, root["child"][peg]]
            if (known := exact.get(peg)) is not None:
                value, proved = float(known), True
            elif visits and root["child"][peg] != UNEXPLORED and child["proved"]:
                value, proved = float(root["q"][peg]), True
            else:
                value, proved = self._value_of_reaching(board.play(peg))
                if not proved and visits > result["simulations"] * _PEGS_SHARE:
                    value = float(root["q"][peg])
            opinions.append(PegOpinion(peg, priors.get(peg, 0.0), visits, value + 0.0, proved))
        return opinions

    def _value_of_reaching(self, board: Board) -> tuple[float, bool]:
        if board.is_over:
            return float(board.winner is not None), True
        result = self._search(self._peg_search, board)
        return -float(result["value"]), bool(result["proved"])

    def _best_line(self, board: Board) -> list[int]:
        """As far as the search has looked with any confidence; to the end, if it has a proof."""
        start = len(board.moves)
        while not board.is_over:
            result = self._search(self._peg_search, board)
            if not result["proved"]:
                board = _most_visited_path(board, self._peg_search.forest.nodes[0])
                break
            board = board.play(int(result["peg"]))
        return list(board.moves[start:])


def _ranked(opinions: list[PegOpinion]) -> list[PegOpinion]:
    """By value, except that no estimate outranks the one that the search spent most visits on."""
    estimates = [opinion for opinion in opinions if not opinion.proved]
    favourite = max(estimates, key=lambda o: (o.visits, o.value), default=None)

    def merit(opinion: PegOpinion) -> tuple[float, bool, bool, int]:
        value = opinion.value
        if favourite and not opinion.proved:
            value = min(value, favourite.value)
        return value, opinion.proved and value >= 0, not opinion.proved, opinion.visits

    return sorted(opinions, key=lambda opinion: (merit(opinion), opinion.value), reverse=True)


def _most_visited_path(board: Board, nodes: NDArray[np.void]) -> Board:
    node = nodes[ROOT]
    while not node["proved"] and node["visits"].max() >= _LEAST_VISITS_IN_A_LINE:
        peg = int(node["visits"].argmax())
        board = board.play(peg)
        if node["child"][peg] == UNEXPLORED:
            break
        node = nodes[node["child"][peg]]
        # The tree has no nodes for forced blocks.
        while len(board.moves) < (int(node["me"]) | int(node["you"])).bit_count():
            board = board.play(sensible_pegs(board)[0])
    return board
