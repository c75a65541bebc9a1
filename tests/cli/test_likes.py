import pandas as pd
import pytest

import wsearch
from wsearch.cli.likes import parse_likes


@pytest.fixture(scope="module")
def players():
    rows = {"id": ["YQ==", "b", "c"], "player": ["ruth", "ruth", "cobb"], "year": [27, 28, 27]}
    return wsearch.build(pd.DataFrame(rows))


def test_a_misspelt_column_gets_a_hint(players):
    with pytest.raises(wsearch.InputError, match=r"'playr' in --like\. Did you mean 'player'"):
        parse_likes(["playr=ruth"], players)


def test_ids_and_values_pick_rows(players):
    picked = parse_likes(["YQ==", "player=ruth,year=28", "player=cobb"], players)
    assert players.get(picked)["id"].tolist() == ["YQ==", "b", "c"]
