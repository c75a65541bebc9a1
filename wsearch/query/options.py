"""What a search can ask for. A new option is one field here.

The command line reads this module for `--help`, so it must import nothing heavy.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, TypedDict

from wsearch.common.keywords import Keyword
from wsearch.common.option_types import Weights, Where
from wsearch.table.options import Reading

Names = Sequence[str] | str | None


class Weighting(TypedDict, total=False):
    weights: Annotated[
        Weights,
        Keyword(
            "amounts",
            "Priorities, each of which multiplies a feature's squared difference.",
            "NAME=W",
            ("--weights", "-w"),
            in_python="A dict by name or position, or an array or frame with a row for each query.",
        ),
    ]


class Matching(Weighting, Reading, total=False):
    """Which rows count as near. Every search and prediction takes these."""

    where: Annotated[
        Where,
        Keyword(
            "texts",
            "Conditions that a row must meet, such as 'age>=40' or 'sold<query.sold'.",
            "CONDITION",
            in_python="Also a boolean mask over the stored rows.",
        ),
    ]
    same: Annotated[
        Names, Keyword("names", "Columns in which a row must share the query's value.", "COLUMN")
    ]
    within: Annotated[
        Mapping[str, str | float] | None,
        Keyword(
            "gaps",
            "The widest gap from the query's value, such as 2, 20%, 365d or 2km.",
            "NAME=GAP",
        ),
    ]
    distinct: Annotated[
        str | None,
        Keyword("text", "Keep only the nearest row for each value of this column.", "COLUMN"),
    ]
    engine: Annotated[
        str | None,
        Keyword("text", "auto, faiss, tree, scan, or the approximate ivf.", over_http=False),
    ]
    recall: Annotated[
        float | None,
        Keyword(
            "number",
            "The share of true neighbours that ivf must find. Default: 0.99.",
            over_http=False,
        ),
    ]
    threads: Annotated[int | None, Keyword("whole", "By default, all cores.", over_http=False)]


class SearchOptions(Matching, total=False):
    radius: Annotated[float | None, Keyword("number", "The largest distance to return.")]


class QueryOptions(SearchOptions, total=False):
    columns: Annotated[
        Names, Keyword("names", "The stored columns to return. By default, all.", "A,B")
    ]
    explain: Annotated[bool, Keyword("flag", "Add each feature's share of the squared distance.")]


class LikeOptions(QueryOptions, total=False):
    blend: Annotated[
        bool, Keyword("flag", "One result for all the rows, by mean squared distance.")
    ]
