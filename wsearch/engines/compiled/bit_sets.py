"""An integer as a set of the numbers from 0 to 63: `for slot in set_bits(slots)`."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model

from wsearch.engines.compiled.lanes import INT64, operation


class _Places(types.SimpleIteratorType):  # type: ignore[misc]
    """Yields unsigned numbers, so that indexing with them needs no test for a negative."""

    def __init__(self) -> None:
        super().__init__("Places", types.uint64)


@register_model(_Places)
class _PlacesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, places: _Places) -> None:
        super().__init__(manager, places, INT64.as_pointer())


@operation(lambda bits: _Places())
def set_bits(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The places of the bits that are set, from the lowest."""
    left = cgutils.alloca_once(builder, INT64)
    builder.store(arguments[0], left)
    return left


@lower_builtin("iternext", _Places)  # type: ignore[untyped-decorator]
@iternext_impl(RefType.BORROWED)  # type: ignore[untyped-decorator]
def _next(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    bits = builder.load(arguments[0])
    result.set_valid(builder.icmp_unsigned("!=", bits, INT64(0)))
    result.yield_(builder.cttz(bits, cgutils.false_bit))
    builder.store(builder.and_(bits, builder.sub(bits, INT64(1))), arguments[0])


@operation(lambda bits: types.int64)
def count_bits(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.ctpop(arguments[0])
