"""A module's entry points as object code that needs nothing of Numba's to run.

Each becomes a C function that takes the Python tuple of its arguments, checks their layout,
releases the GIL and runs. The types come from the entry point's annotations.
"""

import importlib
import typing
from collections.abc import Callable
from typing import Annotated, Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import JITCPUCodegen, JitEngine
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from wsearch.engines.compiled.jit import ENTRY_POINTS, OPTIONS, OUTLINED
from wsearch.engines.compiled.structs import Struct
from wsearch.engines.layout import Bounds
from wsearch.engines.native import target
from wsearch.engines.native.loader import WITH_RULES, WRONG_ARGUMENTS, provide_python_calls

_POINTER, _BYTE, _INT, _WORD = cgutils.voidptr_t, ir.IntType(8), ir.IntType(32), ir.IntType(64)
# Offsets in NumPy's PyArrayObject and PyArray_Descr, as its C macros read them
_DATA, _N_DIMENSIONS, _SHAPE, _, _, _DTYPE, _FLAGS = (
    object.__basicsize__ + 8 * n for n in range(7)
)
_KIND, _ITEM_SIZE = object.__basicsize__ + 8, object.__basicsize__ + 24
_C_CONTIGUOUS = 1
_LINKABLE = ("llvm.", "wsearch_Py", "sqrt")


def object_code(module: str, triple: str | None = None) -> bytes:
    """For this processor, or for the plainest one that runs `triple`."""
    provide_python_calls()
    # Nothing is run here, so Numba need not make machine code of each function as it goes.
    JitEngine.add_module = JITCPUCodegen.set_env = lambda *_: None
    loops = importlib.import_module(f"wsearch.engines.compiled.{module.removesuffix(WITH_RULES)}")
    bounds = Bounds if module.endswith(WITH_RULES) else None
    whole, *others = (
        _as_c_function(each, bounds) for each in ENTRY_POINTS if each.__module__ == loops.__name__
    )
    for other in others:
        whole.link_in(other)
    _optimise(whole)
    if triple:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
    machine = target.machine(triple, "generic", "") if triple else target.machine()
    whole.triple, whole.data_layout = triple or target.TRIPLE, str(machine.target_data)
    # LLVM ends the process if a symbol is missing when the code is loaded, so find that out here.
    for function in whole.functions:
        if function.is_declaration and not function.name.startswith(_LINKABLE):
            raise RuntimeError(f"{module} calls {function.name}, which only Numba can provide.")
    return bytes(machine.emit_object(whole))


def _as_c_function(function: Callable[..., Any], bounds: Any) -> Any:
    hints = typing.get_type_hints(function, include_extras=True)
    hints |= {"bounds": bounds} if "bounds" in hints else {}
    declared = types.Tuple([_numba_type(hint) for name, hint in hints.items() if name != "return"])

    @intrinsic  # type: ignore[untyped-decorator]
    def unpack(_: Any, pointer: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            checks: list[Any] = [cgutils.true_bit]
            value = _unpacked(context, builder, declared, arguments[0], checks)
            while len(checks) > 1:
                checks.append(builder.and_(checks.pop(), checks.pop()))
            return context.make_tuple(builder, signature.return_type, [value, checks[0]])

        return types.Tuple([declared, types.boolean])(pointer), emit

    def entry(pointer: Any) -> int:
        arguments, fit = unpack(pointer)
        if not fit:
            return WRONG_ARGUMENTS
        thread = _release_gil()
        result: int = function(*arguments)
        _take_gil(thread)
        return result

    compiled = numba.cfunc(types.int64(types.voidptr), **OPTIONS)(entry)
    module = llvm.parse_assembly(compiled.inspect_llvm())
    module.get_function(compiled.native_name).name = f"wsearch_{function.__name__}"
    return module


def _optimise(module: Any) -> None:
    for each in (*module.functions, *module.global_variables):
        if not (each.is_declaration or each.name.startswith("wsearch_")):
            each.linkage = "internal"
    # Entry points are among these. Inlined, one might read a `Struct` before it has been filled.
    outlined = tuple(_symbol_prefix(function) for function in OUTLINED)
    for each in module.functions:
        if each.linkage == llvm.Linkage.internal:
            each.add_function_attribute(
                "noinline" if each.name.startswith(outlined) else "alwaysinline"
            )
    tuning = llvm.create_pipeline_tuning_options(2)
    tuning.loop_unrolling = tuning.loop_vectorization = tuning.slp_vectorization = False
    builder = llvm.create_pass_builder(target.machine(), tuning)
    passes = builder.getModulePassManager()
    passes.add_ipsccp_pass()  # Finds that no loop can raise, which leaves Numba's handlers unused.
    passes.add_simplify_cfg_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.add_strip_dead_prototype_pass()
    passes.run(module, builder)


def _symbol_prefix(function: Callable[..., Any]) -> str:
    """Numba names a function as C++ would: each part of its path, after that part's length."""
    parts = f"{function.__module__}.{function.__name__}".split(".")
    return "_ZN" + "".join(f"{len(part)}{part}" for part in parts)


def _numba_type(hint: Any) -> Any:
    """An array has one dimension, unless it is `Annotated` with their number, and a dtype."""
    if hint in (int, float, bool):
        return types.float64 if hint is float else types.int64
    if hint is None:
        return types.none
    if hint is np.float32:
        return types.float32
    if hasattr(hint, "_fields"):
        base = next(each for each in hint.__mro__ if "_fields" in vars(each))
        fields = typing.get_type_hints(base, include_extras=True)
        return Struct(base.__name__, {name: _numba_type(each) for name, each in fields.items()})
    array, n_dimensions, *dtype = (
        typing.get_args(hint) if typing.get_origin(hint) is Annotated else (hint, 1)
    )
    scalar, *_ = dtype or typing.get_args(typing.get_args(array)[-1]) or typing.get_args(array)
    return types.Array(numba.from_dtype(np.dtype(scalar)), n_dimensions, "C")


def _unpacked(context: Any, builder: Any, kind: Any, pointer: Any, checks: list[Any]) -> Any:
    """The Python object at `pointer` as a value of this type."""
    if isinstance(kind, Struct):
        fields = _unpacked(context, builder, kind.as_tuple, pointer, checks)
        return cgutils.alloca_once_value(builder, fields)
    if isinstance(kind, types.BaseTuple):
        items = (
            _python(builder, "PyTuple_GetItem", _POINTER, pointer, _WORD(at))
            for at in range(len(kind))
        )
        members = [
            _unpacked(context, builder, *pair, checks) for pair in zip(kind, items, strict=True)
        ]
        return context.make_tuple(builder, kind, members)
    if kind == types.none:
        return context.get_dummy_value()
    if kind == types.int64:
        return _python(builder, "PyLong_AsLongLong", _WORD, pointer)
    if isinstance(kind, types.Float):
        number = _python(builder, "PyFloat_AsDouble", ir.DoubleType(), pointer)
        return context.cast(builder, number, types.float64, kind)

    def field(start: Any, offset: int, field_type: Any) -> Any:
        return builder.load(cgutils.pointer_add(builder, start, offset, field_type.as_pointer()))

    dtype, described = numba.np.numpy_support.as_dtype(kind.dtype), field(pointer, _DTYPE, _POINTER)
    for found, wanted in (
        (field(pointer, _N_DIMENSIONS, _INT), kind.ndim),
        (builder.and_(field(pointer, _FLAGS, _INT), _INT(_C_CONTIGUOUS)), _C_CONTIGUOUS),
        (field(described, _KIND, _BYTE), ord(dtype.kind)),
        (field(described, _ITEM_SIZE, _WORD), dtype.itemsize),
    ):
        checks.append(builder.icmp_unsigned("==", found, found.type(wanted)))
    shape = [field(field(pointer, _SHAPE, _POINTER), 8 * at, _WORD) for at in range(kind.ndim)]
    strides = [_WORD(dtype.itemsize)]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    data = builder.bitcast(field(pointer, _DATA, _POINTER), array.data.type)
    populate_array(array, data, shape, strides, _WORD(dtype.itemsize), meminfo=None)
    return array._getvalue()


def _python(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    """Call a function of Python's stable C interface, which the loader provides."""
    kind = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, f"wsearch_{name}"), arguments
    )


_release_gil = types.ExternalFunction("wsearch_PyEval_SaveThread", types.voidptr())
_take_gil = types.ExternalFunction("wsearch_PyEval_RestoreThread", types.void(types.voidptr))
