"""The best line: the game as both sides should play it, as far as that is known."""

from agents.ui.analysis.lengths import play_out
from agents.ui.analysis.opinions import PegOpinion
from agents.ui.analysis.searches import Searches
from stackers_env.games.gravity.board import Board

_LONGEST_ESTIMATE = 8  # moves, each of which costs a long search


def best_line(searches: Searches, board: Board, best: PegOpinion) -> list[int]:
    """The moves from `best` on."""
    end = (_proved_line if best.proved else _estimated_line)(searches, board, best)
    return list(end.moves[len(board.moves) :])


def _estimated_line(searches: Searches, board: Board, best: PegOpinion) -> Board:
    """The board after `best` and the search's replies, cut short of any that is seen to lose.

    Each move gets the searches that it would get as a top peg, so an analysis further down the line
    does not prove it to lose.
    """
    boards = [board.play(best.peg)]
    while (found := searches.settle(boards[-1])).peg is not None and not found.proved:
        if len(boards) > _LONGEST_ESTIMATE:  # the extra one is a check on the last
            break
        boards.append(boards[-1].play(found.peg))
    # A win for the mover refutes the last move, and a loss the one before it.
    refuted = {1: 1, 0: 0, -1: 2}[int(found.value)] if found.proved else 0
    return boards[max(1, min(len(boards) - refuted, _LONGEST_ESTIMATE)) - 1]


def _proved_line(searches: Searches, board: Board, best: PegOpinion) -> Board:
    """The board after `best` and best play by both, for as long as each move can be proved."""
    peg: int | None = best.peg
    value, length = int(best.value), best.length
    while peg is not None:
        board = board.play(peg)
        if length and length.exact:
            return play_out(board, 2 * length.moves - (2 if value > 0 else 1))
        if board.is_over:
            break
        value, pegs = -value, board.sensible_moves()
        known = searches.lengths(board, pegs, value) if value else {}
        if value > 0 and known:
            peg = min(known, key=known.__getitem__)
        elif value < 0:
            peg = next((p for p in pegs if p not in known), None)
            peg = max(known, key=known.__getitem__) if peg is None else peg
        else:
            peg = _keeping_the_value(searches, board, pegs)
        length = None if peg is None else known.get(peg)
    return board


def _keeping_the_value(searches: Searches, board: Board, pegs: list[int]) -> int | None:
    if len(pegs) == 1:
        return pegs[0]
    if (found := searches.search(board, 1)).proved and found.peg is not None:
        return found.peg
    solver = searches.solver(board, 1)
    return solver.best_move(board, pegs) if solver else None
