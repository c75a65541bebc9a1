"""Short vectors as values in compiled code.

`load` reads several lanes at once. Arithmetic and comparisons then work lane by lane, and a
scalar operand stands for itself in every lane. These are LLVM's portable vectors: it maps them
to AVX-512, AVX2 or NEON. Nothing here checks bounds, so callers pad their arrays.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
LEAF_ROWS = 64

Vector = Any  # A value of type `_Lanes`, which exists only inside compiled code.
_INT32 = ir.IntType(32)


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype} x {count})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def _operation(result_type: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make `emit(context, builder, signature, arguments)` callable from compiled code."""

    def define(emit: Callable[..., Any]) -> Any:
        def typer(_: Any, first: Any, second: Any = None, third: Any = None) -> Any:
            given = [kind for kind in (first, second, third) if kind is not None]
            return result_type(*given)(first, second or types.none, third or types.none), emit

        typer.__name__ = emit.__name__
        return intrinsic(typer)

    return define


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: _Lanes) -> Any:
    """`value` as a vector, repeated in every lane if it is a scalar."""
    if isinstance(kind, _Lanes):
        return value
    blank = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    first = builder.insert_element(
        blank, context.cast(builder, value, kind, lanes.dtype), _INT32(0)
    )
    return builder.shuffle_vector(first, blank, ir.VectorType(_INT32, lanes.count)(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of `array[index]`, from an operation's first two arguments."""
    array_type, index_type = signature.args[:2]
    parts = zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    index = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    array = context.make_array(array_type)(context, builder, arguments[0])
    return cgutils.get_item_pointer(context, builder, array_type, array, index)


def _call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, arguments)


def _suffix(lanes: _Lanes) -> str:
    return f"v{lanes.count}{'f' if lanes.dtype in types.real_domain else 'i'}{lanes.dtype.bitwidth}"


def _compare(builder: Any, lanes: _Lanes, symbol: str, left: Any, right: Any) -> Any:
    emit = builder.fcmp_ordered if lanes.dtype in types.real_domain else builder.icmp_signed
    return emit(symbol, left, right)


# Memory


def _loader(count: int) -> Any:
    @_operation(lambda array, index: _Lanes(array.dtype, count))
    def load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(signature.return_type).as_pointer()
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, pointer), align=4)

    return load


load = _loader(WIDTH)  # load(array, (i, j)) is array[i, j : j + WIDTH]
load_leaf = _loader(LEAF_ROWS)


@_operation(lambda array, index, vector: types.none)
def store(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """store(array, index, vector)"""
    address, vector = _address(context, builder, signature, arguments), arguments[2]
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=4)


@_operation(lambda array, rows, column: _Lanes(array.dtype, rows.count))
def gather(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """gather(array, rows, column) is array[rows, column]."""
    array_type, (_, rows, column) = signature.args[0], arguments
    array = context.make_array(array_type)(context, builder, arguments[0])
    vector = context.get_value_type(signature.return_type)(ir.Undefined)
    for lane in map(_INT32, range(rows.type.count)):
        row = builder.zext(builder.extract_element(rows, lane), column.type)
        address = cgutils.get_item_pointer(context, builder, array_type, array, [row, column])
        vector = builder.insert_element(vector, builder.load(address), lane)
    return vector


@_operation(lambda array, index: types.none)
def prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """Start fetching `array[index]` into the cache."""
    address = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT32(0), _INT32(3), _INT32(1))


# Lane by lane


def _filler(count: int) -> Any:
    @_operation(lambda scalar: _Lanes(types.unliteral(scalar), count))
    def full(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _spread(context, builder, arguments[0], signature.args[0], signature.return_type)

    return full


full = _filler(WIDTH)  # full(x) has x in every lane
full_leaf = _filler(LEAF_ROWS)


def _define_binary(function: Any, emit: Callable[..., Any], *, gives_mask: bool = False) -> None:
    @type_callable(function)  # type: ignore[untyped-decorator]
    def _(context: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            if not isinstance(left, _Lanes):
                return None
            return _Lanes(types.boolean, left.count) if gives_mask else left

        return typer

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes, kind = signature.args
        right = _spread(context, builder, arguments[1], kind, lanes)
        return emit(builder, lanes, arguments[0], right)

    for right_type in (_Lanes, types.Number):
        lower_builtin(function, _Lanes, right_type)(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
    def emit(builder: Any, lanes: _Lanes, left: Any, right: Any) -> Any:
        if lanes.dtype in types.real_domain:
            # Float64 is never fused, so that it rounds exactly as NumPy does.
            flags = ["contract"] if lanes.dtype == types.float32 else []
            return getattr(builder, f"f{name}")(left, right, flags=flags)
        return getattr(builder, name)(left, right)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, lanes, left, right: _compare(builder, lanes, symbol, left, right)


def _choice(symbol: str) -> Callable[..., Any]:
    return lambda builder, lanes, left, right: builder.select(
        _compare(builder, lanes, symbol, left, right), left, right
    )


def lesser(left: Vector, right: Any) -> Vector:
    """The smaller of the two in each lane."""


def greater(left: Vector, right: Any) -> Vector:
    """The larger of the two in each lane."""


def _define_unary(function: Any, name: str) -> None:
    @type_callable(function)  # type: ignore[untyped-decorator]
    def _(context: Any) -> Any:
        return lambda vector: vector if isinstance(vector, _Lanes) else None

    @lower_builtin(function, _Lanes)  # type: ignore[untyped-decorator]
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        llvm_name = f"llvm.{name}.{_suffix(signature.return_type)}"
        return _call(builder, llvm_name, arguments[0].type, arguments[0])


_define_unary(abs, "fabs")
_define_unary(np.sqrt, "sqrt")
_define_binary(np.minimum, _choice("<"))
_define_binary(lesser, _choice("<"))
_define_binary(greater, _choice(">"))
for _name in ("add", "sub", "mul", "and_", "or_"):
    _define_binary(getattr(operator, _name), _arithmetic(_name))
for _name, _symbol in {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">="}.items():
    _define_binary(getattr(operator, _name), _comparison(_symbol), gives_mask=True)


@_operation(lambda mask, chosen, otherwise: chosen)
def where(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """where(mask, vector, otherwise)"""
    otherwise = _spread(context, builder, arguments[2], signature.args[2], signature.return_type)
    return builder.select(arguments[0], arguments[1], otherwise)


@_operation(lambda floats: _Lanes(types.int32, floats.count))
def bit_patterns(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Float32 lanes read as int32. Floats that are not negative keep their order."""
    return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))


# Across lanes


@_operation(lambda vector, mask: vector)
def compress(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """compress(vector, mask): the chosen lanes first, in order; anything in the others."""
    vector, mask = arguments[:2]
    name = f"llvm.experimental.vector.compress.{_suffix(signature.return_type)}"
    return _call(builder, name, vector.type, vector, mask, vector.type(ir.Undefined))


@_operation(lambda mask: types.int64)
def count(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """How many lanes of a mask are true."""
    bits = builder.bitcast(arguments[0], ir.IntType(signature.args[0].count))
    return builder.zext(builder.ctpop(bits), ir.IntType(64))


def _reduction(emit: Callable[..., Any]) -> Any:
    @_operation(lambda vector: vector.dtype)
    def reduce(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, lanes = arguments[0], signature.args[0]
        while (half := vector.type.count // 2) > 0:
            halves = [ir.VectorType(_INT32, half)(list(range(at, at + half))) for at in (0, half)]
            vector = emit(
                builder, lanes, *(builder.shuffle_vector(vector, vector, h) for h in halves)
            )
        return builder.extract_element(vector, _INT32(0))

    return reduce


lowest = _reduction(_choice("<"))
highest = _reduction(_choice(">"))
total = _reduction(_arithmetic("add"))
