"""The kinds of column. A kind says how cells become coordinates; `features` scales them.

To add a kind, subclass `Measured`, write `coordinates`, and list it in `catalogue.KINDS`.
"""

import math
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

import numpy as np

from wsearch.common.arrays import Floats
from wsearch.common.errors import InputError
from wsearch.common.names import Names, fold, listing, quoted
from wsearch.space.moments import Moments, measure
from wsearch.space.protocols import Cells, EachPart

_EARTH_RADIUS_KM = 6371.0088


@dataclass(frozen=True)
class Kind:
    name: str  # The feature's
    arguments: tuple[str, ...] = ()  # What follows the colon in "cyclic:24"

    word: ClassVar[str]
    usage: ClassVar[str] = ""
    reads: ClassVar[Literal["number", "date", "text"]] = "number"
    names_columns: ClassVar[bool] = False  # Whether its arguments are its columns

    @classmethod
    def parse(cls, name: str, written: str, columns: Names) -> Kind:
        """From what follows the colon."""
        arguments = tuple(part.strip() for part in written.split(",")) if written else ()
        if cls.names_columns:
            return cls(name, tuple(columns.find(column, "kinds") for column in arguments))
        return cls(columns.find(name, "kinds"), arguments)

    def __post_init__(self) -> None:
        if not self.arguments_fit():
            raise InputError(f"Write the kind of {quoted(self.name)} like {self.word}{self.usage}.")

    def arguments_fit(self) -> bool:
        return not self.arguments

    @property
    def columns(self) -> tuple[str, ...]:
        return self.arguments if self.names_columns else (self.name,)

    @property
    def levels(self) -> list[str]:
        """The values that a query chooses among, if there is such a list."""
        return []

    def __str__(self) -> str:
        return f"{self.word}:{','.join(self.arguments)}" if self.arguments else self.word


class Category(Kind):
    word = "category"
    reads = "text"


class Measured(Kind):
    """A kind whose cells are points: on a line, a circle or a sphere, or in a wider space."""

    def fitted(self, each_part: EachPart) -> Measured:
        """With whatever `coordinates` needs to know of the stored rows."""
        return self

    def moments(self, each_part: EachPart) -> Moments:
        return measure(self.coordinates, each_part)

    @property
    def unit(self) -> float:
        """The length, in coordinates, of 1 in the units that `scales` uses."""
        return 1.0

    def cell_at(self, coordinate: float) -> str:
        """The cell that has this coordinate, for a kind with one axis."""
        return f"{coordinate:.15g}"

    def coordinates(self, cells: Cells) -> list[Floats]:
        """One array for each axis, all NaN where the cell is blank."""
        raise NotImplementedError


class Number(Measured):
    word = "number"

    def coordinates(self, cells: Cells) -> list[Floats]:
        return [cells.numbers(self.name)]


@dataclass(frozen=True)
class Date(Measured):
    has_times: bool = field(default=False, compare=False)  # Whether any stored date has a time

    word = "date"
    usage = ", or date:1925 with a year from 1850 to 2050"
    reads = "date"

    def arguments_fit(self) -> bool:
        return not self.arguments or ",".join(self.arguments) in map(str, range(1850, 2051))

    @property
    def first_year(self) -> int | None:
        """The earliest that a two-digit year can mean, if the user has said."""
        return int(self.arguments[0]) if self.arguments else None

    def fitted(self, each_part: EachPart) -> Date:
        return replace(self, has_times=any(each_part(lambda cells: cells.has_times(self.name))))

    @property
    def unit(self) -> float:
        return 86_400.0

    def cell_at(self, coordinate: float) -> str:
        return (
            str(np.datetime64(round(coordinate), "s")).replace("T", " ").removesuffix(" 00:00:00")
        )

    def coordinates(self, cells: Cells) -> list[Floats]:
        return [cells.seconds(self.name)]


class Log(Measured):
    word = "log"

    def cell_at(self, coordinate: float) -> str:
        return f"{math.expm1(coordinate):.12g}"

    def coordinates(self, cells: Cells) -> list[Floats]:
        values = cells.numbers(self.name)
        if (wrong := values <= -1).any():
            cells.refuse(self.name, int(wrong.argmax()), "has no log(1 + x): it must be above -1.")
        return [np.log1p(values)]


class Ordinal(Measured):
    word = "ordinal"
    usage = ":low,middle,high"
    reads = "text"

    def arguments_fit(self) -> bool:
        levels = {fold(level) for level in self.arguments} - {""}
        return len(levels) == len(self.arguments) > 1

    @property
    def levels(self) -> list[str]:
        return list(self.arguments)

    def coordinates(self, cells: Cells) -> list[Floats]:
        codes, labels = cells.labels(self.name)
        ranks = {"": math.nan} | {fold(level): rank for rank, level in enumerate(self.arguments)}
        ranks = {key.removesuffix(".0"): rank for key, rank in ranks.items()} | ranks
        for code, label in enumerate(labels):
            if fold(label) not in ranks:
                problem = f"is not one of its levels, {listing(self.arguments)}."
                cells.refuse(self.name, int((codes == code).argmax()), problem)
        return [np.array([*(ranks[fold(label)] for label in labels), math.nan])[codes]]


class Cyclic(Measured):
    word = "cyclic"
    usage = ":24, with the length of the cycle"

    def arguments_fit(self) -> bool:
        try:
            return len(self.arguments) == 1 and 0 < float(self.arguments[0]) < math.inf
        except ValueError:
            return False

    @property
    def unit(self) -> float:
        return math.tau / float(self.arguments[0])

    def coordinates(self, cells: Cells) -> list[Floats]:
        angles = cells.numbers(self.name) % float(self.arguments[0]) * self.unit
        return [np.cos(angles), np.sin(angles)]


class Geo(Measured):
    word = "geo"
    usage = ":lat,lon, naming its two columns"
    names_columns = True

    def arguments_fit(self) -> bool:
        return len(set(self.arguments)) == len(self.arguments) == 2

    @property
    def unit(self) -> float:
        return 1 / _EARTH_RADIUS_KM

    def coordinates(self, cells: Cells) -> list[Floats]:
        north, east = (cells.numbers(column) for column in self.columns)
        for column, degrees, most in zip(self.columns, (north, east), (90, 360), strict=True):
            if (wrong := np.abs(degrees) > most).any():
                cells.refuse(column, int(wrong.argmax()), f"is not within {most} degrees of 0.")
        north, east = np.radians(np.where(np.isnan(east), np.nan, north)), np.radians(east % 360)
        return [np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)]
