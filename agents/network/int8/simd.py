"""The loops that Numba cannot vectorise well by itself, written for LLVM directly."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from agents._support.lanes import spread
from stackers_env.compiled.jit import intrinsic

TILE = 64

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


@intrinsic
def weigh_rows(
    _context: Any, total: Any, tile: Any, rows: Any, factors: Any, size: Any, step: Any
) -> Any:
    """`total[:TILE] += step * sum(factors[r] * tile[r] // 256 for r in rows[:size])`, in 16 bits.

    `total` is float32, `tile` is int8 `[inputs, TILE]`, `rows` is int32 and `factors` is int16,
    all contiguous. The sum stays in registers; LLVM splits it to fit whatever the processor has.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        total, tile, rows, factors = _pointers(context, builder, signature, args)
        tile = builder.bitcast(tile, _PAIRS.as_pointer())
        even, odd = (cgutils.alloca_once_value(builder, _PAIRS(None)) for _ in range(2))
        with cgutils.for_range(builder, args[4]) as loop:
            row = builder.load(builder.gep(rows, [loop.index]))
            pairs = builder.load(builder.gep(tile, [row]), align=1)
            factor = builder.load(builder.gep(factors, [row]))
            factor = builder.sext(spread(builder, factor, TILE // 2), _WIDE)
            # With a weight in the high byte, the product's high half takes one instruction.
            for running, weights in (
                (even, builder.shl(pairs, _PAIRS(8))),
                (odd, builder.and_(pairs, _PAIRS(-256))),
            ):
                product = builder.mul(builder.sext(weights, _WIDE), factor)
                high = builder.trunc(builder.lshr(product, _WIDE(16)), _PAIRS)
                builder.store(builder.add(builder.load(running), high), running)
        sums = builder.shuffle_vector(builder.load(even), builder.load(odd), _INTERLEAVE)
        total = builder.bitcast(total, _FLOATS.as_pointer())
        added = builder.fmul(builder.sitofp(sums, _FLOATS), spread(builder, args[5], TILE))
        builder.store(builder.fadd(builder.load(total, align=4), added), total, align=4)

    return types.void(total, tile, rows, factors, types.intp, types.float32), generate


@intrinsic
def sum_rows(_context: Any, total: Any, tile: Any, rows: Any, size: Any) -> Any:
    """`total[:TILE] = sum(tile[row] for row in rows[:size])`, summed in 16 bits for speed."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        total, tile, rows = _pointers(context, builder, signature, args)
        tile = builder.bitcast(tile, _INT8S.as_pointer())
        running = cgutils.alloca_once_value(builder, _INT16S(None))
        with cgutils.for_range(builder, args[3]) as loop:
            row = builder.load(builder.gep(rows, [loop.index]))
            weights = builder.sext(builder.load(builder.gep(tile, [row]), align=1), _INT16S)
            builder.store(builder.add(builder.load(running), weights), running)
        result = builder.sitofp(builder.load(running), _FLOATS)
        builder.store(result, builder.bitcast(total, _FLOATS.as_pointer()), align=4)

    return types.void(total, tile, rows, types.intp), generate


@intrinsic
def positive_lanes(_context: Any, values: Any) -> Any:
    """A mask of which of the first `TILE` float32 `values` are above zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        [data] = _pointers(context, builder, signature, args)
        loaded = builder.load(builder.bitcast(data, _FLOATS.as_pointer()), align=4)
        return builder.bitcast(builder.fcmp_ordered(">", loaded, _FLOATS(None)), ir.IntType(TILE))

    return types.uint64(values), generate
