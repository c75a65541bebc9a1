"""Arrays that are divided into groups: identical rows, and linked rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd
lazy from scipy.sparse import coo_array, csgraph

from wsearch.common.arrays import Floats, Ints
from wsearch.engines.rules import Rules
from wsearch.engines.twins import hash_rows


class Distinct(NamedTuple):
    """Groups of identical rows, numbered in order of their first rows."""

    labels: Ints  # Each row's group
    firsts: Ints
    sizes: Ints

    @classmethod
    def of(cls, values: Floats, rules: Rules | None = None) -> Distinct:
        """Rows that bring different rules differ."""
        if rules:
            *bounds, circles = (field.reshape(len(values), -1) for field in rules)
            halves = np.ascontiguousarray(np.hstack(bounds)).view(np.int32)  # Floats hold these.
            values = np.hstack([values, halves, circles])
        found = cls._labelled(hash_rows(values))
        if np.array_equal(values[found.firsts[found.labels]], values, equal_nan=True):
            return found
        return cls._labelled(np.unique(values, axis=0, return_inverse=True)[1])  # Hashes collided.

    @property
    def members(self) -> Ints:
        """The rows, group after group."""
        return np.argsort(self.labels, kind="stable")

    @classmethod
    def _labelled(cls, keys: np.ndarray) -> Distinct:
        labels, _ = pd.factorize(keys)
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(labels), prepend=-1))
        return cls(labels, firsts, np.bincount(labels))


def components(n_nodes: int, these: Ints, those: Ints) -> Ints:
    """A label for each node, shared by all that a chain of links (these[i], those[i]) joins."""
    links = coo_array((np.ones(len(these), bool), (these, those)), shape=(n_nodes, n_nodes))
    labels: Ints = csgraph.connected_components(links, directed=False)[1].astype(np.int64)
    return labels
