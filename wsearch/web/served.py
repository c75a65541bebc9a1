"""The index being served, kept current and warm."""

import copy
import secrets
import threading
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from wsearch.index.index import Index, load
from wsearch.table.write import to_records
from wsearch.web.origin import Origin

if TYPE_CHECKING:
    from wsearch.validate.tuning import Tuning

_SAMPLE_ROWS = 1000
_MOST_LEVELS = 300


@dataclass(frozen=True)
class Learned:
    index: Index  # The tuned copy. Its weights alone do not predict as it does.
    report: Tuning

    @property
    def summary(self) -> dict[str, Any]:
        names = ("weights", "metric", "before", "after", "n_held_out", "improved")
        return {name: getattr(self.report, name) for name in names}


class Snapshot:
    """One state of the index, and what is worked out once for it."""

    def __init__(self, index: Index, origin: Origin) -> None:
        self.index, self.origin = index, origin
        self.version = secrets.token_hex(8)
        self._tuning = threading.Lock()
        self._learned: Learned | None = None
        records = index.records
        self.sample = records.iloc[:: len(records) // _SAMPLE_ROWS + 1]
        self.compared = list(dict.fromkeys(c for kind in index.kinds for c in kind.columns))
        example = self.sample.iloc[[self.sample[self.compared].count(axis=1).argmax()]]
        self.example = to_records(example)[0]
        if example[self.compared].notna().any(axis=None):
            # Build the tree now, and not in the middle of the first drag.
            index.search(example, weights=dict.fromkeys(index.features, 1), engine="tree")

    @cached_property
    def info(self) -> dict[str, Any]:
        index = self.index
        return {
            "origin": asdict(self.origin),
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
            "example": self.example,
        }

    def learned(self) -> Learned:
        """Tune a copy, so that the index stays as it is."""
        with self._tuning:
            if self._learned is None:
                tuned = copy.copy(self.index)
                self._learned = Learned(tuned, tuned.tune())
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
