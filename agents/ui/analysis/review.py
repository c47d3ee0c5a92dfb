"""The moves of a game that lost most."""

from typing import NamedTuple

from agents.ui.analysis.analyst import Analyst
from stackers_env.board import Board

# The page's review.js has the same two.
_LEAST_LOSS = 0.2  # ten points of win chance
_MOST_MISTAKES = 5


class Mistake(NamedTuple):
    """A move, and the game's value for its player before and after it."""

    ply: int
    """How many moves came before it."""
    peg: int
    best: int
    before: float
    after: float


def review(analyst: Analyst, game: Board) -> list[Mistake]:
    """The few moves that lost most, the worst first."""
    moves = game.moves
    boards = [Board.from_moves(moves[:ply], game.game) for ply in range(len(moves) + 1)]
    analyses = [analyst.analyse(board) for board in boards]
    mistakes = []
    for ply, peg in enumerate(moves):
        best, after = analyses[ply].pegs[0], 0.0 - analyses[ply + 1].value
        played = next(opinion for opinion in analyses[ply].pegs if opinion.peg == peg)
        # Where nothing better was seen, the drop is only the next analysis seeing further.
        if played.value < best.value and best.value - after >= _LEAST_LOSS:
            mistakes.append(Mistake(ply, peg, best.peg, best.value, after))
    return sorted(mistakes, key=lambda mistake: mistake.after - mistake.before)[:_MOST_MISTAKES]
