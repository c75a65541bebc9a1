"""The choices that settle how an ambiguous file is read."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypedDict

from wsearch.common.errors import InputError
from wsearch.common.keywords import Keyword, keywords_of
from wsearch.common.names import as_list, option, quoted

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}
_keyword = functools.partial(Keyword, over_http=False)


class Reading(TypedDict, total=False):
    """The keyword arguments that every call that reads a table takes."""

    header: Annotated[
        bool | None,
        _keyword(
            "denial",
            "Without a header, the first line is a record. Columns are 0, 1 and so on.",
            flags=("--no-header",),
        ),
    ]
    separator: Annotated[
        str | None, _keyword("text", "One character, tab, or space for any run of blanks.", "MARK")
    ]
    missing: Annotated[
        Sequence[str | float] | str | float | None,
        _keyword("texts", "Cells to read as blank, in all columns or in one.", "[NAME=]CELL"),
    ]
    sheet: Annotated[str | int | None, _keyword("text", "A sheet's name, or its number from 1.")]
    skip_rows: Annotated[int | None, _keyword("whole", "The number of lines above the header.")]
    encoding: Annotated[
        str | None, _keyword("text", "Of a file that is not UTF-8, such as cp1252.")
    ]
    decimal: Annotated[str | None, _keyword("text", "The decimal mark, if it is unclear.", ".|,")]
    date_format: Annotated[str | None, _keyword("text", "Such as %d/%m/%Y, if dates are unclear.")]


READING_KEYWORDS = frozenset(keywords_of(Reading))


def reading_in(options: Mapping[str, object]) -> dict[str, Any]:
    """Those of a call's options that say how to read."""
    return {name: options[name] for name in READING_KEYWORDS.intersection(options)}


@dataclass(frozen=True)
class ReadOptions:
    encoding: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    skip_rows: int | None = None
    header: bool | None = None  # None: check that the first line looks like one.
    separator: str | None = None  # " " stands for any run of blanks and tabs.
    missing: tuple[str, ...] = ()
    sheet: str | int | None = None
    # The rest is what the index, or the rest of the table, has shown.
    usual_decimal: str | None = None  # Used only where the cells leave the mark open
    units: tuple[tuple[str, str], ...] | None = None  # By column. None lets each have any one.
    day_leads: tuple[tuple[str, int], ...] = ()  # By column: see `dates.lead_of_day_first`
    keeps_places: bool | None = None  # Blank the rows that are no records, and do not drop them.

    @classmethod
    def given(cls, options: Mapping[str, object]) -> ReadOptions:
        keywords = reading_in(options)
        separator = keywords.get("separator")
        tidied: dict[str, Any] = {
            "separator": _SEPARATOR_NAMES.get(str(separator), separator),
            "missing": tuple(map(str, as_list(keywords.get("missing")))),
        }
        return cls(**{**keywords, **tidied})

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"{option('decimal')} must be '.' or ',', not {self.decimal!r}.")
        if self.skip_rows is not None and not (
            isinstance(self.skip_rows, int) and self.skip_rows >= 0
        ):
            raise InputError(f"{option('skip_rows')} must be 0 or more, not {self.skip_rows!r}.")
        if self.date_format is not None and "%" not in self.date_format:
            raise InputError(
                f"{option('date_format')} looks like '%d/%m/%Y', not {self.date_format!r}."
            )
        if not isinstance(self.header, bool | None):
            raise InputError(
                f"{option('header')} is True or False, not {self.header!r}. "
                f"To point to the header's line, pass {option('skip_rows')}."
            )
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise InputError(
                f"{option('separator')} is one character, 'tab' or 'space', "
                f"not {quoted(self.separator)}."
            )

    def over(self, defaults: ReadOptions) -> ReadOptions:
        """These options where they are set, and else the defaults. Missing markers add up."""
        own = {name: value for name, value in vars(self).items() if value not in (None, ())}
        own["missing"] = tuple(dict.fromkeys(defaults.missing + self.missing))
        return replace(defaults, **own)


class NotANumberError(InputError):
    """A word among numbers."""


class CellError(Exception):
    """A cell that cannot be read. `Table` adds the file, the line and the column."""

    def __init__(self, text: str, problem: str, error: type[InputError] = InputError) -> None:
        self.text, self.problem, self.error = text, problem, error
