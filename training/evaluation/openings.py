"""The positions from which a match's games start."""

import os
import random
import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, cycle, islice, repeat
from pathlib import Path
from typing import overload

from stackers_env.baselines import sensible_pegs
from stackers_env.board import Board
from stackers_env.errors import InputError
from stackers_env.files import StrPath, parse_lines, read_text, unfinished_board
from stackers_env.geometry import STACKERS, Game
from stackers_env.notation import Moves
from stackers_env.records import parse_line
from training.evaluation.entrants import whole_number

SHIPPED = Path(__file__).parent / "data" / "openings.txt"

OpeningSource = int | StrPath | Iterable[Board | Moves]
"""A number of random moves, a file of move lists, or the move lists themselves."""

_MOST_MISSES = 1000  # draws in a row that give no opening


def _playable(board: Board, game: Game) -> Board:
    if board.game != game:
        raise InputError(f"this opening is of {board.game}, and the match is of {game}")
    return unfinished_board(board)


def read_openings(path: Path, game: Game = STACKERS) -> list[Board]:
    def parse(line: str) -> Board:
        return _playable(parse_line(line, game)[0], game)

    return parse_lines(read_text(path), path, parse, game)


class Openings(Sequence[Board]):
    """So many openings, each drawn when it is first needed. Threads may share them."""

    def __init__(self, count: int, draws: Iterator[Board], origin: object) -> None:
        self._count, self._draws, self._lock = count, draws, threading.Lock()
        self._drawn: list[Board] = []
        self.origin = origin
        """With the seed and the count, this decides them all."""

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: int) -> Board: ...

    @overload
    def __getitem__(self, index: slice) -> list[Board]: ...

    def __getitem__(self, index: int | slice) -> Board | list[Board]:
        if isinstance(index, slice):
            return [self[number] for number in range(self._count)[index]]
        number = range(self._count)[index]
        with self._lock:
            while len(self._drawn) <= number:
                self._drawn.append(next(self._draws))
            return self._drawn[number]


def _extended(board: Board, moves: int, rng: random.Random) -> Board:
    """After so many more moves of `tactical`, or fewer if they end the game."""
    for _ in range(moves):
        if not board.is_over:
            board = board.play(rng.choice(sensible_pegs(board)))
    return board


def _is_undecided(board: Board) -> bool:
    return not board.is_over and not board.play(sensible_pegs(board)[0]).is_over


def _shortest(count: int, game: Game, rng: random.Random) -> Iterator[Board]:
    """The shortest of which there are enough, and none in which a player can win at once."""
    found = dict[Board, None]()
    for length in range(min(2, game.cells // 4), game.cells // 4 + 1):
        misses = 0
        for _ in range(3 * count):
            board = _extended(Board(game), length, rng)
            if board not in found and _is_undecided(board):
                found[board], misses = None, 0
                yield board
            elif (misses := misses + 1) == _MOST_MISSES:
                break
    yield from cycle(found or [Board(game)])


def _of_length(length: int, game: Game, rng: random.Random) -> Iterator[Board]:
    """Raises now if random moves hardly ever last so long."""
    boards = (_extended(Board(game), length, rng) for _ in repeat(None))
    first = next(filter(_is_undecided, islice(boards, _MOST_MISSES)), None)
    if first is None:
        raise InputError(f"openings={length} is too many: random moves decide the game by then")
    return chain([first], filter(_is_undecided, boards)) if length else repeat(first)


def _shipped(rng: random.Random) -> Iterator[Board]:
    """They are shuffled. When they run out, they get two more moves at random."""
    shipped = read_openings(SHIPPED)
    rng.shuffle(shipped)
    yield from shipped
    for board in cycle(shipped):
        yield _extended(board, 2, rng)


def _listed(openings: Iterable[Board | Moves], game: Game) -> list[Board]:
    boards = []
    for number, moves in enumerate(openings):
        try:
            if not isinstance(moves, Board | Iterable):
                raise InputError(f"{moves!r:.40} is not a list of moves")
            board = moves if isinstance(moves, Board) else Board.from_moves(moves, game)
            boards.append(_playable(board, game))
        except InputError as error:
            raise InputError(f"openings[{number}]: {error}") from None
    if not boards:
        raise InputError("openings is empty; for the empty board, give 0")
    return boards


def choose_openings(
    count: int, seed: int, source: OpeningSource | None = None, game: Game = STACKERS
) -> Openings:
    """Given ones are used from the top, over and over. By default, Stackers has shipped ones."""
    rng = random.Random(seed)
    if source is None:
        draws = _shipped(rng) if game == STACKERS else _shortest(count, game, rng)
        return Openings(count, draws, (game, None))
    if isinstance(source, str | os.PathLike) and os.fspath(source):
        boards = read_openings(Path(source).expanduser(), game)
    elif isinstance(source, Iterable):
        boards = _listed(source, game)
    else:
        length = whole_number("openings", source, 0, game.cells - 1)
        return Openings(count, _of_length(length, game, rng), (game, length))
    return Openings(count, cycle(boards), (game, [board.moves for board in boards]))
