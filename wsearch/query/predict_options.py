"""What a prediction can ask for. The command line reads this module, so it stays light."""

from typing import Annotated, TypedDict

from wsearch.common.keywords import Keyword
from wsearch.query.options import Matching, Weighting
from wsearch.schema.options import Validating
from wsearch.table.options import Reading


class Scoring(TypedDict, total=False):
    interval: Annotated[
        float | None, Keyword("number", "The level of the prediction interval, such as 0.9.")
    ]


class PredictOptions(Matching, Scoring, total=False):
    target: Annotated[
        str | int | None,
        Keyword("text", "The column to predict, if not the index's. It is not compared.", "COLUMN"),
    ]
    k: Annotated[
        int | None,
        Keyword("whole", "How many neighbours vote. Ties vote too.", flags=("-k", "--k")),
    ]
    bandwidth: Annotated[
        float | None, Keyword("number", "In units of distance. With no k, every row votes.")
    ]
    kernel: Annotated[str | None, Keyword("text", "gaussian, epanechnikov, tricube or uniform.")]
    degree: Annotated[
        int | None, Keyword("whole", "0 for a weighted mean, 1 for a local linear fit.")
    ]
    explain: Annotated[
        bool, Keyword("flag", "List the neighbours that vote, with influences and adjustments.")
    ]


class EvaluateOptions(Weighting, Scoring, Validating, Reading, total=False):
    """What `evaluate` takes."""
