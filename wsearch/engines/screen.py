"""The scan's screen: rows rounded to one byte an axis, which give a quick lower bound on D^2.

A processor multiplies bytes four times as fast as float32. The screen covers the number axes whose
weights keep their proportions throughout a batch. The other axes are *direct*: the scan works out
their cost in float32.

    pairs[leaf, pair]       | row 0: two axes | row 1: the same two | ...      an int16 each
    queries[team, pair]     | query 0: two axes, twice | query 1: ... | ...    an int32 each

`compiled.rounding` fills both, and has the proof of the bound.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from wsearch.common.arrays import Bools, Floats, Floats32, Ints, Ints32
from wsearch.engines.layout import aligned
from wsearch.engines.native.target import LEAF_ROWS, WIDTH
from wsearch.engines.points import Batch

TEAM = 5  # Queries that share each load of the rows. Any more, and their sums spill to memory.
BLOCK_PAIRS = 32  # Pairs of axes whose products are summed in one int16
_FEWEST_AXES = 8  # A narrower screen costs more than it saves.
_MOST_AXES = 256 * 2 * BLOCK_PAIRS  # The sums of more blocks could overflow.
_SAME_PROPORTIONS = 0.95  # A weight may be this share of another, and count as equal to it.
_HEAVY = 16  # An axis with this many times the usual spread in D^2 would drown the rest in a byte.


class Screen(NamedTuple):
    axes: Ints
    roots: Floats32  # Square roots of the proportions of their weights, the largest being 1
    direct: Ints  # All the other axes
    rows: Annotated[Floats32, 2]  # Every axis of every row, or no rows if that would be too large
    pairs: Annotated[Any, 3, np.int16]  # (n_leaves, n_pairs, LEAF_ROWS), and n_pairs is even
    terms: Annotated[Floats32, 3]  # (n_leaves, 2, LEAF_ROWS): each row's step, and its own term

    @classmethod
    def allocate(cls, n_leaves: int, rows: Floats32, weights: Floats) -> Screen:
        """Over the axes that have a weight here."""
        axes = np.flatnonzero(weights)
        return cls(
            axes,
            np.sqrt(weights[axes] / max(weights.max(), 1e-300)).astype(np.float32),
            np.flatnonzero(weights == 0),
            rows,
            aligned(n_leaves, -(-len(axes) // 4) * 2, LEAF_ROWS // 2).view(np.int16),
            aligned(n_leaves, 2, LEAF_ROWS),
        )

    def suits(self, batch: Batch) -> bool:
        """Any weights get a true bound, but only these proportions get a close one."""
        if batch.highs is not None and _has_range(batch)[self.axes].any():
            return False
        shares = batch.weights[:, self.axes] / np.square(self.roots, dtype=float)
        return bool((shares.min(axis=1) >= _SAME_PROPORTIONS * shares.max(axis=1)).all())


_STATE = np.dtype(
    [
        # A row's floor is (its product * its step * factor + its term + term) * weight.
        ("factor", np.float32),
        ("term", np.float32),
        ("weight", np.float32),
        ("allowance", np.float32),  # What `term` gives away for the query's rounding
        ("highest_sum", np.float32),  # The limit, as it applies to the first two of those terms
        ("n_kept", np.int64),
    ],
    align=True,
)


class Tile(NamedTuple):
    """One thread's working memory, for a tile of queries and a stretch of leaves."""

    states: Annotated[Any, 1, _STATE]  # (n_teams * TEAM,)
    queries: Annotated[Any, 3, np.int32]  # (n_teams, n_pairs, TEAM)
    offsets: Annotated[Any, 3, np.int16]  # (n_teams, n_blocks, TEAM): where each sum starts
    shift: int  # The bits that each block's sum gives up, so that their total fits an int16
    products: Annotated[Any, 2, np.int16]  # (TEAM, LEAF_ROWS), for the leaf in hand
    kept: Annotated[Ints, 2]  # (TEAM, stretch): the leaves in which a query may have a neighbour
    floors: Annotated[Floats32, 3]  # (TEAM, stretch, LEAF_ROWS): lower bounds on D^2 to their rows
    due: Annotated[Ints, 2]  # (2, stretch): places in `kept`, and the bits of the rows to look at
    lanes: Floats32  # (LEAF_ROWS,)
    weighted: Floats32  # One point's screened axes, padded with zeros
    wholes: Ints32  # The same, rounded

    @classmethod
    def allocate(cls, screen: Screen, n_slots: int) -> Tile:
        n_teams, n_pairs = -(-n_slots // TEAM), screen.pairs.shape[1]
        n_blocks = -(-n_pairs // BLOCK_PAIRS)
        # Every query passes over a stretch while it is in the L2 cache.
        stretch = min(max(4096 // (n_pairs + 4 * len(screen.direct)), 1), 128, len(screen.pairs))
        return cls(
            np.zeros(n_teams * TEAM, _STATE),
            np.zeros((n_teams, n_pairs, TEAM), np.int32),
            np.zeros((n_teams, n_blocks, TEAM), np.int16),
            max(n_blocks - 1, 0).bit_length(),
            aligned(TEAM, LEAF_ROWS // 2).view(np.int16),
            np.empty((TEAM, stretch), np.int64),
            aligned(TEAM, stretch, LEAF_ROWS),
            np.empty((2, stretch), np.int64),
            aligned(LEAF_ROWS),
            aligned(2 * n_pairs + WIDTH),
            np.zeros(2 * n_pairs + WIDTH, np.int32),
        )


def weights_to_screen(batch: Batch, variances: Floats) -> Floats:
    """Proportions for the axes that suit a screen, and 0 for the rest. Codes have no variance."""
    usual = batch.weights.mean(axis=0)
    spreads = usual * variances
    fit = (spreads > 0) & (usual > 1e-20 * usual.max())
    if batch.highs is not None:
        fit &= ~_has_range(batch)
    if fit.any() and len(batch.weights) > 1:
        fit[fit] = _keep_proportions(batch.weights[:, fit] / usual[fit])
    if fit.any():
        heavy = fit & (spreads > _HEAVY * np.median(spreads[fit]))
        fit &= ~heavy | (4 * heavy.sum() > fit.sum())
    fit &= fit.cumsum() <= _MOST_AXES
    return np.where(fit & (fit.sum() >= _FEWEST_AXES), usual, 0.0)


def _keep_proportions(shares: Floats) -> Bools:
    """Which axes rise and fall together with most others, from query to query."""
    some = shares[:: len(shares) // 16 + 1]
    leader = np.abs(some - np.median(some, axis=1, keepdims=True)).sum(axis=0).argmin()
    lead = shares[:, leader, None]
    return np.asarray((np.abs(shares - lead) <= (1 - _SAME_PROPORTIONS) / 2 * lead).all(axis=0))


def _has_range(batch: Batch) -> Bools:
    return np.asarray(np.any(batch.highs != batch.queries, axis=0))
