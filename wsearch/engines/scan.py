"""The `scan` engine: every row against every query, for tables too wide for a tree to prune."""

import threading

import numpy as np

from wsearch.engines.layout import Bounds, shortlists, variant
from wsearch.engines.native.loader import loop
from wsearch.engines.native.target import LEAF_ROWS, WIDTH
from wsearch.engines.points import Batch, Neighbours, Points
from wsearch.engines.scan_layouts import Layouts
from wsearch.engines.screen import TEAM, Screen, Tile
from wsearch.engines.threads import run_in_chunks
from wsearch.engines.timing import scan_query_seconds

_TILE = 100 * TEAM  # Queries that pass over the table together
_TILE_CANDIDATES = 1 << 16  # With a large k a tile is smaller, so that its lists stay in the cache.
_LONGEST_TILE_SECONDS = 0.5  # Ctrl-C waits for a tile.


class Scan:
    def __init__(self, points: Points) -> None:
        self.points, self._layouts, self._kept = points, Layouts(points), threading.local()

    def search(self, batch: Batch, k: int, threads: int) -> Neighbours:
        found, bounds = Neighbours.allocate(batch.size, k), Bounds.of(self.points, batch)
        start = loop(f"scan_start{variant(bounds)}", "start_tile")
        scan, n_axes = loop(f"scan_search{variant(bounds)}", "scan"), self.points.n_axes
        screen, leaves, _ = self._layouts.for_batch(batch, bounds, threads)
        each = scan_query_seconds(self.points, batch, k)
        most = min(_TILE, _TILE_CANDIDATES // k + 1, int(_LONGEST_TILE_SECONDS / each) + TEAM)
        n_tiles = -(-batch.size // (most * threads)) * threads
        n_slots = -(-batch.size // (n_tiles * TEAM)) * TEAM

        def work(chunk: slice) -> None:
            # The spare slots let the last query be read in whole vectors.
            lists = shortlists(n_slots + WIDTH // n_axes + 1, n_axes, k)
            # The rows that a query picks are offered to its shortlist as a leaf of their own.
            picking = leaves._replace(positions=np.zeros((1, LEAF_ROWS), np.int32))
            tile, own_bounds = self._tile(screen, n_slots), bounds and bounds.for_thread(lists)
            for begin in range(chunk.start, chunk.stop, n_slots):
                end = min(begin + n_slots, chunk.stop)
                start(leaves, screen, batch, begin, end, lists, tile, own_bounds)
                scan(picking, screen, batch, end - begin, lists, tile, found, own_bounds)

        run_in_chunks(work, batch.size, seconds_each=each, threads=threads, multiple_of=n_slots)
        return found

    def _tile(self, screen: Screen, n_slots: int) -> Tile:
        """This thread's. It is kept, as allocating costs as much as a small search."""
        kept = self._kept
        if getattr(kept, "screen", None) is not screen or len(kept.tile.states) < n_slots:
            kept.screen, kept.tile = screen, Tile.allocate(screen, n_slots)
        tile: Tile = kept.tile
        return tile
