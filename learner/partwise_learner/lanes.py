"""Eight float32 values as one vector, for kernels. A cell of an edge map is one, with a lane a channel.

The compiler vectorises long loops by itself, but not one of eight steps. These work only in compiled code.
Arithmetic is strict, as everywhere.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 8

Lanes = Any  # in annotations

_intrinsic: Callable[..., Any] = intrinsic
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):
    pass


_lanes = _LanesType("lanes")
register_model(_LanesType)(lambda manager, type_: models.PrimitiveModel(manager, type_, _VECTOR))


@_intrinsic
def load(_: Any, values: Any, start: Any) -> Any:
    """The eight from `start`, of a flat and contiguous float32 array."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, values, *arguments), align=4)

    return (_lanes(values, types.intp), generate) if _is_flat(values) else None


@_intrinsic
def store(_: Any, values: Any, start: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pointer(context, builder, values, *arguments[:2]), align=4)

    return (types.none(values, types.intp, _lanes), generate) if _is_flat(values) else None


@_intrinsic
def filled(_: Any, value: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[0], cgutils.int32_t(0))
        return _shuffled(builder, first, lambda _: 0)

    return _lanes(types.float32), generate


@_intrinsic
def swapped(_: Any, lanes: Any) -> Any:
    """With each even lane and the next one changing places."""
    return _lanes(_lanes), lambda _, builder, __, given: _shuffled(builder, given[0], lambda lane: lane ^ 1)


@_intrinsic
def root(_: Any, lanes: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        signature = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(
            cgutils.get_or_insert_function(builder.module, signature, f"llvm.sqrt.v{LANES}f32"), arguments
        )

    return _lanes(_lanes), generate


@_intrinsic
def lesser(_: Any, one: Any, other: Any) -> Any:
    return _lanes(_lanes, _lanes), lambda _, builder, __, pair: _chosen(builder, "<", *pair)


@_intrinsic
def greater(_: Any, one: Any, other: Any) -> Any:
    return _lanes(_lanes, _lanes), lambda _, builder, __, pair: _chosen(builder, ">", *pair)


@_intrinsic
def reaching(_: Any, lanes: Any, least: Any) -> Any:
    """A bit for each lane that is no lower than the other's. The first lane has the lowest bit."""

    def generate(_: Any, builder: Any, __: Any, pair: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">=", *pair), ir.IntType(LANES))
        return builder.zext(bits, cgutils.intp_t)

    return types.intp(_lanes, _lanes), generate


@_intrinsic
def summed(_: Any, lanes: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        sums = arguments[0]
        for gap in (4, 2, 1):
            sums = builder.fadd(sums, _shuffled(builder, sums, gap.__xor__))
        return builder.extract_element(sums, cgutils.int32_t(0))

    return types.float32(_lanes), generate


def _define(operators: list[Callable[..., Any]], instruction: str) -> None:
    @_intrinsic
    def apply(_: Any, one: Any, other: Any) -> Any:
        return _lanes(_lanes, _lanes), lambda _, builder, __, pair: getattr(builder, instruction)(*pair)

    for each in operators:
        overload(each)(lambda one, other: (lambda one, other: apply(one, other)) if one == _lanes else None)


_define([operator.add, operator.iadd], "fadd")
_define([operator.sub], "fsub")
_define([operator.mul], "fmul")
_define([operator.truediv], "fdiv")


def _chosen(builder: Any, comparison: str, one: Any, other: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, one, other), one, other)


def _is_flat(values: Any) -> bool:
    return (values.dtype, values.ndim, values.layout) == (types.float32, 1, "C")


def _pointer(context: Any, builder: Any, type_: Any, values: Any, start: Any) -> Any:
    array = context.make_array(type_)(context, builder, values)
    if context.enable_boundscheck:
        for index in (start, builder.add(start, start.type(LANES - 1))):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.bitcast(builder.gep(array.data, [start]), _VECTOR.as_pointer())


def _shuffled(builder: Any, vector: Any, source_of: Callable[[int], int]) -> Any:
    order = ir.VectorType(cgutils.int32_t, LANES)([source_of(lane) for lane in range(LANES)])
    return builder.shuffle_vector(vector, vector, order)
