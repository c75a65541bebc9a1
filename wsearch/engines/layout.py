"""The memory that Python prepares and the compiled loops work on.

The tree and the scan both search rows in leaves of 32 (64 with AVX-512):

    coordinates[leaf]   axis 0 | row 0  row 1  ...  row 31 |     float32, centred and scaled
                        axis 1 | row 0  row 1  ...  row 31 |
                        ... and after the axes, the ranks of any keys
    positions[leaf]            | row 0  row 1  ...  row 31 |     -1 pads a leaf that is not full

Weights are not baked in, so the same leaves serve any weights.
"""

import math
import threading
from typing import Annotated, Any, NamedTuple

import numpy as np

from wsearch.common.arrays import Floats, Floats32, Ints32
from wsearch.common.vectors import Vectors
from wsearch.engines.native.loader import WITH_RULES
from wsearch.engines.native.target import LEAF_ROWS, WIDTH
from wsearch.engines.points import Batch, Points
from wsearch.engines.rules import Rules

_TREE_TILE = 32  # Queries that are searched together
_LISTED_ROWS = 2048  # Over all of those, so that their shortlists stay in the cache
DEEPEST_MEAN_CUT = 24  # Below this level cuts are even, so no table can make the tree deeper...
_MAX_DEPTH = DEEPEST_MEAN_CUT + 8  # ...than this, as 13^8 leaves are more than an index holds.
GAUSSIAN_BLOCK = 512  # Rows that all queries pass over while they are in the L1 cache
_CACHE_LINE = 64
_STATE = np.dtype(
    [
        ("query", np.int64),  # Its place in the batch
        ("size", np.int64),
        ("tighten_at", np.int64),  # The size at which to lower the limit again
        ("slack", np.float64),
        ("gain", np.float64),  # Float32 weights over true weights
        ("limit", np.float32),
    ],
    align=True,
)
_NO_VECTORS = Vectors(
    0, np.empty((0, 0), np.float32), np.empty(0, np.int64), np.empty(0), np.empty(0)
)
_WALK = np.dtype(
    [
        ("least", np.int16, WIDTH),  # This and `margin` are for `quick_limit`.
        ("margin", np.float32),
        ("depth", np.uint64),  # The root is at 1.
        ("child", np.int64),  # The one that the query has just taken
        ("padding", np.int64),  # What follows starts on a cache line.
        ("sq_distances", np.float32, LEAF_ROWS),  # To the rows of that child, if it is a leaf
        ("path", np.int32, (_MAX_DEPTH + 1, 2, WIDTH)),  # At each depth: keys, and their children
    ],
    align=True,
)
_kept = threading.local()


def aligned(*shape: int) -> Floats32:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    memory = np.zeros(size + _CACHE_LINE, np.float32)
    start = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[start : start + size].reshape(shape)


class Queries(NamedTuple):
    """The first two fields of a `Batch`, which are all that the loops read of one."""

    queries: Annotated[Floats, 2]
    weights: Annotated[Floats, 2]


class Leaves(NamedTuple):
    """The leaves, and the fields of `Points` that compiled code needs."""

    coordinates: Annotated[Floats32, 3]
    positions: Annotated[Ints32, 2]
    extent: float  # The largest absolute coordinate
    values: Annotated[Floats, 2]  # `Points.narrow`
    vectors: Vectors
    inverse_scales: Floats
    caps: Floats
    centre: Floats
    n_numbers: int

    @classmethod
    def of(cls, points: Points, coordinates: Floats32, positions: Ints32, ends: Floats32) -> Leaves:
        """`ends` holds the least and the greatest coordinate, and perhaps others."""
        extent, axes = float(max(ends.max(), -ends.min())), points.axes
        vectors = points.vectors or _NO_VECTORS
        exact = points.narrow, vectors, axes.inverse_scales, axes.caps, points.centre
        return cls(coordinates, positions, extent, *exact, axes.n_numbers)


def allocate_leaves(n_leaves: int, n_axes: int) -> tuple[Floats32, Ints32]:
    return aligned(n_leaves, n_axes, LEAF_ROWS), aligned(n_leaves, LEAF_ROWS).view(np.int32)


class Nodes(NamedTuple):
    """A bounding-box tree with 16 children a node.

    children[node]   | child 0 ... child 15 |   > 0: a node;  < 0: leaf ~child;  0: none
    boxes[node]      axis 0 | 16 lows | 16 highs |  axis 1 | 16 lows | 16 highs | ...
    """

    children: Annotated[Ints32, 2]
    boxes: Annotated[Floats32, 4]


class Unsorted(NamedTuple):
    """The working copy of the rows that building a tree sorts."""

    columns: Annotated[Floats32, 2]  # (n_axes + 1, padded rows); the last holds the positions' bits
    spare: Floats32  # One more such row
    weights: Floats  # For the axes, and then for the keys
    n_numbers: int
    n_axes: int


class Shortlists(NamedTuple):
    """The candidates of a tile of queries. Each query has a slot."""

    k: int
    states: Annotated[Any, 1, _STATE]  # (n_slots,)
    queries: Annotated[Floats32, 2]  # (n_slots, n_axes), on the leaves' scale
    weights: Annotated[Floats32, 2]  # (n_slots, n_axes), the largest being 1
    sq_distances: Annotated[Floats32, 2]  # (n_slots, capacity)
    positions: Annotated[Ints32, 2]  # (n_slots, capacity)
    distances: Annotated[Floats, 2]  # (n_slots, capacity), from `measure`
    ranked_distances: Annotated[Floats, 2]  # (2, capacity), from `sort`
    ranked_positions: Annotated[Ints32, 2]  # (4, capacity)


def shortlists(n_slots: int, n_axes: int, k: int) -> Shortlists:
    """Working memory for this thread. It is kept, as allocating costs more than one search."""
    if getattr(_kept, "shape", None) != (n_slots, n_axes, k):
        capacity = 2 * k + 4 * LEAF_ROWS
        _kept.lists = Shortlists(
            k,
            np.empty(n_slots, _STATE),
            np.zeros((n_slots, n_axes), np.float32),
            np.zeros((n_slots, n_axes), np.float32),
            np.empty((n_slots, capacity), np.float32),
            np.empty((n_slots, capacity), np.int32),
            np.empty((n_slots, capacity)),
            np.empty((2, capacity)),
            np.empty((4, capacity), np.int32),
        )
        _kept.shape = n_slots, n_axes, k
    lists: Shortlists = _kept.lists
    return lists


Walks = Annotated[Any, 1, _WALK]  # Where in a tree the query in each slot has got to


def tree_memory(n_axes: int, k: int) -> tuple[Shortlists, Walks]:
    """Working memory for this thread, kept likewise."""
    kept = getattr(_kept, "for_tree", None)
    if not (kept and kept[0] == n_axes and kept[1] == k):
        n_slots = _TREE_TILE if k * _TREE_TILE <= _LISTED_ROWS else _LISTED_ROWS // k + 1
        walks = aligned(_TREE_TILE * _WALK.itemsize // 4).view(_WALK)
        kept = _kept.for_tree = n_axes, k, (shortlists(n_slots, n_axes, k), walks)
    memory: tuple[Shortlists, Walks] = kept[2]
    return memory


class Bounds(NamedTuple):
    """A batch's rules, ranges and radius. Loops that take None for it have none of that code."""

    ranks: Annotated[Floats32, 3]  # From `RankedKeys.bounds`
    circles: Annotated[Floats, 3]
    places: Annotated[Floats, 3]
    highs: Annotated[Floats, 2]
    has_ranges: bool
    radius: float
    groups: Ints32  # For each row, or empty unless only the nearest of each group counts
    # The rest is one thread's working memory.
    slot_highs: Annotated[Floats32, 2]  # As `Shortlists.queries`
    seated: Ints32  # A hash table of the groups on a shortlist, with -1 for a free seat
    taken: Ints32  # The seats in use
    seats: Ints32  # The seat of each listed row
    least: Annotated[Floats32, 2]  # Each group's least D^2: in the order of `taken`, and by seat

    @classmethod
    def of(cls, points: Points, batch: Batch) -> Bounds | None:
        """Without working memory, which `for_thread` adds."""
        if batch.is_plain:
            return None
        rules, keys = batch.rules or Rules.allowing_all(batch.size, 0), points.ranked_keys
        places = np.ascontiguousarray(points.keys.places) if points.keys else np.empty((0, 0, 3))
        highs = batch.queries if batch.highs is None else batch.highs
        shared = (
            keys.bounds(rules),
            rules.circles,
            places,
            highs,
            batch.highs is not None,
            batch.radius,
        )
        unset: Any = None
        return cls(*shared, keys.groups, unset, unset, unset, unset, unset)

    def for_thread(self, lists: Shortlists) -> Bounds:
        n_seats = 1 << (4 * lists.positions.shape[1]).bit_length() if len(self.groups) else 1
        seated, taken, seats = np.full((3, n_seats), -1, np.int32)
        return self._replace(
            slot_highs=np.empty_like(lists.queries),
            seated=seated,
            taken=taken,
            seats=seats,
            least=np.zeros((2, n_seats + WIDTH), np.float32),
        )


def variant(bounds: Bounds | None) -> str:
    """What ends the name of the module of loops that takes these."""
    return "" if bounds is None else WITH_RULES
