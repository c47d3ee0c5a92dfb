"""The loops that Numba cannot vectorise well by itself, written for LLVM directly.

They read two int8 weights as one int16, a pair: the even weight is its low byte and the odd one its
high byte. Each loop has its own way to store them, which saves it an instruction.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import NDArray

from stackers_env.kernels.jit import intrinsic
from stackers_env.kernels.lanes import spread

TILE = 64

_FLOATS = ir.VectorType(ir.FloatType(), TILE)
_PAIRS = ir.VectorType(ir.IntType(16), TILE // 2)
_WIDE = ir.VectorType(ir.IntType(32), TILE // 2)
_SHORTS = ir.VectorType(ir.IntType(16), TILE)
_INTERLEAVE = ir.VectorType(ir.IntType(32), TILE)(
    [lane // 2 + lane % 2 * TILE // 2 for lane in range(TILE)]
)


def _pointers(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """Where the data of each array argument starts."""
    return [
        context.make_array(kind)(context, builder, argument).data
        for kind, argument in zip(signature.args, args, strict=True)
        if isinstance(kind, types.Array)
    ]


def _spans(context: Any, builder: Any, tiles: Any) -> Iterator[list[Any]]:
    """Emits loops over all the tiles, several at once. The caller emits each loop's body."""
    *_, features = context.codegen().magic_tuple()
    most = 4 if "+avx512bw" in features else 2  # whose sums still fit in the registers
    done = tiles.type(0)
    for span in range(most, 0, -1):
        end = builder.sub(tiles, builder.urem(builder.sub(tiles, done), tiles.type(span)))
        with cgutils.for_range_slice(builder, done, end, tiles.type(span)) as (first, _):
            yield [builder.add(first, tiles.type(offset)) for offset in range(span)]
        done = end


def _tile_count(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    places = context.make_array(signature.args[2])(context, builder, args[2])
    return builder.extract_value(places.shape, 1)


def _at(builder: Any, data: Any, index: Any, vector: Any) -> Any:
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [index])


def _row(builder: Any, rows: Any, places: Any, tile: Any, vector: Any = _PAIRS) -> Any:
    place = builder.load(builder.gep(places, [tile]))
    return builder.load(builder.bitcast(builder.gep(rows, [place]), vector.as_pointer()), align=1)


def _add_to(builder: Any, running: Any, pairs: Any) -> None:
    builder.store(builder.add(builder.load(running), pairs), running)


def _interleave(builder: Any, even: Any, odd: Any) -> Any:
    return builder.sitofp(builder.shuffle_vector(even, odd, _INTERLEAVE), _FLOATS)


def _high_half(builder: Any, weights: Any, factor: Any) -> Any:
    """With a weight in the high byte, the product's high half takes one instruction."""
    product = builder.mul(builder.sext(weights, _WIDE), factor)
    return builder.trunc(builder.lshr(product, _WIDE(16)), _PAIRS)


def pack_for_weighing(weights: NDArray[np.float32]) -> NDArray[np.int8]:
    """Weights from -127 to 127. A whole pair stands for its odd one, the low byte as a fraction."""
    rows = np.rint(weights).astype(np.int8)
    rows[:, 1::2] = np.rint(weights[:, 1::2] - rows[:, ::2].astype(np.uint8) / np.float32(256))
    return rows


@intrinsic
def weigh_rows(
    _context: Any,
    total: Any,
    rows: Any,
    places: Any,
    active: Any,
    factors: Any,
    size: Any,
    step: Any,
) -> Any:
    """`total += step * sum(factors[i] * weights[i] // 256 for i in active[:size])`.

    `weights[i]` are the rows that start at the bytes `places[i]`, end to end.
    `total` is float32, `rows` is int8 `[rows, TILE]`, `places` is int32 `[inputs, tiles]`, `active`
    is int32 and `factors` is int16, all contiguous. The sum is in 16 bits and stays in registers;
    LLVM splits it to fit whatever the processor has.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        total, rows, places, active, factors = _pointers(context, builder, signature, args)
        count = _tile_count(context, builder, signature, args)
        for tiles in _spans(context, builder, count):
            sums = [[cgutils.alloca_once_value(builder, _PAIRS(None)) for _ in "eo"] for _ in tiles]
            with cgutils.for_range(builder, args[5]) as loop:
                unit = builder.sext(builder.load(builder.gep(active, [loop.index])), count.type)
                factor = builder.load(builder.gep(factors, [unit]))
                factor = builder.sext(spread(builder, factor, TILE // 2), _WIDE)
                of_unit = builder.gep(places, [builder.mul(unit, count)])
                for tile, (even, odd) in zip(tiles, sums, strict=True):
                    pairs = _row(builder, rows, of_unit, tile)
                    _add_to(builder, odd, _high_half(builder, pairs, factor))
                    raised = builder.shl(pairs, _PAIRS(8))
                    _add_to(builder, even, _high_half(builder, raised, factor))
            for tile, (even, odd) in zip(tiles, sums, strict=True):
                summed = _interleave(builder, builder.load(even), builder.load(odd))
                added = builder.fmul(summed, spread(builder, args[6], TILE))
                part = _at(builder, total, tile, _FLOATS)
                builder.store(builder.fadd(builder.load(part, align=4), added), part, align=4)

    return types.void(total, rows, places, active, factors, types.intp, types.float32), generate


def pack_for_summing(weights: NDArray[np.int8]) -> NDArray[np.int8]:
    """Weights from -127 to 127. The even ones are raised by 128, so that none is negative."""
    return (weights.view("<u2") ^ np.uint16(128)).view(np.int8)


@intrinsic
def sum_rows(_context: Any, total: Any, rows: Any, places: Any, active: Any, size: Any) -> Any:
    """`total[:] = sum(weights[i] for i in active[:size])`, in 16 bits for speed.

    The even weights' sum is what is left of the pairs' sum without the odd ones'.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        total, rows, places, active = _pointers(context, builder, signature, args)
        count = _tile_count(context, builder, signature, args)
        size = spread(builder, builder.trunc(args[4], _PAIRS.element), TILE // 2)
        raised_by = builder.mul(size, _PAIRS(128))
        for tiles in _spans(context, builder, count):
            sums = [[cgutils.alloca_once_value(builder, _PAIRS(None)) for _ in "wo"] for _ in tiles]
            with cgutils.for_range(builder, args[4]) as loop:
                unit = builder.sext(builder.load(builder.gep(active, [loop.index])), count.type)
                of_unit = builder.gep(places, [builder.mul(unit, count)])
                for tile, (whole, odd) in zip(tiles, sums, strict=True):
                    pairs = _row(builder, rows, of_unit, tile)
                    _add_to(builder, whole, pairs)
                    _add_to(builder, odd, builder.ashr(pairs, _PAIRS(8)))
            for tile, (whole, odd) in zip(tiles, sums, strict=True):
                even = builder.sub(builder.load(whole), builder.shl(builder.load(odd), _PAIRS(8)))
                result = _interleave(builder, builder.sub(even, raised_by), builder.load(odd))
                builder.store(result, _at(builder, total, tile, _FLOATS), align=4)

    return types.void(total, rows, places, active, types.intp), generate


@intrinsic
def sum_int16_rows(
    _context: Any, total: Any, rows: Any, places: Any, active: Any, size: Any
) -> Any:
    """As `sum_rows`, where `rows` holds the bytes of plain int16 weights."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        total, rows, places, active = _pointers(context, builder, signature, args)
        count = _tile_count(context, builder, signature, args)
        for tiles in _spans(context, builder, count):
            sums = [cgutils.alloca_once_value(builder, _SHORTS(None)) for _ in tiles]
            with cgutils.for_range(builder, args[4]) as loop:
                unit = builder.sext(builder.load(builder.gep(active, [loop.index])), count.type)
                of_unit = builder.gep(places, [builder.mul(unit, count)])
                for tile, running in zip(tiles, sums, strict=True):
                    _add_to(builder, running, _row(builder, rows, of_unit, tile, _SHORTS))
            for tile, running in zip(tiles, sums, strict=True):
                result = builder.sitofp(builder.load(running), _FLOATS)
                builder.store(result, _at(builder, total, tile, _FLOATS), align=4)

    return types.void(total, rows, places, active, types.intp), generate


@intrinsic
def sum_channels(_context: Any, total: Any, table: Any, active: Any, size: Any, step: Any) -> Any:
    """`total[:] = step * sum(table[active[:size]])`, where `table` is int16 `[rows, TILE / 2]`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        total, table, active = _pointers(context, builder, signature, args)
        running, lanes = cgutils.alloca_once_value(builder, _PAIRS(None)), _PAIRS.count
        with cgutils.for_range(builder, args[3]) as loop:
            row = _at(builder, table, builder.load(builder.gep(active, [loop.index])), _PAIRS)
            _add_to(builder, running, builder.load(row, align=2))
        summed = builder.sitofp(builder.load(running), ir.VectorType(ir.FloatType(), lanes))
        result = builder.fmul(summed, spread(builder, args[4], lanes))
        builder.store(result, builder.bitcast(total, result.type.as_pointer()), align=4)

    return types.void(total, table, active, types.intp, types.float32), generate


@intrinsic
def positive_lanes(_context: Any, values: Any) -> Any:
    """A mask of which of the first `TILE` float32 `values` are above zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        [data] = _pointers(context, builder, signature, args)
        loaded = builder.load(builder.bitcast(data, _FLOATS.as_pointer()), align=4)
        return builder.bitcast(builder.fcmp_ordered(">", loaded, _FLOATS(None)), ir.IntType(TILE))

    return types.uint64(values), generate
