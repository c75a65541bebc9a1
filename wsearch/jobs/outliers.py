"""The local outlier factor (Breunig and others, 2000): a row's isolation over its neighbours'.

Identical rows are one place. The k-distance is to the k-th other place,
as the paper suggests, so it is never 0 and every score is finite.
"""

import numpy as np
import pandas as pd

from wsearch.common import limits
from wsearch.common.arrays import Floats, Ints
from wsearch.common.errors import InputError
from wsearch.engines.points import Batch, Neighbours, Points
from wsearch.jobs.comparison import Comparison, blocks, count_in, records_with
from wsearch.jobs.groups import Distinct
from wsearch.jobs.options import OutlierOptions, Progress
from wsearch.rows.local import LocalRows

_NEIGHBOURS = 20
_CACHED_CELLS = 1 << 16


def outliers(rows: LocalRows, options: OutlierOptions, progress: Progress | None) -> pd.DataFrame:
    comparison = Comparison.of(rows, options)
    positions = comparison.selected(options)
    places = Distinct.of(comparison.points(positions).values)
    firsts = positions[places.firsts]
    k = min(count_in(options, "k", _NEIGHBOURS), len(firsts) - 1)
    if k < 1:
        raise InputError("Outliers need at least two different rows to compare.")
    limits.check("Neighbours of all rows", 2 * k * len(firsts), limits.RESULT_CELLS, "Lower k.")
    points = comparison.points(firsts)
    view, queries = comparison.view(points), comparison.queries(firsts)
    found, culprits = Neighbours.allocate(len(firsts), k), np.empty(len(firsts), np.int64)
    for block in blocks(len(firsts), k, progress):
        some = queries.take(block)
        found.put(block, comparison.others(view, some, np.arange(block.start, block.stop), k))
        culprits[block] = _most_responsible(comparison, points, some, found.positions[block])
    scores = _factors(found, places.sizes)[places.labels]
    order = np.argsort(-scores, kind="stable")
    features = pd.array(rows.schema.space.names, "str").take(culprits[places.labels[order]])
    return records_with(rows, positions[order], _score=scores[order], _feature=features)


def _factors(found: Neighbours, sizes: Ints) -> Floats:
    distances, others = found
    k_distances = distances[:, -1]
    # A row with blanks can be at 0 from k other places.
    k_distances = k_distances.clip(min=k_distances.min(where=k_distances > 0, initial=1.0))
    # How many of a row's k nearest rows lie at its own place, and at each other one
    k, counts = others.shape[1], np.broadcast_to(1.0, others.shape)
    n_twins = np.minimum(sizes - 1, k)
    if n_twins.any():
        n_so_far = np.minimum(sizes[others].cumsum(axis=1) + n_twins[:, None], k)
        counts = np.diff(n_so_far, prepend=n_twins[:, None])

    def mean(of_others: Floats, of_twins: Floats) -> Floats:
        total: Floats = np.einsum("ij,ij->i", of_others, counts) + n_twins * of_twins
        return total / int(k)

    densities = 1 / mean(np.maximum(distances, k_distances[others]), k_distances)
    return mean(densities[others], densities) / densities


def _most_responsible(comparison: Comparison, points: Points, batch: Batch, others: Ints) -> Ints:
    """The feature with the largest part of D^2, summed over a row's neighbours."""
    costs = np.empty(batch.queries.shape)
    step = _CACHED_CELLS // (others.shape[1] * points.n_axes) + 1
    for start in range(0, batch.size, step):
        some = slice(start, start + step)
        gaps = points.gaps(batch.queries[some], others[some])
        costs[some] = np.einsum("ijk,ijk->ik", gaps, gaps)
    is_owner = comparison.owners[:, None] == np.arange(len(comparison.weights))
    culprits: Ints = ((costs * batch.weights) @ is_owner).argmax(axis=1)
    return culprits
