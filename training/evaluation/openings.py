"""The positions from which a match's games start."""

import os
import random
import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, cycle, islice, repeat
from pathlib import Path
from typing import overload

from stackers_env.errors import InputError
from stackers_env.games.gravity.game import STACKERS
from stackers_env.games.interface import AnyGame, Moves, State
from stackers_env.io.files import StrPath, parse_lines, read_text
from stackers_env.records import parse_line
from training.evaluation.entrants import whole_number

SHIPPED = Path(__file__).parent / "data" / "openings.txt"

OpeningSource = int | StrPath | Iterable[State | Moves]
"""A number of random moves, a file of move lists, or the move lists themselves."""

_MOST_MISSES = 1000  # draws in a row that give no opening


def _playable(board: State, game: AnyGame) -> State:
    if board.game != game:
        raise InputError(f"this opening is of {board.game}, and the match is of {game}")
    return board.unfinished()


def read_openings(path: Path, game: AnyGame = STACKERS) -> list[State]:
    def parse(line: str) -> State:
        return _playable(parse_line(line, game)[0], game)

    return parse_lines(read_text(path), path, parse, game)


class Openings(Sequence[State]):
    """So many openings, each drawn when it is first needed. Threads may share them."""

    def __init__(self, count: int, draws: Iterator[State], origin: object) -> None:
        self._count, self._draws, self._lock = count, draws, threading.Lock()
        self._drawn: list[State] = []
        self.origin = origin
        """What they are drawn from. The same origin, seed and count give the same openings."""

    def __len__(self) -> int:
        return self._count

    @overload
    def __getitem__(self, index: int) -> State: ...

    @overload
    def __getitem__(self, index: slice) -> list[State]: ...

    def __getitem__(self, index: int | slice) -> State | list[State]:
        if isinstance(index, slice):
            return [self[number] for number in range(self._count)[index]]
        number = range(self._count)[index]
        with self._lock:
            while len(self._drawn) <= number:
                self._drawn.append(next(self._draws))
            return self._drawn[number]


def _extended(board: State, moves: int, rng: random.Random) -> State:
    """After so many more moves of `tactical`, or fewer if they end the game."""
    for _ in range(moves):
        if not board.is_over:
            board = board.play(board.baseline_action(True, rng))
    return board


def _is_undecided(board: State) -> bool:
    return not board.is_over and not _extended(board, 1, random.Random(0)).is_over


def _shortest(count: int, game: AnyGame, rng: random.Random) -> Iterator[State]:
    """Distinct random openings with no win in one. They grow longer when the short ones run out."""
    found = dict[State, None]()
    for length in range(min(2, game.most_moves // 4), game.most_moves // 4 + 1):
        misses = 0
        for _ in range(3 * count):
            board = _extended(game.start(), length, rng)
            if board not in found and _is_undecided(board):
                found[board], misses = None, 0
                yield board
            elif (misses := misses + 1) == _MOST_MISSES:
                break
    yield from cycle(found or [game.start()])


def _of_length(length: int, game: AnyGame, rng: random.Random) -> Iterator[State]:
    """Raises now if random moves hardly ever last so long."""
    if not length:
        return repeat(game.start())
    boards = (_extended(game.start(), length, rng) for _ in repeat(None))
    first = next(filter(_is_undecided, islice(boards, _MOST_MISSES)), None)
    if first is None:
        raise InputError(f"openings={length} is too many: random moves decide the game by then")
    return chain([first], filter(_is_undecided, boards))


def _shipped(rng: random.Random) -> Iterator[State]:
    """The shipped openings in a random order, and then each again with two random moves added."""
    shipped = read_openings(SHIPPED)
    rng.shuffle(shipped)
    yield from shipped
    for board in cycle(shipped):
        yield _extended(board, 2, rng)


def _listed(openings: Iterable[State | Moves], game: AnyGame) -> list[State]:
    boards = []
    for number, moves in enumerate(openings):
        try:
            if not isinstance(moves, State | Iterable):
                raise InputError(f"{moves!r:.40} is not a list of moves")
            board = moves if isinstance(moves, State) else game.read(moves)
            boards.append(_playable(board, game))
        except InputError as error:
            raise InputError(f"openings[{number}]: {error}") from None
    if not boards:
        raise InputError("openings is empty; for the empty board, give 0")
    return boards


def choose_openings(
    count: int, seed: int, source: OpeningSource | None = None, game: AnyGame = STACKERS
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
        length = whole_number("openings", source, 0, game.most_moves - 1)
        return Openings(count, _of_length(length, game, rng), (game, length))
    return Openings(count, cycle(boards), (game, [board.moves for board in boards]))
