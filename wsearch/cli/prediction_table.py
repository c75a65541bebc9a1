"""A prediction as aligned text, for people."""

import math
import shutil
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from wsearch.answers.comparables import adjusted_features, comparables
from wsearch.cli.stderr import say
from wsearch.cli.terminal import neighbours, plain, rounded
from wsearch.common.arrays import Floats
from wsearch.common.names import Names
from wsearch.index.searchable import Searchable

_VOTERS_SHOWN = 10
_MOST_ADJUSTMENTS = 5
_ROOM_FOR_THE_REST = 44  # Characters, but for the target's name


def prediction(
    frame: pd.DataFrame, index: Searchable[Any], query: Mapping[str, Any], target: object
) -> str:
    """With the most influential neighbours below it, if one query is explained."""
    voters = frame.drop(columns=frame.filter(regex="^_adjust_").columns)
    if "_influence" not in frame or frame["_query"].nunique() != 1:
        return plain(voters)
    answer = frame.loc[:, "_prediction":]
    heading, voters = plain(answer.head(1)), voters.drop(columns=answer.columns)
    if features := adjusted_features(frame, _MOST_ADJUSTMENTS):
        name = Names(index.columns).find(target or index.target, "target")
        return f"{heading}\n\n{_grid(frame, features, index.id, name)}"
    if len(voters) > _VOTERS_SHOWN:
        rest = voters[_VOTERS_SHOWN:]
        told = f"The other {len(rest):,} have {rest['_influence'].sum():.1%} of the influence"
        if "_adjusted" in rest:
            mean = np.average(rest["_adjusted"], weights=rest["_influence"])
            told += f", and average {rounded(mean)}"
        say(f"{told}. --format csv lists all.")
    voters = voters[:_VOTERS_SHOWN].drop(columns="_adjusted", errors="ignore")
    voters = voters if query else voters.drop(columns="_query")
    return f"{heading}\n\n{neighbours(voters, index, query)}"


def _grid(voters: pd.DataFrame, features: list[str], id: str, target: str) -> str:
    """An appraiser's grid. The lines add up across, and down by influence to the estimate."""
    room = shutil.get_terminal_size().columns - _ROOM_FOR_THE_REST - len(target)
    n_fitting = int((np.cumsum([max(len(name), 7) + 2 for name in features]) <= room).sum())
    features = features[: max(n_fitting, 1)]
    lines = comparables(voters, id, features, n_lines=_VOTERS_SHOWN, total="estimate")
    stored, *moves, others, adjusted = lines.amounts.T
    digits = max(3 - math.floor(math.log10(voters["_adjusted"].abs().max() or 1)), 0)

    def written(amounts: Floats, sign: str = "") -> list[str]:
        return [f"{amount:{sign}z,.{digits}f}" for amount in amounts]

    columns = [
        (target, written(stored)),
        *((name, written(move, "+")) for name, move in zip(features, moves, strict=True)),
        *([("other", written(others, "+"))] if others.any() else []),
        ("adjusted", written(adjusted)),
        ("influence", [f"{influence:.1%}" for influence in lines.influences]),
    ]
    grid = [pd.Series(lines.labels, name=id)]
    for name, cells in columns:
        width = max(map(len, [name, *cells]))
        grid.append(pd.Series([cell.rjust(width) for cell in cells], name=name.rjust(width)))
    return plain(pd.concat(grid, axis=1))
