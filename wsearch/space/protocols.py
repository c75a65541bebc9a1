"""What a column kind may ask of a table."""

from collections.abc import Callable
from typing import NoReturn, Protocol, TypeVar

from wsearch.common.arrays import Floats, Ints

Result = TypeVar("Result")


class Cells(Protocol):
    """Stored rows or queries. Blanks are NaN among numbers and -1 among label codes."""

    @property
    def columns(self) -> list[str]: ...
    def __len__(self) -> int: ...
    def numbers(self, column: str) -> Floats: ...
    def seconds(self, column: str) -> Floats: ...
    def labels(self, column: str) -> tuple[Ints, list[str]]: ...
    def vectors(self, column: str) -> tuple[Ints, Floats]: ...
    def refuse(self, column: str, row: int, problem: str) -> NoReturn: ...


class EachPart(Protocol):
    """Calls a function on each part of a table, which may lie on other machines."""

    def __call__(self, function: Callable[[Cells], Result], /) -> list[Result]: ...
