"""The loops that Numba cannot vectorise well by itself, written for LLVM directly."""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from agents._support.lanes import spread
from stackers_env.compiled.jit import intrinsic

TILE = 64
_SPANS = (4, 3, 2, 1)  # tiles that are summed side by side

_FLOATS = ir.VectorType(ir.FloatType(), TILE)
_INT8S = ir.VectorType(ir.IntType(8), TILE)
_INT16S = ir.VectorType(ir.IntType(16), TILE)
_PAIRS = ir.VectorType(ir.IntType(16), TILE // 2)  # of int8 weights
_WIDE = ir.VectorType(ir.IntType(32), TILE // 2)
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


def _spans(builder: Any, tiles: Any) -> Iterator[list[Any]]:
    """Emits loops over all the tiles, several at once. The caller emits each loop's body."""
    done = tiles.type(0)
    for span in _SPANS:
        end = builder.sub(tiles, builder.urem(builder.sub(tiles, done), tiles.type(span)))
        with cgutils.for_range_slice(builder, done, end, tiles.type(span)) as (first, _):
            yield [builder.add(first, tiles.type(offset)) for offset in range(span)]
        done = end


def _tile_count(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    places = context.make_array(signature.args[2])(context, builder, args[2])
    return builder.extract_value(places.shape, 1)


def _at(builder: Any, data: Any, index: Any, vector: Any) -> Any:
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [index])


def _row(builder: Any, rows: Any, places: Any, tile: Any, vector: Any) -> Any:
    place = builder.load(builder.gep(places, [tile]))
    return builder.load(builder.bitcast(builder.gep(rows, [place]), vector.as_pointer()), align=1)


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
        for tiles in _spans(builder, count):
            sums = [[cgutils.alloca_once_value(builder, _PAIRS(None)) for _ in "eo"] for _ in tiles]
            with cgutils.for_range(builder, args[5]) as loop:
                unit = builder.sext(builder.load(builder.gep(active, [loop.index])), count.type)
                factor = builder.load(builder.gep(factors, [unit]))
                factor = builder.sext(spread(builder, factor, TILE // 2), _WIDE)
                of_unit = builder.gep(places, [builder.mul(unit, count)])
                for tile, (even, odd) in zip(tiles, sums, strict=True):
                    pairs = _row(builder, rows, of_unit, tile, _PAIRS)
                    _add_high_half(builder, even, builder.shl(pairs, _PAIRS(8)), factor)
                    _add_high_half(builder, odd, builder.and_(pairs, _PAIRS(-256)), factor)
            for tile, (even, odd) in zip(tiles, sums, strict=True):
                whole = builder.shuffle_vector(builder.load(even), builder.load(odd), _INTERLEAVE)
                added = builder.fmul(builder.sitofp(whole, _FLOATS), spread(builder, args[6], TILE))
                part = _at(builder, total, tile, _FLOATS)
                builder.store(builder.fadd(builder.load(part, align=4), added), part, align=4)

    return types.void(total, rows, places, active, factors, types.intp, types.float32), generate


def _add_high_half(builder: Any, running: Any, weights: Any, factor: Any) -> None:
    """With a weight in the high byte, the product's high half takes one instruction."""
    product = builder.mul(builder.sext(weights, _WIDE), factor)
    high = builder.trunc(builder.lshr(product, _WIDE(16)), _PAIRS)
    builder.store(builder.add(builder.load(running), high), running)


@intrinsic
def sum_rows(_context: Any, total: Any, rows: Any, places: Any, active: Any, size: Any) -> Any:
    """`total[:] = sum(weights[i] for i in active[:size])`, in 16 bits for speed."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        total, rows, places, active = _pointers(context, builder, signature, args)
        count = _tile_count(context, builder, signature, args)
        for tiles in _spans(builder, count):
            sums = [cgutils.alloca_once_value(builder, _INT16S(None)) for _ in tiles]
            with cgutils.for_range(builder, args[4]) as loop:
                unit = builder.sext(builder.load(builder.gep(active, [loop.index])), count.type)
                of_unit = builder.gep(places, [builder.mul(unit, count)])
                for tile, running in zip(tiles, sums, strict=True):
                    weights = builder.sext(_row(builder, rows, of_unit, tile, _INT8S), _INT16S)
                    builder.store(builder.add(builder.load(running), weights), running)
            for tile, running in zip(tiles, sums, strict=True):
                result = builder.sitofp(builder.load(running), _FLOATS)
                builder.store(result, _at(builder, total, tile, _FLOATS), align=4)

    return types.void(total, rows, places, active, types.intp), generate


@intrinsic
def positive_lanes(_context: Any, values: Any) -> Any:
    """A mask of which of the first `TILE` float32 `values` are above zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        [data] = _pointers(context, builder, signature, args)
        loaded = builder.load(builder.bitcast(data, _FLOATS.as_pointer()), align=4)
        return builder.bitcast(builder.fcmp_ordered(">", loaded, _FLOATS(None)), ir.IntType(TILE))

    return types.uint64(values), generate
