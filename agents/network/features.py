"""What a network sees of a position. Built-in inputs are all 0 or 1, and mostly 0.

`discs` is the environment's observation. `lines` appends what a good player looks at.
`patterns` appends the inputs of `patterns.py`, and leaves empty the two blocks that those outdo.
Checkpoints name their feature set, so a change to a set needs a new name.
"""

import numpy as np
from numpy.typing import NDArray

from agents.network import patterns
from agents.network.patterns import Indices
from stackers_env.compiled.bits import NONE, Bits, count, lowest, without_lowest
from stackers_env.compiled.jit import as_int, kernel
from stackers_env.compiled.rules import (
    LEVEL,
    LINES,
    THIRD_LEVEL,
    Discs,
    Position,
    disc_count,
    pegs_of,
    playable,
    position_of,
    stacking_threats,
)
from stackers_env.geometry import CELL_SYMMETRIES, CELLS, PEGS, SYMMETRIES
from stackers_env.geometry import LINES as LINE_CELLS

# The `lines` set, block by block. "Each side" is the mover, then the other.
_DISCS = 0  # each side's discs
_PLAYABLE = _DISCS + 2 * CELLS
_WINS = _PLAYABLE + CELLS  # each side's winning cells
_CROSSINGS = _WINS + 2 * CELLS  # empty cells where two of a side's open pairs meet
_OPEN_LINES = _CROSSINGS + 2 * CELLS  # each side's unopposed single discs and pairs
_PEG_FACTS = _OPEN_LINES + 4 * len(LINES)  # five facts for each side: see `_add_side`
_STAGE = _PEG_FACTS + 10 * PEGS  # who moved first, with the disc count in fours
_ODD_THREATS = _STAGE + 2 * 16  # who moved first, with the counts of third-level threats
_EVEN_THREATS = _ODD_THREATS + 2 * 4 * 4 * 3  # the same for the other levels
_PATTERNS = _EVEN_THREATS + 2 * 3 * 3

SIZES = {"discs": _PLAYABLE, "lines": _PATTERNS, "patterns": _PATTERNS + patterns.SIZE}
DETAIL = {name: detail for detail, name in enumerate(SIZES)}
"""How kernels are told of a set."""
MOST_ACTIVE = 512  # inputs that are 1 at once, in any set


def input_symmetries(name: str) -> NDArray[np.int64]:
    """`[8, inputs]`: where each symmetry of the board sends each input."""
    line_index = {frozenset(line): index for index, line in enumerate(LINE_CELLS)}
    lines = [
        [line_index[frozenset(cells[cell] for cell in line)] for line in LINE_CELLS]
        for cells in CELL_SYMMETRIES
    ]
    moved = np.tile(np.arange(SIZES["lines"]), (8, 1))
    for first, end, table in (
        (_DISCS, _OPEN_LINES, np.array(CELL_SYMMETRIES)),
        (_OPEN_LINES, _PEG_FACTS, np.array(lines)),
        (_PEG_FACTS, _STAGE, np.array(SYMMETRIES)),
    ):
        for start in range(first, end, table.shape[1]):
            moved[:, start : start + table.shape[1]] = start + table
    if name == "patterns":
        return np.hstack([moved, _PATTERNS + patterns.symmetries()])
    return moved[:, : SIZES[name]]


@kernel
def _add(active: Indices, size: int, start: int, members: Bits) -> int:
    while members:
        active[np.uintp(size)] = start + lowest(members)
        size += 1
        members = without_lowest(members)
    return size


def _tabulate_rows() -> NDArray[np.uint64]:
    """`[word, row, pattern, place]`: the lines whose cell at `place` is among a row's discs.

    A row is four cells that are neighbours in a mask. A word holds 64 lines.
    """
    table = np.zeros((2, CELLS // 4, 16, 4), Bits)
    for index, line in enumerate(LINE_CELLS):
        for place, cell in enumerate(line):
            holding = np.flatnonzero(np.arange(16) >> cell % 4 & 1)
            table[index // 64, cell // 4, holding, place] |= Bits(1 << index % 64)
    return table


_ROW_TABLE = _tabulate_rows()


@kernel
def _count_in_lines(discs: Bits, word: int) -> tuple[Bits, Bits, Bits]:
    """Which of a word's lines hold any of the discs, just one, and just two."""
    a = b = c = d = NONE
    for row in range(CELLS // 4):
        held = _ROW_TABLE[word, row, discs >> Bits(4 * row) & Bits(15)]
        a, b, c, d = a | held[0], b | held[1], c | held[2], d | held[3]
    odd, several = a ^ b ^ c ^ d, (a & b) | (c & d) | ((a | b) & (c | d))
    return a | b | c | d, odd & ~several, several & ~odd & ~(a & b & c & d)


@kernel
def _add_side(
    active: Indices, size: int, side: int, view: Position, as_patterns: bool
) -> tuple[int, Bits, Bits]:
    """Add the facts about `view.me`, the mover if `side` is 0.

    Also returns the cells where it would make a winning cell, and one on the third level.
    """
    open_cells = playable(view)
    pairs = crossings = odd_makers = NONE
    threats = stacking_threats(view.me, view.my_wins)
    for word in range(2):
        opposed = _count_in_lines(view.you, word)[0]
        _, single, paired = _count_in_lines(view.me, word)
        single, paired = single & ~opposed, paired & ~opposed
        if as_patterns:
            start = _PATTERNS + side * patterns.EACH_SIDE
            size = patterns.add_lines(active, size, start, view, 64 * word, single | paired)
        else:
            start = _OPEN_LINES + 2 * side * len(LINES) + 64 * word
            size = _add(active, size, start, single)
        while paired:
            active[np.uintp(size)] = start + len(LINES) + lowest(paired)
            size += not as_patterns
            gap = LINES[np.uintp(64 * word + lowest(paired))] & ~view.me
            crossings |= pairs & gap
            pairs |= gap
            threats |= NONE if gap & ~open_cells else gap
            makers = gap & ~THIRD_LEVEL if gap & ~THIRD_LEVEL else gap
            odd_makers |= makers if gap & THIRD_LEVEL else NONE
            paired = without_lowest(paired)
    size = _add(active, size, _WINS + side * CELLS, view.my_wins)
    size = _add(active, size, _CROSSINGS + side * CELLS, crossings)

    facts = (
        pairs,  # makes a winning cell
        odd_makers,  # makes one on the third level
        pairs >> LEVEL,  # uncovers a cell that makes one
        odd_makers >> LEVEL,
    )
    pegs = NONE
    for index, cells in enumerate(facts):
        pegs |= pegs_of(cells & open_cells) << Bits(index * PEGS)
    start = _PEG_FACTS + 5 * side * PEGS
    size = _add(active, size, start, pegs_of(threats & open_cells))  # forces a reply
    return _add(active, size, start + PEGS, pegs), pairs, odd_makers


@kernel
def _add_counts(active: Indices, size: int, position: Position) -> int:
    """Add the counts that decide who runs out of safe moves first."""
    discs = disc_count(position)
    second = discs & 1
    # A winning cell right above one of the opponent's is never reached.
    mine = position.my_wins & ~(position.your_wins << LEVEL)
    yours = position.your_wins & ~(position.my_wins << LEVEL)
    my_odd = min(count(mine & ~yours & THIRD_LEVEL), 3)
    your_odd = min(count(yours & ~mine & THIRD_LEVEL), 3)
    shared_odd = min(count(mine & yours & THIRD_LEVEL), 2)
    my_even = min(count(mine & ~THIRD_LEVEL), 2)
    your_even = min(count(yours & ~THIRD_LEVEL), 2)
    active[size] = _STAGE + 16 * second + min(discs // 4, 15)
    active[size + 1] = _ODD_THREATS + ((second * 4 + my_odd) * 4 + your_odd) * 3 + shared_odd
    active[size + 2] = _EVEN_THREATS + (second * 3 + my_even) * 3 + your_even
    return size + 3


@kernel
def list_active(position: Position, detail: int, active: Indices) -> int:
    """Write the indices of the inputs that are 1, and return how many there are."""
    size = _add(active, as_int(0), as_int(_DISCS), position.me)
    size = _add(active, size, _DISCS + CELLS, position.you)
    if not detail:
        return size
    other = Position(position.you, position.me, position.your_wins, position.my_wins)
    size, mine, my_odd = _add_side(active, size, as_int(0), position, detail > 1)
    size, yours, your_odd = _add_side(active, size, as_int(1), other, detail > 1)
    size = _add_counts(active, size, position)
    if detail == 1:
        return _add(active, size, as_int(_PLAYABLE), playable(position))
    size = patterns.add_pegs(active, size, as_int(_PATTERNS), position, mine, yours)
    makers = mine | yours
    return patterns.add_tempo(active, size, as_int(_PATTERNS), position, makers, my_odd, your_odd)


@kernel
def _fill(discs: Discs, detail: int, active: Indices, inputs: NDArray[np.uint8]) -> None:
    for row in range(len(discs)):
        position = position_of(discs[row, 0], discs[row, 1])
        for index in range(list_active(position, detail, active)):
            inputs[row, active[index]] = 1


def encode(name: str, discs: Discs) -> NDArray[np.uint8]:
    """`[n, inputs]` for `[n, 2]` positions."""
    inputs = np.zeros((len(discs), SIZES[name]), np.uint8)
    _fill(np.ascontiguousarray(discs), DETAIL[name], np.empty(MOST_ACTIVE, np.int32), inputs)
    return inputs
