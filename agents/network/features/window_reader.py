"""Reads a position into the inputs and the rows that `windows.py` has laid out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.network.features.interface import Indices
from stackers_env.games.compiled import CompiledRules, observe_packed
from stackers_env.games.interface import Floats, Packed
from stackers_env.kernels.bits import NONE, Bits, scramble
from stackers_env.kernels.jit import kernel


class WindowReader(NamedTuple):
    rules: CompiledRules
    worths: Floats
    keys: Floats
    states: Indices  # for each key, its mode times `base`, plus its digit
    base: int
    steps: Indices  # from each shape's first cell to its others, with -1 after the last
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
