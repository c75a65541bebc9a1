"""The assignment problem on a sparse graph, cut into the pieces that SciPy solves quickly.

SciPy needs a graph in which one side can be matched in full, and its time grows with rows times
columns however few edges there are.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.sparse import csgraph, csr_array

from wsearch.common.arrays import Bools, Floats, Ints, places_by_label, starts_of
from wsearch.jobs.groups import components

_ROWS_AT_ONCE = 1000  # Small pieces share a call. `scripts/benchmark jobs` shows the effect.


def assign(rows: Ints, columns: Ints, costs: Floats) -> Bools:
    """The edges of the cheapest among the largest matchings. Costs are whole numbers from 0."""
    chosen = np.zeros(len(rows), bool)
    if not len(rows):
        return chosen
    rows, columns = pd.factorize(rows)[0], pd.factorize(columns)[0]
    is_drafted = _largest_matching(rows, columns)
    row_is_spare, column_is_scarce = _oversubscribed(rows, columns, is_drafted)
    parts = [
        (~column_is_scarce[columns], rows, columns),
        (row_is_spare[rows], columns, rows),
    ]
    for in_part, filled, other in parts:
        edges = np.flatnonzero(in_part)
        for piece in _pieces(filled[edges], other[edges]):
            some = edges[piece]
            chosen[some] = _match_every_row(
                filled[some], other[some], costs[some], is_drafted[some]
            )
    return chosen


def _largest_matching(rows: Ints, columns: Ints) -> Bools:
    """As a flow. `maximum_bipartite_matching` can run for minutes on a graph of long bands."""
    n_rows = rows.max() + 1
    source = n_rows + columns.max() + 1
    tails = np.r_[rows, n_rows:source, np.full(n_rows, source)]
    heads = np.r_[n_rows + columns, np.full(source - n_rows, source + 1), :n_rows]
    ends = np.array([tails, heads], np.int32)
    graph = csr_array((np.ones(len(tails), np.int32), ends), (source + 2,) * 2)
    is_used: Bools = (
        csgraph.maximum_flow(graph, source, source + 1).flow[rows, n_rows + columns] > 0
    )
    return is_used


def _oversubscribed(rows: Ints, columns: Ints, is_drafted: Bools) -> tuple[Bools, Bools]:
    """The rows that some largest matching leaves out, and all the columns that they touch.

    Every largest matching gives those columns to those rows, and matches all the other rows
    (Dulmage and Mendelsohn).
    """
    graph = csr_array((np.ones(len(rows), bool), (rows, columns)))
    n_rows, n_columns = graph.shape
    owners = np.full(n_columns, -1)
    owners[columns[is_drafted]] = rows[is_drafted]
    is_spare, is_scarce = np.ones(n_rows, bool), np.zeros(n_columns, bool)
    is_spare[rows[is_drafted]] = False
    frontier = np.flatnonzero(is_spare)
    while len(frontier):
        touched = graph[frontier].indices
        touched = np.unique(touched[~is_scarce[touched]])
        frontier = owners[touched]
        is_scarce[touched] = is_spare[frontier] = True
    return is_spare, is_scarce


def _pieces(rows: Ints, columns: Ints) -> Iterator[Ints]:
    """Sets of edges that share no row or column with one another."""
    if len(rows):
        n_rows = rows.max() + 1
        labels = components(int(n_rows + columns.max() + 1), rows, n_rows + columns)
        sizes = np.bincount(labels[np.flatnonzero(np.bincount(rows))])
        yield from filter(len, places_by_label((starts_of(sizes) // _ROWS_AT_ONCE)[labels[rows]]))


def _match_every_row(rows: Ints, columns: Ints, costs: Floats, is_drafted: Bools) -> Bools:
    # With a full matching on the diagonal, SciPy's own search for one ends at once.
    rows, columns = (
        pd.factorize(np.r_[side[is_drafted], side])[0][-len(side) :] for side in (rows, columns)
    )
    # SciPy reads a cost of 0 as no edge. On a square graph it starts with an auction that can
    # take one step for each unit of cost, which a spare column prevents.
    graph = csr_array((costs + 1, (rows, columns)), shape=(rows.max() + 1, columns.max() + 2))
    is_chosen: Bools = csgraph.min_weight_full_bipartite_matching(graph)[1][rows] == columns
    return is_chosen
