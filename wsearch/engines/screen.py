"""The scan's screen."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from wsearch.common.arrays import Floats32, Ints, Ints32
from wsearch.engines.layout import aligned
from wsearch.engines.native.target import LEAF_ROWS
from wsearch.engines.ranking import summing_error

SCAN_TILE = 128
SCREEN_STEPS = np.float32(32_000)


class Screen(NamedTuple):
    """Working memory for `compiled.screen`."""

    roots: Floats32  # (n_numbers,): square roots of the weights, which all the queries share
    rows: Annotated[Ints32, 2]  # (n_pairs, LEAF_ROWS), of the leaf in hand
    queries: Annotated[Ints32, 2]  # (n_slots + 1, n_pairs), as slots go by twos
    query_axes: Annotated[Any, 2, np.int16]  # The same memory, as (n_slots + 1, 2 n_pairs)
    lengths: Floats32  # (n_slots,): |q|
    limits: Floats32  # (n_slots,): the shortlist's limit less |q|^2
    waiting: Ints  # (n_slots,): the slots that need the distances to the leaf in hand
    shrink: np.float32  # Takes a float32 sum of squares below its true value.
    margin: np.float32  # The most that cutting can change 2 q.x, as a share of |q| |x|

    @classmethod
    def allocate(cls, n_slots: int, n_numbers: int) -> "Screen":
        n_pairs = -(-n_numbers // 2)
        queries = np.zeros((n_slots + 1, n_pairs), np.int32)
        return cls(
            roots=np.empty(n_numbers, np.float32),
            rows=aligned(n_pairs, LEAF_ROWS).view(np.int32),
            queries=queries,
            query_axes=queries.view(np.int16),
            lengths=np.empty(n_slots, np.float32),
            limits=np.empty(n_slots, np.float32),
            waiting=np.arange(n_slots),
            shrink=np.float32(1 - 2 * summing_error(n_numbers)),
            margin=np.float32(4 * (np.sqrt(n_numbers) + 1) / SCREEN_STEPS),
        )
