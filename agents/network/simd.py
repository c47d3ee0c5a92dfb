"""The loops that Numba cannot vectorise well by itself, written for LLVM directly."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from stackers_env.compiled.jit import intrinsic

TILE = 64

_FLOATS = ir.VectorType(ir.FloatType(), TILE)
_INT8S = ir.VectorType(ir.IntType(8), TILE)
_INT16S = ir.VectorType(ir.IntType(16), TILE)


def _pointers(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """Where the data of each array argument starts."""
    return [
        context.make_array(kind)(context, builder, argument).data
        for kind, argument in zip(signature.args, args, strict=True)
        if isinstance(kind, types.Array)
    ]


@intrinsic
def add_rows(_context: Any, total: Any, tile: Any, rows: Any, factors: Any, size: Any) -> Any:
    """`total[:TILE] += sum(factors[k] * tile[rows[k]] for k in range(size))`.

    `total` and `factors` are float32, `tile` is int8 `[inputs, TILE]` and `rows` is int32, all
    contiguous. The sum stays in registers; LLVM splits it to fit whatever the processor has.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        total, tile, rows, factors = _pointers(context, builder, signature, args)
        first_lane = ir.Constant(ir.VectorType(ir.IntType(32), TILE), None)

        total = builder.bitcast(total, _FLOATS.as_pointer())
        tile = builder.bitcast(tile, _INT8S.as_pointer())
        running = cgutils.alloca_once_value(builder, builder.load(total, align=4))
        with cgutils.for_range(builder, args[4]) as loop:
            row = builder.load(builder.gep(rows, [loop.index]))
            weights = builder.sitofp(builder.load(builder.gep(tile, [row]), align=1), _FLOATS)
            factor = builder.load(builder.gep(factors, [loop.index]))
            spread = builder.insert_element(_FLOATS(None), factor, ir.IntType(32)(0))
            spread = builder.shuffle_vector(spread, spread, first_lane)
            product = builder.fmul(weights, spread, flags=["contract"])
            builder.store(builder.fadd(builder.load(running), product, flags=["contract"]), running)
        builder.store(builder.load(running), total, align=4)

    return types.void(total, tile, rows, factors, types.intp), generate


@intrinsic
def sum_rows(_context: Any, total: Any, tile: Any, rows: Any, size: Any) -> Any:
    """`total[:TILE] = sum(tile[rows[k]] for k in range(size))`, summed in 16 bits for speed."""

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
