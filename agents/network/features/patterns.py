"""The inputs that the `patterns` features add: whole lines, whole pegs, and counts of tempo.

Only one input of each line or peg is 1, so thousands cost little more to evaluate than a few.
"""

import numpy as np

from agents.network.features.interface import Indices
from agents.network.features.layout import MOST_COUNTED, OWN, PEG_STATES, PLACES, TEMPO_SIZES
from stackers_env.games.gravity.bitboards import (
    Cells,
    Position,
    above,
    below,
    disc_count,
    peg_of,
    playable,
)
from stackers_env.kernels.bits import Bits, count, lowest, without_lowest
from stackers_env.kernels.jit import Record, kernel
from stackers_env.kernels.wide import bit_of, read


@kernel
def add_lines(
    game: Record,
    layout: Record,
    active: Indices,
    size: int,
    side: int,
    view: Position,
    first: int,
    lines: Bits,
) -> int:
    """Add the pattern that `view.me` has on each of `lines`, which count from `first`."""
    open_cells, start = playable(game, view), layout.line_patterns + side * layout.each_side
    while lines:
        line, code = np.uintp(first + lowest(lines)), 0
        if game.connect <= PLACES:  # the states of its cells, read in base 3
            for place in range(PLACES):
                cell = layout.line_cells[line, place]
                code = 3 * code + OWN * bit_of(view.me, cell) + bit_of(open_cells, cell)
        else:
            gap = read(game.lines, line) & ~view.me
            more, ready = count(gap) - 2, count(gap & open_cells)
            code = (MOST_COUNTED + 1) * min(more, MOST_COUNTED) + min(ready, MOST_COUNTED)
        pattern = layout.first_pattern[line] + layout.patterns[line, np.uintp(code)]
        active[np.uintp(size)] = start + pattern
        size += 1
        lines = without_lowest(lines)
    return size


@kernel
def add_pegs(
    game: Record,
    layout: Record,
    active: Indices,
    size: int,
    position: Position,
    my_makers: Cells,
    your_makers: Cells,
) -> int:
    """What a move on each peg uncovers: whose winning cell, or else whose cell that makes one."""
    wins = position.my_wins | position.your_wins
    mine = below(game, position.my_wins | my_makers & ~wins)
    yours = below(game, position.your_wins | your_makers & ~wins)
    next_up = mine, yours, below(game, wins)
    further_up = below(game, mine), below(game, yours), below(game, next_up[2])
    cells = playable(game, position)
    while cells:
        cell, code = lowest(cells), 0
        for ours, theirs, winning in (further_up, next_up):
            state = bit_of(ours, cell) + 2 * bit_of(theirs, cell) + 3 * bit_of(winning, cell)
            code = PEG_STATES * code + state
        pattern = layout.peg_starts[game.level_of[np.uintp(cell)]] + code
        active[np.uintp(size)] = layout.peg_patterns + game.pegs * pattern + peg_of(game, cell)
        size += 1
        cells = without_lowest(cells)
    return size


@kernel
def _and_above(game: Record, cells: Cells) -> Cells:
    for _ in range(1, game.levels):
        cells |= above(game, cells)
    return cells


@kernel
def _moves_avoiding(game: Record, position: Position, cells: Cells) -> int:
    """How many moves uncover none of `cells`, up to 9."""
    return int(min(count(playable(game, position) & ~below(game, cells)), 9))


@kernel
def _cells_before(game: Record, position: Position, cells: Cells) -> int:
    """How many discs can be played without uncovering any of `cells`; from 18, only its parity."""
    locked = _and_above(game, below(game, cells & ~playable(game, position)))
    free = count(read(game.whole, 0) & ~(position.me | position.you | locked))
    return int(min(free, 18 + (free & 1)))


@kernel
def _lowest_threats(game: Record, position: Position) -> int:
    """How many pegs have each kind of lowest winning cell, and who moved first."""
    wins, odd = position.my_wins | position.your_wins, read(game.odd, 0)
    first = wins & ~_and_above(game, above(game, wins))
    mine, yours, code = position.my_wins & first, position.your_wins & first, 0
    for cells in (mine & ~yours, yours & ~mine, mine & yours):
        code = 3 * code + min(count(cells & odd), 2)
    for cells in (mine, yours):
        code = 2 * code + min(count(cells & ~odd), 1)
    return 2 * code + (disc_count(position) & 1)


@kernel
def add_tempo(
    game: Record,
    layout: Record,
    active: Indices,
    size: int,
    at: Position,
    makers: Cells,
    my_odd: Cells,
    your_odd: Cells,
) -> int:
    """Who runs out of harmless moves first. `my_odd` make a winning cell on an odd level."""
    wins, start = at.my_wins | at.your_wins, layout.tempo
    counts = (
        10 * _moves_avoiding(game, at, wins | your_odd) + _moves_avoiding(game, at, wins | my_odd),
        10 * _moves_avoiding(game, at, at.your_wins) + _moves_avoiding(game, at, at.my_wins),
        _cells_before(game, at, wins),
        _cells_before(game, at, wins | my_odd | your_odd),
        _cells_before(game, at, wins | makers),
        _lowest_threats(game, at),
    )
    for index in range(len(counts)):
        active[size + index] = start + counts[index]
        start += TEMPO_SIZES[index]
    return size + len(counts)
