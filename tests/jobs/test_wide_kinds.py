"""Features whose cells are lists or several columns go through every job."""

import numpy as np
import pandas as pd
import pytest

import wsearch

KINDS = {"genres": "tags", "name": "text", "embedding": "vector", "stats": "mahalanobis:a,b"}


@pytest.fixture
def wide(rng):
    side = np.arange(120) % 2
    frame = pd.DataFrame(
        {
            "genres": [[["war", "epic"], ["comedy"]][each] for each in side],
            "name": [f"{['north', 'valley'][each]} {row % 7}" for row, each in enumerate(side)],
            "embedding": (rng.normal(size=(120, 3)) + 9 * side[:, None]).tolist(),
            "a": rng.normal(size=120) + 9 * side,
            "b": rng.normal(size=120),
        }
    )
    for row, column in zip((0, 2, 4, 6), ("genres", "name", "embedding", "a"), strict=True):
        frame.loc[row, column] = None
    return wsearch.build(pd.concat([frame, frame[-1:]], ignore_index=True), kinds=KINDS)


def test_fill_takes_a_neighbours_cell(wide):
    filled = wide.fill()
    assert list(filled["genres"][0]) == ["war", "epic"]
    assert filled["name"][2].startswith("north")
    assert max(*filled["embedding"][4], filled["a"][6]) < 4
    assert filled["b"].equals(wide.records["b"])


def test_the_other_jobs(wide):
    balance = wide.match("id<30", propensity=3).balance
    assert {"genres", "name", "embedding", "a", "b"} <= set(balance.index)
    assert wide.duplicates(radius=0)["id"].tolist() == [119, 120]
    assert np.isfinite(wide.outliers()["_score"]).all()
