"""Ids: checking that they are unique, and finding their rows."""

from typing import Any, NoReturn

import numpy as np
import pandas as pd

from wsearch.arrays import Ints
from wsearch.errors import InputError
from wsearch.names import as_list, closest, listing, quoted
from wsearch.table.cells import Table, label_of


def check_unique(table: Table, column: str) -> None:
    ids = table.frame[column]
    if ids.dtype.kind in "iu" and not ids.hasnans and (np.diff(np.sort(ids.to_numpy())) != 0).all():
        return
    repeated = (ids.duplicated() & ids.notna()).to_numpy()
    if repeated.any():
        row = int(repeated.argmax())
        first = int(ids.isin([ids.iloc[row]]).to_numpy().argmax())
        earlier = table.place(first).rpartition(", ")[2]
        raise InputError(
            f"{table.place(row)}: the id {quoted(ids.iloc[row])} is already on {earlier}. "
            f"Make {quoted(column)} unique, rename it, or choose another column with --id."
        )


def numbered(records: pd.DataFrame, first: int) -> pd.DataFrame:
    """With row numbers as the ids, for a table that has none."""
    numbers = pd.DataFrame({"id": np.arange(first, first + len(records))}, records.index)
    return pd.concat([numbers, records], axis=1)


def _without_points(ids: pd.Series) -> pd.Series:
    """Whole numbers, if that is what the ids were before a program saved 42 as 42.0."""
    if ids.dtype != "str" or not ids.str.endswith(".0").any():
        return ids
    if not ids.dropna().str.fullmatch(r"(0|[1-9][0-9]{0,14})(\.0)?").all():
        return ids
    whole = ids.str.removesuffix(".0").astype("Int64")
    return whole if whole.dropna().is_unique else ids


class Ids:
    """Finds rows by id. 42 and "42" are one id; 7 and "007" are not."""

    def __init__(self, stored: pd.Series, row_labels: pd.Index) -> None:
        stored, self._row_labels = _without_points(stored), row_labels
        self._name, self._are_whole = stored.name, stored.dtype.kind in "iu"
        if not self._are_whole and stored.dtype != "str":
            stored = stored.astype(object).map(label_of, na_action="ignore").astype("str")
        filled = stored.notna().to_numpy()
        self._places = None if filled.all() else np.flatnonzero(filled)
        self._lookup = pd.Index(stored if self._places is None else stored[filled], copy=False)

    def find(self, ids: list[Any]) -> Ints:
        """The position of each id, or -1."""
        places = np.fromiter((self._find(each) for each in ids), np.int64, len(ids))
        return places if self._places is None else np.append(self._places, -1)[places]

    def _find(self, id: Any) -> int:
        try:
            if not self._are_whole:
                return int(self._lookup.get_loc(id if isinstance(id, str) else label_of(id)))
            label = label_of(id).strip()
            return int(self._lookup.get_loc(int(label))) if str(int(label)) == label else -1
        except (KeyError, ValueError, OverflowError):
            return -1

    def positions(self, ids: Any) -> Ints:
        """Of one id or of several, which must all exist."""
        listed = as_list(ids)
        positions = self.find(listed)
        if positions.min(initial=0) < 0:
            self._refuse([listed[place] for place in np.flatnonzero(positions < 0)])
        are_labels = isinstance(ids, pd.Index) and ids.name != self._name
        if are_labels and not self._row_labels[positions].equals(ids):
            raise InputError(
                "These are a DataFrame's row labels, which need not be its ids. "
                "If they are, pass them as a list. If not, take the ids from index.records."
            )
        return positions

    def _refuse(self, unknown: list[Any]) -> NoReturn:
        if isinstance(unknown[0], bool | np.bool_):
            raise InputError(f"Give ids, not a mask: index.records[mask][{quoted(self._name)}].")
        guess = None if self._are_whole else closest(str(unknown[0]), self._lookup)
        hint = f" Did you mean {quoted(guess)}?" if guess else ""
        raise InputError(f"No row has the {self._name} {listing(unknown)}.{hint}")
