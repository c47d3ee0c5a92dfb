"""The positions from which a match's games start."""

import random
from itertools import cycle, islice
from pathlib import Path

from stackers_env.baselines import sensible_pegs
from stackers_env.board import Board
from stackers_env.errors import InputError
from stackers_env.files import parse_lines, read_text, unfinished_board
from stackers_env.geometry import STACKERS, Game
from stackers_env.records import parse_line

SHIPPED = Path(__file__).parent / "data" / "openings.txt"


def read_openings(path: Path, game: Game = STACKERS) -> list[Board]:
    def parse(line: str) -> Board:
        board = unfinished_board(parse_line(line, game)[0])
        if board.game != game:
            raise InputError(f"this opening is of {board.game}, and the match is of {game}")
        return board

    return parse_lines(read_text(path), path, parse, game)


def _random_openings(count: int, game: Game, rng: random.Random) -> list[Board]:
    """The shortest of which there are enough, and none in which a player can win at once."""
    found, length = dict[Board, None](), min(2, game.cells // 4)
    while len(found) < count and length <= game.cells // 4:
        for _ in range(3 * count):
            board = Board(game)
            while len(board.moves) < length and not board.is_over:
                board = board.play(rng.choice(sensible_pegs(board)))
            if not board.is_over and not board.play(sensible_pegs(board)[0]).is_over:
                found[board] = None
        length += 1
    return list(islice(cycle(found or [Board(game)]), count))


def choose_openings(
    count: int, seed: int, path: Path | None = None, game: Game = STACKERS
) -> list[Board]:
    """A file is used from the top, over and over. Games other than Stackers get random openings.

    The shipped list is shuffled; when it runs out, its openings get two more moves at random.
    """
    if path:
        return list(islice(cycle(read_openings(path, game)), count))
    rng = random.Random(seed)
    if game != STACKERS:
        return _random_openings(count, game, rng)
    shipped = read_openings(SHIPPED)
    rng.shuffle(shipped)
    openings = shipped[:count]
    for board in islice(cycle(shipped), count - len(openings)):
        for _ in range(2):
            board = board.play(rng.choice(sensible_pegs(board)))
        openings.append(board)
    return openings
