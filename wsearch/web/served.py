"""The index being served, kept current and warm."""

import copy
import threading
from dataclasses import asdict
from functools import cached_property
from typing import Any

from wsearch.index.index import Index, load
from wsearch.table.write import to_records
from wsearch.web.origin import Origin

_SAMPLE_ROWS = 1000
_MOST_LEVELS = 300


class Snapshot:
    """One state of the index, and what the page needs to know of it."""

    def __init__(self, index: Index, origin: Origin) -> None:
        self.index, self._origin = index, origin
        self._tuning = threading.Lock()
        self._learned: dict[str, Any] | None = None
        records = index.records
        self._sample = records.iloc[:: len(records) // _SAMPLE_ROWS + 1]
        self._columns = [column for kind in index.kinds for column in kind.columns]
        self._example = self._sample.iloc[[self._sample[self._columns].count(axis=1).argmax()]]
        if self._example[self._columns].notna().any(axis=None):
            # Build the tree now, and not in the middle of the first drag.
            index.search(self._example, weights=dict.fromkeys(index.features, 1), engine="tree")

    @cached_property
    def info(self) -> dict[str, Any]:
        index = self.index
        return {
            "origin": asdict(self._origin),
            "n_rows": len(index),
            "id": index.id,
            "target": index.target,
            "weights": index.weights,
            "features": [
                {
                    "name": kind.name,
                    "kind": kind.word,
                    "columns": kind.columns,
                    "levels": index.levels(kind.name)[:_MOST_LEVELS],
                }
                for kind in index.kinds
            ],
            "columns": to_records(index.info()),
            "example": to_records(self._example)[0],
        }

    @cached_property
    def sample(self) -> list[dict[str, Any]]:
        return to_records(self._sample[list(dict.fromkeys(self._columns))])

    def learned(self) -> dict[str, Any]:
        """What `tune` finds on a copy, so that the index stays as it is."""
        with self._tuning:
            if self._learned is None:
                found = copy.copy(self.index).tune()
                self._learned = {
                    name: value for name, value in vars(found).items() if name != "settings"
                }
            return self._learned


class Served:
    def __init__(self, index: Index, origin: Origin) -> None:
        self._origin, self._snapshot = origin, Snapshot(index, origin)
        self._reloading = threading.Lock()

    def current(self) -> Snapshot:
        if self._snapshot.index.is_stale:
            with self._reloading:
                if self._snapshot.index.is_stale:
                    self._snapshot = Snapshot(load(self._origin.path), self._origin)
        return self._snapshot
