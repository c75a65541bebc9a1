"""Ids: where they come from, checking that they are unique, and finding their rows."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import Any, Literal, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from wsearch.common.arrays import Bools, Ints
from wsearch.common.errors import InputError
from wsearch.common.names import as_list, closest, distinct_name, listing, option, quoted
from wsearch.schema.definition import Definition
from wsearch.table.readers.frames import from_frame
from wsearch.table.table import Table
from wsearch.table.values import as_text, is_categorical, label_of, plain

Id = Hashable  # A value of the id column, such as 42 or "A-7"


class IdSource(NamedTuple):
    column: str
    origin: Literal["column", "labels", "row numbers"]


def choose_id(table: Table, named: object, can_serve: Callable[[str | None], bool]) -> IdSource:
    """`can_serve` tells whether a column, or with None the rows' labels, could be the ids."""
    if named is not None:
        return IdSource(table.names.find(named, "id"), "column")
    if column := table.names.get("id") or table.label_column:
        if can_serve(column):
            return IdSource(column, "column")
    elif can_serve(None):
        return IdSource("id", "labels")
    name = "row" if table.names.get("id") else "id"
    return IdSource(distinct_name(name, {each.lower() for each in table.columns}), "row numbers")


def can_serve_as_ids(table: Table, column: str | None) -> bool:
    if column is not None:
        return not _repeats(table.typed(column, "text")).any()
    return has_own_labels(table) and table.frame.index.is_unique


def has_own_labels(table: Table, first_row: int = 0) -> bool:
    """Whether the rows are labelled by more than their positions or their lines."""
    labels = table.frame.index
    is_plain = table.separator is not None or labels.nlevels > 1
    return not (is_plain or labels.equals(pd.RangeIndex(first_row, first_row + len(labels))))


def labels_of(table: Table) -> pd.Series:
    frame = pd.DataFrame({"id": table.frame.index}, table.frame.index)
    labels = from_frame(frame, table.options).frame["id"]
    return plain(labels) if is_categorical(labels) else labels


def _repeats(ids: pd.Series) -> Bools:
    if ids.dtype.kind not in "iu":
        ids = as_text(ids)
    elif not ids.hasnans and np.diff(np.sort(ids.to_numpy())).all():
        return np.zeros(len(ids), bool)
    return np.asarray(ids.duplicated() & ids.notna())


def check_unique(table: Table, column: str) -> None:
    if (repeated := _repeats(table.frame[column])).any():
        ids, row = as_text(table.frame[column]), int(repeated.argmax())
        earlier = table.place(int((ids == ids.iloc[row]).argmax())).rpartition(", ")[2]
        raise InputError(
            f"{table.place(row)}: the id {quoted(ids.iloc[row])} is already on {earlier}. "
            f"Make {quoted(column)} unique, or choose another column with {option('id')}."
        )


def with_ids(table: Table, source: IdSource, first_row: int = 0) -> pd.DataFrame:
    """The table's frame, with a first column of ids if it has none."""
    if source.origin == "column":
        return table.frame
    numbers = np.arange(first_row, first_row + len(table))
    ids = labels_of(table).array if source.origin == "labels" else numbers
    return pd.concat([pd.DataFrame({source.column: ids}, table.frame.index), table.frame], axis=1)


def with_id_source(definition: Definition, source: IdSource, greatest: object) -> Definition:
    """`greatest` is the greatest of the ids that `with_ids` added."""
    can_number = source.origin != "column" and isinstance(greatest, int | np.integer)
    next_id = int(greatest) + 1 if can_number else None  # type: ignore[call-overload]
    return replace(definition, next_id=next_id, ids_are_labels=source.origin == "labels")


def as_whole_numbers(ids: pd.Series) -> pd.Series:
    """Whole numbers, if that is what the cells were before a program saved 42 as 42.0."""
    text = as_text(ids).str.strip().str.removesuffix(".0")
    whole = Table(text.to_frame("id")).typed("id", "text")
    return ids if whole.dtype == "str" else whole.rename(ids.name)


def _without_points(ids: pd.Series) -> pd.Series:
    """As whole numbers, unless that would merge two ids, such as 1 and 1.0."""
    if ids.dtype != "str" or not ids.str.endswith(".0").any():
        return ids
    whole = as_whole_numbers(ids)
    return whole if whole.dropna().is_unique else ids


class Ids:
    """Finds rows by id. 42 and "42" are one id; 7 and "007" are not."""

    def __init__(self, stored: pd.Series, row_labels: pd.Index | None) -> None:
        """`row_labels` are given unless they are the ids, so that the two are never confused."""
        stored, self._row_labels = _without_points(stored), row_labels
        self._name, self._are_whole = stored.name, stored.dtype.kind in "iu"
        stored = stored if self._are_whole else as_text(stored)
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
        except KeyError, ValueError, OverflowError:
            return -1

    def positions(self, ids: Any) -> Ints:
        """Of one id or of several, which must all exist."""
        listed = as_list(ids)
        positions = self.find(listed)
        if positions.min(initial=0) < 0:
            self._refuse([listed[place] for place in np.flatnonzero(positions < 0)])
        are_labels = isinstance(ids, pd.Index) and ids.name != self._name
        if (
            are_labels
            and self._row_labels is not None
            and not self._row_labels[positions].equals(ids)
        ):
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
