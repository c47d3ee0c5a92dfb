"""The `random` and `tactical` players, in plain Python. One game at a time needs no Numba."""

import random

from stackers_env.board import Board
from stackers_env.geometry import Game


def _completes_a_line(game: Game, discs: int, cell: int) -> bool:
    lines = game.masks_through[cell] if cell < game.cells else ()
    return any(line & ~discs == 1 << cell for line in lines)


def sensible_pegs(board: Board) -> list[int]:
    """Wins, else moves after which the other side cannot win, else blocks, else anything.

    Where a line loses: moves that complete none, else anything.
    """
    game, mine, theirs = board.game, board.discs[board.to_move], board.discs[1 - board.to_move]
    cells = [game.pegs * board.height(peg) + peg for peg in board.legal_moves]
    rows = [cell for cell in cells if _completes_a_line(game, mine, cell)]
    if game.misere:
        return [cell % game.pegs for cell in [c for c in cells if c not in rows] or cells]
    blocks = [cell for cell in cells if _completes_a_line(game, theirs, cell)]
    safe = [c for c in blocks or cells if not _completes_a_line(game, theirs, c + game.pegs)]
    return [c % game.pegs for c in rows or (safe if len(blocks) < 2 else []) or blocks or cells]


def baseline_peg(board: Board, tactical: bool, seed: int) -> int:
    return random.Random(seed).choice(sensible_pegs(board) if tactical else board.legal_moves)
