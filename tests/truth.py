"""Slow, obvious rules that share no code with the project, and seeded games to try them on."""

import random
import zlib
from functools import cache
from itertools import product

import numpy as np

from stackers_env import Board


def _rows():
    rows = set()
    for start, step in product(product(range(4), repeat=3), product((-1, 0, 1), repeat=3)):
        points = [tuple(a + i * d for a, d in zip(start, step, strict=True)) for i in range(4)]
        if any(step) and all(0 <= value < 4 for point in points for value in point):
            rows.add(frozenset(16 * level + 4 * row + column for level, row, column in points))
    return rows


ROWS = _rows()


def cells_of(moves):
    return [16 * list(moves[:ply]).count(peg) + peg for ply, peg in enumerate(moves)]


def winner(moves):
    cells = cells_of(moves)
    return next((p for p in (0, 1) if any(row <= set(cells[p::2]) for row in ROWS)), None)


def observation(moves, player):
    seen = [0] * 128
    for ply, cell in enumerate(cells_of(moves)):
        seen[cell + (0 if ply % 2 == player else 64)] = 1
    return seen


def random_game(seed):
    rng, board = random.Random(seed), Board()
    while not board.is_over:
        board = board.play(rng.choice(board.legal_moves))
    return board


def long_game(seed):
    """Both sides avoid winning and giving a win while they can, so the board fills up."""
    rng, board = random.Random(seed), Board()
    while not board.is_over:
        options = [board.play(peg) for peg in rng.sample(board.legal_moves, len(board.legal_moves))]
        quiet = (b for b in options if b.winner is None and not _can_win(b))
        board = next(quiet, None) or min(options, key=lambda option: option.winner is not None)
    return board


def _can_win(board):
    return any(board.play(peg).winner is not None for peg in board.legal_moves)


def prefixes(board):
    return [Board.from_moves(board.moves[:length]) for length in range(len(board.moves))]


@cache
def late_positions(count, discs):
    games = (long_game(seed) for seed in range(100 * count))
    long_enough = (game for game in games if len(game.moves) > discs)
    return [Board.from_moves(next(long_enough).moves[:discs]) for _ in range(count)]


@cache
def full_board(winning_player):
    games = (long_game(seed) for seed in range(10_000))
    return next(g for g in games if len(g.moves) == 64 and winner(g.moves) == winning_player)


_values = {}


def minimax(board):
    """The exact value for the player to move."""
    if board.is_over:
        return 0 if board.winner is None else -1
    if board.discs not in _values:
        best = 1 if _can_win(board) else -1
        for peg in board.legal_moves:
            if best < 1:
                best = max(best, -minimax(board.play(peg)))
        _values[board.discs] = best
    return _values[board.discs]


def _gives_no_win(board, peg):
    return not _can_win(board.play(peg))


@cache
def right_pegs(board):
    """Wins, else moves that give no win, else all."""
    wins = [peg for peg in board.legal_moves if board.play(peg).winner is not None]
    return wins or [p for p in board.legal_moves if _gives_no_win(board, p)] or board.legal_moves


def obvious_value(board):
    """The exact value, if the game ends with the next two moves; else `None`."""
    if _can_win(board):
        return 1
    if len(board.moves) == 63:
        return 0
    return None if any(_gives_no_win(board, peg) for peg in board.legal_moves) else -1


def report_moves(agents, boards, queue):
    queue.put([agent.choose_pegs(boards, range(len(boards))) for agent in agents])
    for agent in agents:
        agent.close()


def arbitrary(discs):
    """Logits and a value that depend on the position alone."""
    generators = [np.random.default_rng(zlib.crc32(row.tobytes())) for row in discs]
    numbers = np.float32([generator.uniform(-0.9, 0.9, 17) for generator in generators])
    return numbers[:, :16], numbers[:, 16]
