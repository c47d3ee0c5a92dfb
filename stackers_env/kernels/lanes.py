"""Sixteen float32 values that a kernel treats as one: `store(c, 2 * load(a) + load(b))`.

Numba turns a short loop, such as one over the pegs, into scalar code. Lanes become vector
instructions. They mix with plain numbers, and comparing them gives a mask of `Bits`.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numpy.typing import DTypeLike, NDArray

from stackers_env.kernels.jit import extending, intrinsic

LANES = 16
CACHE_LINE = 64  # bytes

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_FLAGS = ir.VectorType(ir.IntType(1), LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("lanes")
extending.register_model(_LanesType)(
    lambda manager, kind: extending.models.PrimitiveModel(manager, kind, _VECTOR)
)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """An array that starts on a cache line, so that no load of lanes has to touch two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape)


def aligned(values: NDArray[Any], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    copy = aligned_zeros(values.shape, dtype)
    copy[...] = values
    return copy


def spread(builder: Any, number: Any, lanes: int) -> Any:
    """An LLVM vector with the number in every lane."""
    index = ir.IntType(32)
    first = builder.insert_element(ir.VectorType(number.type, lanes)(None), number, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, lanes)(None))


def _vectors(context: Any, builder: Any, kinds: Any, args: Any) -> list[Any]:
    """The arguments, with each plain number copied into every lane."""
    return [
        a if kind == _LANES else spread(builder, context.cast(builder, a, kind, types.f4), LANES)
        for kind, a in zip(kinds, args, strict=True)
    ]


def _define(symbol: Any, result: Any, generate: Callable[[Any, Any, Any], Any]) -> None:
    """Teach Numba an operator that has lanes on one side or both."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return generate(builder, *_vectors(context, builder, signature.args, args))

    extending.type_callable(symbol)(lambda _: lambda a, b: result if _LANES in (a, b) else None)
    for kinds in ((_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES)):
        extending.lower_builtin(symbol, *kinds)(lower)


def _comparison(sign: str) -> Callable[[Any, Any, Any], Any]:
    def generate(builder: Any, a: Any, b: Any) -> Any:
        mask = builder.bitcast(builder.fcmp_ordered(sign, a, b), ir.IntType(LANES))
        return builder.zext(mask, ir.IntType(64))

    return generate


_define(operator.add, _LANES, ir.IRBuilder.fadd)
_define(operator.sub, _LANES, ir.IRBuilder.fsub)
_define(operator.mul, _LANES, ir.IRBuilder.fmul)
_define(operator.truediv, _LANES, ir.IRBuilder.fdiv)
_define(operator.gt, types.uint64, _comparison(">"))
_define(operator.eq, types.uint64, _comparison("=="))


def _address(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    if kind.dtype != types.float32 or kind.layout != "C":
        raise TypeError(f"lanes need a contiguous float32 array, not {kind}")
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(data, _VECTOR.as_pointer())


@intrinsic
def load(_context: Any, array: Any) -> Any:
    """The first sixteen values of an array."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0]), align=4)

    return _LANES(array), generate


@intrinsic
def store(_context: Any, array: Any, values: Any) -> Any:
    """Overwrite the first sixteen values of an array."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        [vector] = _vectors(context, builder, [values], args[1:])
        builder.store(vector, _address(context, builder, array, args[0]), align=4)

    return types.void(array, values), generate


@intrinsic
def where(_context: Any, mask: Any, inside: Any, outside: Any) -> Any:
    """`inside` in the lanes whose bit is set, and `outside` in the others."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = builder.bitcast(builder.trunc(args[0], ir.IntType(LANES)), _FLAGS)
        return builder.select(flags, *_vectors(context, builder, signature.args[1:], args[1:]))

    return _LANES(types.uint64, inside, outside), generate


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@intrinsic
def at_least(_context: Any, values: Any, floor: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _larger(builder, *_vectors(context, builder, signature.args, args))

    return _LANES(values, floor), generate


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any, Any], Any]) -> Any:
    for distance in (8, 4, 2, 1):
        partners = _INDICES([lane ^ distance for lane in range(LANES)])
        vector = combine(builder, vector, builder.shuffle_vector(vector, vector, partners))
    return builder.extract_element(vector, ir.IntType(32)(0))


@intrinsic
def largest(_context: Any, values: Any) -> Any:
    return types.float32(_LANES), lambda _, builder, __, args: _fold(builder, args[0], _larger)


@intrinsic
def sum_of(_context: Any, values: Any) -> Any:
    add = ir.IRBuilder.fadd
    return types.float32(_LANES), lambda _, builder, __, args: _fold(builder, args[0], add)


@intrinsic
def prefetch(_context: Any, array: Any, index: Any) -> Any:
    """Ask the processor to bring `array[index]` into its cache, without waiting for it."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        start = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        request = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        options = [cgutils.int32_t(n) for n in (0, 3, 1)]  # for reading, in every cache, as data
        size = array.dtype.size
        for offset in (*range(0, size, CACHE_LINE), size - 1):
            builder.call(request, [builder.gep(start, [cgutils.intp_t(offset)]), *options])

    return types.void(array, index), generate


@intrinsic
def publish(_context: Any) -> Any:
    """Other threads will see every write before this no later than any write after it."""

    def generate(_context: Any, builder: Any, *_: Any) -> None:
        builder.fence("release")

    return types.void(), generate
