"""Stored rows from a user's table, or from a saved folder."""

import contextlib
import functools
from typing import Any

import pandas as pd
import pyarrow as pa

from wsearch.common.notices import notice_logger
from wsearch.rows.local import LocalRows
from wsearch.schema import ids
from wsearch.schema.definition import Definition, Validation
from wsearch.schema.options import BuildOptions
from wsearch.schema.roles import assign_roles
from wsearch.schema.schema import Schema
from wsearch.schema.summary import report_choices
from wsearch.table.options import ReadOptions
from wsearch.table.parsing import lists
from wsearch.table.read import Source, is_path, read_table
from wsearch.table.readers.frames import detached
from wsearch.table.table import Table
lazy from wsearch.rows.voting import validated
lazy from wsearch.storage.folder import Fetched, Folder, Saved

logger = notice_logger(__name__)


def built_rows(table: Source, options: BuildOptions) -> LocalRows:
    source, named_id = read_table(table, ReadOptions.given(options)), options.get("id")
    id_source = ids.choose_id(source, named_id, functools.partial(ids.can_serve_as_ids, source))
    definition, records = assign_roles(source, options, id_source)
    records = ids.with_ids(source.with_frame(records), id_source)
    typed = source.with_frame(records if is_path(table) else detached(records))
    if named_id is not None:
        ids.check_unique(typed, definition.id)
    if id_source.origin != "column":
        definition = ids.with_id_source(definition, id_source, records[definition.id].max())
    rows = fitted_rows(definition, typed)
    if definition.numbers_its_rows and ids.has_own_labels(source):
        logger.warning("Ids are row numbers from 0, not the DataFrame's labels.")
    labels = records.index if source.separator is None else None  # A file's are line numbers.
    schema = rows.schema.weighted(options.get("weights"))
    rows = LocalRows(schema, rows.table, labels)
    if any(options.get(name) is not None for name in Validation._fields):
        rows = validated(rows, options)
    report_choices(schema, options)
    return rows


def loaded_rows(folder: Folder, fetched: Fetched | None = None) -> tuple[LocalRows, Saved]:
    state, contents = fetched or folder.fetch()
    parts = folder.read_segments(state.segments, contents)
    records = Table(_unchunked(pd.concat(parts, ignore_index=True)) if parts[1:] else parts[0])
    schema = _fit(Definition.from_json(state.definition), records, state.definition)
    return LocalRows(schema, records), folder.saved(state)


def fitted_rows(definition: Definition, table: Table) -> LocalRows:
    """Fit on `table`, whose errors name the user's lines, and store its rows renumbered."""
    table = table.with_frame(_unchunked(table.frame))
    return LocalRows(_fit(definition, table), Table(table.frame.reset_index(drop=True)))


def _unchunked(frame: pd.DataFrame) -> pd.DataFrame:
    """With its vectors in one buffer, which the engines can then share.

    Text is joined too, or it would keep alive the files that also hold the vectors' old copy.
    """
    if not any(lists.holds_numbers(getattr(each, "pyarrow_dtype", None)) for each in frame.dtypes):
        return frame
    frame = frame.copy(deep=False)
    for name, column in frame.items():
        if isinstance(column.array, pd.arrays.ArrowExtensionArray):
            with contextlib.suppress(pa.ArrowInvalid):  # Too long for 32-bit offsets
                if isinstance(cells := pa.array(column), pa.ChunkedArray):
                    frame[name] = pd.array(cells.combine_chunks(), column.dtype)
    return frame


def _fit(definition: Definition, table: Table, saved: dict[str, Any] | None = None) -> Schema:
    empty = Table(table.frame.iloc[:0].reset_index(drop=True).copy())
    return Schema.fit(definition, empty, lambda function: [function(table)], saved)
