"""A game's arena: its cells, its lines and its symmetries. Stackers has 64, 76 and 8.

    peg  = columns * row + column    12 13 14 15     a4 b4 c4 d4
    cell = pegs * level + peg         8  9 10 11     a3 b3 c3 d3
                                      4  5  6  7     a2 b2 c2 d2
                                      0  1  2  3     a1 b1 c1 d1

A set of cells is a mask with bit `cell` set, so `mask << pegs` lifts it by one level.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray

from stackers_env.errors import InputError

LONGEST_SIDE = 16
MOST_CELLS = 512

Table = tuple[tuple[int, ...], ...]


@dataclass(frozen=True, slots=True)
class Geometry:
    """The part of a `Game` that its sizes decide."""

    columns: int = 4
    rows: int = 4
    levels: int = 4
    connect: int = 4
    misere: bool = False

    pegs: int = field(init=False, repr=False, compare=False)
    cells: int = field(init=False, repr=False, compare=False)
    peg_names: tuple[str, ...] = field(init=False, repr=False, compare=False)
    peg_zero: int = field(init=False, repr=False, compare=False)
    """The cells of peg 0. Shift left by a peg to get that peg's cells."""
    lines: Table = field(init=False, repr=False, compare=False)
    """`[lines][connect]`: the cells of each line."""
    line_masks: tuple[int, ...] = field(init=False, repr=False, compare=False)
    masks_through: Table = field(init=False, repr=False, compare=False)
    """For each cell, the lines through it."""
    symmetries: Table = field(init=False, repr=False, compare=False)
    """`symmetries[s][peg]` is where a peg goes. The first changes nothing."""

    def __post_init__(self) -> None:
        for name in ("columns", "rows", "levels"):
            self._require(name, 1, LONGEST_SIDE)
        if (cells := self.columns * self.rows * self.levels) > MOST_CELLS:
            raise InputError(f"a game has at most {MOST_CELLS} cells, not {cells}")
        self._require("connect", 2, max(self.columns, self.rows, self.levels))
        if self.misere not in (True, False):
            raise InputError(f"misere must be True or False, not {self.misere!r:.40}")
        tables = _tables(self.columns, self.rows, self.levels, self.connect)
        for name, value in (tables | {"misere": bool(self.misere)}).items():
            object.__setattr__(self, name, value)

    def _require(self, name: str, lowest: int, highest: int) -> None:
        value = getattr(self, name)
        if (
            isinstance(value, bool)
            or not hasattr(value, "__index__")
            or not lowest <= value <= highest
        ):
            raise InputError(
                f"{name} must be a whole number from {lowest} to {highest}, not {value!r:.40}"
            )
        object.__setattr__(self, name, operator.index(value))

    def coordinates(self, cell: int) -> tuple[int, int, int]:
        """The (level, row, column) of a cell."""
        return cell // self.pegs, cell % self.pegs // self.columns, cell % self.columns

    @property
    def words(self) -> int:
        """Of 64 bits, for a mask. It is a power of two, with room to shift by a whole level."""
        return 1 << ((max(self.cells, self.pegs + 1) - 1) // 64).bit_length()

    @property
    def cell_symmetries(self) -> Table:
        """`symmetries`, for cells."""
        floors = range(0, self.cells, self.pegs)
        return tuple(tuple(f + peg for f in floors for peg in pegs) for pegs in self.symmetries)


def as_words(masks: Sequence[int], words: int) -> NDArray[np.uint64]:
    """`[n, words]`, the lowest word first."""
    octets = bytearray().join([mask.to_bytes(8 * words, "little") for mask in masks])
    return np.frombuffer(octets, "<u8").reshape(-1, words)


def _lines(columns: int, rows: int, levels: int, connect: int) -> Table:
    def courses(side: int) -> list[tuple[int, ...]]:
        """Along a line, each coordinate stays put, climbs or falls."""
        climbs = [tuple(range(start, start + connect)) for start in range(side - connect + 1)]
        return [(fixed,) * connect for fixed in range(side)] + climbs + [c[::-1] for c in climbs]

    cell_sets = {
        frozenset((z * rows + y) * columns + x for z, y, x in zip(*axes, strict=True))
        for axes in product(courses(levels), courses(rows), courses(columns))
    }
    return tuple(sorted(tuple(sorted(cells)) for cells in cell_sets if len(cells) == connect))


def _symmetries(columns: int, rows: int) -> Table:
    """On a square, 0 to 3 are quarter turns and 4 to 7 mirror first. Other floors have fewer."""

    def moved(peg: int, mirror: bool, turns: int) -> int:
        (row, column), height, width = divmod(peg, columns), rows, columns
        if mirror:
            column = width - 1 - column
        for _ in range(turns):
            row, column, height, width = column, height - 1 - row, width, height
        return width * row + column

    ways = product((False, True), range(0, 4, 1 if rows == columns else 2))
    return tuple(dict.fromkeys(tuple(moved(p, *w) for p in range(rows * columns)) for w in ways))


@lru_cache(maxsize=16)
def _tables(columns: int, rows: int, levels: int, connect: int) -> dict[str, object]:
    pegs, lines = columns * rows, _lines(columns, rows, levels, connect)
    masks = tuple(sum(1 << cell for cell in line) for line in lines)
    through: list[list[int]] = [[] for _ in range(pegs * levels)]
    for line, mask in zip(lines, masks, strict=True):
        for cell in line:
            through[cell].append(mask)
    return {
        "pegs": pegs,
        "cells": pegs * levels,
        "peg_names": tuple(f"{x}{y + 1}" for y in range(rows) for x in ascii_lowercase[:columns]),
        "peg_zero": sum(1 << pegs * level for level in range(levels)),
        "lines": lines,
        "line_masks": masks,
        "masks_through": tuple(map(tuple, through)),
        "symmetries": _symmetries(columns, rows),
    }
