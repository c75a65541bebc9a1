"""One snapshot of the index, as the page sees it."""

import hashlib
import json
from functools import cached_property
from pathlib import Path
from typing import Any

from wsearch.index.notation import Notation
from wsearch.table.values import is_nested, json_cells
from wsearch.web.page.records import Records
from wsearch.web.served import Snapshot


class View:
    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self.notation = Notation(snapshot.index)
        self.records = Records(snapshot.index, self.notation, snapshot.sample)
        self.has_interval = any(
            line["role"] == "target" and line["scale"] is not None
            for line in snapshot.info["columns"]
        )

    @cached_property
    def overview(self) -> dict[str, Any]:
        """All that the page needs before its first search."""
        snapshot, index = self.snapshot, self.snapshot.index
        return {
            "version": snapshot.version,
            "fingerprint": self._fingerprint(),
            "name": Path(snapshot.origin.path).name,
            "n_rows": len(index),
            "id": index.id,
            "target": index.target,
            "has_interval": self.has_interval,
            "example": str(snapshot.example[index.id]),
            "fields": self._fields(),
            "columns": [self._column(name) for name in index.columns],
        }

    def _fingerprint(self) -> str:
        """Unlike the version, this outlasts a restart, so a bookmark can hold it."""
        content = json.dumps([self.snapshot.info["columns"], len(self.snapshot.index)])
        return hashlib.sha256(content.encode()).hexdigest()[:8]

    def _fields(self) -> list[dict[str, Any]]:
        """What a query can hold: the features, and then the columns that only rules can use."""
        snapshot, weights = self.snapshot, self.snapshot.index.weights
        others = [
            {"name": name, "kind": self.notation.type_of(name), "columns": [name], "levels": []}
            for name in snapshot.index.columns
            if name not in snapshot.compared and name not in weights
        ]
        return [
            field | {"weight": weights.get(field["name"])}
            for field in snapshot.info["features"] + others
        ]

    def _column(self, name: str) -> dict[str, Any]:
        """A sample is sent of what can be plotted, and sets the format of numbers."""
        snapshot, index = self.snapshot, self.snapshot.index
        cells, type = snapshot.sample[name], self.notation.type_of(name)
        if name == index.id or (name == index.target and not self.has_interval):
            type = "text"
        has_levels = name == index.target or any(
            kind.name == name and kind.word in ("category", "ordinal") for kind in index.kinds
        )
        is_plotted = not is_nested(cells) and (type in ("number", "date") or has_levels)
        return {
            "name": name,
            "type": type,
            "example": self.notation.typed(snapshot.example[name])[:40],
            "sample": json_cells(cells) if is_plotted else None,
        }
