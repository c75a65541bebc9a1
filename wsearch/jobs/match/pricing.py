"""Find the unlisted edges that would improve a matching: distance + price < budget.

That is a nearest-neighbour search with an added price, which engines lack. So controls are put in
bands of price. In a band that starts at price 0 and ends at b, a control at price p is a bargain
for the budget t only if D^2 + p * (2 t - b) < t^2, as the chord lies above (t - p)^2.
The left side is a weighted distance, with sqrt(p) as one more axis.
"""

from collections.abc import Iterator

import numpy as np

from wsearch.common.arrays import Floats, Ints, ranks_within
from wsearch.jobs.match.pool import Edges, Pool
from wsearch.jobs.match.shortlists import Shortlists

_MOST_BANDS = 6  # More bands tighten the chord, but each costs a search.
_FEWEST_IN_BAND = 200


def bargains(
    pool: Pool, lists: Shortlists, duals: tuple[Floats, Floats], reach: Floats, counts: Ints
) -> Edges:
    """Up to `counts` of the best for each type. None comes back only if there is none."""
    budgets, prices = duals
    parts: list[Edges] = []
    is_served = np.zeros(len(budgets), bool)
    for band in _bands(prices, lists.penalty):
        low = prices[band].min()
        types = np.flatnonzero(budgets - low > lists.cost_of(reach))
        if not len(types):
            continue
        extras = (prices[band] - low) / lists.scale
        # Half a unit less, as only a distance below that is rounded to a bargain
        spare = (budgets[types] - low - 0.5) / lists.scale
        takes_any = budgets[types] - low > lists.penalty / 2
        spare[takes_any] = extras.max() + reach[types[takes_any]] + 1 / lists.scale
        slopes = 2 * spare - spare.clip(max=extras.max())
        lifted = pool.lifted(band, np.sqrt(extras), types, slopes)
        within_radius = np.sqrt(pool.radius**2 + slopes * extras.max()) * (1 + 1e-9) + 1e-150
        spare = np.minimum(np.where(takes_any, np.inf, spare), within_radius)
        places, widths = np.arange(len(types)), counts[types]
        while len(places):
            is_unsure = np.zeros(len(types), bool)
            for some, found in lifted.in_blocks(places, widths[places]):
                own, controls = places[some], band[found.positions]
                is_unsure[own] = (found.distances[:, -1] < spare[own]) & (widths[own] < len(band))
                kept = found.distances < spare[own, None]
                edges = Edges.among(types[own], found._replace(positions=controls), kept)
                distances = pool.distances(edges.types, edges.controls[:, None])[:, 0]
                gains = budgets[edges.types] - prices[edges.controls] - lists.cost_of(distances)
                is_better = (gains > 0) | takes_any[np.repeat(own, kept.sum(axis=1))]
                edges = edges._replace(distances=distances)
                parts.append(edges.take(is_better & (distances <= pool.radius)))
                is_served[parts[-1].types] = True
            places, widths = np.flatnonzero(is_unsure & ~is_served[types]), widths * 4
    edges = Edges.joined(parts)
    edges = edges.take(
        np.lexsort((lists.cost_of(edges.distances) + prices[edges.controls], edges.types))
    )
    return edges.take(ranks_within(edges.types) < counts[edges.types])


def _bands(prices: Floats, penalty: float) -> Iterator[Ints]:
    """The controls with no price, and then the rest. No band spans two multiples of the penalty."""
    priced = np.flatnonzero(prices)
    if len(priced) < len(prices):
        yield np.flatnonzero(prices == 0)
    priced = priced[np.argsort(prices[priced], kind="stable")]
    steps = np.flatnonzero(np.diff(np.rint(prices[priced] / penalty))) + 1
    for tier in filter(len, np.split(priced, steps)):
        n_bands = min(len(tier) // _FEWEST_IN_BAND + 1, _MOST_BANDS)
        yield from map(np.sort, np.array_split(tier, n_bands))
