"""The arena: its cells, its 76 lines and its 8 symmetries.

    peg  = 4 * row + column          12 13 14 15     a4 b4 c4 d4
    cell = 16 * level + peg           8  9 10 11     a3 b3 c3 d3
                                      4  5  6  7     a2 b2 c2 d2
                                      0  1  2  3     a1 b1 c1 d1

A set of cells is a 64-bit mask with bit `cell` set, so `mask << 16` lifts it by one level.
"""

from itertools import product

PEGS = 16
CELLS = 64
PEG_ZERO = 0x0001_0001_0001_0001
"""The four cells of peg 0. Shift left by a peg to get that peg's cells."""


def coordinates(cell: int) -> tuple[int, int, int]:
    """The (level, row, column) of a cell."""
    return cell // 16, cell // 4 % 4, cell % 4


def _lines() -> tuple[tuple[int, ...], ...]:
    # Along a line, each coordinate stays put, climbs or falls.
    courses = [(fixed,) * 4 for fixed in range(4)] + [(0, 1, 2, 3), (3, 2, 1, 0)]
    cell_sets = {
        frozenset(16 * level + 4 * row + column for level, row, column in zip(*axes, strict=True))
        for axes in product(courses, repeat=3)
    }
    return tuple(sorted(tuple(sorted(cells)) for cells in cell_sets if len(cells) == 4))


def _moved_peg(peg: int, symmetry: int) -> int:
    row, column = divmod(peg, 4)
    if symmetry >= 4:
        column = 3 - column
    for _ in range(symmetry % 4):
        row, column = column, 3 - row
    return 4 * row + column


LINES = _lines()
"""`[76][4]`: the cells of each line."""
LINE_MASKS = tuple(sum(1 << cell for cell in line) for line in LINES)
MASKS_THROUGH = tuple(
    tuple(mask for mask in LINE_MASKS if mask >> cell & 1) for cell in range(CELLS)
)
"""For each cell, the 4 or 7 lines through it."""

SYMMETRIES = tuple(tuple(_moved_peg(peg, s) for peg in range(PEGS)) for s in range(8))
"""`SYMMETRIES[s][peg]` is where a peg goes: 0 to 3 are quarter turns, 4 to 7 mirror first."""

CELL_SYMMETRIES = tuple(
    tuple(cell - cell % PEGS + pegs[cell % PEGS] for cell in range(CELLS)) for pegs in SYMMETRIES
)
