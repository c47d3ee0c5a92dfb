"""Lists a position's inputs that are 1. `layout` is the record from `feature_tables`."""

from typing import NamedTuple

import numpy as np

from agents.network.features import patterns
from agents.network.features.interface import NO_OUTPUT, Indices, Local
from agents.network.features.layout import feature_layout, feature_tables
from stackers_env.games.compiled import Words
from stackers_env.games.gravity.bitboards import (
    Cells,
    Position,
    above,
    below,
    disc_count,
    no_cells,
    open_lines,
    peg_of,
    playable,
    position_of,
    stacking_threats,
)
from stackers_env.games.gravity.compiled import stored
from stackers_env.games.gravity.game import Game
from stackers_env.games.interface import Integers
from stackers_env.kernels.bits import NONE, count, lowest, without_lowest
from stackers_env.kernels.jit import Record, as_int, kernel
from stackers_env.kernels.wide import WORD, read


@kernel
def _add(active: Indices, size: int, start: int, members: Cells) -> int:
    while members:
        active[np.uintp(size)] = start + lowest(members)
        size += 1
        members = without_lowest(members)
    return size


@kernel
def _add_pegs(game: Record, active: Indices, size: int, start: int, cells: Cells) -> int:
    while cells:
        active[np.uintp(size)] = start + peg_of(game, lowest(cells))
        size += 1
        cells = without_lowest(cells)
    return size


@kernel
def _add_side(
    game: Record, layout: Record, active: Indices, size: int, side: int, view: Position
) -> tuple[int, Cells, Cells]:
    """Add the facts about `view.me`, the mover if `side` is 0.

    Also returns the cells where it would make a winning cell, and one on an odd level.
    """
    open_cells, odd = playable(game, view), read(game.odd, 0)
    pairs = crossings = odd_makers = no_cells(game)
    threats = stacking_threats(game, view.me, view.my_wins)
    for first in range(0, game.line_count, WORD):
        single, paired = open_lines(game, view, first)
        if layout.detail > 1:
            size = patterns.add_lines(
                game, layout, active, size, side, view, first, single | paired
            )
        else:
            start = layout.open_lines + 2 * side * game.line_count + first
            size = _add(active, _add(active, size, start, single), start + game.line_count, paired)
        while paired:
            gap = read(game.lines, first + lowest(paired)) & ~view.me
            crossings |= pairs & gap
            pairs |= gap
            threats |= NONE if gap & ~open_cells else gap
            makers = gap & ~odd if gap & ~odd else gap
            odd_makers |= makers if gap & odd else NONE
            paired = without_lowest(paired)
    size = _add(active, size, layout.wins + side * game.cells, view.my_wins)
    size = _add(active, size, layout.crossings + side * game.cells, crossings)

    facts = (
        threats,  # forces a reply
        pairs,  # makes a winning cell
        odd_makers,  # makes one on an odd level
        below(game, pairs),  # uncovers a cell that makes one
        below(game, odd_makers),
    )
    for index, cells in enumerate(facts):
        start = layout.peg_facts + (len(facts) * side + index) * game.pegs
        size = _add_pegs(game, active, size, start, cells & open_cells)
    return size, pairs, odd_makers


@kernel
def _add_counts(game: Record, layout: Record, active: Indices, size: int, at: Position) -> int:
    """Add the counts that decide who runs out of safe moves first."""
    discs, odd = disc_count(at), read(game.odd, 0)
    second = discs & 1
    # A winning cell right above one of the opponent's is never reached.
    mine = at.my_wins & ~above(game, at.your_wins)
    yours = at.your_wins & ~above(game, at.my_wins)
    my_odd, your_odd = min(count(mine & ~yours & odd), 3), min(count(yours & ~mine & odd), 3)
    shared_odd = min(count(mine & yours & odd), 2)
    my_even, your_even = min(count(mine & ~odd), 2), min(count(yours & ~odd), 2)
    active[size] = layout.stage + 16 * second + min(16 * discs // game.cells, 15)
    active[size + 1] = layout.odd_threats + ((second * 4 + my_odd) * 4 + your_odd) * 3 + shared_odd
    active[size + 2] = layout.even_threats + (second * 3 + my_even) * 3 + your_even
    return size + 3


@kernel
def list_active(game: Record, layout: Record, position: Position, active: Indices) -> int:
    """Write the indices of the inputs that are 1, and return how many there are."""
    size = _add(active, as_int(0), layout.discs, position.me)
    size = _add(active, size, layout.discs + game.cells, position.you)
    if not layout.detail:
        return size
    other = Position(position.you, position.me, position.your_wins, position.my_wins)
    size, mine, my_odd = _add_side(game, layout, active, size, as_int(0), position)
    size, yours, your_odd = _add_side(game, layout, active, size, as_int(1), other)
    size = _add_counts(game, layout, active, size, position)
    if layout.detail == 1:
        return _add(active, size, layout.playable, playable(game, position))
    size = patterns.add_pegs(game, layout, active, size, position, mine, yours)
    return patterns.add_tempo(game, layout, active, size, position, mine | yours, my_odd, your_odd)


class BoardReader(NamedTuple):
    game: Record
    layout: Record

    @kernel
    def read_inputs(self, position: Words, active: Indices, outputs: Indices) -> int:
        """The head rates cells, and a peg gets the logit of the one where its disc lands."""
        game = self.game
        is_whole = len(position) == 4 * len(game.whole)  # a batch leaves out the winning cells
        here = stored(game, position) if is_whole else position_of(game, position)
        for peg in range(game.pegs):
            outputs[peg] = NO_OUTPUT
        cells = playable(game, here)
        while cells:
            outputs[peg_of(game, lowest(cells))] = lowest(cells)
            cells = without_lowest(cells)
        return list_active(game, self.layout, here, active)


class BoardFeatures:
    """One of `NAMES`, as `Features`."""

    local: Local | None = None

    def __init__(self, game: Game, name: str) -> None:
        layout = feature_layout(game)
        self.actions, self.size = game.pegs, layout.sizes[name]
        self.most_active = layout.most_active
        self._game, self._name = game, name

    @property
    def input_symmetries(self) -> Integers:
        return feature_layout(self._game).symmetries[:, : self.size]

    @property
    def output_symmetries(self) -> Integers:
        return np.array(self._game.cell_symmetries)

    def reader(self) -> BoardReader:
        return BoardReader(self._game.tables, feature_tables(self._game, self._name))
