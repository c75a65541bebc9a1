"""Short vectors as values in compiled code.

`load` reads several lanes at once. Arithmetic and comparisons then work lane by lane, and a
scalar operand stands for itself in every lane. Nothing here checks bounds, so callers pad their
arrays.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from wsearch.engines.compiled import lanes
from wsearch.engines.compiled.lanes import INT32, INT64, Lanes, operation
from wsearch.engines.native.target import HAS_AVX2, HAS_AVX512, LEAF_ROWS, REGISTER, WIDTH

Vector = Any  # A value of type `Lanes`, which exists only inside compiled code.
FEW = REGISTER // 2  # Float64 lanes in a register
LANE_NUMBERS = np.arange(WIDTH, dtype=np.int32)


# Memory


def _loader(count: int) -> Any:
    @operation(lambda array, index: Lanes(array.dtype, count))
    def load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = context.get_value_type(signature.return_type).as_pointer()
        address = lanes.address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, pointer), align=4)

    return load


load = _loader(WIDTH)  # load(array, (i, j)) is array[i, j : j + WIDTH]
load_leaf = _loader(LEAF_ROWS)
load_few = _loader(FEW)


def _store_at(builder: Any, address: Any, vector: Any) -> None:
    builder.store(vector, builder.bitcast(address, vector.type.as_pointer()), align=4)


@operation(lambda array, index, vector: types.none)
def store(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """store(array, index, vector)"""
    _store_at(builder, lanes.address(context, builder, signature, arguments), arguments[2])


@operation(lambda array, index, chosen: types.int64)
def store_chosen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """store_chosen(array, index, (vector, bits)) stores the lanes whose bits are set, in order.

    Returns how many. Up to a whole vector of memory from `index` on is overwritten.
    """
    address, n_stored = lanes.address(context, builder, signature, arguments), INT64(0)
    whole, all_bits = cgutils.unpack_tuple(builder, arguments[2])
    for at in range(0, whole.type.count, REGISTER):
        vector = lanes.pick(builder, whole, range(at, at + REGISTER))
        chosen = builder.trunc(builder.lshr(all_bits, INT64(at)), ir.IntType(REGISTER))
        moved = _chosen_first(context, builder, vector, chosen)
        _store_at(builder, builder.gep(address, [n_stored]), moved)
        n_stored = builder.add(n_stored, builder.ctpop(builder.zext(chosen, INT64)))
    return n_stored


def _chosen_first(context: Any, builder: Any, vector: Any, chosen: Any) -> Any:
    if HAS_AVX512 or not HAS_AVX2:
        mask = builder.bitcast(chosen, ir.VectorType(ir.IntType(1), REGISTER))
        name = f"experimental.vector.compress.{lanes.suffix(vector)}"
        return lanes.call(builder, name, vector.type, vector, mask, vector.type(ir.Undefined))
    # For AVX2, LLVM would move one lane at a time. Look up the permutation instead.
    left_out = np.arange(256)[:, None] & 1 << np.arange(8) == 0
    orders = np.argsort(left_out, kind="stable").astype(np.int32).tobytes()
    kind, table = ir.VectorType(INT32, 8), context.insert_const_bytes(builder.module, orders, "all")
    place = builder.gep(builder.bitcast(table, kind.as_pointer()), [builder.zext(chosen, INT64)])
    order = builder.load(place, align=1)
    return lanes.call(builder, "x86.avx2.permd", kind, builder.bitcast(vector, kind), order)


@operation(lambda array, rows, *column: Lanes(array.dtype, rows.count))
def gather(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """gather(array, rows, column) is array[rows, column]. A flat array takes no column."""
    array_type, (_, rows, column) = signature.args[0], arguments
    array = context.make_array(array_type)(context, builder, arguments[0])
    vector = context.get_value_type(signature.return_type)(ir.Undefined)
    for lane in map(INT32, range(rows.type.count)):
        row = builder.zext(builder.extract_element(rows, lane), INT64)
        index = [row, column][: array_type.ndim]
        address = cgutils.get_item_pointer(context, builder, array_type, array, index)
        vector = builder.insert_element(vector, builder.load(address), lane)
    return vector


@operation(lambda array, index: types.none)
def prefetch(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    """Start fetching `array[index]` into the cache. The index may lie outside the array."""
    address = lanes.address(context, builder, signature, arguments)
    address = builder.bitcast(address, cgutils.voidptr_t)
    lanes.call(builder, "prefetch.p0", ir.VoidType(), address, INT32(0), INT32(3), INT32(1))


# Lane by lane


def _filler(count: int) -> Any:
    @operation(lambda scalar: Lanes(types.unliteral(scalar), count))
    def full(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = signature.args[0]
        return lanes.spread(context, builder, arguments[0], kind, signature.return_type)

    return full


full = _filler(WIDTH)  # full(x) has x in every lane
full_leaf = _filler(LEAF_ROWS)
full_few = _filler(FEW)


def lesser(left: Vector, right: Any) -> Vector:
    """The smaller of the two in each lane."""


def greater(left: Vector, right: Any) -> Vector:
    """The larger of the two in each lane."""


lanes.define_unary(abs, "fabs")
lanes.define_unary(np.sqrt, "sqrt")
lanes.define_binary(np.minimum, lanes.choice("<"))
lanes.define_binary(np.maximum, lanes.choice(">"))
lanes.define_binary(lesser, lanes.choice("<"))
lanes.define_binary(greater, lanes.choice(">"))
lanes.define_binary(operator.rshift, lanes.arithmetic("ashr"))
lanes.define_binary(operator.truediv, lanes.arithmetic("div"))
_COMPARISONS = {"lt": "<", "le": "<=", "eq": "==", "ne": "!=", "ge": ">=", "gt": ">"}
for _name in ("add", "sub", "mul", "and_", "or_"):
    lanes.define_binary(getattr(operator, _name), lanes.arithmetic(_name))
for _name, _symbol in _COMPARISONS.items():
    lanes.define_binary(getattr(operator, _name), lanes.comparison(_symbol), gives_mask=True)


@operation(lambda mask, chosen, otherwise: chosen)
def where(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """where(mask, vector, otherwise)"""
    mask, chosen, otherwise = arguments
    otherwise = lanes.spread(context, builder, otherwise, signature.args[2], signature.return_type)
    return builder.select(mask, chosen, otherwise)


@operation(lambda floats: Lanes(types.Integer(f"int{floats.dtype.bitwidth}"), floats.count))
def bit_patterns(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Floats read as integers. Floats that are not negative keep their order."""
    return builder.bitcast(arguments[0], context.get_value_type(signature.return_type))


def _converter(dtype: Any, instruction: str) -> Any:
    @operation(lambda vector: Lanes(dtype, vector.count))
    def convert(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = context.get_value_type(signature.return_type)
        return getattr(builder, instruction)(arguments[0], kind)

    return convert


as_floats = _converter(types.float32, "sitofp")  # From integers
as_singles = _converter(types.float32, "fptrunc")  # From float64
as_doubles = _converter(types.float64, "fpext")
as_int32 = _converter(types.int32, "trunc")
as_int64 = _converter(types.int64, "sext")  # Of a mask, -1 where it is true


# Across lanes


def _as_integer(builder: Any, mask: Any) -> Any:
    """A register at a time, since packing several into one takes AVX2 far longer."""
    whole, step = INT64(0), min(mask.type.count, REGISTER)
    for at in range(0, mask.type.count, step):
        part = builder.bitcast(lanes.pick(builder, mask, range(at, at + step)), ir.IntType(step))
        whole = builder.or_(whole, builder.shl(builder.zext(part, INT64), INT64(at)))
    return whole


@operation(lambda vector, lane: vector.dtype)
def in_lane(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """in_lane(vector, lane) is vector[lane]."""
    return builder.extract_element(*arguments[:2])


@operation(lambda mask: types.int64)
def bits(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A mask as an integer, with lane 0 in the lowest bit."""
    return _as_integer(builder, arguments[0])


@operation(lambda mask: types.int64)
def count(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """How many lanes of a mask are true."""
    return builder.ctpop(_as_integer(builder, arguments[0]))


@operation(lambda bits: types.int64)
def first_bit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The place of the lowest bit that is set."""
    return builder.cttz(arguments[0], cgutils.true_bit)


@operation(lambda floats, limit: types.boolean)
def any_at_most(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """any_at_most(floats, limit) is `lowest(floats) <= limit`, in fewer steps."""
    least = lanes.fold(builder, lanes.choice("<"), arguments[0], REGISTER)
    register = Lanes(signature.args[0].dtype, REGISTER)
    limit = lanes.spread(context, builder, arguments[1], signature.args[1], register)
    within = _as_integer(builder, builder.fcmp_ordered("<=", least, limit))
    return builder.icmp_unsigned("!=", within, INT64(0))


@operation(lambda floats: Lanes(types.int16, WIDTH))
def rough_minima(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The least of every 16th lane, cut to its first 16 bits. No float may be negative."""
    least = lanes.fold(builder, lanes.choice("<"), arguments[0], WIDTH)
    kind = ir.VectorType(INT32, WIDTH)
    halves = builder.lshr(builder.bitcast(least, kind), kind(16))
    return builder.trunc(halves, context.get_value_type(signature.return_type))


def _reduction(emit: lanes.Emitter) -> Any:
    @operation(lambda vector: vector.dtype)
    def reduce(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(lanes.fold(builder, emit, arguments[0], 1), INT32(0))

    return reduce


lowest = _reduction(lanes.choice("<"))
highest = _reduction(lanes.choice(">"))
total = _reduction(lanes.arithmetic("add"))
