"""One order of day and month for a whole column, when the table comes in parts."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from wsearch.table.cells import Table
from wsearch.table.parsing import dates


def day_leads(table: Table, columns: Iterable[str]) -> dict[str, int]:
    """For each column whose text could go either way: above 0 for day first, and 0 if unclear."""
    leads = {}
    for column in columns:
        if (own := table.names.get(column)) and table.frame[own].dtype == "str":
            leads[column] = dates.lead_of_day_first(table.strings(own).unique())
    return {column: lead for column, lead in leads.items() if lead is not None}


def summed(parts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    leads: dict[str, int] = {}
    for part in parts:
        leads |= {column: leads.get(column, 0) + lead for column, lead in part.items()}
    return leads


def with_leads(table: Table, leads: Mapping[str, int]) -> Table:
    return replace(table, options=replace(table.options, day_leads=tuple(leads.items())))


def in_one_order(parts: Iterable[Table], columns: list[str]) -> Iterator[Table]:
    """The parts, each held back until some part has shown the order of these date columns."""
    leads: dict[str, int] = {}
    held: list[Table] = []
    for part in parts:
        if not part.options.date_format:
            leads |= day_leads(part, [column for column in columns if not leads.get(column)])
        held.append(part)
        if all(leads.values()):
            yield from (with_leads(each, leads) for each in held)
            held = []
    yield from (with_leads(each, leads) for each in held)
