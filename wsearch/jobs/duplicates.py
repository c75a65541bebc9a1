"""Groups of rows that chains of short steps join, and the closest pairs of all.

Both rows of a pair are placed as stored rows are. So a blank equals a blank, and is far from any
value: if blanks were ignored, one nearly empty row would chain strangers together.
"""

import itertools

import numpy as np
import pandas as pd

from wsearch.common.arrays import Floats, Ints
from wsearch.common.errors import InputError
from wsearch.common.names import counted, option
from wsearch.common.notices import notice_logger
from wsearch.engines.points import Batch, Neighbours
from wsearch.jobs.comparison import Comparison, blocks, count_in, radius_in, records_with
from wsearch.jobs.groups import Distinct, components
from wsearch.jobs.options import DuplicateOptions, Progress
from wsearch.rows.local import LocalRows

logger = notice_logger(__name__)

_LISTED = 6  # Neighbours of each place. A place with more in range is *crowded*.
_PAIRS = 20


class _Places:
    """The different rows. Identical ones are searched once."""

    def __init__(self, rows: LocalRows, options: DuplicateOptions) -> None:
        self.comparison = Comparison.of(rows, options)
        positions = self.comparison.selected(options)
        rules, points = self.comparison.with_rules(positions, positions, options)
        if rules and points.keys:  # A blank is the same as nothing.
            kept = np.flatnonzero(rules.passed_by(points.keys))
            if not len(kept):
                raise InputError(f"Every row has a blank in the columns of {option('same')}.")
            positions, rules, points = positions[kept], rules.take(kept), points.take(kept)
        self.positions, self.distinct = positions, Distinct.of(points.values, rules)
        self.points = points.take(self.distinct.firsts)
        self.view = self.comparison.view(self.points)
        self.batch = Batch(
            self.points.values,
            self.comparison.weights[self.comparison.owners][None],
            rules=rules and rules.take(self.distinct.firsts),
            radius=radius_in(options),
        )

    def __len__(self) -> int:
        return len(self.points)

    def nearest(self, these: Ints, k: int, progress: Progress | None = None) -> Neighbours:
        found = Neighbours.unfilled(len(these), k)
        for block in blocks(len(these), k, progress) if len(self) > 1 else ():
            own = these[block]
            found.put(block, self.comparison.others(self.view, self.batch.take(own), own, k))
        return found

    def nearest_among(self, these: Ints, those: Ints) -> Neighbours:
        view = self.comparison.view(self.points.take(those))
        distances, places = view.search(self.batch.take(these), 1, self.comparison.engine)
        return Neighbours(distances[:, 0], those[places[:, 0]])


def duplicates(
    rows: LocalRows, options: DuplicateOptions, progress: Progress | None
) -> pd.DataFrame:
    places = _Places(rows, options)
    if options.get("radius") is None:
        n_pairs = count_in(options, "pairs", _PAIRS)
        members, distances = _closest_pairs(places, n_pairs, progress)
        groups = np.arange(len(members)) // 2
    else:
        members, groups, distances = _groups(places, min(places.batch.radius, 1e300), progress)
        logger.warning(
            "Found %s in %s.", counted(len(members), "row"), counted(len(set(groups)), "group")
        )
    return records_with(rows, places.positions[members], _group=groups, _distance=distances)


def _groups(places: _Places, radius: float, progress: Progress | None) -> tuple[Ints, Ints, Floats]:
    """The rows that have company, their groups, and the distance from each to its nearest."""
    distances, others = places.nearest(np.arange(len(places)), _LISTED, progress)
    is_near = distances <= radius
    labels = components(len(places), np.nonzero(is_near)[0], others[is_near])
    labels = _joined(places, labels, np.flatnonzero(is_near[:, -1]), radius)
    has_twin, place = places.distinct.sizes > 1, places.distinct.labels
    members = np.flatnonzero((has_twin | is_near[:, 0])[place])
    groups, _ = pd.factorize(labels[place[members]])
    members = members[np.argsort(groups, kind="stable")]
    return members, np.sort(groups), np.where(has_twin, 0.0, distances[:, 0])[place[members]]


def _joined(places: _Places, labels: Ints, crowded: Ints, radius: float) -> Ints:
    """Add the links between crowded places, which may be too many to list.

    Two groups differ in some bit of their numbers. So part the places by each bit in turn, and
    link each to its nearest on the other side. A round at least halves the unfinished groups.
    """
    while len(crowded):
        own, groups = pd.factorize(labels[crowded])
        links = [np.empty((2, 0), np.int64)]
        for bit, side in itertools.product(range((len(groups) - 1).bit_length()), (0, 1)):
            is_asking = own >> bit & 1 == side
            distances, others = places.nearest_among(crowded[is_asking], crowded[~is_asking])
            links.append(np.stack([crowded[is_asking], others])[:, distances <= radius])
        crowded = np.unique(pairs := np.hstack(links))  # Only these have a stranger in range.
        labels = components(len(places), *labels[pairs])[labels]
    return labels


def _closest_pairs(places: _Places, n_pairs: int, progress: Progress | None) -> tuple[Ints, Floats]:
    """Two rows for each pair, and their distance.

    Identical rows say nothing about a radius, so they fill at most half of the list.
    """
    labels, firsts, sizes = places.distinct
    repeats = np.flatnonzero(firsts[labels] != np.arange(len(labels)))
    if len(repeats):
        logger.warning(
            "Identical to an earlier row: %s. %s lists them all.",
            *(counted(len(repeats), "row"), option("radius", 0)),
        )
    seconds = repeats[np.unique(labels[repeats], return_index=True)[1]][: (n_pairs + 1) // 2]
    n_wanted = n_pairs - len(seconds)
    # The n closest pairs lie among the 2n places whose nearest is nearest.
    nearest = places.nearest(np.arange(len(sizes)), 1, progress).distances[:, 0]
    close = np.argsort(nearest, kind="stable")[: 2 * n_wanted]
    distances, others = places.nearest(close, max(min(n_wanted, len(sizes)), 1))
    asked, rank = np.nonzero(others >= 0)
    pairs = np.sort(np.c_[close[asked], others[asked, rank]], axis=1)
    pairs, once = np.unique(pairs, axis=0, return_index=True)
    best = np.argsort(apart := distances[asked, rank][once], kind="stable")[:n_wanted]
    members = np.r_[np.c_[firsts[labels[seconds]], seconds], firsts[pairs[best]]]
    return members.ravel(), np.r_[np.zeros(len(seconds)), apart[best]].repeat(2)
