"""A prediction as aligned text, for people."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from wsearch.cli.stderr import say
from wsearch.cli.terminal import neighbours, plain
from wsearch.index.searchable import Searchable

_VOTERS_SHOWN = 10


def prediction(frame: pd.DataFrame, index: Searchable[Any], query: Mapping[str, Any]) -> str:
    """With the most influential neighbours below it, if one query is explained."""
    if not query or "_influence" not in frame:
        return plain(frame)
    answer = frame.loc[:, "_prediction":]
    voters = frame.drop(columns=answer.columns)
    if len(voters) > _VOTERS_SHOWN:
        say(f"The {_VOTERS_SHOWN} most influential of {len(voters):,}. --format csv lists all.")
        voters = voters.loc[voters["_influence"].abs().nlargest(_VOTERS_SHOWN).index.sort_values()]
    return f"{plain(answer.head(1))}\n\n{neighbours(voters, index, query)}"
