"""Stored records to start a search from, by id or by name."""

import functools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wsearch.common.arrays import Ints
from wsearch.common.errors import InputError
from wsearch.common.names import fold
from wsearch.index.index import Index
from wsearch.index.notation import Notation
from wsearch.table.values import distinct_labels, is_nested
from wsearch.table.write import to_records

_MOST_FOUND = 8
_MOST_WORDS = 8
_MOST_KEPT_CELLS = 300_000
_CELLS_IN_A_LIST = 300  # As an embedding might hold
_CELLS_IN_A_LABEL = 4
_LABEL_CHARACTERS = 120


class StoredRecord(NamedTuple):
    id: Any
    cells: dict[str, Any]
    texts: dict[str, str]  # The cells as they would be typed
    label: str

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"id": str(self.id)}  # A browser would round a 19-digit id.


class Records:
    def __init__(self, index: Index, notation: Notation, sample: pd.DataFrame) -> None:
        self._index, self._notation = index, notation
        vectors = {kind.name for kind in index.kinds if kind.word == "vector"}
        plain = [c for c, cells in sample.items() if not (is_nested(cells) or c in vectors)]
        texts = [column for column in plain if notation.type_of(column) == "text"]
        # The text that varies most is most likely to be a name.
        self._named = sorted(texts, key=lambda column: -sample[column].nunique())
        self._labelled = [c for c in dict.fromkeys(self._named + plain) if c != index.id]
        self._cells: dict[Any, dict[str, Any]] = {}
        n_lists = len(index.columns) - len(plain)
        self._most_kept = _MOST_KEPT_CELLS // (len(plain) + _CELLS_IN_A_LIST * n_lists)
        if len(index) <= self._most_kept:
            self.cells(index.records[index.id].tolist())
        self.get = functools.lru_cache(64)(self._get)

    def cells(self, ids: list[Any]) -> list[dict[str, Any]]:
        """These rows as JSON. They are kept, as converting them takes longer than a search."""
        if len(kept := self._cells) > self._most_kept:
            kept = self._cells = {}
        if new := [id for id in ids if id not in kept]:
            kept.update(zip(new, to_records(self._index.get(new)), strict=True))
        return [kept[id] for id in ids]

    def _get(self, id: str) -> StoredRecord | None:
        try:
            return self._described(self._index.get(id), [])[0]
        except InputError:
            return None

    def find(self, text: str) -> list[StoredRecord]:
        """The record with this id, then those whose text holds every word, whole cells first."""
        words = fold(text).split()[:_MOST_WORDS]
        has_word = np.zeros((len(words), len(self._index)), bool)
        is_whole = np.zeros(len(self._index), bool)
        for codes, labels in self._folded if words else ():
            for place, word in enumerate(words):
                has_word[place] |= np.append(labels.str.contains(word, regex=False), False)[codes]
            is_whole |= np.append(labels == fold(text), False)[codes]
        positions = np.flatnonzero(has_word.all(axis=0))
        positions = positions[np.argsort(~is_whole[positions], kind="stable")[:_MOST_FOUND]]
        found = self._described(self._index.records.iloc[positions], words)
        if by_id := self.get(text.strip()):
            found = [by_id, *(record for record in found if record.id != by_id.id)]
        return found[:_MOST_FOUND]

    @functools.cached_property
    def _folded(self) -> list[tuple[Ints, pd.Series]]:
        """For each text column, each row's place among the distinct cells, and those cells."""
        columns = (distinct_labels(self._index.records[column]) for column in self._named)
        return [(codes, pd.Series(map(fold, labels), dtype="str")) for codes, labels in columns]

    def _described(self, rows: pd.DataFrame, words: list[str]) -> list[StoredRecord]:
        described = []
        for cells in to_records(rows):
            texts = {column: self._notation.typed(cell) for column, cell in cells.items()}
            shown = [texts[column] for column in self._labelled if texts[column]]
            shown.sort(key=lambda text: not any(word in fold(text) for word in words))
            label = " · ".join(shown[:_CELLS_IN_A_LABEL])[:_LABEL_CHARACTERS]
            described.append(StoredRecord(cells[self._index.id], cells, texts, label))
        return described
