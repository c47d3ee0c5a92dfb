"""The `random` and `tactical` players, in plain Python. `compiled.rules` has their twins."""

import random

from stackers_env.board import Board
from stackers_env.geometry import CELLS, MASKS_THROUGH, PEGS


def _completes_a_line(discs: int, cell: int) -> bool:
    return cell < CELLS and any(line & ~discs == 1 << cell for line in MASKS_THROUGH[cell])


def sensible_pegs(board: Board) -> list[int]:
    """Wins, else moves after which the other side cannot win, else blocks, else anything."""
    mine, theirs = board.discs[board.to_move], board.discs[1 - board.to_move]
    cells = [PEGS * board.height(peg) + peg for peg in board.legal_moves]
    wins = [cell for cell in cells if _completes_a_line(mine, cell)]
    blocks = [cell for cell in cells if _completes_a_line(theirs, cell)]
    safe = [cell for cell in blocks or cells if not _completes_a_line(theirs, cell + PEGS)]
    return [cell % PEGS for cell in wins or (safe if len(blocks) < 2 else []) or blocks or cells]


def baseline_peg(board: Board, tactical: bool, seed: int) -> int:
    return random.Random(seed).choice(sensible_pegs(board) if tactical else board.legal_moves)
