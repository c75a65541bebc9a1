"""What each job can be told. The command line reads this module, so it imports nothing heavy."""

from collections.abc import Callable, Mapping
from typing import Annotated

from wsearch.common.keywords import Keyword, keywords_of
from wsearch.common.option_types import Where
from wsearch.query.options import Matching, Names, Weighting
from wsearch.table.options import Reading

Progress = Callable[[int, int | None], None]  # Steps done, and how many there are

_OF_SEARCH = keywords_of(Matching)


class JobOptions(Weighting, Reading, total=False):
    """Every job takes these."""

    threads: Annotated[int | None, _OF_SEARCH["threads"]]


class Selecting(JobOptions, total=False):
    where: Annotated[
        Where,
        _OF_SEARCH["where"]._replace(help="Conditions that a row must meet, such as 'age>=40'."),
    ]


class OutlierOptions(Selecting, total=False):
    k: Annotated[
        int | None,
        Keyword(
            "whole",
            "How many neighbours a row is judged against. Default: 20.",
            flags=("-k", "--k"),
        ),
    ]


class Pairing(Selecting, total=False):
    same: Annotated[Names, Keyword("names", "Columns in which a pair must agree.", "COLUMN")]
    radius: Annotated[float | None, Keyword("number", "The largest distance within a pair.")]


class DuplicateOptions(Pairing, total=False):
    pairs: Annotated[
        int | None, Keyword("whole", "With no radius, how many pairs to list. Default: 20.")
    ]


class MatchOptions(Pairing, total=False):
    k: Annotated[
        int | None,
        Keyword("whole", "How many controls each case gets. Default: 1.", flags=("-k", "--k")),
    ]
    method: Annotated[
        str | None, Keyword("text", "optimal (the default), or greedy: the closest pair first.")
    ]
    replace: Annotated[bool, Keyword("flag", "Let a control serve several cases.")]
    within: Annotated[
        Mapping[str, str | float] | None,
        _OF_SEARCH["within"]._replace(
            help="The widest gap from the case's value, such as 2, 20%, 365d or 2km."
        ),
    ]
    propensity: Annotated[
        float | None,
        Keyword("number", "The widest gap in the propensity's logit, in standard deviations."),
    ]
    effect: Annotated[
        Names,
        Keyword(
            "texts",
            "An outcome, which is not compared: a column, or a condition such as 'died=yes'.",
            "OUTCOME",
        ),
    ]
