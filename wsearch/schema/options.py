"""What `build` can be told. The command line reads this module, so it imports nothing heavy."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, TypedDict

from wsearch.common.keywords import Keyword
from wsearch.common.names import fold
from wsearch.common.option_types import Weights
from wsearch.table.options import Reading
lazy from wsearch.space.catalogue import KINDS


class Comparing(TypedDict, total=False):
    """What each column is for, but for the target."""

    features: Annotated[
        Sequence[str | int] | str | None,
        Keyword("names", "A table's columns to compare. By default, all usable ones.", "A,B"),
    ]
    id: Annotated[
        str | int | None, Keyword("text", "A table's column that names its rows.", "COLUMN")
    ]
    kinds: Annotated[
        Mapping[Any, str] | None,
        Keyword(
            "pairs",
            "Column kinds, such as category, log, ordinal:a,b,c, cyclic:24, geo:lat,lon, tags, "
            "text or vector.",
            "NAME=KIND",
            ("--kind",),
        ),
    ]
    scales: Annotated[
        Mapping[Any, float] | None,
        Keyword(
            "amounts",
            "Tolerances in a column's own units, in place of its standard deviation.",
            "NAME=S",
            ("--scale",),
        ),
    ]


class Roles(Comparing, total=False):
    """What each column is for."""

    target: Annotated[str | int | None, Keyword("text", "A table's column to predict.", "COLUMN")]


class Validating(TypedDict, total=False):
    """Which rows may vouch for each other when predictions are checked."""

    groups: Annotated[
        str | int | None,
        Keyword(
            "text", "Check predictions on new values of this column, such as a person.", "COLUMN"
        ),
    ]
    time: Annotated[
        str | int | None,
        Keyword("text", "Check predictions from earlier rows only, by this column.", "COLUMN"),
    ]


class BuildOptions(Roles, Validating, Reading, total=False):
    weights: Annotated[
        Weights,
        Keyword(
            "amounts", "The features' priorities: 1 unless named.", "NAME=W", ("--weights", "-w")
        ),
    ]


def for_one_query(roles: Roles, query: Mapping[str, Any], weights: Mapping[str, Any]) -> Roles:
    """Roles that compare only the columns that a query and its weights name, if that is safe."""
    words = {fold(str(kind).partition(":")[0]) for kind in (roles.get("kinds") or {}).values()}
    spans_columns = any(KINDS[word].names_columns for word in words & KINDS.keys())
    by_position = any(name.isdecimal() for name in weights)
    if not query or roles.get("features") or spans_columns or by_position:
        return roles
    return {**roles, "features": [*query, *weights]}
