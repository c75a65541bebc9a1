"""A source's partitions to typed tables on the workers."""

import functools
from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pandas as pd

from wsearch.common.errors import InputError
from wsearch.common.names import option, quoted
from wsearch.distributed.cluster import Shards
from wsearch.schema import ids
from wsearch.schema.conform import conform
from wsearch.schema.definition import Definition
from wsearch.schema.ids import IdSource
from wsearch.schema.options import Roles
from wsearch.schema.roles import SAMPLED_ROWS, assign_roles
from wsearch.table import date_order
from wsearch.table.options import ReadOptions
from wsearch.table.table import Table
from wsearch.table.values import as_text


def typed_partitions(parts: Shards, roles: Roles) -> tuple[Definition, Table, Shards, list[int]]:
    """The definition, the columns' types, and the partitions that have rows, with their sizes.

    Roles are chosen on a worker, from the same evenly spread rows that one machine would judge by.
    """
    client, sizes = parts.client, parts.ask(len)
    if not sum(sizes):
        raise InputError("The table has no rows.")
    parts = Shards(client, [part for part, size in zip(parts.futures, sizes, strict=True) if size])
    sizes = [size for size in sizes if size]
    starts, step = np.cumsum([0, *sizes[:-1]]).tolist(), sum(sizes) // SAMPLED_ROWS + 1
    samples = parts.map(lambda part, start: part.take(slice(-start % step, None, step)), starts)
    id_source = ids.choose_id(
        client.submit(_emptied, parts.futures[0], pure=False).result(),
        roles.get("id"),
        functools.partial(_can_serve_as_ids, parts, starts),
    )
    leads = date_order.summed(parts.ask(lambda part: date_order.day_leads(part, part.columns)))
    definition, empty, reading = client.submit(
        _choose, samples.futures, [(roles, id_source, step, leads)], pure=False
    ).result()
    typed = parts.map(functools.partial(_typed, definition, empty, reading, id_source), starts)
    if id_source.origin != "column":
        greatest = max(typed.ask(lambda part: part.frame[id_source.column].max()))
        definition = ids.with_id_source(definition, id_source, greatest)
    elif (
        roles.get("id") is not None and (repeated := _repeated(typed, id_source.column)) is not None
    ):
        raise InputError(
            f"The id {quoted(repeated)} is on more than one row. "
            f"Make {quoted(definition.id)} unique, or choose another column with {option('id')}."
        )
    return definition, empty, typed, sizes


def _emptied(table: Table) -> Table:
    return table.with_frame(table.frame.iloc[:0].copy())


def _choose(
    samples: list[Table], known: list[tuple[Roles, IdSource, int, dict[str, int]]]
) -> tuple[Definition, Table, ReadOptions]:
    roles, id_source, step, leads = known[0]
    sample = samples[0].with_frame(pd.concat([each.frame for each in samples]))
    sample = date_order.with_leads(sample, leads)
    definition, records = assign_roles(sample, roles, id_source, step)
    reading = replace(
        sample.options,
        missing=definition.missing,
        usual_decimal=sample.likely_decimal,
        units=tuple(definition.units.items()),
    )
    records = ids.with_ids(sample.with_frame(records), id_source)
    return definition, Table(records.iloc[:0].reset_index(drop=True).copy()), reading


def _typed(
    definition: Definition,
    empty: Table,
    reading: ReadOptions,
    id_source: IdSource,
    part: Table,
    start: int,
) -> Table:
    part = replace(part, frame=ids.with_ids(part, id_source, start), options=reading)
    return Table(conform(definition, empty, part).frame.reset_index(drop=True))


def _can_serve_as_ids(parts: Shards, starts: list[int], column: str | None) -> bool:
    if column is None and not any(parts.ask(ids.has_own_labels, starts)):
        return False
    return _repeated(parts, column) is None


def _repeated(parts: Shards, column: str | None) -> object:
    """A value that is on several rows, of this column or else of the labels, or None."""

    def values(part: Table) -> pd.Series:
        cells = ids.labels_of(part) if column is None else part.frame[column]
        cells = cells.dropna()
        return (
            (cells if cells.dtype.kind in "iu" else as_text(cells))
            .rename("id")
            .reset_index(drop=True)
        )

    series = dd.from_delayed(parts.map(values).futures, verify_meta=False)
    commonest = parts.client.compute(series.value_counts(split_out=len(parts)).nlargest(1)).result()
    return commonest.index[0] if (commonest > 1).any() else None
