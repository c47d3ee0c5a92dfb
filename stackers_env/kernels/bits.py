"""Sets as `uint64` or as wide integers, and random numbers for kernels.

Numba turns `uint64` mixed with a plain integer into a float or a signed integer,
so masks only ever meet the typed constants here.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from stackers_env.kernels.jit import Record, as_int, intrinsic, kernel
from stackers_env.kernels.wide import WORD, bit_of, mask_type

Bits = np.uint64

NONE = Bits(0)
ONE = Bits(1)

_GOLDEN = Bits(0x9E3779B97F4A7C15)


@intrinsic
def count(_context: Any, mask: Any) -> Any:
    """How many bits are set."""

    def generate(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.trunc(builder.ctpop(args[0]), ir.IntType(WORD))

    return types.int64(mask_type(mask)), generate


@intrinsic
def lowest(_context: Any, mask: Any) -> Any:
    """The index of the lowest set bit."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        index = builder.cttz(args[0], context.get_constant(types.boolean, False))
        return builder.trunc(index, ir.IntType(WORD))

    return types.int64(mask_type(mask)), generate


@kernel
def bit(index: int | Bits) -> Bits:
    return ONE << Bits(index)


@kernel
def has(mask: Bits, index: int) -> bool:
    return bool(bit_of(mask, index))


@kernel
def without_lowest(mask: Bits) -> Bits:
    return mask & (mask - ONE)


@kernel
def scramble(value: Bits) -> Bits:
    """SplitMix64's output function."""
    value = (value ^ value >> Bits(30)) * Bits(0xBF58476D1CE4E5B9)
    value = (value ^ value >> Bits(27)) * Bits(0x94D049BB133111EB)
    return value ^ value >> Bits(31)


@kernel
def hash_pair(first: Bits, second: Bits) -> Bits:
    return scramble(scramble(first) + second)


@kernel
def random_below(size: int, dice: Record) -> int:
    """Advances the generator state `dice.seed`."""
    dice.seed += _GOLDEN
    return as_int((scramble(dice.seed) >> Bits(32)) * Bits(size) >> Bits(32))


@kernel
def random_member(mask: Bits, dice: Record) -> int:
    """The index of a uniformly chosen set bit."""
    for _ in range(random_below(count(mask), dice)):
        mask = without_lowest(mask)
    return int(lowest(mask))
