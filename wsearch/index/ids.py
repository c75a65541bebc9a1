"""Ids: checking that they are unique, and finding their rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from wsearch.arrays import Ints
from wsearch.errors import InputError
from wsearch.names import listing, quoted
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


def as_list(ids: Any) -> list[Any]:
    return list(ids) if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]


def positions_of(stored: pd.Series, ids: list[Any]) -> Ints:
    """The position of each id, or -1. 42 and "42" are one id; 7 and "007" are not."""
    labels = pd.Series([label_of(each) for each in ids], dtype="str")
    if stored.dtype.kind in "iu":
        hits = stored.isin([int(label) for label in labels if label.removeprefix("-").isdecimal()])
    else:
        hits = stored.isin(labels) if stored.dtype == "str" else stored.map(label_of).isin(labels)
    places = np.flatnonzero(hits & stored.notna())
    found = dict(zip(map(label_of, stored.iloc[places].tolist()), places.tolist(), strict=True))
    return np.array([found.get(label, -1) for label in labels], np.int64)


def known_positions(stored: pd.Series, ids: Any) -> Ints:
    ids = as_list(ids)
    positions = positions_of(stored, ids)
    if unknown := [each for each, position in zip(ids, positions, strict=True) if position < 0]:
        raise InputError(f"No row has the {stored.name} {listing(unknown)}.")
    return positions
