"""The `windows` inputs: small patterns of cells on any grid, each of which picks a row of a table.

A cell's *state* is what its planes hold. States that never meet in one observation are in different
*modes*, as when a plane says whose turn it is. A window is a few neighbouring cells, and its *code*
is a number whose digits are the mode and their states. A *pattern* is a code, as one of the
window's cells sees it.

Windows of one shape share their rows, and so learn what a pattern means anywhere. Single cells, and
small windows at the edges, have rows for their own place.

Checkpoints name this set, so a change to anything here needs a new name.
"""

from collections.abc import Iterable, Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from agents.network.features.interface import Indices, Local
from stackers_env.games.compiled import CompiledRules, observe_packed
from stackers_env.games.interface import AnyGame, Floats, Grid, Integers, Packed
from stackers_env.kernels.bits import NONE, Bits, scramble
from stackers_env.kernels.jit import kernel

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
_MOST_STATES, _MOST_PLANES, _MOST_CELLS = 64, 64, 1024
_PRIME = 262_139  # below 2**18, so that a sum over the planes is exact in float32


def suits(grid: Grid | None) -> bool:
    if not grid or grid.examples.shape[1] > _MOST_PLANES:
        return False
    return 2 <= grid.examples[0, 0].size <= _MOST_CELLS and len(States(grid).keys) <= _MOST_STATES


class States:
    """What the cells of a grid can hold. One that no example showed is read as the first."""

    def __init__(self, grid: Grid) -> None:
        examples = grid.examples.reshape(*grid.examples.shape[:2], -1)
        self.worths = np.array([pow(3, plane, _PRIME) for plane in range(examples.shape[1])])
        """A state's key is the sum of its planes' values times these."""
        keys = np.einsum("npc,p->nc", examples, self.worths)
        self.keys, firsts, states = np.unique(keys, return_index=True, return_inverse=True)
        example, cell = np.unravel_index(firsts, keys.shape)
        self._planes = examples[example, :, cell]

        states, meet = states.reshape(keys.shape), np.zeros((len(self.keys),) * 2, bool)
        meet[states, states[:, :1]] = True
        self.mode_count, self.modes = connected_components(meet, directed=False)
        self.digits = np.tril(self.modes[:, None] == self.modes, -1).sum(axis=1)
        self.base = int(self.digits.max()) + 1

    def codes(self, length: int) -> int:
        """How many a window of so many cells has."""
        return int(self.mode_count * self.base**length)

    def images(self, planes: Integers) -> tuple[Integers, Integers] | None:
        """Where a reordering of the planes sends modes, and each mode's digits, if to states."""
        keys = self._planes[:, planes] @ self.worths
        if not np.array_equal(np.sort(keys), self.keys):
            return None
        states = self.keys.searchsorted(keys)
        modes, digits = np.arange(self.mode_count), np.indices((self.mode_count, self.base))[1]
        modes[self.modes], digits[self.modes, self.digits] = self.modes[states], self.digits[states]
        return (modes, digits) if (modes[self.modes] == self.modes[states]).all() else None


class _Symmetry(NamedTuple):
    """Where it sends each of these things."""

    seen: Integers
    actions: Integers
    cells: Integers
    modes: Integers
    digits: Integers


def _symmetries(game: AnyGame, grid: Grid, states: States) -> list[_Symmetry]:
    """The group that comes of the game's turns and mirror images. The first changes nothing."""
    numbers = np.arange(grid.examples[0, 0].size).reshape(grid.examples.shape[2:])
    turns = [np.rot90(side, n) for side in (numbers, numbers.T) for n in range(4)]
    cell_orders = {tuple(turn.ravel()) for turn in turns if turn.shape == numbers.shape}
    found: dict[bytes, _Symmetry] = {}
    waiting = [*zip(grid.seen_orders, game.action_orders, strict=True)]
    while waiting:
        seen, actions = waiting.pop(0)
        planes, cells = np.divmod(seen.reshape(-1, numbers.size), numbers.size)
        is_whole = (planes == planes[:, :1]).all() and (cells == cells[0]).all()
        if seen.tobytes() in found or not is_whole or tuple(cells[0]) not in cell_orders:
            continue
        if images := states.images(planes[:, 0]):
            orders = seen.argsort(), actions.argsort(), cells[0].argsort()
            found[seen.tobytes()] = _Symmetry(*orders, *images)
            waiting += [(seen[other.seen], actions[other.actions]) for other in found.values()]
    return [*found.values()]


class _Window(NamedTuple):
    cells: tuple[int, ...]
    table: object
    """Windows with the same value here share their rows."""


def _placings(shape: Shape, rows: int, columns: int, by_edges: bool = False) -> Iterator[_Window]:
    """With `by_edges`, only those that touch an edge, and with a table for each way to do so."""
    for row, column in product(range(rows), range(columns)):
        ys, xs = zip(*((row + down, column + right) for down, right in shape), strict=True)
        edges = min(ys) == 0, max(ys) == rows - 1, min(xs) == 0, max(xs) == columns - 1
        if max(ys) < rows and min(xs) >= 0 and max(xs) < columns and (any(edges) or not by_edges):
            cells = tuple(y * columns + x for y, x in zip(ys, xs, strict=True))
            yield _Window(cells, (shape, by_edges and edges))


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
        self._group = _symmetries(game, grid, self.states)[: None if share_weights else 1]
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
        for cells, table in windows:
            shape = shapes.setdefault(tuple(cell - cells[0] for cell in cells), len(shapes))
            source = shape * self.cells + cells[0]
            lookups += [(*pair, source) for pair in zip(cells, firsts[table], strict=True)]
        _, self.firsts, self.sources = np.array(sorted(lookups), np.uint32).T.copy()
        self.steps = np.array([[*shape, *[-1] * _LONGEST][:_LONGEST] for shape in shapes], np.int32)

    def _pattern_images(
        self, windows: list[_Window], firsts: dict[object, Integers], symmetry: _Symmetry
    ) -> Integers:
        def name(cells: Iterable[int], table: Any) -> tuple[object, ...]:
            return frozenset(cells), isinstance(table, tuple) and bool(table[1])

        parts, base, by_name = [], self.states.base, {name(*window): window for window in windows}
        for window in {window.table: window for window in windows}.values():
            cells = symmetry.cells[[*window.cells]].tolist()
            image = by_name[name(cells, window.table)]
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
        return np.asarray(connected_components(mixed, directed=False)[1][ranks], np.int32)

    def reader(self) -> "WindowReader":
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


class WindowReader(NamedTuple):
    rules: CompiledRules
    worths: Floats
    keys: Floats
    states: Indices  # for each key, its mode times `base`, plus its digit
    base: int
    steps: Indices  # [shapes, _LONGEST], with -1 after a shape's last
    firsts: NDArray[np.uint32]
    sources: NDArray[np.uint32]
    rows: NDArray[np.uint32]
    # The rest is scratch space.
    seen: Floats
    cell_keys: Floats
    digits: Indices  # with room for windows that hang over the end
    codes: Indices

    @kernel
    def read_inputs(self, position: Packed, active: Indices, outputs: Indices) -> int:
        observe_packed(self.rules, position, self.seen)
        size = np.uintp(0)
        for index in range(len(self.seen)):
            active[size] = index
            size += np.uintp(self.seen[index] > 0)
        return int(size)

    @kernel
    def read_local(self, rows: Indices) -> None:
        _write_codes(self, _write_digits(self))
        firsts, sources = self.firsts, self.sources
        for entry in range(len(firsts)):
            rows[entry] = self.rows[firsts[entry] + np.uint32(self.codes[sources[entry]])]

    @kernel
    def hash_of(self, position: Packed) -> Bits:
        """Of a position's words, or of an observation's numbers."""
        total = NONE
        for word in position.view(np.uint32):
            total = (total ^ total >> Bits(29) ^ Bits(word)) * Bits(0x9E3779B97F4A7C15)
        return scramble(total)


@kernel
def _write_digits(reader: WindowReader) -> int:
    """Of each cell's state. Returns the mode."""
    keys, digits, cells = reader.cell_keys, reader.digits, len(reader.cell_keys)
    for cell in range(cells):
        keys[cell], digits[cell] = 0, 0
    for plane in range(len(reader.worths)):
        seen, worth = reader.seen[plane * cells :], reader.worths[plane]
        for cell in range(cells):
            keys[cell] += worth * seen[cell]
    for state in range(len(reader.keys)):
        key, number = reader.keys[state], reader.states[state]
        for cell in range(cells):
            digits[cell] = number if keys[cell] == key else digits[cell]
    highest = np.int32(0)
    for cell in range(cells):
        highest = max(highest, digits[cell])
    mode = highest // reader.base
    for cell in range(cells):
        digits[cell] = max(digits[cell] - np.int32(mode * reader.base), np.int32(0))
    return int(mode)


@kernel
def _write_codes(reader: WindowReader, mode: int) -> None:
    """For each shape at every cell. Where a shape does not fit, its code is never read."""
    cells, base = len(reader.cell_keys), np.int32(reader.base)
    for shape in range(len(reader.steps)):
        codes = reader.codes[shape * cells :]
        for cell in range(cells):
            codes[cell] = mode
        for step in reader.steps[shape]:
            digits = reader.digits[max(step, 0) :]
            for cell in range(cells if step >= 0 else 0):
                codes[cell] = codes[cell] * base + digits[cell]
