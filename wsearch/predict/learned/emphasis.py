"""What a caller's weights do to the learned model. Each effect grows smoothly from none at all."""

from typing import NamedTuple

import numpy as np

from wsearch.common.arrays import Floats

_FADING = 0.1  # A feature's adjustments fade below this share of its own, or the mean, weight.


class Emphasis(NamedTuple):
    """`factors` and `trust` have an entry for each term."""

    factors: Floats  # On the term's axes of the learned distance
    trust: Floats  # In the query's own value, from 1 to 0. A stand-in makes up the rest.
    plain_share: float  # The plain weighted mean's part of the prediction

    @classmethod
    def of(cls, weights: Floats, own: Floats, places: list[int]) -> Emphasis:
        """`own` are the index's weights, and `places` the features that have terms.

        The plain mean speaks for any weight that is added to features with no term. It also takes
        over as the features that tuning relied on fade.
        """
        if not weights[places].any():
            return cls(np.ones(len(places)), np.zeros(len(places)), 1.0)
        shares, own_shares = (each[places] / each[places].sum() for each in (weights, own))
        # To raise one weight lowers the others' shares, but hardly says that they do not matter.
        typical = np.clip(np.median(shares / own_shares), _FADING, 1)
        needed = _FADING * typical * np.minimum(own_shares, 1 / len(places))
        trust = np.minimum(shares / needed, 1)
        added = np.delete(weights / weights.sum() - own / own.sum(), places).clip(0).sum()
        kept = np.clip(3 * (trust @ own_shares) - 1, 0, 1) * (1 - added)
        return cls(shares / own_shares, trust, round(float(1 - kept), 9))
