import json
import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wsearch
from tests.conftest import MIXED_KINDS, mixed_table
from wsearch.storage.manifest import FORMAT

FIXTURES = Path(__file__).parent.parent / "fixtures"


def contents(folder):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def test_saved_index_needs_no_source(tmp_path):
    rows = mixed_table(200).assign(
        flag=True, at=pd.Timestamp("2020-01-01", tz="Asia/Tokyo"), n=pd.array([1, None] * 100)
    )
    index = wsearch.build(
        rows, kinds=MIXED_KINDS, target="y", weights={"town": 2}, scales={"size": 4}
    )
    index.save(tmp_path / "a" / "b")
    loaded = wsearch.load(str(tmp_path / "a" / "b"))
    pd.testing.assert_frame_equal(loaded.info(), index.info())
    pd.testing.assert_frame_equal(loaded.query(rows[:9]), index.query(rows[:9]), check_exact=True)


@pytest.mark.parametrize("name", [f"format-{number}" for number in range(1, FORMAT + 1)])
@pytest.mark.parametrize("saved_again", [False, True])
def test_every_format_opens_whole(name, saved_again, tmp_path):
    index = wsearch.load(FIXTURES / name)
    if saved_again:
        index.save(tmp_path)
        index = wsearch.load(tmp_path)
    expected = json.loads((FIXTURES / f"{name}.json").read_text())
    assert (len(index), index.weights, index.settings.k) == tuple(expected["rows, weights, k"])
    assert index.records.count().to_dict() == expected["filled cells"]
    found = index.like(3)
    assert found["id"].tolist() == expected["ids like 3"]
    assert found["_distance"].tolist() == pytest.approx(expected["distances"])
    assert index.settings.adjusted == (name != "format-1")
    predicted = index.predict(like=3, interval=0.8).iloc[0, :3].tolist()
    assert predicted[1] < predicted[0] < predicted[2]
    assert predicted[0] == pytest.approx(expected.get("prediction like 3", predicted[0]))


def test_another_index_is_replaced_only_when_asked(folder, people):
    other, before = wsearch.build(people[:9]), contents("ix")
    with pytest.raises(wsearch.StorageError, match="overwrite=True"):
        other.save("ix")
    assert contents("ix") == before
    Path("ix/notes.txt").write_text("mine")
    other.save("ix", overwrite=True)
    assert len(wsearch.load("ix")) == 9
    assert Path("ix/notes.txt").read_text() == "mine"
    assert len(list(Path("ix").glob("*.arrow"))) == 1


@pytest.mark.parametrize("name", ["photo.jpg", "manifest.json"])
def test_folder_that_is_not_an_index_is_never_replaced(tmp_path, index, name):
    (tmp_path / name).write_text("{}")
    for path in (tmp_path, tmp_path / name):
        with pytest.raises(wsearch.StorageError, match="not an index"):
            index.save(path, overwrite=True)
    assert contents(tmp_path) == {name: b"{}"}


@pytest.mark.parametrize("overwrite", [False, True])
def test_saving_over_a_newer_state_is_refused(folder, overwrite):
    slow = wsearch.load("ix")
    with wsearch.edit("ix") as quick:
        quick.remove(1)
    slow.remove(2)
    assert slow.is_stale
    with pytest.raises(wsearch.StorageError, match="has changed"):
        slow.save("ix", overwrite=overwrite)


def test_adding_leaves_the_old_file_alone_until_there_are_many(folder, people):
    (first,) = Path("ix").glob("*.arrow")
    for n in range(20):
        with wsearch.edit("ix") as index:
            index.add(people[:1].assign(id=1000 + n))
        assert first.exists() == (n < 15)
    assert wsearch.load("ix").records["id"].tolist() == [*range(1, 601), *range(1000, 1020)]


@given(
    st.sampled_from(["manifest.json", "*.arrow"]),
    st.sampled_from(["flip", "cut", "delete"]),
    st.floats(0, 0.999),
    st.integers(0, 7),
)
def test_damage_is_named_or_harmless(folder, index, pattern, damage, where, bit):
    (file,) = Path("ix").glob(pattern)
    whole = file.read_bytes()
    at = int(where * (len(whole) - 1))
    file.write_bytes(
        whole[:at] + (bytes([whole[at] ^ 1 << bit]) + whole[at + 1 :]) * (damage == "flip")
    )
    if damage == "delete":
        file.unlink()
    try:
        outcome = (
            wsearch.load("ix").like(1).equals(index.like(1))
        )  # A flip may only change spacing.
    except wsearch.StorageError as error:
        outcome = file.name in str(error)
    finally:
        file.write_bytes(whole)
    assert outcome


def test_damaged_index_can_be_rebuilt(folder, people):
    Path("ix/manifest.json").write_text("{")
    wsearch.build(people[:5]).save("ix", overwrite=True)
    assert len(wsearch.load("ix")) == 5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda body: body.update(wsearch_format=99), "upgrade"),
        (lambda body: body["segments"][0].update(file="../people.csv"), "own folder"),
        (lambda body: body["definition"]["features"][0].update(weight=9), "checksum"),
    ],
)
def test_manifest_is_checked(folder, change, message):
    body = json.loads(Path("ix/manifest.json").read_text())
    change(body)
    Path("ix/manifest.json").write_text(json.dumps(body))
    with pytest.raises(wsearch.StorageError, match=message):
        wsearch.load("ix")


def test_link_out_of_the_folder_is_refused(folder):
    (file,) = Path("ix").glob("*.arrow")
    file.symlink_to(file.rename("elsewhere").resolve())
    with pytest.raises(wsearch.StorageError, match="link"):
        wsearch.load("ix")


def test_reading_writes_nothing(folder):
    Path("ix/.wsearch.lock").unlink(missing_ok=True)
    before = contents("ix"), os.stat("ix").st_mtime_ns  # noqa: PTH116
    Path("ix").chmod(0o555)
    assert len(wsearch.load("ix").like(1)) == 5
    assert (contents("ix"), Path("ix").stat().st_mtime_ns) == before
    Path("ix").chmod(0o755)


def test_records_without_a_manifest_are_replaced_only_when_asked(folder, people):
    Path("ix/manifest.json").unlink()
    with pytest.raises(wsearch.StorageError, match="overwrite=True"):
        wsearch.build(people).save("ix")


def test_backup_inside_an_edit(folder):
    with wsearch.edit("ix") as index:
        index.save("backup")
        index.remove(1)
    assert [len(wsearch.load(name)) for name in ("ix", "backup")] == [599, 600]
