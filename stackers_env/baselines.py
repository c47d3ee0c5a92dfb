"""The `random` and `tactical` players, in plain Python. One game at a time needs no Numba."""

import random
from itertools import chain

from stackers_env.board import Board
from stackers_env.games.lookup import AnyBoard
from stackers_env.games.python import Turn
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


def _is_safe(after: Turn, player: int) -> bool:
    if after.is_over or after.to_move == player:
        return after.winner != 1 - player
    return all(after.after(reply).winner != 1 - player for reply in after.legal_moves)


def tactical_action(board: AnyBoard, rng: random.Random) -> int:
    """A win, else a move after which the other side cannot win at once, else anything."""
    if isinstance(board, Board):
        return rng.choice(sensible_pegs(board))
    player, actions = board.to_move, rng.sample(board.legal_moves, len(board.legal_moves))
    afters = [board.after(action) for action in actions]
    wins = (after for after in afters if after.winner == player)
    safe = (after for after in afters if _is_safe(after, player))
    return int(next(chain(wins, safe, afters)).moves[-1])


def baseline_action(board: AnyBoard, tactical: bool, seed: int) -> int:
    rng = random.Random(seed)
    return tactical_action(board, rng) if tactical else int(rng.choice(board.legal_moves))
