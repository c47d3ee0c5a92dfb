"""What has been proved so far, so that a proof carries over to the positions next to it."""

from typing import NamedTuple

from stackers_env.games.gravity.board import Board

_MOST_POSITIONS = 100_000


class Finding(NamedTuple):
    """Of one position, for the player to move."""

    value: float
    proved: bool
    simulations: int = 0
    peg: int | None = None
    """The move that the search would play."""


class Proofs:
    """Threads can share it, as each step is one operation on a dict."""

    def __init__(self) -> None:
        self._known: dict[Board, Finding] = {}

    def of(self, board: Board) -> Finding | None:
        return self._known.get(board)

    def add(self, board: Board, found: Finding) -> Finding:
        """Keep `found` and what follows from it, if it is a proof. Returns `found`."""
        if not found.proved:
            return found
        if len(self._known) > _MOST_POSITIONS:
            self._known = {}
        self._keep(board, found)
        if found.value < 0:
            for peg in () if board.is_over else board.legal_moves:
                self._keep(board.play(peg), Finding(1, True))
            if board.moves:
                before = Board.from_moves(board.moves[:-1], board.game)
                self._keep(before, Finding(1, True, peg=board.moves[-1]))
        elif found.peg is not None:
            self._keep(board.play(found.peg), Finding(-found.value, True))
        return found

    def _keep(self, board: Board, found: Finding) -> None:
        known = self._known.get(board)
        if known is None or (known.peg is None and found.peg is not None):
            self._known[board] = found
