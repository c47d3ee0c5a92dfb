"""Guesses which moves are best, since alpha-beta prunes most when they come first."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stackers_env.games.gravity.bitboards import Cells, Position, below, play, playable
from stackers_env.games.gravity.geometry import LONGEST_SIDE
from stackers_env.kernels.bits import NONE, count, has, lowest, without_lowest
from stackers_env.kernels.jit import Record, as_int, kernel
from stackers_env.kernels.wide import WORD, read

_PUT_OFF = -(2**30)  # in place of a merit


def move_list_fields(game: Record) -> list[Any]:
    most = min(WORD * len(game["whole"]), LONGEST_SIDE**2)
    return [("size", "i8"), ("tried", "i8"), ("cells", "i2", most), ("merits", "i4", most)]


@kernel
def _promise(own: Cells, other: Cells, single: int, pair: int) -> int:
    """What a line with these discs is worth to their owner."""
    worth = pair if without_lowest(own) else single
    return worth if (own != NONE) & (other == NONE) else 0


@kernel
def _pressure(game: Record, position: Position, cell: int) -> int:
    """Forcing a reply, making a winning cell and leaving few safe replies all shrink the tree."""
    after = play(game, position, cell)
    replies = playable(game, after)
    made = after.your_wins & ~position.my_wins & ~replies
    worth = 40 if after.your_wins & replies else 0
    worth += 25 if made & read(game.odd, 0) else 10 if made else 0
    return worth - 20 * count(replies & ~below(game, after.your_wins))


@kernel
def _merit(game: Record, position: Position, cell: int) -> int:
    """Building and blocking lines is good; opening the cell above for the other side is bad."""
    merit = _pressure(game, position, cell) - 70 * has(below(game, position.my_wins), cell)
    for index in range(game.stride):
        line = read(game.through, cell * game.stride + index)
        mine, yours = line & position.me, line & position.you
        merit += _promise(mine, yours, 7, 22) + _promise(yours, mine, 6, 18)
        merit += 2 if mine | yours == NONE else 0
        line = read(game.through, (cell + game.pegs) * game.stride + index)
        mine, yours = line & position.me, line & position.you
        merit -= _promise(mine, yours, 3, 10) + _promise(yours, mine, 3, 11)
    return -merit if game.misere else merit


def new_history(game: Record) -> NDArray[np.int32]:
    """For each side and cell, a bonus for having caused cut-offs elsewhere in the search."""
    return np.zeros((2, game["cells"]), np.int32)


@kernel
def list_moves(
    game: Record, frame: Record, position: Position, moves: Cells, bonus: NDArray[np.int32]
) -> None:
    frame.size = frame.tried = 0
    has_choice = without_lowest(moves) != NONE
    while moves:
        cell = lowest(moves)
        frame.cells[frame.size] = cell
        frame.merits[frame.size] = (
            64 * _merit(game, position, cell) + bonus[cell] if has_choice else 0
        )
        frame.size += 1
        moves = without_lowest(moves)


@kernel
def add_bonus(frame: Record, bonus: NDArray[np.int32]) -> None:
    for index in range(frame.size):
        frame.merits[index] += bonus[frame.cells[index]]


@kernel
def next_move(frame: Record) -> int:
    """The best cell not yet tried. Sorting lazily pays, as most lists are cut off early."""
    best = first = frame.tried
    for index in range(first + 1, frame.size):
        best = index if frame.merits[index] > frame.merits[best] else best
    cell, merit = frame.cells[best], frame.merits[best]
    frame.cells[best], frame.merits[best] = frame.cells[first], frame.merits[first]
    frame.cells[first], frame.merits[first] = cell, merit
    frame.tried += 1
    return as_int(cell)


@kernel
def put_off(frame: Record) -> bool:
    """Move the cell just taken to the end of the list. False if it has been put off before."""
    if frame.merits[frame.tried - 1] == _PUT_OFF:
        return False
    frame.tried -= 1
    frame.merits[frame.tried] = _PUT_OFF
    return True


@kernel
def reward_cutoff(frame: Record, bonus: NDArray[np.int32]) -> None:
    """Move the bonus of the last cell tried up, and that of those before it down."""
    if frame.size > 1:
        for index in range(frame.tried):
            cell = frame.cells[index]
            goal = 2000 if index == frame.tried - 1 else -2000
            bonus[cell] += (goal - bonus[cell]) >> 3
