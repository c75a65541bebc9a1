"""Floors: lower bounds on D^2 to the rows of a leaf, from the screen and the direct axes."""

from typing import Any

import numpy as np
from llvmlite import ir

from wsearch.engines.axis_costs import code_cost, nearest_in_range, number_cost
from wsearch.engines.compiled import lanes
from wsearch.engines.compiled.jit import inline, outline, signed
from wsearch.engines.compiled.rule_checks import masked_rows
from wsearch.engines.compiled.simd import (
    Vector,
    any_at_most,
    as_floats,
    full_leaf,
    load_leaf,
    store,
)
from wsearch.engines.layout import Bounds, Leaves, Shortlists
from wsearch.engines.native.target import HAS_AVX2, HAS_AVX512
from wsearch.engines.screen import BLOCK_PAIRS, TEAM, Screen, Tile


@lanes.operation(lambda pairs, twice: pairs)
def _dot_pairs(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Each lane's two unsigned bytes times two signed ones, which an int32 holds twice."""
    n_lanes, kind = arguments[0].type.count, signature.args[1]
    query = lanes.spread(context, builder, arguments[1], kind, lanes.Lanes(kind, n_lanes // 2))
    as_bytes, sums = ir.VectorType(ir.IntType(8), 2 * n_lanes), arguments[0].type
    rows, query = builder.bitcast(arguments[0], as_bytes), builder.bitcast(query, as_bytes)
    if not HAS_AVX2:
        wide = ir.VectorType(sums.element, 2 * n_lanes)
        products = builder.mul(builder.zext(rows, wide), builder.sext(query, wide))
        return builder.add(
            *(lanes.pick(builder, products, range(at, 2 * n_lanes, 2)) for at in (0, 1))
        )
    name = "x86.avx512.pmaddubs.w.512" if HAS_AVX512 else "x86.avx2.pmadd.ub.sw"
    register = ir.VectorType(sums.element, n_lanes // 2)  # A leaf's pairs fill two.
    halves = (
        lanes.call(
            builder, name, register, *(lanes.pick(builder, side, half) for side in (rows, query))
        )
        for half in (range(n_lanes), range(n_lanes, 2 * n_lanes))
    )
    return builder.shuffle_vector(
        *halves, ir.VectorType(lanes.INT32, n_lanes)(list(range(n_lanes)))
    )


@outline
def sift(screen: Screen, tile: Tile, team: int, first: int, n_leaves: int) -> None:
    """For each query of a team, keep the leaves of a stretch that have a floor within its limit."""
    for leaf in range(max(first, 0), first + n_leaves):
        _multiply(screen, tile, np.uint64(team), leaf)
        steps, terms = load_leaf(screen.terms, (leaf, 0, 0)), load_leaf(screen.terms, (leaf, 1, 0))
        for member in range(TEAM):
            state = tile.states[np.uint64(team * TEAM + member)]
            sums = as_floats(load_leaf(tile.products, (member, 0))) * steps * state.factor + terms
            if any_at_most(sums, state.highest_sum):
                store(tile.floors, (member, state.n_kept, 0), (sums + state.term) * state.weight)
                tile.kept[member, np.uint64(state.n_kept)] = leaf
                state.n_kept += 1


@inline
def _multiply(screen: Screen, tile: Tile, team: Any, leaf: int) -> None:
    """Fill `tile.products`. A block's sum may wrap round on the way, but it ends within range."""
    n_pairs = screen.pairs.shape[1]
    for block in range(tile.offsets.shape[1]):
        starts = tile.offsets[team, block]
        sums = (
            full_leaf(starts[0]),
            full_leaf(starts[1]),
            full_leaf(starts[2]),
            full_leaf(starts[3]),
            full_leaf(starts[4]),
        )
        for pair in range(block * BLOCK_PAIRS, min((block + 1) * BLOCK_PAIRS, n_pairs), 2):
            sums = _add_pair(sums, screen, tile, team, leaf, pair)
            sums = _add_pair(sums, screen, tile, team, leaf, pair + 1)
        _add_block(tile, block, signed(0), sums[0])
        _add_block(tile, block, signed(1), sums[1])
        _add_block(tile, block, signed(2), sums[2])
        _add_block(tile, block, signed(3), sums[3])
        _add_block(tile, block, signed(4), sums[4])


@inline
def _add_pair(sums: Any, screen: Screen, tile: Tile, team: Any, leaf: int, pair: int) -> Any:
    """Written out for each member of the team, so that the sums stay in registers."""
    rows, queries = load_leaf(screen.pairs, (leaf, pair, 0)), tile.queries[team, np.uint64(pair)]
    return (
        sums[0] + _dot_pairs(rows, queries[0]),
        sums[1] + _dot_pairs(rows, queries[1]),
        sums[2] + _dot_pairs(rows, queries[2]),
        sums[3] + _dot_pairs(rows, queries[3]),
        sums[4] + _dot_pairs(rows, queries[4]),
    )


@inline
def _add_block(tile: Tile, block: int, member: int, sums: Vector) -> None:
    if tile.shift:
        sums = sums >> tile.shift
        if block:
            sums = sums + load_leaf(tile.products, (member, 0))
    store(tile.products, (member, 0), sums)


@inline
def with_direct_axes(
    floors: Vector,
    screen: Screen,
    leaves: Leaves,
    leaf: int,
    lists: Shortlists,
    slot: int,
    bounds: Bounds | None,
) -> Vector:
    """The scan's leaves hold only these axes, and the keys."""
    own = np.uint64(slot)
    for at in range(len(screen.direct)):
        rows, axis = load_leaf(leaves.coordinates, (leaf, at, 0)), np.uint64(screen.direct[at])
        query, weight = lists.queries[own, axis], lists.weights[own, axis]
        if screen.direct[at] >= leaves.n_numbers:
            floors = floors + code_cost(rows - query, weight)
        elif bounds is None:
            floors = floors + number_cost(rows - query, weight)
        else:
            asked = nearest_in_range(rows, query, bounds.slot_highs[own, axis])
            floors = floors + number_cost(rows - asked, weight)
    if bounds is not None:
        return masked_rows(floors, leaves, leaf, bounds, lists.states[slot].query)
    return floors
