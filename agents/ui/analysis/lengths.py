"""How long a win takes: a depth-limited search, deepened until it finds the shortest."""

import math
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from agents.ui.analysis.opinions import Length
from stackers_env.games.gravity.bitboards import (
    Discs,
    Position,
    forced_blocks,
    play,
    playable,
    position_field,
    position_of,
    read_position,
    safe_moves,
    winning_moves,
    write_position,
)
from stackers_env.games.gravity.board import Board
from stackers_env.games.gravity.game import Game, discs_of
from stackers_env.kernels.bits import lowest, without_lowest
from stackers_env.kernels.jit import Record, kernel
from stackers_env.kernels.wide import read, write

_NO, _YES, _OPEN = 0, 1, 2
_NODES_A_CALL = 1_000_000  # Python sees Ctrl-C between calls
_STATE = np.dtype([("plies", "i8"), ("depth", "i8"), ("threats_only", "?")], align=True)


@kernel
def _enter(game: Record, state: Record, frame: Record, position: Position) -> int:
    """Whether the mover gets their way, or `_OPEN` with the moves to try.

    The attacker has the last ply, and wants to have won by then. The defender wants to last.
    """
    plies = state.plies - state.depth
    defends = plies % 2 == 0
    if winning_moves(game, position):
        return _YES
    if not playable(game, position):
        return _YES if defends else _NO
    if plies == 1 or not safe_moves(game, position):
        return _NO
    if plies == 2 or (defends and state.threats_only and not forced_blocks(game, position)):
        return _YES
    write_position(frame, position)
    write(frame.untried, 0, safe_moves(game, position))
    return _OPEN


@kernel
def _start(game: Record, state: Record, frames: NDArray[np.void], discs: Discs) -> int:
    state.depth = 0
    return _enter(game, state, frames[0], position_of(game, discs))


@kernel
def _work(game: Record, state: Record, frames: NDArray[np.void], limit: int) -> tuple[int, int]:
    """Go on for up to `limit` nodes. Returns the answer, and the nodes that were used."""
    for nodes in range(1, limit + 1):
        frame = frames[state.depth]
        child = play(game, read_position(frame), lowest(read(frame.untried, 0)))
        write(frame.untried, 0, without_lowest(read(frame.untried, 0)))
        state.depth += 1
        reply = _enter(game, state, frames[state.depth], child)
        while reply != _OPEN:
            state.depth -= 1
            if reply == _YES and read(frames[state.depth].untried, 0):
                break
            reply = _YES if reply == _NO else _NO
            if state.depth == 0:
                return reply, nodes
    return _OPEN, limit


class _OutOfBudgetError(Exception):
    pass


class _Search:
    """With `threats_only`, the attacker makes only moves that leave the defender no choice."""

    def __init__(self, board_game: Game, nodes: float, threats_only: bool = False) -> None:
        self._nodes, game = nodes, board_game.tables
        frame = [position_field(game), ("untried", "u8", game["whole"].shape)]
        self._state = np.zeros(1, _STATE)[0]
        self._memory = game, self._state, np.zeros(board_game.cells + 2, frame)
        self._state["threats_only"] = threats_only

    def is_won_within(self, board: Board, plies: int) -> bool:
        """By the mover if `plies` is odd, and else by the other player."""
        if board.is_over or plies <= 0:
            return board.winner is not None and plies >= 0 and plies % 2 == 0
        self._state["plies"] = plies
        answer = _start(*self._memory, discs_of([board])[0])
        while answer == _OPEN:
            if self._nodes <= 0:
                raise _OutOfBudgetError
            answer, used = _work(*self._memory, int(min(self._nodes, _NODES_A_CALL)))
            self._nodes -= used
        return (answer == _YES) == (plies % 2 == 1)

    def shortest(self, boards: dict[int, Board], value: int) -> dict[int, int]:
        """The winner's moves for each peg. All deepen together, so any left out take no fewer."""
        found: dict[int, int] = {}
        with suppress(_OutOfBudgetError):
            empty = max(
                (board.game.cells - len(board.moves) for board in boards.values()), default=0
            )
            for plies in range(int(value < 0), empty + 1, 2):
                for peg, board in boards.items():
                    if peg not in found and self.is_won_within(board, plies):
                        found[peg] = plies // 2 + 1
        return found


def lengths(board: Board, pegs: Iterable[int], value: int, nodes: int) -> dict[int, Length]:
    """Those of `pegs` that are found to win (`value` 1) or to lose (-1), and how soon."""
    if board.game.misere:  # where the winner is not the last to move
        return {}
    boards = {peg: board.play(peg) for peg in pegs}
    exact = _Search(board.game, nodes).shortest(boards, value)
    # Threat chains reach much deeper, but miss a quicker win that has a quiet move in it.
    rest = {peg: after for peg, after in boards.items() if peg not in exact}
    chains = _Search(board.game, nodes, threats_only=True).shortest(rest, value)
    return {peg: Length(moves, peg in exact) for peg, moves in (exact | chains).items()}


def play_out(board: Board, plies: int) -> Board:
    """The end of a game that is known to last exactly `plies` more with best play."""
    search = _Search(board.game, math.inf)  # it repeats a part of the search that found the length
    for left in reversed(range(plies)):
        options = map(board.play, board.sensible_moves())
        if left % 2 == 0:
            board = next(after for after in options if search.is_won_within(after, left))
        else:
            board = next(after for after in options if not search.is_won_within(after, left - 2))
    return board
