"""The array types that the layers hand to each other, and arrays that are divided into runs."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Ints = NDArray[np.int64]
Ints32 = NDArray[np.int32]
Bools = NDArray[np.bool_]
Hashes = NDArray[np.uint64]


def places_by_label(labels: Ints) -> list[Ints]:
    """For each label from 0 to the largest, where it occurs, in order."""
    return np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])


def distinct_pairs(firsts: Ints | Ints32, seconds: Ints) -> tuple[Ints, Ints]:
    """Sorted, each once, and without those whose second is -1. All are below 2^31."""
    pairs = np.left_shift(firsts, 32, dtype=np.int64)
    pairs |= seconds  # A second of -1 makes the whole -1.
    pairs.sort()
    pairs = pairs[pairs != np.append(-1, pairs[:-1])]
    return pairs >> 32, pairs & 0xFFFFFFFF


def starts_of(sizes: Ints) -> Ints:
    """Where each run begins, if runs of these sizes lie one after another."""
    starts: Ints = sizes.cumsum() - sizes
    return starts


def ranges(starts: Ints | int, sizes: Ints) -> Ints:
    """`sizes[i]` numbers counting up from `starts[i]`, one run after another."""
    numbers: Ints = np.repeat(starts - starts_of(sizes), sizes) + np.arange(sizes.sum())
    return numbers


def ranks_within(labels: Ints) -> Ints:
    """Each element's place in its run of equal labels, which are sorted."""
    return ranges(0, np.bincount(labels))


def runs_of_about(total: int, sizes: Ints) -> list[Ints]:
    """The places of the sizes above 0, cut into runs that each sum to about `total`."""
    places = np.flatnonzero(sizes)
    cuts = np.flatnonzero(np.diff(starts_of(sizes[places]) // total)) + 1
    return np.split(places, cuts) if len(places) else []
