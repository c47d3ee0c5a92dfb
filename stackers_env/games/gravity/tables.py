"""All that kernels know of a `Game`, in one record.

Its type depends only on how many words a set of cells takes, and each array has room for the
largest such board. So Stackers, Connect Four and every other board of up to 64 cells share one
compilation.
"""

from functools import lru_cache

import numpy as np

from stackers_env.games.gravity.geometry import Geometry, as_words
from stackers_env.kernels.jit import Record
from stackers_env.kernels.wide import WORD

BLOCK = 8
"""Lists of lines are filled up to a multiple of this, which lets loops use vector instructions."""

_DIRECTIONS = 13
_MOST_LINES_THROUGH = 64  # any one cell


def most_lines(words: int) -> int:
    return _DIRECTIONS * WORD * words


def _dtype(words: int) -> np.dtype[np.void]:
    cells = WORD * words
    return np.dtype(
        [
            *[(name, "i8") for name in ("pegs", "levels", "cells", "connect", "misere")],
            ("line_count", "i8"),
            ("stride", "i8"),  # the rows of `through` that each cell has
            ("whole", "u8", (words,)),  # all the cells
            ("floor", "u8", (words,)),
            ("peg_zero", "u8", (words,)),
            ("odd", "u8", (words,)),  # the third level, the fifth and so on, which decide endgames
            ("peg_of", "u1", (cells,)),
            ("level_of", "u1", (cells,)),
            ("lines_through", "u1", (cells,)),  # how many there are
            ("lines", "u8", (most_lines(words), words)),
            # The lines through each cell. One more level has none, so the top has a cell above.
            ("through", "u8", (2 * cells * _MOST_LINES_THROUGH, words)),
        ],
        align=True,
    )


@lru_cache(maxsize=16)
def tables_of(game: Geometry) -> Record:
    words = game.words
    tables = np.zeros(1, _dtype(words))[0]
    for name in ("pegs", "levels", "cells", "connect", "misere"):
        tables[name] = getattr(game, name)
    floor = 2**game.pegs - 1
    odd = sum(floor << game.pegs * level for level in range(2, game.levels, 2))
    masks = {"whole": 2**game.cells - 1, "floor": floor, "peg_zero": game.peg_zero, "odd": odd}
    for name, mask in masks.items():
        tables[name] = as_words([mask], words)[0]
    levels, pegs = np.divmod(np.arange(game.cells), game.pegs)
    tables["level_of"][: game.cells], tables["peg_of"][: game.cells] = levels, pegs

    # The filler is a line of every cell, which nobody ever comes near to completing.
    tables["lines"] = tables["through"] = 2**WORD - 1
    tables["line_count"] = len(game.lines)
    tables["lines"][: len(game.lines)] = as_words(game.line_masks, words)
    tables["stride"] = stride = -(-max(map(len, game.masks_through)) // BLOCK) * BLOCK
    for cell, lines in enumerate(game.masks_through):
        tables["lines_through"][cell] = len(lines)
        tables["through"][cell * stride :][: len(lines)] = as_words(lines, words)
    return tables
