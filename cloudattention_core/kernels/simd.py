"""Sixteen float32 lanes as one Numba value.

Numba's auto-vectorizer gives up on short loops, arg-max and sorted insertion, which is most of
what this project computes. These intrinsics emit plain LLVM vector instructions instead, so a
kernel becomes AVX2, AVX-512 or NEON code on the machine that runs it. `+ - * /` and `<` work lane
by lane, and a number on either side is broadcast.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.cpython.unsafe import numbers
from numba.extending import models, overload, register_model

LANES = 16

intrinsic: Any = numba.extending.intrinsic
trailing_zeros: Any = numbers.trailing_zeros  # the first lane in a bitmask

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(ir.IntType(32), LANES)


class Vector(types.Type):
    """The Numba type of sixteen floats, or of the sixteen flags that compare them."""

    def __init__(self, element: str) -> None:
        super().__init__(name=f"{element}x{LANES}")


floats, flags = Vector("float"), Vector("flag")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        llvm_type = _FLOATS if vector == floats else ir.VectorType(ir.IntType(1), LANES)
        super().__init__(manager, vector, llvm_type)


def _lanewise(result: types.Type, emit: Callable[..., ir.Value], *operands: Any) -> Any:
    """An intrinsic's signature and code generator, with numbers broadcast to all lanes."""

    def widen(context: Any, builder: Any, value: ir.Value, numba_type: types.Type) -> ir.Value:
        if isinstance(numba_type, Vector):
            return value
        number = context.cast(builder, value, numba_type, types.float32)
        first = builder.insert_element(_FLOATS(None), number, ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, _INTS(None))

    def generate(context: Any, builder: Any, _: Any, values: Any) -> ir.Value:
        pairs = zip(values, operands, strict=True)
        return emit(builder, *(widen(context, builder, *pair) for pair in pairs))

    return result(*operands), generate


def _call(builder: Any, name: str, result: ir.Type, *values: ir.Value) -> ir.Value:
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, name)
    return builder.call(function, values, fastmath=("reassoc", "nnan", "nsz"))


def _define(symbol: Any, result: types.Type, emit: Callable[..., ir.Value]) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _lanewise(result, emit, a, b)

    @overload(symbol, inline="never", jit_options={"forceinline": True})
    def select(a: Any, b: Any) -> Any:
        def implementation(a: Any, b: Any) -> Any:
            return apply(a, b)

        return implementation if floats in (a, b) else None


_define(operator.add, floats, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define(operator.sub, floats, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_define(operator.mul, floats, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define(operator.truediv, floats, lambda builder, a, b: builder.fdiv(a, b))
_define(operator.lt, flags, lambda builder, a, b: builder.fcmp_ordered("<", a, b))
_define(operator.eq, flags, lambda builder, a, b: builder.fcmp_ordered("==", a, b))


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    pairs = zip(cgutils.unpack_tuple(builder, values[1]), index_type, strict=True)
    index = [context.cast(builder, value, numba_type, types.intp) for value, numba_type in pairs]
    item = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(item, _FLOATS.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The sixteen floats of a C-contiguous array that start at a tuple index."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> ir.Value:
        return builder.load(_pointer(context, builder, signature, values), align=4)

    is_supported = array.dtype == types.float32 and array.layout == "C"
    return (floats(array, index), generate) if is_supported else None


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """The inverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _pointer(context, builder, signature, values), align=4)

    is_supported = array.dtype == types.float32 and array.layout == "C"
    return (types.void(array, index, floats), generate) if is_supported else None


@intrinsic
def splat(_: Any, number: Any) -> Any:
    return _lanewise(floats, lambda builder, a: a, number)


@intrinsic
def iota(_: Any) -> Any:
    """0, 1, ... 15."""
    return _lanewise(floats, lambda builder: _FLOATS([float(i) for i in range(LANES)]))


@intrinsic
def where(_: Any, condition: Any, a: Any, b: Any) -> Any:
    return _lanewise(floats, lambda builder, *values: builder.select(*values), condition, a, b)


@intrinsic
def to_bitmask(_: Any, condition: Any) -> Any:
    """An integer whose bit i is lane i's flag."""

    def emit(builder: Any, a: ir.Value) -> ir.Value:
        return builder.zext(builder.bitcast(a, ir.IntType(LANES)), ir.IntType(64))

    return _lanewise(types.int64, emit, condition)


@intrinsic
def reduce_sum(_: Any, vector: Any) -> Any:
    def emit(builder: Any, a: ir.Value) -> ir.Value:
        return _call(
            builder, "llvm.vector.reduce.fadd.v16f32", ir.FloatType(), ir.FloatType()(0), a
        )

    return _lanewise(types.float32, emit, vector)


@intrinsic
def reduce_max(_: Any, vector: Any) -> Any:
    def emit(builder: Any, a: ir.Value) -> ir.Value:
        return _call(builder, "llvm.vector.reduce.fmax.v16f32", ir.FloatType(), a)

    return _lanewise(types.float32, emit, vector)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(
        floats, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b), a, b
    )


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(
        floats, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b), a, b
    )


def _on_bits(emit: Callable[..., ir.Value]) -> Callable[..., ir.Value]:
    """Apply `emit` to the lanes' bit patterns, as int32."""

    def emit_on_floats(builder: Any, *values: ir.Value) -> ir.Value:
        result = emit(builder, *(builder.bitcast(value, _INTS) for value in values))
        return builder.bitcast(result, _FLOATS)

    return emit_on_floats


def _select_integer(comparison: str) -> Callable[..., ir.Value]:
    return _on_bits(
        lambda builder, a, b: builder.select(builder.icmp_signed(comparison, a, b), a, b)
    )


@intrinsic
def minimum_bits(_: Any, a: Any, b: Any) -> Any:
    """`minimum` for non-negative floats, by the faster integer instruction. NaN is the largest."""
    return _lanewise(floats, _select_integer("<"), a, b)


@intrinsic
def maximum_bits(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(floats, _select_integer(">"), a, b)


@intrinsic
def and_bits(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(floats, _on_bits(lambda builder, a, b: builder.and_(a, b)), a, b)


@intrinsic
def or_bits(_: Any, a: Any, b: Any) -> Any:
    return _lanewise(floats, _on_bits(lambda builder, a, b: builder.or_(a, b)), a, b)


@intrinsic
def exp2(_: Any, power: Any) -> Any:
    """2 ** power for powers from -126 to 127, to float32 precision."""

    def emit(builder: Any, a: ir.Value) -> ir.Value:
        integer = _call(builder, "llvm.rint.v16f32", _FLOATS, a)
        fraction = builder.fsub(a, integer)
        series = _FLOATS(1.5403530e-4)  # Taylor's, in Horner's form: ln(2) ** n / n!
        for term in (1.3333558e-3, 9.6181291e-3, 5.5504109e-2, 0.24022651, 0.69314718, 1.0):
            series = _call(builder, "llvm.fmuladd.v16f32", _FLOATS, series, fraction, _FLOATS(term))
        exponent = builder.shl(builder.add(builder.fptosi(integer, _INTS), _INTS(127)), _INTS(23))
        return builder.fmul(series, builder.bitcast(exponent, _FLOATS))

    return _lanewise(floats, emit, power)
