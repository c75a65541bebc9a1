"""Adding and removing records. Each gives new rows, fitted afresh."""

from dataclasses import replace

import numpy as np
import pandas as pd

from wsearch.common import limits
from wsearch.common.arrays import Ints
from wsearch.common.errors import InputError
from wsearch.common.names import option, quoted
from wsearch.common.notices import notice_logger
from wsearch.rows.building import fitted_rows
from wsearch.rows.local import LocalRows
from wsearch.schema import ids
from wsearch.schema.conform import conform
from wsearch.schema.summary import report_strays
from wsearch.table import date_order, values
from wsearch.table.append import joined
from wsearch.table.readers.frames import detached
from wsearch.table.table import Table

logger = notice_logger(__name__)


def with_added(rows: LocalRows, table: Table, *, replace_existing: bool) -> tuple[LocalRows, bool]:
    """The new rows, and whether the old records are still their first ones."""
    definition, old = rows.schema.definition, rows.table.frame
    if table.names.get(definition.id) is None and _labels_are_ids(rows, table, replace_existing):
        table = table.with_frame(ids.with_ids(table, ids.IdSource(definition.id, "labels")))
    new = conform(definition, rows.schema.empty, table)
    shown = {rows.table.names.get(c) or c: n for c, n in date_order.evident_leads(table).items()}
    definition = replace(definition, day_leads=shown | definition.day_leads)
    limits.check("Rows", len(old) + len(new), limits.ROWS)
    if replace_existing and definition.id not in new.columns:
        raise InputError(
            f"{new.source or 'The table'} has no {quoted(definition.id)} column to say which rows "
            f"it replaces. To append it, leave out {option('replace', True)}."
        )
    if definition.next_id is not None:
        new, next_id = _numbered(new, definition.next_id, rows)
        definition = replace(definition, next_id=next_id)
    ids.check_unique(new, definition.id)
    places = rows.ids.find(new.frame[definition.id].tolist())
    if (existing := places >= 0).any() and not replace_existing:
        new.refuse(
            definition.id,
            int(existing.argmax()),
            f"is already in the index. Pass {option('replace', True)} to update it.",
        )
    records = joined(old, detached(new.frame), definition.measured_columns, definition.spellings)
    if existing.any():  # A replaced record keeps its place in the table.
        order = np.append(np.arange(len(old)), len(old) + np.flatnonzero(~existing))
        order[places[existing]] = len(old) + np.flatnonzero(existing)
        records = _taken(records, order)
    changed = fitted_rows(definition, Table(records))
    report_strays(changed.schema)
    return changed, not existing.any() and records.dtypes.equals(old.dtypes)


def without(rows: LocalRows, removed: object) -> LocalRows:
    records = rows.table.frame
    kept = np.ones(len(records), bool)
    kept[rows.positions_of(removed)] = False
    if not kept.any():
        raise InputError("That would remove every row. To be rid of the index, delete its folder.")
    return fitted_rows(rows.schema.definition, Table(_taken(records, np.flatnonzero(kept))))


def _taken(records: pd.DataFrame, positions: Ints) -> pd.DataFrame:
    """These rows, and no trace of the others among the levels of an unordered Categorical."""
    kept = records.iloc[positions]
    for name, column in records.items():
        if values.is_categorical(column) and not column.cat.ordered:
            gone = np.setdiff1d(column.cat.codes, np.append(kept[name].cat.codes, -1))
            kept[name] = kept[name].cat.remove_categories(column.cat.categories[gone])
    return kept


def _labels_are_ids(rows: LocalRows, table: Table, replace_existing: bool) -> bool:
    """Whether a DataFrame's labels should name its rows, which would otherwise be numbered."""
    definition, labels = rows.schema.definition, table.frame.index
    if table.separator is not None or labels.nlevels > 1 or not labels.is_unique:
        return False
    if definition.ids_are_labels:
        if ids.has_own_labels(table) or replace_existing:
            return True
        return definition.next_id is not None and (rows.ids.find(labels.tolist()) < 0).all().item()
    if definition.next_id is None or not ids.has_own_labels(table):
        return False
    if labels.dtype.kind in "iu" and labels.min() >= definition.next_id:
        return True
    if not replace_existing:
        logger.warning("The new rows get ids from %d up, not their labels.", definition.next_id)
    return False


def _numbered(new: Table, next_id: int, rows: LocalRows) -> tuple[Table, int]:
    """Rows that bring no id get the next ones. A number is never given out twice."""
    column, are_labels = rows.schema.definition.id, rows.schema.definition.ids_are_labels
    if are_labels and column in new.columns and not new.frame[column].hasnans:
        greatest = new.frame[column].max() if new.frame[column].dtype.kind in "iu" else -1
        return new, max(next_id, int(greatest) + 1)
    if column not in new.columns:
        new = new.with_frame(new.frame.assign(**{column: np.nan})[rows.table.columns])
    given = new.numbers(column).copy()
    blank = np.isnan(given)
    if (wrong := ~blank & ((given % 1 != 0) | (given < 0) | (given > 2**53))).any():
        new.refuse(column, int(wrong.argmax()), "is not a row number, as this index's ids are.")
    retired = given < next_id
    retired[retired] = rows.ids.find(given[retired].tolist()) < 0
    if retired.any():
        new.refuse(
            column,
            int(retired.argmax()),
            "belonged to a removed row. Leave it blank to get a new one.",
        )
    next_id = max(next_id, int(given[~blank].max(initial=-1)) + 1)
    given[blank] = next_id + np.arange(blank.sum())
    numbered = new.frame.assign(**{column: given.astype(np.int64)})
    return new.with_frame(numbered), next_id + int(blank.sum())
