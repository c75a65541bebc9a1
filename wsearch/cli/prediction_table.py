"""A prediction as aligned text, for people."""

import math
import shutil
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from wsearch.cli.stderr import say
from wsearch.cli.terminal import neighbours, plain, rounded
from wsearch.common.names import Names
from wsearch.index.searchable import Searchable
from wsearch.table.values import as_text

_VOTERS_SHOWN = 10
_MOST_ADJUSTMENTS = 5
_ROOM_FOR_THE_REST = 44  # Characters, but for the target's name


def prediction(
    frame: pd.DataFrame, index: Searchable[Any], query: Mapping[str, Any], target: object
) -> str:
    """With the most influential neighbours below it, if one query is explained."""
    adjustments = frame.filter(regex="^_adjust_").rename(columns=lambda name: name[8:])
    voters = frame.drop(columns=frame.filter(regex="^_adjust_").columns)
    if "_influence" not in frame or frame["_query"].nunique() != 1:
        return plain(voters)
    answer = frame.loc[:, "_prediction":]
    heading, voters = plain(answer.head(1)), voters.drop(columns=answer.columns)
    if adjustments.to_numpy().any():
        name = Names(index.columns).find(target or index.target, "target")
        return f"{heading}\n\n{_comparables(voters, adjustments, index.id, name)}"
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


def _comparables(voters: pd.DataFrame, adjustments: pd.DataFrame, id: str, target: str) -> str:
    """An appraiser's grid. The lines add up across, and down by influence to the estimate."""
    influences, adjusted = voters["_influence"].to_numpy(), voters["_adjusted"]
    sizes = adjustments[:_VOTERS_SHOWN].abs().mul(influences[:_VOTERS_SHOWN], axis=0).sum()
    main = sizes[sizes > 0].nlargest(_MOST_ADJUSTMENTS).index
    room = shutil.get_terminal_size().columns - _ROOM_FOR_THE_REST - len(target)
    main = main[: max(int((np.cumsum([max(len(name), 7) + 2 for name in main]) <= room).sum()), 1)]
    moves = [(name, adjustments[name]) for name in main]
    if (others := adjustments.drop(columns=main)).to_numpy().any():
        moves.append(("other", others.sum(axis=1)))
    lines = {cell: slice(n, n + 1) for n, cell in enumerate(as_text(voters[id][:_VOTERS_SHOWN]))}
    if len(voters) > _VOTERS_SHOWN:
        lines[f"{len(voters) - _VOTERS_SHOWN:,} more"] = slice(_VOTERS_SHOWN, None)
    lines["estimate"] = slice(None)
    digits = max(3 - math.floor(math.log10(adjusted.abs().max() or 1)), 0)

    def means(values: pd.Series, sign: str = "") -> list[str]:
        each = (np.average(values.iloc[at], weights=influences[at]) for at in lines.values())
        return [f"{mean:{sign}z,.{digits}f}" for mean in each]

    columns = [
        (target, means(adjusted - adjustments.sum(axis=1))),
        *((name, means(values, "+")) for name, values in moves),
        ("adjusted", means(adjusted)),
        ("influence", [f"{influences[at].sum():.1%}" for at in lines.values()]),
    ]
    grid = [pd.Series(list(lines), name=id)]
    for name, cells in columns:
        width = max(map(len, [name, *cells]))
        grid.append(pd.Series([cell.rjust(width) for cell in cells], name=name.rjust(width)))
    return plain(pd.concat(grid, axis=1))
