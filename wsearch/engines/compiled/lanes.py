"""Teaches Numba a vector type, and how to define operations on it. `simd` defines them.

An operation is a function that emits LLVM instructions through a `builder`. LLVM maps its
vectors, of any length, to the registers of AVX-512, AVX2 or NEON.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

INT32, INT64 = ir.IntType(32), ir.IntType(64)

Emitter = Callable[..., Any]


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype} x {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


def operation(result_type: Callable[..., Any]) -> Callable[[Emitter], Any]:
    """Make `emit(context, builder, signature, arguments)` callable from compiled code."""

    def define(emit: Emitter) -> Any:
        def lower(context: Any, builder: Any, *rest: Any) -> Any:
            # Loops over vectors make few turns, so unrolling them only adds branches.
            builder.function.attributes.add("optsize")
            return emit(context, builder, *rest)

        def typer(_: Any, first: Any, second: Any = None, third: Any = None) -> Any:
            given = [kind for kind in (first, second, third) if kind is not None]
            return result_type(*given)(first, second or types.none, third or types.none), lower

        typer.__name__ = emit.__name__
        return intrinsic(typer)

    return define


def define_unary(function: Any, name: str) -> None:
    """Let `function` take a vector, as the LLVM intrinsic `name`."""

    @type_callable(function)  # type: ignore[untyped-decorator]
    def _(context: Any) -> Any:
        return lambda vector: vector if isinstance(vector, Lanes) else None

    @lower_builtin(function, Lanes)  # type: ignore[untyped-decorator]
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return call(builder, f"{name}.{suffix(arguments[0])}", arguments[0].type, arguments[0])


def define_binary(function: Any, emit: Emitter, *, gives_mask: bool = False) -> None:
    """Let `function` take a vector and a vector or scalar, as `emit(builder, left, right)`."""

    @type_callable(function)  # type: ignore[untyped-decorator]
    def _(context: Any) -> Any:
        def typer(left: Any, right: Any) -> Any:
            if not isinstance(left, Lanes):
                return None
            return Lanes(types.boolean, left.count) if gives_mask else left

        return typer

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes, kind = signature.args
        return emit(builder, arguments[0], spread(context, builder, arguments[1], kind, lanes))

    for right_type in (Lanes, types.Number):
        lower_builtin(function, Lanes, right_type)(lower)


def arithmetic(name: str) -> Emitter:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        if isinstance(left.type.element, ir.IntType):
            return getattr(builder, name)(left, right)
        # Float64 is never fused, so that it rounds exactly as NumPy does.
        flags = ["contract"] if left.type.element == ir.FloatType() else []
        return getattr(builder, f"f{name}")(left, right, flags=flags)

    return emit


def comparison(symbol: str) -> Emitter:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        whole = isinstance(left.type.element, ir.IntType)
        return (builder.icmp_signed if whole else builder.fcmp_ordered)(symbol, left, right)

    return emit


def choice(symbol: str) -> Emitter:
    return lambda builder, *sides: builder.select(comparison(symbol)(builder, *sides), *sides)


def spread(context: Any, builder: Any, value: Any, kind: Any, lanes: Lanes) -> Any:
    """`value` as a vector, repeated in every lane if it is a scalar."""
    if isinstance(kind, Lanes):
        return value
    blank = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    first = builder.insert_element(blank, context.cast(builder, value, kind, lanes.dtype), INT32(0))
    return builder.shuffle_vector(first, blank, ir.VectorType(INT32, lanes.count)(None))


def pick(builder: Any, vector: Any, lanes: range) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(INT32, len(lanes))(list(lanes)))


def fold(builder: Any, emit: Emitter, vector: Any, count: int) -> Any:
    """Combine the halves of `vector` until `count` lanes are left."""
    while (size := vector.type.count) > count:
        halves = range(size // 2), range(size // 2, size)
        vector = emit(builder, *(pick(builder, vector, half) for half in halves))
    return vector


def address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of `array[index]`, from an operation's first two arguments."""
    array_type, index_type = signature.args[:2]
    parts = zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    index = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    array = context.make_array(array_type)(context, builder, arguments[0])
    return cgutils.get_item_pointer(context, builder, array_type, array, index)


def call(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}")
    return builder.call(function, arguments)


def suffix(vector: Any) -> str:
    """How LLVM's intrinsics spell the type of `vector`."""
    return f"v{vector.type.count}{vector.type.element.intrinsic_name}"
