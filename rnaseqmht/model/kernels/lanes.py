"""A numba number type that holds one value for each of 16 genes, so that scalar-looking code runs as SIMD.

All genes share a design, so they take the same path through a factorisation. LLVM splits the vector to fit whatever
registers the processor has. Arrays of lanes are C-contiguous float64 arrays of shape (length, WIDTH).

This rests on numba's low-level extension interface, which may change, so pyproject.toml bounds numba's version.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from rnaseqmht.jit import OPTIONS

WIDTH = 16
_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)

Lanes = Any  # for annotations; the type exists only in compiled code

inline = numba.njit(forceinline=True, no_cpython_wrapper=True, **OPTIONS)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


def _vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments as LLVM vectors, with numbers repeated in every lane."""
    vectors = []
    for value, kind in zip(values, signature.args, strict=True):
        if kind != _lanes:
            scalar = context.cast(builder, value, kind, types.float64)
            first = builder.insert_element(_FLOATS(ir.Undefined), scalar, ir.IntType(32)(0))
            value = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))
        vectors.append(value)
    return vectors


def _define(operators: tuple[Callable, ...], instruction: str) -> None:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(*_vectors(context, builder, signature, values), flags=("contract",))

    for function in operators:
        type_callable(function)(lambda _: lambda a, b: _lanes if _lanes in (a, b) else None)
        for kinds in (_LanesType, _LanesType), (_LanesType, types.Number), (types.Number, _LanesType):
            lower_builtin(function, *kinds)(lower)


_define((operator.add, operator.iadd), "fadd")
_define((operator.sub, operator.isub), "fsub")
_define((operator.mul, operator.imul), "fmul")
_define((operator.truediv,), "fdiv")


def _operation(build: Callable, result: Any = _lanes) -> Callable:
    """The code generator of an intrinsic whose arguments are lanes or numbers."""
    return lambda *kinds: (
        result(*kinds),
        lambda context, builder, signature, values: build(builder, *_vectors(context, builder, signature, values)),
    )


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    index = context.cast(builder, values[1], signature.args[1], types.intp)
    return builder.gep(builder.bitcast(data, _FLOATS.as_pointer()), [index], source_etype=_FLOATS)


@intrinsic
def get(typing: Any, array: Any, index: Any) -> Any:
    """Row `index` of an array of lanes."""
    return _lanes(array, index), lambda *call: call[1].load(_address(*call), align=8, typ=_FLOATS)


@intrinsic
def put(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Overwrite row `index` of an array of lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values), align=8)

    return types.void(array, index, value), generate


@intrinsic
def full(typing: Any, number: Any) -> Any:
    """The number in every lane."""
    return _operation(lambda builder, vector: vector)(number)


@intrinsic
def if_less(typing: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Lane by lane, ``then if a < b else otherwise``."""
    return _operation(lambda builder, a, b, x, y: builder.select(builder.fcmp_ordered("<", a, b), x, y))(
        a, b, then, otherwise
    )


@intrinsic
def all_less(typing: Any, a: Any, b: Any) -> Any:
    """Whether ``a < b`` in every lane."""

    def build(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(WIDTH))
        return cgutils.is_null(builder, builder.not_(bits))

    return _operation(build, types.boolean)(a, b)


@intrinsic
def sqrt(typing: Any, x: Any) -> Any:
    def build(builder: Any, x: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{WIDTH}f64"), [x])

    return _operation(build)(x)


@intrinsic
def item(typing: Any, array: Any, index: Any) -> Any:
    """``array.flat[index]`` of a C-contiguous array, without numba's test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, values[0]).data
        return builder.load(builder.gep(data, [context.cast(builder, values[1], signature.args[1], types.intp)]))

    return array.dtype(array, index), generate


@intrinsic
def _power_of_two(typing: Any, exponent: Any) -> Any:
    def build(builder: Any, exponent: Any) -> Any:
        # Adding 2**52 leaves the biased exponent in the lowest bits.
        bits = builder.bitcast(builder.fadd(exponent, _FLOATS([2.0**52 + 1023] * WIDTH)), _INTEGERS)
        return builder.bitcast(builder.shl(bits, _INTEGERS([52] * WIDTH)), _FLOATS)

    return _operation(build)(exponent)


@intrinsic
def _binary_exponent(typing: Any, positive: Any) -> Any:
    def build(builder: Any, positive: Any) -> Any:
        biased = builder.lshr(builder.bitcast(positive, _INTEGERS), _INTEGERS([52] * WIDTH))
        small = builder.trunc(biased, ir.VectorType(ir.IntType(32), WIDTH))
        return builder.fsub(builder.sitofp(small, _FLOATS), _FLOATS([1023.0] * WIDTH))

    return _operation(build)(positive)


_EXP_SERIES = np.array([1 / math.factorial(k) for k in range(11, -1, -1)])
_ROUNDER = 1.5 * 2.0**52


@inline
def exp(x: Lanes) -> Lanes:
    """exp(x) to 14 digits; x is clipped to [-700, 700]."""
    x = if_less(x, -700.0, -700.0, if_less(700.0, x, 700.0, x))
    whole = (x * (1 / math.log(2)) + _ROUNDER) - _ROUNDER
    rest = x - whole * math.log(2)
    total = full(0.0)
    for k in range(12):
        total = total * rest + _EXP_SERIES[k]
    return total * _power_of_two(whole)


@inline
def log(x: Lanes) -> Lanes:
    """log(x) to 14 digits, for positive x, by the series of artanh."""
    whole = _binary_exponent(x * math.sqrt(2))
    rest = x * _power_of_two(0.0 - whole)
    ratio = (rest - 1.0) / (rest + 1.0)
    total = full(0.0)
    for k in range(9):
        total = total * (ratio * ratio) + 2 / (17 - 2 * k)
    return total * ratio + whole * math.log(2)


def empty(length: int) -> np.ndarray:
    """An array of lanes that starts on a cache line."""
    spare = np.zeros(length * WIDTH + 8)
    start = -spare.ctypes.data % 64 // 8
    return spare[start : start + length * WIDTH].reshape(length, WIDTH)
