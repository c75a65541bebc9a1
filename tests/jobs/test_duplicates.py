import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist, squareform

import wsearch
from tests.conftest import MIXED_KINDS, mixed_table

UNSCALED = {"features": ["x", "y"], "scales": {"x": 1, "y": 1}}


@given(st.integers(0, 1000), st.sampled_from([0, 0.055, 0.35, 1.05]), st.booleans())
def test_groups_are_the_connected_components(seed, radius, by_site):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(25, 2))[rng.integers(25, size=300)] + rng.normal(0, 0.02, (300, 2))
    frame = pd.DataFrame(values.round(2), columns=["x", "y"])
    distances = squareform(pdist(frame))
    np.fill_diagonal(distances, np.inf)
    sites = rng.choice([1, 2, np.nan], 300, p=[0.7, 0.25, 0.05])
    if by_site:
        distances[sites[:, None] != sites] = np.inf
    index = wsearch.build(frame.assign(site=sites), **UNSCALED)
    found = index.duplicates(radius=radius, same="site" if by_site else None).sort_index()
    members = np.flatnonzero(distances.min(axis=1) <= radius)
    assert found.index.tolist() == members.tolist()
    labels = connected_components(distances <= radius)[1]
    assert found["_group"].tolist() == pd.factorize(labels[members])[0].tolist()
    np.testing.assert_allclose(found["_distance"], distances.min(axis=1)[members])


@given(st.integers(0, 1000), st.sampled_from([2, 5, 200]), st.sampled_from([1, 20]))
def test_no_radius_lists_the_closest_pairs(seed, n_rows, n_pairs):
    values = np.random.default_rng(seed).lognormal(size=(n_rows, 2))
    found = wsearch.build(pd.DataFrame(values, columns=["x", "y"]), **UNSCALED).duplicates(
        pairs=n_pairs
    )
    apart = [pdist(pair[["x", "y"]])[0] for _, pair in found.groupby("_group")]
    np.testing.assert_allclose(apart, np.sort(pdist(values))[:n_pairs])
    np.testing.assert_allclose(found["_distance"][::2], apart)


def test_identical_rows_leave_room_for_other_pairs(people, caplog):
    found = wsearch.build(
        pd.concat([people] * 2).drop(columns="id").reset_index(drop=True)
    ).duplicates()
    assert found["_distance"].eq(0).tolist() == [True] * 20 + [False] * 20
    assert "Identical to an earlier row: 600 rows" in caplog.text


@pytest.mark.parametrize("noise", [0, 1e-4])
def test_huge_groups_are_not_listed_pair_by_pair(noise, rng):
    values = np.arange(60_000)[:, None] % 3 + rng.normal(size=(60_000, 2)) * noise
    found = wsearch.build(values).duplicates(radius=0.1)
    assert found["_group"].value_counts().tolist() == [20_000] * 3


def test_a_blank_equals_only_a_blank():
    frame = mixed_table(100).drop(columns="y")
    frame = pd.concat([frame, frame[:30], frame[["cut"]][:3].dropna()[:1]], ignore_index=True)
    found = wsearch.build(frame, kinds=MIXED_KINDS).duplicates(radius=0.05)
    assert found["id"].tolist() == [each for row in range(30) for each in (row, 100 + row)]


def test_one_row_has_no_duplicates():
    index = wsearch.build([{"x": 1}])
    assert index.duplicates().empty
    assert index.duplicates(radius=np.inf).empty
