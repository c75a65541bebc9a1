"""Named tuples that compiled functions pass by address.

Numba would pass every field of every array in them, which is hundreds of arguments a call. That
is slow to compile, and slow to run wherever a call is not inlined.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, models, register_model

from wsearch.engines.native import target


class Struct(types.Type):  # type: ignore[misc]
    """Its fields can be read by name, and never change."""

    def __init__(self, name: str, fields: dict[str, Any]) -> None:
        self.fields, self.as_tuple = fields, types.Tuple(list(fields.values()))
        super().__init__(name)


@register_model(Struct)
class _StructModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, struct: Struct) -> None:
        pointer = manager.lookup(struct.as_tuple).get_value_type().as_pointer()
        super().__init__(manager, struct, pointer)
        self._n_bytes = pointer.pointee.get_abi_size(target.machine().target_data)

    def from_argument(self, builder: Any, value: Any) -> Any:
        """Knowing that the fields can always be read, LLVM reads them once, ahead of a loop."""
        if isinstance(value, ir.Argument):
            value.attributes.dereferenceable, value.attributes.align = self._n_bytes, 4
        return value


@infer_getattr
class _FieldTypes(AttributeTemplate):  # type: ignore[misc]
    key = Struct

    def generic_resolve(self, struct: Struct, name: str) -> Any:
        return struct.fields.get(name)


@lower_getattr_generic(Struct)  # type: ignore[untyped-decorator]
def _field(context: Any, builder: Any, struct: Struct, pointer: Any, name: str) -> Any:
    place = list(struct.fields).index(name)
    return _load_constant(builder, cgutils.gep_inbounds(builder, pointer, 0, place))


def _load_constant(builder: Any, pointer: Any) -> Any:
    """Number by number, so that LLVM can drop the loads that are unused, and reuse the rest."""
    kind = pointer.type.pointee
    if not isinstance(kind, ir.Aggregate):
        value = builder.load(pointer)
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value
    value = kind(ir.Undefined)
    for at in range(len(kind)):
        part = _load_constant(builder, cgutils.gep_inbounds(builder, pointer, 0, at))
        value = builder.insert_value(value, part, at)
    return value
