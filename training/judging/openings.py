"""The positions from which a match's games start."""

import random
from itertools import cycle, islice
from pathlib import Path

from stackers_env.baselines import sensible_pegs
from stackers_env.board import Board
from stackers_env.files import parse_lines, read_text, unfinished_board
from stackers_env.records import parse_line

SHIPPED = Path(__file__).parent / "data" / "openings.txt"


def read_openings(path: Path) -> list[Board]:
    return parse_lines(read_text(path), path, lambda line: unfinished_board(parse_line(line)[0]))


def choose_openings(count: int, seed: int, path: Path | None = None) -> list[Board]:
    """A file is used from the top, over and over.

    The shipped list is shuffled; when it runs out, its openings get two more moves at random.
    """
    if path:
        return list(islice(cycle(read_openings(path)), count))
    rng = random.Random(seed)
    shipped = read_openings(SHIPPED)
    rng.shuffle(shipped)
    openings = shipped[:count]
    for board in islice(cycle(shipped), count - len(openings)):
        for _ in range(2):
            board = board.play(rng.choice(sensible_pegs(board)))
        openings.append(board)
    return openings
