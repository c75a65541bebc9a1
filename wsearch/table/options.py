"""The choices that settle how an ambiguous file is read."""

from dataclasses import dataclass, replace
from typing import TypedDict

from wsearch.errors import InputError


class Reading(TypedDict, total=False):
    """The keyword arguments that every call that reads a table takes."""

    encoding: str | None
    decimal: str | None
    date_format: str | None
    skip_rows: int | None


@dataclass(frozen=True)
class ReadOptions:
    encoding: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    skip_rows: int | None = None
    usual_decimal: str | None = None  # Used only where the cells leave the mark open

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        if self.skip_rows is not None and self.skip_rows < 0:
            raise InputError(f"--skip-rows must be 0 or more, not {self.skip_rows}.")
        if self.date_format is not None and "%" not in self.date_format:
            raise InputError(f"--date-format looks like '%d/%m/%Y', not {self.date_format!r}.")

    def over(self, defaults: "ReadOptions") -> "ReadOptions":
        return replace(defaults, **{k: v for k, v in vars(self).items() if v is not None})


class CellError(Exception):
    """A cell that cannot be read. `Table` adds the file, the line and the column."""

    def __init__(self, text: str, problem: str) -> None:
        self.text, self.problem = text, problem
