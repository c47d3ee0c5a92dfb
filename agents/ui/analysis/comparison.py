"""Compares the pegs of a position: a short search after each, and a long one after the best few."""

from agents.ui.analysis.opinions import Analysis, Length, PegOpinion, ranked
from agents.ui.analysis.proofs import Finding
from agents.ui.analysis.searches import SHORT, Searches
from stackers_env.games.gravity.board import Board

_COMPARED = 3  # the pegs at the top that have all had a long search
_MOST_LONG_SEARCHES = 6  # after these, only a peg that comes first gets one
_KNOWN_WIN_SHARE = 8  # for the solver to find the peg of a win that is sure to be there


class Comparison:
    def __init__(self, searches: Searches, board: Board, priors: dict[int, float]) -> None:
        self._searches, self._board, self._priors = searches, board, priors
        self._twins = _twins(board)
        self._pegs = sorted(set(self._twins.values()))
        self._replies: dict[int, Finding] = {}  # of the position after each peg
        self._searched_long: set[int] = set()
        self._lengths: dict[int, Length] = {}
        self._ceiling: float = 1  # no peg is worth more than the position is proved to be

    def run(self, visited: dict[int, Analysis]) -> Analysis:
        """With no best line. `visited` has any analyses of the positions after its pegs."""
        whole = self._as_a_whole()
        self._searches.solve_pegs(self._board)
        self._share_proofs_among_twins()
        for peg in self._pegs:
            self._replies[peg] = self._searches.search(self._board.play(peg), SHORT)
        for peg, after in visited.items():
            self._follow(self._twins[peg], after)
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
        return Analysis(value, whole.proved, pegs, [], self._searches.effort)

    def _as_a_whole(self) -> Finding:
        """The searches that the position got as a peg of the one before, so that the two agree."""
        board, searches = self._board, self._searches
        if not searches.settle(board).proved and board.moves:
            searches.solve_pegs(Board.from_moves(board.moves[:-1], board.game))
        whole = searches.settle(board)
        if whole.proved and whole.value >= 0 and whole.peg is None:
            return searches.prove(board, _KNOWN_WIN_SHARE)
        return whole

    def _share_proofs_among_twins(self) -> None:
        proofs = self._searches.proofs
        for peg, twin in self._twins.items():
            if proof := proofs.of(self._board.play(peg)):
                proofs.add(self._board.play(twin), Finding(proof.value, True))

    def _follow(self, peg: int, after: Analysis) -> None:
        """A peg that was played gets the figure of its position or, to go deeper, a long search."""
        if self._replies[peg].proved:
            return
        if after.effort >= self._searches.effort:
            self._replies[peg] = Finding(after.value, after.proved, after.visits)
        else:
            self._replies[peg] = self._searches.settle(self._board.play(peg))
        self._searched_long.add(peg)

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


def _twins(board: Board) -> dict[int, int]:
    """For each legal peg, the lowest that is the same move by symmetry. One search serves all."""
    game = board.game
    stacks = [[*map(board.owner, range(peg, game.cells, game.pegs))] for peg in range(game.pegs)]
    symmetries = [images for images in game.symmetries if [stacks[peg] for peg in images] == stacks]
    return {peg: min(images[peg] for images in symmetries) for peg in board.legal_moves}
