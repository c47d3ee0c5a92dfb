"""The move that lost a game, and the others that lost most.

A review has no figures of its own. It reads the analyst's, and asks for deeper ones where it
would blame a move.
"""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import NamedTuple

from agents.ui.analysis.analyst import Analyst
from agents.ui.analysis.opinions import Analysis
from stackers_env.games.gravity.board import Board
from stackers_env.games.gravity.game import require_board

_LEAST_LOSS = 0.2  # ten points of win chance
_MOST_MISTAKES = 5
_CHECK_EFFORT = 4
_AS_GOOD_AS_LOST = -0.5
_AT_ONCE = 2  # moves of the winner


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


class Step(NamedTuple):
    """A search that a review still needs."""

    doing: str
    run: Callable[[], object]


def review(
    analyst: Analyst, game: Board, opening: int = 0, report: Callable[[str], None] | None = None
) -> list[Mistake]:
    """The move that lost the game, and then the few others that lost most, the worst first.

    The first `opening` moves were given, so nobody is blamed for them. `report` is told of
    the progress before each step.
    """
    while (draft := Draft(analyst, game, opening)).steps:
        if report:
            report(draft.progress)
        draft.steps[0].run()
    return draft.mistakes


def summary(game: Board, mistakes: list[Mistake]) -> str:
    """A sentence to go above the list."""
    if any(mistake.lost_the_game for mistake in mistakes):
        return "The move that lost" + (", and others that lost much:" if mistakes[1:] else ":")
    heading = "The moves that lost most:" if mistakes else "No move lost much."
    if game.winner is None:
        return heading
    return f"None of the loser's own moves was found to lose the game. {heading}"


class Draft:
    """The review by what the analyst knows at this moment. It is final when no step is left."""

    def __init__(self, analyst: Analyst, game: Board, opening: int) -> None:
        require_board(game.game, "a review")
        self._analyst, self._game, self._boards = analyst, game, game.history()
        self.analyses = [analyst.known(board) for board in self._boards]
        # From the end, as what is found of a position helps with the one before it.
        self._plies = range(max(opening, 0), len(game.moves))[::-1]
        self._known = {ply: found for ply, found in enumerate(self.analyses) if found}

        losing = self._losing_move()
        slips = [slip for slip in self._slips() if not losing or slip.ply != losing.ply]
        self.mistakes = [*([losing] if losing else []), *slips][:_MOST_MISTAKES]
        self.steps = [*self._first_looks(), *self._proofs(), *self._checks()]

    @property
    def progress(self) -> str:
        """In words, while steps are left."""
        return f"Reviewing… {self.steps[0].doing}, {len(self.steps)} to go"

    def _first_looks(self) -> Iterator[Step]:
        for ply in self._plies:
            if ply not in self._known:
                look = partial(self._analyst.analyse, self._boards[ply], line=False)
                yield Step(f"looking at move {ply + 1}", look)

    def _proofs(self) -> Iterator[Step]:
        """The solver works back from the end until it finds the losing move, or runs out."""
        for ply in self._losers_chances()[:1]:
            board = self._boards[ply]
            if not self._known[ply].proved and not self._analyst.has_tried_to_prove(board):
                prove = partial(self._analyst.prove, board, _CHECK_EFFORT)
                yield Step(f"solving move {ply + 1}", prove)

    def _checks(self) -> Iterator[Step]:
        """A deeper look at both sides of each listed move, unless its figures are proved."""
        analyse = self._analyst.analyse
        doubtful = [mistake.ply for mistake in self.mistakes if not all(mistake.proved)]
        for ply in sorted(doubtful, reverse=True):
            for side in (ply + 1, ply):
                if not _is_checked(self.analyses[side]):
                    check = partial(analyse, self._boards[side], _CHECK_EFFORT, line=False)
                    yield Step(f"checking move {ply + 1}", check)

    def _losers_chances(self) -> list[int]:
        """The loser's turns that are not proved to have been lost already, the latest first."""
        if self._game.winner is None:
            return []
        turns = [ply for ply in self._plies if ply % 2 != self._game.winner and ply in self._known]
        return [ply for ply in turns if not self._known[ply].proved or self._known[ply].value >= 0]

    def _losing_move(self) -> Mistake | None:
        """Where the proofs end, estimates tell whether the game was as good as lost already."""
        moves = [move for move in map(self._move, self._losers_chances()) if move.loss > 0]
        real = (m for m in moves if m.before > _AS_GOOD_AS_LOST and m.loss >= _LEAST_LOSS)
        losing = next(real, None) or max(moves, key=lambda move: move.loss, default=None)
        return replace(losing, lost_the_game=True) if losing else None

    def _slips(self) -> list[Mistake]:
        """The worst first and, of equals, the latest."""
        moves = [self._move(ply) for ply in self._plies if ply in self._known]
        return sorted(filter(self._is_worth_listing, moves), key=lambda move: -move.loss)

    def _is_worth_listing(self, move: Mistake) -> bool:
        """From a position that is as good as lost, only a move that loses at once is."""
        length = self._known[move.ply].opinion_of(move.peg).length
        loses_at_once = length is not None and length.moves <= _AT_ONCE
        return move.loss >= _LEAST_LOSS and (move.before > _AS_GOOD_AS_LOST or loses_at_once)

    def _move(self, ply: int) -> Mistake:
        """The move that was played, beside the best one."""
        analysis = self._known[ply]
        best, played = analysis.pegs[0], analysis.opinion_of(self._game.moves[ply])
        proved = best.proved, played.proved
        return Mistake(ply, played.peg, best.peg, best.value, played.value, proved)


def _is_checked(analysis: Analysis | None) -> bool:
    return analysis is not None and (not analysis.pegs or analysis.effort >= _CHECK_EFFORT)
