"""What comes before a scan: rounding the rows, and giving each query of a tile its slot."""

from typing import Annotated

from wsearch.common.arrays import Floats32
from wsearch.engines.compiled.jit import entry_point, inline
from wsearch.engines.compiled.rounding import round_query, round_row, screen_weight
from wsearch.engines.compiled.shortlist import take_query, take_weights
from wsearch.engines.compiled.simd import (
    load,
    store,
)
from wsearch.engines.layout import Bounds, Leaves, Queries, Shortlists
from wsearch.engines.native.target import LEAF_ROWS, WIDTH
from wsearch.engines.screen import Screen, Tile


@entry_point
def round_rows(screen: Screen, tile: Tile, first: int, rows: Annotated[Floats32, 2]) -> int:
    """`rows` fills whole leaves, from leaf `first` on."""
    for at in range(len(rows)):
        round_row(screen, tile, rows[at], first + at // LEAF_ROWS, at % LEAF_ROWS)
    return 0


@entry_point
def start_tile(
    leaves: Leaves,
    screen: Screen,
    batch: Queries,
    begin: int,
    end: int,
    lists: Shortlists,
    tile: Tile,
    bounds: Bounds | None,
) -> int:
    for slot in range(end - begin):
        if slot == 0 or len(batch.weights) > 1:
            take_weights(lists, slot, leaves, batch, begin + slot)
            tile.states[slot].weight = screen_weight(screen, lists, slot)
        else:
            _copy_first_weights(lists, tile, slot)
        take_query(lists, slot, leaves, batch, begin + slot, bounds)
        round_query(screen, tile, lists, slot)
    return 0


@inline
def _copy_first_weights(lists: Shortlists, tile: Tile, slot: int) -> None:
    for at in range(0, lists.weights.shape[1], WIDTH):  # It may run on into the next slots.
        store(lists.weights, (slot, at), load(lists.weights, (0, at)))
    lists.states[slot].gain, tile.states[slot].weight = lists.states[0].gain, tile.states[0].weight
