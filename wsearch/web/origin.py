"""Where the served index came from."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Origin:
    """The page needs this to write a search out as a command or as Python."""

    path: str  # In full, so that a copied command works in any folder
    built_with: dict[str, Any] | None = None  # The arguments of `build`, if `path` is a table
