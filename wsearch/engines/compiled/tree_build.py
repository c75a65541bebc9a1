"""Build a bounding-box tree with 16 children a node.

A node's rows are one stretch of a working copy of the table. The node halves its largest part
until it has 16 parts, or all are small enough for the level below. Levels are sized from the
leaves up, so that the many low nodes are full and the root is not. Each cut is one step of
2-means from the mean of an axis, which on skewed or clustered tables prunes far better than the
median.
"""

from typing import Annotated, Any

import numpy as np

from wsearch.common.arrays import Floats32, Ints32
from wsearch.engines.compiled.jit import entry_point, inline, signed
from wsearch.engines.compiled.shortlist import first_bits
from wsearch.engines.compiled.simd import (
    bits,
    count,
    full,
    greater,
    highest,
    load,
    load_leaf,
    lowest,
    store,
    store_chosen,
    total,
    where,
)
from wsearch.engines.layout import Nodes, Unsorted
from wsearch.engines.native.target import LEAF_ROWS, WIDTH

_SAMPLED_VECTORS = 16  # A cut is chosen from this many runs of 16 rows.
_FAN_OUT = 13  # Parts fall short of their bound, so this gives a node up to 16 children.
_ROW_NUMBERS = np.arange(LEAF_ROWS, dtype=np.int32)


@entry_point
def split_nodes(work: Unsorted, parts: Annotated[Ints32, 3], at_mean: bool) -> int:
    """Cut each node's first part, `parts[node, 0] = (start, end)`, into up to 16."""
    for node in range(len(parts)):
        small_enough = LEAF_ROWS
        while small_enough * _FAN_OUT < parts[node, 0, 1] - parts[node, 0, 0]:
            small_enough *= _FAN_OUT
        for n_parts in range(1, WIDTH):
            largest, size = 0, 0
            for part in range(n_parts):
                if parts[node, part, 1] - parts[node, part, 0] > size:
                    largest, size = part, parts[node, part, 1] - parts[node, part, 0]
            if size <= small_enough:
                break
            start = signed(parts[node, largest, 0])
            end = middle = start + size
            if at_mean:
                axis, mean = _best_cut(work, start, end)
                middle = _partition(work, start, end, axis, mean)
            if not start < middle < end:
                middle = start + size // 2
            parts[node, largest, 1] = parts[node, n_parts, 0] = middle
            parts[node, n_parts, 1] = end
    return 0


@inline
def _best_cut(work: Unsorted, start: int, end: int) -> tuple[int, Any]:
    """The axis whose two sides of the mean lie furthest apart, in a sample, and where to cut."""
    n_vectors = min((end - start) // WIDTH, _SAMPLED_VECTORS)
    step = (end - start - WIDTH) // (n_vectors - 1)
    n_rows = n_vectors * WIDTH
    best, greatest, cut = 0, -1.0, 0.0
    for axis in range(len(work.weights)):
        origin = work.columns[axis, start]
        sums = excesses = full(np.float32(0))
        for vector in range(n_vectors):
            sums = sums + (load(work.columns, (axis, start + vector * step)) - origin)
        mean, n_above = np.float32(origin + total(sums) / n_rows), 0
        for vector in range(n_vectors):
            offsets = load(work.columns, (axis, start + vector * step)) - mean
            excesses, n_above = (
                excesses + greater(offsets, 0),
                n_above + count(full(np.float32(0)) < offsets),
            )
        above, below = total(excesses) / max(n_above, 1), total(excesses) / max(n_rows - n_above, 1)
        explained = above * below  # The variance between the two sides
        if work.n_numbers <= axis < work.n_axes:
            explained = min(explained, 0.25)  # However far apart two codes are, they count as 1.
        if explained * work.weights[axis] > greatest:
            best, greatest, cut = axis, explained * work.weights[axis], mean + (above - below) * 0.5
    return best, np.float32(cut)


@inline
def _partition(work: Unsorted, start: int, end: int, axis: int, cut: Any) -> int:
    """Move the rows up to `cut` on `axis` ahead of the others. Returns where the others begin."""
    columns, spare, n_columns = work.columns, work.spare, len(work.columns)
    middle = start
    for turn in range(1, n_columns + 1):
        column = (axis + turn) % n_columns  # The axis itself moves last: it steers the others.
        beyond = load(columns, (column, end))  # Whole-vector stores spill over the end.
        middle, n_high = start, 0
        for at in range(start, end, WIDTH):
            inside = first_bits(end - at)
            steering, values = load(columns, (axis, at)), load(columns, (column, at))
            low = bits(steering <= cut) & inside
            high = inside ^ low
            middle += store_chosen(columns, (column, middle), (values, low))
            n_high += store_chosen(spare, (n_high,), (values, high))
        for at in range(0, n_high, WIDTH):
            store(columns, (column, middle + at), load(spare, (at,)))
        store(columns, (column, end), beyond)
    return middle


@entry_point
def fill(
    nodes: Nodes,
    parts: Annotated[Ints32, 3],
    columns: Annotated[Floats32, 2],
    positions: Ints32,
    coordinates: Annotated[Floats32, 3],
    leaf_positions: Annotated[Ints32, 2],
) -> int:
    """Copy the rows into their leaves, and fit the boxes from the bottom up."""
    boxes = nodes.boxes
    for node in range(len(parts) - 1, -1, -1):
        for part in range(WIDTH):
            child, start = nodes.children[node, part], parts[node, part, 0]
            inside = load_leaf(_ROW_NUMBERS, (0,)) < parts[node, part, 1] - start
            if child < 0:
                store(
                    leaf_positions, (~child, 0), where(inside, load_leaf(positions, (start,)), -1)
                )
            for axis in range(boxes.shape[1]):
                # Padding repeats a real row or box, which leaves the box around it tight.
                low, high = boxes[node, axis, 0, 0], boxes[node, axis, 1, 0]
                if child < 0:
                    rows = where(inside, load_leaf(columns, (axis, start)), columns[axis, start])
                    store(coordinates, (~child, axis, 0), rows)
                    low, high = lowest(rows), highest(rows)
                elif child > 0:
                    low = lowest(load(boxes, (child, axis, 0, 0)))
                    high = highest(load(boxes, (child, axis, 1, 0)))
                boxes[node, axis, 0, part] = low
                boxes[node, axis, 1, part] = high
    return 0
