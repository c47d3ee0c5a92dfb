"""Keeps one analysis of each position, the deepest so far, for all its readers to share."""

import threading
from dataclasses import replace
from functools import cache

import numpy as np

from agents.players.base import Agent
from agents.players.network import NetworkAgent
from agents.ui.analysis import python
from agents.ui.analysis.comparison import Comparison
from agents.ui.analysis.line import best_line
from agents.ui.analysis.opinions import Analysis, PegOpinion, ranked
from agents.ui.analysis.proofs import Proofs
from agents.ui.analysis.searches import LONG, SHORT, Searches
from stackers_env.errors import InputError
from stackers_env.games.gravity.board import Board
from stackers_env.games.interface import State

_MOST_POSITIONS = 10_000
_PROVING_SHARE = 6  # of the budget, for the solver
_DEEP_PROOFS_FROM = 14  # discs; before that, what is not proved soon is out of reach


class Analyst:
    """Analyses with a network agent's weights and budget, and remembers what it has found.

    Threads can share it.
    """

    def __init__(self, agent: Agent) -> None:
        if not isinstance(agent, NetworkAgent):
            raise InputError("analysis needs a network: pretrained, a checkpoint or a run folder")
        self._agent, self._proofs = agent, Proofs()
        self._analyses: dict[Board, Analysis] = {}
        self._tried_to_prove: set[Board] = set()
        self._keeping = threading.Lock()

    def analyse(self, board: State, effort: int = 1, line: bool = True) -> Analysis:
        """With at least `effort` times the budget. It searches only if it knows none as deep.

        Without `line`, the best line may be left empty, which saves nearly half the time.
        """
        if effort < 1:
            raise InputError(f"effort must be at least 1, not {effort}")
        self._agent.game_for(board.game)
        if board.is_over:
            return _result(board)
        if not isinstance(board, Board):
            return python.analyse(self._agent, board, self._priors(board), effort)
        searches = cache(lambda: Searches(self._agent, effort, self._proofs))
        # The search for the best line can prove something that overturns the analysis.
        while True:
            known = self.known(board)
            if known is None or known.effort < effort:
                self._keep(board, self._compare(searches(), board))
            elif line and not known.line:
                self._keep(board, known._replace(line=best_line(searches(), board, known.pegs[0])))
            else:
                return known

    def known(self, board: Board) -> Analysis | None:
        """The deepest analysis so far, with what has been found since. It does not search.

        `None` if there is none, or if that has changed its result or its advice.
        """
        if board.is_over:
            return _result(board)
        if (kept := self._analyses.get(board)) is None:
            return None
        pegs = ranked(self._updated(board, opinion, kept.effort) for opinion in kept.pegs)
        is_proved_since = self._proofs.of(board) is not None and not kept.proved
        return None if is_proved_since or pegs[0] != kept.pegs[0] else kept._replace(pegs=pegs)

    def prove(self, board: Board, effort: int) -> None:
        """Give the solver far longer than an analysis does. Analyses then show what it proved."""
        share = _PROVING_SHARE if len(board.moves) >= _DEEP_PROOFS_FROM else LONG
        Searches(self._agent, effort, self._proofs).prove(board, share)
        self._tried_to_prove.add(board)

    def has_tried_to_prove(self, board: Board) -> bool:
        """Whether `prove` has had this position."""
        return board in self._tried_to_prove

    def _compare(self, searches: Searches, board: Board) -> Analysis:
        afters = {peg: self.known(board.play(peg)) for peg in board.legal_moves}
        visited = {peg: after for peg, after in afters.items() if after}
        return Comparison(searches, board, self._priors(board)).run(visited)

    def _keep(self, board: Board, analysis: Analysis) -> None:
        with self._keeping:
            known = self.known(board)  # another thread may have gone deeper meanwhile
            if known is None or known.effort <= analysis.effort:
                self._analyses.pop(board, None)
                self._analyses[board] = analysis
            if len(self._analyses) > _MOST_POSITIONS:
                oldest = next(iter(self._analyses))
                del self._analyses[oldest]
                self._tried_to_prove.discard(oldest)

    def _updated(self, board: Board, opinion: PegOpinion, effort: int) -> PegOpinion:
        """A proof beats any estimate, and an analysis after the peg beats a rough one."""
        if opinion.proved:
            return opinion
        after = board.play(opinion.peg)
        if proof := self._proofs.of(after):
            return replace(opinion, value=0.0 - proof.value, proved=True, rough=False)
        later = self._analyses.get(after)
        if opinion.rough and later and later.effort * LONG >= effort * SHORT:
            return replace(opinion, value=0.0 - later.value, visits=later.visits, rough=False)
        return opinion

    def _priors(self, board: State) -> dict[int, float]:
        pegs = self._agent.candidates(board)
        logits = self._agent.evaluate([board])[0][0][pegs]
        weights = np.exp(logits - logits.max())
        return dict(zip(pegs, (weights / weights.sum()).tolist(), strict=True))


def _result(board: State) -> Analysis:
    return Analysis(float(board.value_for(board.to_move)), True, [], [])
