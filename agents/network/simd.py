"""The one loop that Numba cannot vectorise well by itself, written for LLVM directly."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

TILE = 64


@intrinsic
def add_rows(_context: Any, total: Any, tile: Any, rows: Any, factors: Any, size: Any) -> Any:
    """`total[:TILE] += sum(factors[k] * tile[rows[k]] for k in range(size))`.

    `total` and `factors` are float32, `tile` is int8 `[inputs, TILE]` and `rows` is int32, all
    contiguous. The sum stays in registers; LLVM splits it to fit whatever the processor has.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        total, tile, rows, factors = (
            context.make_array(kind)(context, builder, array).data
            for kind, array in zip(signature.args[:4], args, strict=False)
        )
        floats = ir.VectorType(ir.FloatType(), TILE)
        integers = ir.VectorType(ir.IntType(8), TILE)
        first_lane = ir.Constant(ir.VectorType(ir.IntType(32), TILE), None)

        total = builder.bitcast(total, floats.as_pointer())
        tile = builder.bitcast(tile, integers.as_pointer())
        running = cgutils.alloca_once_value(builder, builder.load(total, align=4))
        with cgutils.for_range(builder, args[4]) as loop:
            row = builder.load(builder.gep(rows, [loop.index]))
            weights = builder.sitofp(builder.load(builder.gep(tile, [row]), align=1), floats)
            factor = builder.load(builder.gep(factors, [loop.index]))
            spread = builder.insert_element(floats(None), factor, ir.IntType(32)(0))
            spread = builder.shuffle_vector(spread, spread, first_lane)
            product = builder.fmul(weights, spread, flags=["contract"])
            builder.store(builder.fadd(builder.load(running), product, flags=["contract"]), running)
        builder.store(builder.load(running), total, align=4)

    return types.void(total, tile, rows, factors, types.intp), generate


@intrinsic
def positive_lanes(_context: Any, values: Any) -> Any:
    """A mask of which of the first `TILE` float32 `values` are above zero."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats = ir.VectorType(ir.FloatType(), TILE)
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        loaded = builder.load(builder.bitcast(data, floats.as_pointer()), align=4)
        return builder.bitcast(builder.fcmp_ordered(">", loaded, floats(None)), ir.IntType(TILE))

    return types.uint64(values), generate
