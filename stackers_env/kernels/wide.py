"""Unsigned integers of several words, so that one kernel serves boards of any size.

They take the bit operators of `uint64`, and mix with it. In memory they are rows of `uint64`,
which `read` and `write` convert. A row of one word reads as a plain `uint64`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.typeconv import Conversion

from stackers_env.kernels.jit import extending, intrinsic

WORD = 64  # bits


class Wide(types.Type):
    def __init__(self, bitwidth: int) -> None:
        self.bitwidth = bitwidth
        super().__init__(f"wide{bitwidth}")

    def can_convert_from(self, _context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Integer) else None

    def unify(self, _context: Any, other: Any) -> Any:
        return self if isinstance(other, types.Integer) else None


extending.register_model(Wide)(
    lambda manager, kind: extending.models.PrimitiveModel(manager, kind, ir.IntType(kind.bitwidth))
)
extending.lower_cast(types.Integer, Wide)(
    lambda _context, builder, _kind, wide, value: builder.zext(value, ir.IntType(wide.bitwidth))
)


def mask_type(*kinds: Any) -> Any:
    """The wide type among these, or else `uint64`."""
    return next((kind for kind in kinds if isinstance(kind, Wide)), types.uint64)


def _define(symbol: Any, operands: int, generate: Callable[..., Any], result: Any = None) -> None:
    """Teach Numba an operator that has a wide integer on one side or both."""

    def type_of(*kinds: Any) -> Any:
        return (result or mask_type(*kinds)) if isinstance(mask_type(*kinds), Wide) else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        wide, pairs = mask_type(*signature.args), zip(args, signature.args, strict=True)
        return generate(builder, *(context.cast(builder, a, kind, wide) for a, kind in pairs))

    if operands == 1:
        extending.type_callable(symbol)(lambda _: lambda a: type_of(a))
        extending.lower_builtin(symbol, Wide)(lower)
        return
    extending.type_callable(symbol)(lambda _: lambda a, b: type_of(a, b))
    for kinds in ((Wide, Wide), (Wide, types.Integer), (types.Integer, Wide)):
        extending.lower_builtin(symbol, *kinds)(lower)


for _plain, _in_place, _instruction in (
    (operator.and_, operator.iand, ir.IRBuilder.and_),
    (operator.or_, operator.ior, ir.IRBuilder.or_),
    (operator.xor, operator.ixor, ir.IRBuilder.xor),
    (operator.sub, operator.isub, ir.IRBuilder.sub),
    (operator.lshift, operator.ilshift, ir.IRBuilder.shl),
    (operator.rshift, operator.irshift, ir.IRBuilder.lshr),
):
    _define(_plain, 2, _instruction)
    _define(_in_place, 2, _instruction)
_define(operator.invert, 1, ir.IRBuilder.not_)
_define(operator.eq, 2, lambda builder, a, b: builder.icmp_unsigned("==", a, b), types.boolean)
_define(operator.ne, 2, lambda builder, a, b: builder.icmp_unsigned("!=", a, b), types.boolean)
_define(operator.not_, 1, lambda builder, a: builder.icmp_unsigned("==", a, a.type(0)), types.b1)
_define(bool, 1, lambda builder, a: builder.icmp_unsigned("!=", a, a.type(0)), types.boolean)


def _address(context: Any, builder: Any, signature: Any, args: Any, kind: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    return builder.gep(builder.bitcast(data, ir.IntType(kind.bitwidth).as_pointer()), [args[1]])


def _loader(kind: Any) -> Callable[..., Any]:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, kind), align=8)

    return generate


@intrinsic
def read(_context: Any, table: Any, row: Any) -> Any:
    """A row of a record's field `[..., words]`, as one integer."""
    kind = types.uint64 if table.shape[-1] == 1 else Wide(WORD * table.shape[-1])
    return kind(table, types.intp), _loader(kind)


@intrinsic
def read_like(_context: Any, words: Any, index: Any, example: Any) -> Any:
    """The same for a plain array, whose type does not say how many words an integer has."""
    return example(words, types.intp, example), _loader(example)


@intrinsic
def write(_context: Any, words: Any, index: Any, value: Any) -> Any:
    """The inverse of `read` and `read_like`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, value), align=8)

    return types.void(words, types.intp, value), generate


@intrinsic
def low_word(_context: Any, value: Any) -> Any:
    def generate(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.trunc(args[0], ir.IntType(WORD))

    return types.uint64(mask_type(value)), generate


@intrinsic
def bit_of(_context: Any, value: Any, index: Any) -> Any:
    """0 or 1. Picking out the word first is much quicker than shifting all of them."""

    def generate(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        word, (value, index) = ir.IntType(WORD), args
        if (words := value.type.width // WORD) > 1:
            vector = builder.bitcast(value, ir.VectorType(word, words))
            value = builder.extract_element(vector, builder.udiv(index, word(WORD)))
        return builder.and_(builder.lshr(value, builder.urem(index, word(WORD))), word(1))

    return types.int64(mask_type(value), types.int64), generate


@intrinsic
def digest(_context: Any, value: Any) -> Any:
    """One word that depends on all of them, for a hash."""

    def generate(_context: Any, builder: Any, _: Any, args: Any) -> Any:
        word, kind = ir.IntType(WORD), args[0].type
        total = builder.trunc(args[0], word)
        for start in range(WORD, kind.width, WORD):
            part = builder.trunc(builder.lshr(args[0], kind(start)), word)
            total = builder.add(builder.mul(total, word(0x2545F4914F6CDD1D)), part)
        return total

    return types.uint64(mask_type(value)), generate
