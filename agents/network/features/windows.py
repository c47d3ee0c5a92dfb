"""The `windows` inputs: small patterns of cells on any grid, each of which picks a row of a table.

A window is a few neighbouring cells. Its *code* is a number made of the mode and of those cells'
digits, which `cells.py` explains. A *pattern* is a code, as one of the window's cells sees it.

Windows of one shape share their rows, and so learn what a pattern means anywhere. Single cells, and
small windows at the edges, have rows for their own place.

Checkpoints name this set, so a change to anything here needs a new name.
"""

import hashlib
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from agents.network.features.cells import States, Symmetry, groups_of, symmetries_of
from agents.network.features.interface import Indices, Local
from agents.network.features.window_reader import WindowReader
from stackers_env.games.interface import AnyGame, Grid, Integers

Shape = tuple[tuple[int, int], ...]
"""Its cells' rows and columns, counted from the first."""


def _lines(length: int) -> list[Shape]:
    steps = (0, 1), (1, 0), (1, 1), (1, -1)
    return [tuple((n * down, n * right) for n in range(length)) for down, right in steps]


def _block(rows: int, columns: int) -> Shape:
    return tuple(product(range(rows), range(columns)))


_SQUARE, _AT_EDGES = [_block(2, 2)], [_block(2, 2), *_lines(4)[:2]]
# Shapes for anywhere, and for the edges. A game gets the first whose table it can learn in minutes.
_CHOICES = [
    ([_block(2, 3), _block(3, 2), *_lines(5)], _AT_EDGES),
    (_SQUARE + _lines(4), _AT_EDGES),
    (_SQUARE + _lines(3), []),
    (_SQUARE, []),
    (_lines(2), []),
    ([], []),
]
_MOST_ROWS = 45_000  # where symmetric patterns count once
_MOST_CODES = 3000  # of one window in one mode. With more, most are seen too seldom
_LONGEST = 6


class _Window(NamedTuple):
    cells: tuple[int, ...]
    table: object
    """Windows with the same value here share their rows."""
    by_edges: bool = False


def _placings(shape: Shape, rows: int, columns: int, by_edges: bool = False) -> Iterator[_Window]:
    """With `by_edges`, only those that touch an edge, and with a table for each way to do so."""
    for row, column in product(range(rows), range(columns)):
        ys, xs = zip(*((row + down, column + right) for down, right in shape), strict=True)
        edges = min(ys) == 0, max(ys) == rows - 1, min(xs) == 0, max(xs) == columns - 1
        if max(ys) < rows and min(xs) >= 0 and max(xs) < columns and (any(edges) or not by_edges):
            cells = tuple(y * columns + x for y, x in zip(ys, xs, strict=True))
            yield _Window(cells, (shape, by_edges and edges), by_edges)


def _choose_windows(rows: int, columns: int, states: States, symmetries: int) -> list[_Window]:
    for anywhere, at_edges in _CHOICES:
        windows = [_Window((cell,), cell) for cell in range(rows * columns)]
        windows += [w for shape in anywhere for w in _placings(shape, rows, columns)]
        windows += [w for shape in at_edges for w in _placings(shape, rows, columns, True)]
        lengths = {window.table: len(window.cells) for window in windows}.values()
        patterns = sum(length * states.codes(length) for length in lengths)
        if patterns <= _MOST_ROWS * symmetries and states.base ** max(lengths) <= _MOST_CODES:
            break
    return windows


class WindowFeatures:
    """The inputs of the first layer are the observation's own. The windows feed the local layer."""

    def __init__(self, game: AnyGame, grid: Grid, share_weights: bool) -> None:
        self._game, self.actions, self.states = game, game.actions, States(grid)
        self.size, self.most_active = grid.examples[0].size, grid.examples[0].size + 1
        _, _, rows, columns = grid.examples.shape
        self.cells = rows * columns
        self._group = symmetries_of(game, grid, self.states)[: None if share_weights else 1]
        self.input_symmetries = np.array([symmetry.seen for symmetry in self._group])
        self.output_symmetries = np.array([symmetry.actions for symmetry in self._group])

        windows = _choose_windows(rows, columns, self.states, len(self._group))
        firsts = self._number_patterns(windows)
        self._list_lookups(windows, firsts)
        images = [self._pattern_images(windows, firsts, symmetry) for symmetry in self._group]
        self.rows = _orbits(images).astype(np.uint32)
        """The row of the table for each pattern. Symmetric patterns have the same."""
        action_cells = self._symmetric(grid.action_cells)
        covers = np.bincount([cell for window in windows for cell in window.cells])
        self.local = Local(
            int(self.rows.max()) + 1,
            np.cumsum([0, *covers]).astype(np.uintp),
            _orbits([symmetry.cells for symmetry in self._group]).astype(np.uint32),
            action_cells.astype(np.int32),
            self._kinds_of_action(action_cells),
        )

    @property
    def fingerprint(self) -> str:
        """It changes with the rules' symmetries and `action_cells`, on which the weights depend."""
        tables = self.input_symmetries, self.output_symmetries, self.local.action_cells
        return hashlib.sha256(repr([table.tolist() for table in tables]).encode()).hexdigest()[:8]

    def _number_patterns(self, windows: list[_Window]) -> dict[object, Integers]:
        """For each table, the first pattern of each place in its windows."""
        firsts, size = {}, 0
        for table, length in {window.table: len(window.cells) for window in windows}.items():
            firsts[table] = size + self.states.codes(length) * np.arange(length)
            size += self.states.codes(length) * length
        return firsts

    def _list_lookups(self, windows: list[_Window], firsts: dict[object, Integers]) -> None:
        """Cell by cell, each window that covers it has the pattern `first + codes[source]`."""
        shapes, lookups = dict[tuple[int, ...], int](), []
        for cells, table, _ in windows:
            shape = shapes.setdefault(tuple(cell - cells[0] for cell in cells), len(shapes))
            source = shape * self.cells + cells[0]
            lookups += [(*pair, source) for pair in zip(cells, firsts[table], strict=True)]
        _, self.firsts, self.sources = np.array(sorted(lookups), np.uint32).T.copy()
        self.steps = np.array([[*shape, *[-1] * _LONGEST][:_LONGEST] for shape in shapes], np.int32)

    def _pattern_images(
        self, windows: list[_Window], firsts: dict[object, Integers], symmetry: Symmetry
    ) -> Integers:
        parts, base = [], self.states.base
        by_place = {(frozenset(window.cells), window.by_edges): window for window in windows}
        for window in {window.table: window for window in windows}.values():
            cells = symmetry.cells[[*window.cells]].tolist()
            image = by_place[frozenset(cells), window.by_edges]
            places = [image.cells.index(cell) for cell in cells]
            mode, *digits = np.indices((len(symmetry.modes), *[base] * len(cells)))
            codes = symmetry.modes[mode] * base ** len(cells)
            for digit, place in zip(digits, places, strict=True):
                codes += symmetry.digits[mode, digit] * base ** (len(cells) - 1 - place)
            parts += [first + codes.ravel() for first in firsts[image.table][places]]
        return np.concatenate(parts)

    def _symmetric(self, action_cells: Integers) -> Integers:
        """An action has no cell if its image is not at its cell's image."""
        agrees = [action_cells[each.actions] == each.cells[action_cells] for each in self._group]
        return np.where(np.all(agrees, axis=0), action_cells, -1)

    def _kinds_of_action(self, cells: Integers) -> Indices:
        """A cell's first action is of one kind, and so on, unless a symmetry mixes them."""
        ranks = np.array([np.sum(cells[:action] == cell) for action, cell in enumerate(cells)])
        ranks[cells < 0] = 0
        mixed = np.zeros((ranks.max() + 1,) * 2, bool)
        for symmetry in self._group:
            mixed[ranks, ranks[symmetry.actions]] = True
        return np.asarray(groups_of(mixed)[ranks], np.int32)

    def reader(self) -> WindowReader:
        states, cells = self.states, self.cells
        return WindowReader(
            self._game.compiled_rules(),
            states.worths.astype(np.float32),
            states.keys.astype(np.float32),
            (states.modes * states.base + states.digits).astype(np.int32),
            states.base,
            self.steps,
            self.firsts,
            self.sources,
            self.rows,
            np.zeros(self.size, np.float32),
            np.zeros(cells, np.float32),
            np.zeros(2 * cells, np.int32),
            np.zeros(len(self.steps) * cells, np.int32),
        )


def _orbits(images: list[Integers]) -> Integers:
    """Numbers things, so that those which a symmetry exchanges have the same number."""
    return np.unique(np.min(images, axis=0), return_inverse=True)[1]
