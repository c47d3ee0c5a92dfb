"""The move that lost a game, and the others that lost most."""

from dataclasses import asdict, dataclass, replace
from itertools import islice

from agents.ui.analysis.analyst import Analyst
from agents.ui.analysis.searches import LONG
from stackers_env.games.gravity.board import Board

_LEAST_LOSS = 0.2  # ten points of win chance
_MOST_MISTAKES = 5
_MOST_CHECKS = 10
_CHECK_EFFORT = 4
_AS_GOOD_AS_LOST = -0.5
_AT_ONCE = 2  # moves of the winner
# The solver's share of a check's budget when it looks for the losing move. It runs out only once.
_DECIDING_SHARE = 6
_DEEP_PROOFS_FROM = 14  # discs; before that, what is not proved soon is out of reach


@dataclass(frozen=True)
class Mistake:
    """A move, and the game's value for its player before and after it."""

    ply: int
    """How many moves came before it."""
    peg: int
    best: int
    before: float
    after: float
    proved: tuple[bool, bool] = (False, False)
    """Whether `before` and `after` are exact."""
    lost_the_game: bool = False
    """Whether it is the loser's last move that changed the result: certainly, if both are exact."""

    @property
    def loss(self) -> float:
        """How much value the move gave away."""
        return self.before - self.after

    @property
    def verdict(self) -> str:
        """In words, for the move that lost the game; else empty."""
        if not self.lost_the_game:
            return ""
        return "lost the game" if all(self.proved) else "probably lost the game"

    def to_json(self) -> dict[str, object]:
        """All its fields, by name."""
        return asdict(self) | {"verdict": self.verdict}


def review(analyst: Analyst, game: Board, opening: int = 0) -> list[Mistake]:
    """The move that lost the game, and then the few others that lost most, the worst first.

    The first `opening` moves were given, so nobody is blamed for them.
    """
    reviewer = _Reviewer(analyst, game, opening)
    losing = reviewer.losing_move()
    others = reviewer.slips(but=losing.ply if losing else None)
    mistakes = [*([losing] if losing else []), *others][:_MOST_MISTAKES]
    return [reviewer.as_advised(mistake) for mistake in mistakes]


def summary(game: Board, mistakes: list[Mistake]) -> str:
    """A sentence to go above the list."""
    if any(mistake.lost_the_game for mistake in mistakes):
        return "The move that lost" + (", and others that lost much:" if mistakes[1:] else ":")
    heading = "The moves that lost most:" if mistakes else "No move lost much."
    if game.winner is None:
        return heading
    return f"None of the loser's own moves was found to lose the game. {heading}"


class _Reviewer:
    def __init__(self, analyst: Analyst, game: Board, opening: int) -> None:
        self._analyst, self._moves, self._winner = analyst, game.moves, game.winner
        self._plies = range(max(opening, 0), len(game.moves))
        self._glance = analyst.searches(game)
        self._boards = [
            Board.from_moves(game.moves[:ply], game.game) for ply in range(len(game.moves) + 1)
        ]
        self._check = analyst.searches(game, _CHECK_EFFORT)

    def losing_move(self) -> Mistake | None:
        """Going back from the end, the loser's first move from a position that was not lost."""
        if self._winner is None:
            return None
        plies = [ply for ply in reversed(self._plies) if ply % 2 != self._winner]
        while plies and self._is_proved_lost(self._boards[plies[0]]):
            del plies[0]
        losing = self._last_to_matter(plies)
        return replace(losing, lost_the_game=True) if losing else None

    def _is_proved_lost(self, board: Board) -> bool:
        share = _DECIDING_SHARE if len(board.moves) >= _DEEP_PROOFS_FROM else LONG
        found = self._check.prove(board, share)
        return found.proved and found.value < 0

    def _last_to_matter(self, plies: list[int]) -> Mistake | None:
        """Where the proofs end, estimates tell whether the game was as good as lost already."""
        smaller = []
        for mistake in filter(None, map(self._checked, plies)):
            if mistake.before > _AS_GOOD_AS_LOST and mistake.loss >= _LEAST_LOSS:
                return mistake
            smaller.append(mistake)
        return max(smaller, key=lambda mistake: mistake.loss, default=None)

    def slips(self, but: int | None) -> list[Mistake]:
        """The largest drops at a glance that a deeper check bears out. Of equals, the latest."""
        values = {
            ply: self._glance.settle(self._boards[ply]).value
            for ply in reversed(range(self._plies.start, len(self._boards)))
        }
        drops = {ply: values[ply] + values[ply + 1] for ply in reversed(self._plies) if ply != but}
        suspects = sorted(drops, key=drops.__getitem__, reverse=True)[:_MOST_CHECKS]
        checked = (self._checked(ply) for ply in suspects if drops[ply] >= _LEAST_LOSS)
        confirmed = (mistake for mistake in checked if mistake and self._is_worth_listing(mistake))
        return sorted(islice(confirmed, _MOST_MISTAKES), key=lambda mistake: -mistake.loss)

    def _is_worth_listing(self, mistake: Mistake) -> bool:
        """From a position that is as good as lost, only a move that loses at once is."""
        if mistake.loss < _LEAST_LOSS or mistake.before > _AS_GOOD_AS_LOST:
            return mistake.loss >= _LEAST_LOSS
        ends = self._glance.lengths(self._boards[mistake.ply], [mistake.peg], -1)
        return any(length.moves <= _AT_ONCE for length in ends.values())

    def as_advised(self, mistake: Mistake) -> Mistake:
        """Of several moves that are proved as good, name the one that an analysis puts first."""
        if not mistake.proved[0]:
            return mistake
        best = self._analyst.analyse(self._boards[mistake.ply]).pegs[0]
        if not best.proved or best.value != mistake.before:
            return mistake
        return replace(mistake, best=best.peg)

    def _checked(self, ply: int) -> Mistake | None:
        """The move beside the best other one, each searched alike. `None` if it is no worse."""
        board, peg = self._boards[ply], self._moves[ply]
        played = self._check.settle(self._boards[ply + 1])
        found = self._check.settle(board)
        if found.peg is None or found.peg == peg or (found.proved and found.value < 0):
            return None
        other = self._check.settle(board.play(found.peg))
        if other.value >= played.value:
            return None
        before, after = 0.0 - other.value, 0.0 - played.value
        return Mistake(ply, peg, found.peg, before, after, (other.proved, played.proved))
