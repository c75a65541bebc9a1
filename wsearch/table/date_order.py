"""One order of day and month for a whole column, across its parts and in later files."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import pyarrow.compute as pc

from wsearch.table.parsing import dates, text
from wsearch.table.table import Table

_STARTS_WITH_DAY = r"^\s*[\d\x{ff10}-\x{ff19}]{1,2}[-/.\x{ff0f}]"  # Or month. A quick first look.


def day_leads(table: Table, columns: Iterable[str]) -> dict[str, int]:
    """For each column whose text could go either way: above 0 for day first, and 0 if unclear."""
    leads = {}
    for column in columns:
        if (own := table.names.get(column)) and table.frame[own].dtype == "str":
            leads[column] = dates.lead_of_day_first(table.strings(own).unique())
    return {column: lead for column, lead in leads.items() if lead is not None}


def evident_leads(table: Table) -> dict[str, int]:
    """The order of each column of dates that shows one, or whose order was known before."""
    if table.options.date_format:
        return {}
    dated = [
        column
        for column, sample in table.samples.items()
        if column not in table.numeric_samples
        and text.matches(sample, _STARTS_WITH_DAY).any()
        and dates.share_of_dates(sample, None) > 0.5
    ]
    known = dict(table.options.day_leads)
    leads = day_leads(table, [column for column in dated if not known.get(column)])
    return {c: lead for c in dated if (lead := known.get(c) or leads.get(c))}


def check_order(table: Table, column: str, lead: int) -> None:
    """Dates that are stored as text are read in their column's order, so they must be in it."""
    strings = table.strings(column)
    distinct = strings.unique()
    if (wrong := dates.contrary(distinct, lead, table.options.date_format)).any():
        table.refuse(
            column,
            pc.index(strings, text.first(distinct, wrong)).as_py(),
            f"does not have the {dates.leader(lead)} first, as the dates in the index do. "
            "Write the new dates in that order, or as 2021-03-14.",
        )


def summed(parts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    leads: dict[str, int] = {}
    for part in parts:
        leads |= {column: leads.get(column, 0) + lead for column, lead in part.items()}
    return leads


def with_leads(table: Table, leads: Mapping[str, int]) -> Table:
    """An order that the table already knows, from the index, stands."""
    known = {column: lead for column, lead in leads.items() if lead} | dict(table.options.day_leads)
    return replace(table, options=replace(table.options, day_leads=tuple(known.items())))


def in_one_order(parts: Iterable[Table], columns: list[str]) -> Iterator[Table]:
    """The parts, each held back until some part has shown the order of these date columns."""
    leads: dict[str, int] = {}
    held: list[Table] = []
    for part in parts:
        if not part.options.date_format:
            leads |= dict(part.options.day_leads)
            leads |= day_leads(part, [column for column in columns if not leads.get(column)])
        held.append(part)
        if all(leads.values()):
            yield from (with_leads(each, leads) for each in held)
            held = []
    yield from (with_leads(each, leads) for each in held)
