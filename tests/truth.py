"""Slow, obvious rules that share no code with the project, and seeded games to try them on."""

import random
import zlib
from functools import cache
from itertools import product

import numpy as np

from stackers_env import Board, Game

STACKERS, CONNECT4, WIDE = Game(), Game(7, 1, 6), Game(5, 5, 5)
GAMES = [
    CONNECT4,
    WIDE,  # two words for a set of cells, and two tiles of pegs
    Game(4, 3, 3, 3, misere=True),
    Game(3, 3, 3, 3),
    Game(4, 1, 3, 2),
    Game(8, 1, 8, 5),
    Game(6, 3, 4, 5),  # as wide, but its games last until the board is full
    Game(4, 4, 1),
    Game(1, 1, 7),
]
"""Any other size of set, or number of tiles, would compile the kernels once more."""
SMALL_GAMES = [Game(4, 1, 3, 3), Game(4, 1, 3, 3, True), Game(3, 3, 1, 3), Game(3, 1, 3, 2, True)]
"""Brute force solves these from the first move."""
GAMES_WITH_ENDGAMES = SMALL_GAMES + [game for game in GAMES if game != WIDE]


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


def random_game(seed, game=STACKERS):
    rng, board = random.Random(seed), Board(game)
    while not board.is_over:
        board = board.play(rng.choice(board.legal_moves))
    return board


@cache
def long_game(seed, game=STACKERS):
    """Both sides avoid winning and giving a win while they can, so the board fills up."""
    rng, board = random.Random(seed), Board(game)
    while not board.is_over:
        options = [board.play(peg) for peg in rng.sample(board.legal_moves, len(board.legal_moves))]
        quiet = (b for b in options if b.winner is None and not _can_win(b))
        board = next(quiet, None) or min(options, key=lambda option: option.winner is not None)
    return board


def _can_win(board):
    return any(board.play(peg).winner == board.to_move for peg in board.legal_moves)


def prefixes(board):
    return [Board.from_moves(board.moves[:ply], board.game) for ply in range(len(board.moves))]


@cache
def boards_of(game):
    """Unfinished positions, from two games that fill the board and some that do not."""
    games = [long_game(0, game), long_game(1, game), *(random_game(n, game) for n in range(4))]
    return list(dict.fromkeys(board for played in games for board in prefixes(played)))


@cache
def endgames(game):
    """Positions that `minimax` solves quickly."""
    if game.cells <= 12:
        return boards_of(game)
    boards = (board for seed in range(4) for board in prefixes(long_game(seed, game)))
    return [board for board in boards if game.cells - len(board.moves) <= 9]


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
        return 0 if board.winner is None else 1 if board.winner == board.to_move else -1
    if (key := (board.game, board.discs)) not in _values:
        best = 1 if _can_win(board) else -1
        for peg in board.legal_moves:
            if best < 1:
                best = max(best, -minimax(board.play(peg)))
        _values[key] = best
    return _values[key]


def _gives_no_win(board, peg):
    after = board.play(peg)
    return after.winner != 1 - board.to_move and not _can_win(after)


@cache
def right_pegs(board):
    """Wins, else moves that give no win, else all."""
    wins = [peg for peg in board.legal_moves if board.play(peg).winner == board.to_move]
    return wins or [p for p in board.legal_moves if _gives_no_win(board, p)] or board.legal_moves


def obvious_value(board):
    """The exact value, if the game ends with the next two moves; else `None`."""
    if _can_win(board):
        return 1
    if not any(_gives_no_win(board, peg) for peg in board.legal_moves):
        return -1
    return 0 if len(board.moves) == board.game.cells - 1 else None


def report_moves(agents, boards, queue):
    queue.put([agent.choose_pegs(boards, range(len(boards))) for agent in agents])
    for agent in agents:
        agent.close()


def arbitrary(discs, actions=16):
    """Logits and a value that depend on the position alone."""
    generators = [np.random.default_rng(zlib.crc32(row.tobytes())) for row in discs]
    numbers = np.float32([generator.uniform(-0.9, 0.9, actions + 1) for generator in generators])
    return numbers[:, :-1], numbers[:, -1]
