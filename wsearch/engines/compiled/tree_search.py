"""Search a bounding-box tree depth first, with the nearest child next.

One query alone would keep the processor waiting, for memory and for branches that it cannot
predict. So a tile of queries walk in step. In each round every query takes one step, which sorts
them into those at a node, at a leaf and at their end. Each kind of work is then one short loop
over a set of slots, whose turns are independent. A query that ends hands its slot to the next.
"""

import numpy as np

from wsearch.common.arrays import Ints
from wsearch.engines.compiled.bit_sets import count_bits, set_bits
from wsearch.engines.compiled.boxes import CHILD_BITS, CLOSED, child_keys
from wsearch.engines.compiled.exact import fetch_ahead, measure
from wsearch.engines.compiled.jit import entry_point, inline, outline, signed
from wsearch.engines.compiled.leaves import leaf_sq_distances, prefetch_leaf
from wsearch.engines.compiled.quick_limit import (
    clear_least,
    follow_least,
    has_quick_limit,
    update_least,
)
from wsearch.engines.compiled.shortlist import (
    drop_beyond_limit,
    finish,
    offer,
    take_query,
    take_weights,
)
from wsearch.engines.compiled.simd import (
    any_at_most,
    load,
    load_leaf,
    lowest,
    prefetch,
    store,
    where,
)
from wsearch.engines.layout import Bounds, Leaves, Nodes, Queries, Shortlists, Walks
from wsearch.engines.points import Neighbours

_AHEAD = 8  # Queries are fetched this many starts before their own.
_NEAR_CELLS = 1 << 16  # Leaves with no more coordinates than this stay in the L2 cache.


@entry_point
def search(
    nodes: Nodes,
    leaves: Leaves,
    batch: Queries,
    order: Ints,
    lists: Shortlists,
    walks: Walks,
    found: Neighbours,
    bounds: Bounds | None,
) -> int:
    """Answer the queries in `order`. Returns how many leaves they visited."""
    n_started = n_visited = at_nodes = walking = signed(0)
    ended, is_far = (1 << len(lists.states)) - 1, leaves.coordinates.size > _NEAR_CELLS
    while True:
        started = _start(ended, leaves, batch, order, n_started, lists, walks, bounds)
        n_started, walking = n_started + count_bits(started), walking & ~ended | started
        if not walking:
            return n_visited
        if at_nodes | started:
            _open_nodes(at_nodes | started, nodes, leaves, lists, walks, bounds)
        at_nodes, at_leaves, ended = _step(walking, lists, walks)
        for slot in set_bits(ended):
            drop_beyond_limit(lists, slot)
        if is_far:
            for slot in set_bits(at_leaves):
                prefetch_leaf(leaves, ~walks[slot].child)
            if len(order) == 1:
                _fetch_next_leaf(leaves, walks)
            for slot in set_bits(ended):
                fetch_ahead(lists, slot, leaves, found)
        if at_leaves:
            hits = _open_leaves(at_leaves, leaves, lists, walks, bounds)
            _offer_leaves(hits, leaves, batch, lists, walks, bounds)
        n_visited += count_bits(at_leaves)
        for slot in set_bits(ended):
            measure(lists, slot, leaves, batch, bounds)
        for slot in set_bits(ended):
            finish(lists, slot, found, bounds)


@entry_point
def prefix_with_leaf(
    nodes: Nodes,
    leaves: Leaves,
    batch: Queries,
    keys: Ints,
    lists: Shortlists,
    walks: Walks,
    bounds: Bounds | None,
) -> int:
    """Put each query's nearest leaf in the high half of its key, which is its number."""
    every_slot, first = (1 << len(lists.states)) - 1, signed(0)
    while first < len(keys):
        at_nodes = _start(every_slot, leaves, batch, keys, first, lists, walks, bounds)
        while at_nodes:
            _open_nodes(at_nodes, nodes, leaves, lists, walks, bounds)
            at_nodes, at_leaves, _ = _step(at_nodes, lists, walks)
            for slot in set_bits(at_leaves):
                keys[first + signed(slot)] |= ~walks[slot].child << 32
        first += len(lists.states)
    return 0


@outline
def _start(
    slots: int,
    leaves: Leaves,
    batch: Queries,
    order: Ints,
    at: int,
    lists: Shortlists,
    walks: Walks,
    bounds: Bounds | None,
) -> int:
    """Give these slots to the queries from `order[at]` on. Returns the slots that got one."""
    started = signed(0)
    for slot in set_bits(slots):
        if at == len(order):
            break
        if at < len(lists.states) or len(batch.weights) > 1:
            take_weights(lists, slot, leaves, batch, order[at])
        take_query(lists, slot, leaves, batch, order[at], bounds)
        walk = walks[slot]
        walk.depth = walk.child = 0
        if has_quick_limit(lists, bounds):
            clear_least(walk, lists, slot)
        coming = order[min(at + _AHEAD, len(order) - 1)]
        prefetch(batch.queries, (coming, 0))
        prefetch(batch.queries, (coming, batch.queries.shape[1] - 1))
        prefetch(batch.weights, (min(coming, len(batch.weights) - 1), 0))
        at, started = at + 1, started | 1 << signed(slot)
    return started


@outline
def _open_nodes(
    slots: int, nodes: Nodes, leaves: Leaves, lists: Shortlists, walks: Walks, bounds: Bounds | None
) -> None:
    for slot in set_bits(slots):
        walk = walks[slot]
        node, depth = walk.child, walk.depth + np.uint64(1)
        store(
            walk.path, (depth, 0, 0), child_keys(nodes, node, leaves.n_numbers, lists, slot, bounds)
        )
        store(walk.path, (depth, 1, 0), load(nodes.children, (node, 0)))
        walk.depth = depth


@outline
def _step(slots: int, lists: Shortlists, walks: Walks) -> tuple[int, int, int]:
    """Each query takes its nearest open child, or goes up a level if that is beyond its limit.

    Returns the slots that are now at a node, at a leaf, and at their end.
    """
    near = at_leaves = ended = signed(0)
    for slot in set_bits(slots):
        walk, limit = walks[slot], np.float32(lists.states[slot].limit).view(np.int32)
        depth = walk.depth
        nearest = lowest(load(walk.path, (depth, 0, 0)))
        is_near = signed(nearest <= limit | CHILD_BITS)
        child = walk.child = walk.path[depth, 1, nearest & CHILD_BITS]
        walk.path[depth, 0, nearest & CHILD_BITS] = CLOSED
        depth = walk.depth = np.uint64(signed(depth) + is_near - 1)
        near |= is_near << signed(slot)
        at_leaves |= signed(child < 0) << signed(slot)
        ended |= signed(depth == 0) << signed(slot)
    return near & ~at_leaves, near & at_leaves, ended


@inline
def _fetch_next_leaf(leaves: Leaves, walks: Walks) -> None:
    """For a lone query, which has no others to overlap its waits with."""
    walk = walks[0]
    following = walk.path[walk.depth, 1, lowest(load(walk.path, (walk.depth, 0, 0))) & CHILD_BITS]
    if following < 0:
        prefetch_leaf(leaves, ~signed(following))


@outline
def _open_leaves(
    slots: int, leaves: Leaves, lists: Shortlists, walks: Walks, bounds: Bounds | None
) -> int:
    """Returns the slots whose leaf has a row within the limit."""
    hits = signed(0)
    for slot in set_bits(slots):
        walk = walks[slot]
        sq_distances = leaf_sq_distances(leaves, ~walk.child, lists, slot, bounds)
        store(walk.sq_distances, (0,), sq_distances)
        hits |= signed(any_at_most(sq_distances, lists.states[slot].limit)) << signed(slot)
    return hits


@outline
def _offer_leaves(
    slots: int,
    leaves: Leaves,
    batch: Queries,
    lists: Shortlists,
    walks: Walks,
    bounds: Bounds | None,
) -> None:
    if has_quick_limit(lists, bounds):
        for slot in set_bits(slots):
            walk = walks[slot]
            is_row = load_leaf(leaves.positions, (~walk.child, 0)) >= 0
            update_least(walk, lists.k, where(is_row, load_leaf(walk.sq_distances, (0,)), np.inf))
        for slot in set_bits(slots):
            follow_least(walks[slot], lists, slot)
    for slot in set_bits(slots):
        walk = walks[slot]
        offer(lists, slot, leaves, ~walk.child, load_leaf(walk.sq_distances, (0,)), batch, bounds)
