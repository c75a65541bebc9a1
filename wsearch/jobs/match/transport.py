"""The assignment problem when many cases are identical, as a cheapest flow.

An assignment would need a row for each of them, and all those rows would tie. Here a type of case
is one node, and each step matches at once all that can be matched at the next least cost.

    source -> type -> control -> sink
"""

import numpy as np
from scipy.sparse import csgraph, csr_array

from wsearch.common.arrays import Bools, Floats, Ints

_SOURCE, _SINK = 0, 1


def transport(types: Ints, controls: Ints, costs: Floats, sizes: Ints, turn_costs: Floats) -> Bools:
    """The edges of the cheapest among the largest matchings. Costs are whole numbers from 0.

    In each turn, a type may take `sizes[type]` more controls, each for that turn's extra cost.
    """
    own_types, types = np.unique(types, return_inverse=True)
    sizes, types = sizes[own_types], types + 2
    controls = np.unique(controls, return_inverse=True)[1] + len(sizes) + 2
    n_nodes = controls.max() + 1
    potentials, chosen = np.zeros(n_nodes), np.zeros(len(types), bool)
    while True:
        turns, n_filled = np.divmod(np.bincount(types[chosen] - 2, minlength=len(sizes)), sizes)
        needy = np.flatnonzero(turns < len(turn_costs))
        free = np.setdiff1d(np.arange(len(sizes) + 2, n_nodes), controls[chosen], True)
        tails = np.r_[np.where(chosen, controls, types), free, np.full(len(needy), _SOURCE)]
        heads = np.r_[np.where(chosen, types, controls), np.full(len(free), _SINK), needy + 2]
        arcs = np.r_[np.where(chosen, -costs, costs), np.zeros(len(free)), turn_costs[turns[needy]]]
        room = np.r_[np.ones(len(types) + len(free)), (sizes - n_filled)[needy]].astype(np.int32)
        ends = np.array([tails, heads], np.int32)
        reduced = csr_array((arcs + potentials[tails] - potentials[heads], ends), (n_nodes,) * 2)
        lengths = csgraph.dijkstra(reduced, indices=_SOURCE)
        if lengths[_SINK] == np.inf:
            return chosen
        potentials += lengths.clip(max=lengths[_SINK])
        is_tight = arcs + potentials[tails] == potentials[heads]
        cheapest = csr_array((room[is_tight], ends[:, is_tight]), (n_nodes,) * 2)
        flow = csgraph.maximum_flow(cheapest, _SOURCE, _SINK).flow
        chosen ^= flow[tails[: len(types)], heads[: len(types)]] > 0
