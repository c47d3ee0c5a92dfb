"""Compares the pegs of a position: a short search after each, and a long one after the best few."""

import numpy as np

from agents.players.base import Agent
from agents.players.network import NetworkAgent
from agents.ui.analysis import python
from agents.ui.analysis.line import estimated_line, proved_line
from agents.ui.analysis.opinions import Analysis, Length, PegOpinion, ranked
from agents.ui.analysis.proofs import Finding, Proofs
from agents.ui.analysis.searches import SHORT, Searches
from stackers_env.errors import InputError
from stackers_env.games.gravity.board import Board
from stackers_env.games.gravity.game import require_board
from stackers_env.games.interface import State

_COMPARED = 3  # the pegs at the top that have all had a long search
_MOST_LONG_SEARCHES = 6  # after these, only a peg that comes first gets one
_KNOWN_WIN_SHARE = 8  # for the solver to find the peg of a win that is sure to be there


class Analyst:
    """Analyses with a network agent's weights and budget, and remembers what it has proved.

    Threads can share it.
    """

    def __init__(self, agent: Agent) -> None:
        if not isinstance(agent, NetworkAgent):
            raise InputError("analysis needs a network: pretrained, a checkpoint or a run folder")
        self._agent, self._proofs = agent, Proofs()

    def analyse(self, board: State, effort: int = 1) -> Analysis:
        """`effort` multiplies the budget."""
        self._check(board, effort)
        if board.is_over:
            return Analysis(float(board.value_for(board.to_move)), True, [], [])
        priors = _priors(self._agent, board)
        if not isinstance(board, Board):
            return python.analyse(self._agent, board, priors, effort)
        return _Comparison(self.searches(board, effort), board, priors).run()

    def searches(self, board: Board, effort: int = 1) -> Searches:
        """The searches for one thread to use on positions of this board's game."""
        self._check(board, effort)
        require_board(board.game, "a review")
        return Searches(self._agent, effort, self._proofs)

    def _check(self, board: State, effort: int) -> None:
        if effort < 1:
            raise InputError(f"effort must be at least 1, not {effort}")
        self._agent.game_for(board.game)


def _priors(agent: NetworkAgent, board: State) -> dict[int, float]:
    pegs = agent.candidates(board)
    logits = agent.evaluate([board])[0][0][pegs]
    weights = np.exp(logits - logits.max())
    return dict(zip(pegs, (weights / weights.sum()).tolist(), strict=True))


class _Comparison:
    def __init__(self, searches: Searches, board: Board, priors: dict[int, float]) -> None:
        self._searches, self._board, self._priors = searches, board, priors
        self._twins = _twins(board)
        self._pegs = sorted(set(self._twins.values()))
        self._replies: dict[int, Finding] = {}  # of the position after each peg
        self._searched_long: set[int] = set()
        self._lengths: dict[int, Length] = {}
        self._ceiling: float = 1  # no peg is worth more than the position is proved to be

    def run(self) -> Analysis:
        whole = self._as_a_whole()
        self._searches.solve_pegs(self._board)
        for peg in self._pegs:
            self._replies[peg] = self._searches.search(self._board.play(peg), SHORT)
        if whole.proved and whole.peg is not None:
            self._replies[self._twins[whole.peg]] = Finding(-whole.value, True, whole.simulations)
        self._ceiling = whole.value if whole.proved else 1
        self._compare()
        while self._refute_the_leader():
            self._compare()
        self._find_lengths()

        pegs = ranked(map(self._opinion, self._twins))
        best = pegs[0]
        proved = all(peg.proved for peg in pegs) or (best.proved and best.value == 1)
        if proved:
            whole = Finding(best.value, True, peg=best.peg)
        self._remember(whole, pegs)
        value = whole.value if whole.proved else best.value
        return Analysis(value, whole.proved, pegs, self._line(best))

    def _as_a_whole(self) -> Finding:
        """The searches that the position got as a peg of the one before, so that the two agree."""
        board, searches = self._board, self._searches
        if not searches.settle(board).proved and board.moves:
            searches.solve_pegs(Board.from_moves(board.moves[:-1], board.game))
        whole = searches.settle(board)
        if whole.proved and whole.value >= 0 and whole.peg is None:
            return searches.prove(board, _KNOWN_WIN_SHARE)
        return whole

    def _remember(self, whole: Finding, pegs: list[PegOpinion]) -> None:
        self._searches.proofs.add(self._board, whole)
        for opinion in pegs:
            reply = Finding(-opinion.value, opinion.proved)
            self._searches.proofs.add(self._board.play(opinion.peg), reply)

    def _compare(self) -> None:
        while (contender := self._next_contender()) is not None:
            self._replies[contender] = self._searches.settle(self._board.play(contender))
            self._searched_long.add(contender)

    def _refute_the_leader(self) -> bool:
        """The best line would search the reply to it anyway, and may prove that the reply wins."""
        leader = ranked(map(self._opinion, self._pegs))[0].peg
        reply = self._replies[leader]
        if reply.proved or reply.peg is None:
            return False
        found = self._searches.settle(self._board.play(leader).play(reply.peg))
        if is_refuted := found.proved and found.value < 0:
            self._replies[leader] = reply._replace(value=1, proved=True)
        return is_refuted

    def _next_contender(self) -> int | None:
        opinions = ranked(map(self._opinion, self._pegs))
        if opinions[0].proved and opinions[0].value == 1:
            return None
        # A short search can miss the point of the network's favourite.
        favourite = max(opinions, key=lambda opinion: opinion.prior)
        top = _COMPARED if len(self._searched_long) < _MOST_LONG_SEARCHES else 1
        return next((o.peg for o in [favourite, *opinions[:top]] if o.rough), None)

    def _find_lengths(self) -> None:
        """Once a peg wins, any other that is not settled may win sooner."""
        proofs = {peg: -reply.value for peg, reply in self._replies.items() if reply.proved}
        losses = [peg for peg in proofs if proofs[peg] < 0]
        self._lengths = self._searches.lengths(self._board, losses, -1)
        if 1 in proofs.values():
            hopes = [peg for peg in self._pegs if proofs.get(peg, 1) > 0]
            for peg, length in self._searches.lengths(self._board, hopes, 1).items():
                self._replies[peg] = Finding(-1, True, self._replies[peg].simulations)
                self._lengths[peg] = length

    def _opinion(self, peg: int) -> PegOpinion:
        twin = self._twins[peg]
        value, proved, visits, _ = self._replies[twin]
        rough = not proved and twin not in self._searched_long
        prior, length = self._priors.get(peg, 0.0), self._lengths.get(twin)
        value = min(0.0 - value, self._ceiling)
        return PegOpinion(peg, prior, visits, value, proved, rough=rough, length=length)

    def _line(self, best: PegOpinion) -> list[int]:
        line = proved_line if best.proved else estimated_line
        return list(line(self._searches, self._board, best).moves[len(self._board.moves) :])


def _twins(board: Board) -> dict[int, int]:
    """For each legal peg, the lowest that is the same move by symmetry. One search serves all."""
    game = board.game
    stacks = [[*map(board.owner, range(peg, game.cells, game.pegs))] for peg in range(game.pegs)]
    symmetries = [images for images in game.symmetries if [stacks[peg] for peg in images] == stacks]
    return {peg: min(images[peg] for images in symmetries) for peg in board.legal_moves}
