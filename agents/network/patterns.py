"""The inputs that the `patterns` features add: whole lines, whole pegs, and counts of tempo.

Only one input of each line or peg is 1, so thousands cost little more to evaluate than a few.
"""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from stackers_env.compiled.bits import Bits, count, lowest, without_lowest
from stackers_env.compiled.jit import as_int, kernel
from stackers_env.compiled.rules import LEVEL, THIRD_LEVEL, Position, disc_count, playable
from stackers_env.geometry import CELL_SYMMETRIES, LINES, PEGS, SYMMETRIES

Indices = NDArray[np.int32]
Pattern = tuple[tuple[int, int], ...]  # each cell of a line, with its state

_WAITING, _PLAYABLE, _OWN = range(3)


def _can_occur(line: tuple[int, ...], states: tuple[int, ...]) -> bool:
    """Of a line with one or two of a side's discs, and none of the other's."""
    own = states.count(_OWN)
    if line[1] - line[0] == PEGS:
        return own in (1, 2) and states == (*[_OWN] * own, _PLAYABLE, *[_WAITING] * (3 - own))
    on_the_floor = [state for cell, state in zip(line, states, strict=True) if cell < PEGS]
    return own in (1, 2) and _WAITING not in on_the_floor


_STATES = list(product(range(3), repeat=4))
_ALL = [[tuple(zip(line, states, strict=True)) for states in _STATES] for line in LINES]
_NUMBERS: dict[Pattern, int] = {
    pattern: number
    for number, pattern in enumerate(
        row[code]
        for line, row in zip(LINES, _ALL, strict=True)
        for code, states in enumerate(_STATES)
        if _can_occur(line, states)
    )
}
LINE_PATTERNS = np.array([[_NUMBERS.get(pattern, 0) for pattern in row] for row in _ALL], np.int16)
"""`[76, 81]`: the number of each line's pattern, from the states of its cells read in base 3."""
_LINE_CELLS = np.array(LINES, np.uint8)

PEG_STARTS = np.array([0, 49, 98, 105])
"""For each height, its first pattern: up to two cells lie above the next, each in 7 states."""

EACH_SIDE = len(_NUMBERS)
PEGS_START = 2 * EACH_SIDE
TEMPO_START = PEGS_START + 106 * PEGS
TEMPO_SIZES = (100, 100, 20, 20, 20, 216)
SIZE = TEMPO_START + sum(TEMPO_SIZES)


def symmetries() -> NDArray[np.int64]:
    """`[8, SIZE]`: where each symmetry of the board sends each input."""
    rows = []
    for cells, pegs in zip(CELL_SYMMETRIES, SYMMETRIES, strict=True):
        images = (sorted((cells[cell], state) for cell, state in pattern) for pattern in _NUMBERS)
        lines = np.array([_NUMBERS[tuple(image)] for image in images])
        by_peg = np.add.outer(np.arange(PEGS_START, TEMPO_START, PEGS), pegs).ravel()
        rows.append(np.hstack([lines, EACH_SIDE + lines, by_peg, np.arange(TEMPO_START, SIZE)]))
    return np.array(rows)


@kernel
def _at(cells: Bits, cell: int) -> int:
    return as_int(cells >> Bits(cell) & Bits(1))


@kernel
def add_lines(
    active: Indices, size: int, start: int, view: Position, first_line: int, lines: Bits
) -> int:
    """Add the pattern that `view.me` has on each of `lines`, which count from `first_line`."""
    open_cells = playable(view)
    while lines:
        line, code = np.uintp(first_line + lowest(lines)), 0
        for place in range(4):
            cell = _LINE_CELLS[line, place]
            code = 3 * code + _OWN * _at(view.me, cell) + _at(open_cells, cell)
        active[np.uintp(size)] = start + LINE_PATTERNS[line, np.uintp(code)]
        size += 1
        lines = without_lowest(lines)
    return size


@kernel
def add_pegs(
    active: Indices, size: int, start: int, position: Position, my_makers: Bits, your_makers: Bits
) -> int:
    """What a move on each peg uncovers: whose winning cell, or else whose cell that makes one."""
    wins = position.my_wins | position.your_wins
    mine, yours = position.my_wins | my_makers & ~wins, position.your_wins | your_makers & ~wins
    cells = playable(position)
    while cells:
        cell, code = lowest(cells), 0
        for rise, worth in ((LEVEL, 1), (Bits(32), 7)):
            state = _at(mine >> rise, cell) + 2 * _at(yours >> rise, cell)
            code += worth * (state + 3 * _at(wins >> rise, cell))
        pattern = PEG_STARTS[cell >> 4] + code
        active[np.uintp(size)] = start + PEGS_START + PEGS * pattern + (cell & 15)
        size += 1
        cells = without_lowest(cells)
    return size


@kernel
def _and_above(cells: Bits) -> Bits:
    cells |= cells << LEVEL
    return cells | cells << Bits(32)


@kernel
def _moves_avoiding(position: Position, cells: Bits) -> int:
    """How many moves uncover none of `cells`, up to 9."""
    return int(min(count(playable(position) & ~(cells >> LEVEL)), 9))


@kernel
def _cells_before(position: Position, cells: Bits) -> int:
    """How many discs can be played without uncovering any of `cells`; from 18, only its parity."""
    locked = _and_above((cells & ~playable(position)) >> LEVEL)
    free = count(~(position.me | position.you | locked))
    return int(min(free, 18 + (free & 1)))


@kernel
def _lowest_threats(position: Position) -> int:
    """How many pegs have each kind of lowest winning cell, and who moved first."""
    wins = position.my_wins | position.your_wins
    first = wins & ~_and_above(wins << LEVEL)
    mine, yours, code = position.my_wins & first, position.your_wins & first, 0
    for cells in (mine & ~yours, yours & ~mine, mine & yours):
        code = 3 * code + min(count(cells & THIRD_LEVEL), 2)
    for cells in (mine, yours):
        code = 2 * code + min(count(cells & ~THIRD_LEVEL), 1)
    return 2 * code + (disc_count(position) & 1)


@kernel
def add_tempo(
    active: Indices, size: int, start: int, at: Position, makers: Bits, my_odd: Bits, your_odd: Bits
) -> int:
    """Who runs out of harmless moves first. `my_odd` make a winning cell on the third level."""
    wins = at.my_wins | at.your_wins
    counts = (
        10 * _moves_avoiding(at, wins | your_odd) + _moves_avoiding(at, wins | my_odd),
        10 * _moves_avoiding(at, at.your_wins) + _moves_avoiding(at, at.my_wins),
        _cells_before(at, wins),
        _cells_before(at, wins | my_odd | your_odd),
        _cells_before(at, wins | makers),
        _lowest_threats(at),
    )
    start += TEMPO_START
    for index in range(len(counts)):
        active[size + index] = start + counts[index]
        start += TEMPO_SIZES[index]
    return size + len(counts)
