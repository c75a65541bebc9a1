import shutil
import tempfile
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import wsearch

OPTIONS = {"features": ["x", "town"], "target": "y", "weights": {"x": 3}}
CELLS = st.fixed_dictionaries(
    {
        "x": st.none() | st.integers(-5, 5) | st.sampled_from([0.5, 1e6]),
        "town": st.sampled_from([None, "Oslo", "oslo ", "Rome", "Lima", "=Pisa"]),
        "y": st.integers(0, 9),
    }
)


class Changes(RuleBasedStateMachine):
    """After any changes, an index answers as a fresh build of the same rows does."""

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.rows = {0: {"x": 1, "town": "Oslo", "y": 1}, 1: {"x": 2, "town": "Rome", "y": 5}}
        self.index = wsearch.build(self.frame(self.rows), **OPTIONS)

    def teardown(self):
        shutil.rmtree(self.folder)

    @staticmethod
    def frame(rows):
        frame = pd.DataFrame([{"id": id, **cells} for id, cells in rows.items()])
        return frame.astype({"x": float} if frame["x"].isna().all() else {}).astype({"town": "str"})

    @rule(
        rows=st.dictionaries(st.integers(0, 12), CELLS, min_size=1, max_size=4),
        by_file=st.booleans(),
    )
    def add(self, rows, by_file):
        self.frame(rows).to_csv(self.folder / "more.csv", index=False)
        self.index.add(self.folder / "more.csv" if by_file else self.frame(rows), replace=True)
        self.rows |= rows

    @precondition(lambda self: len(self.rows) > 1)
    @rule(data=st.data())
    def remove(self, data):
        id = data.draw(st.sampled_from(list(self.rows)))
        self.index.remove(id)
        del self.rows[id]

    @rule()
    def save_and_load(self):
        self.index.save(self.folder / "ix")
        self.index = wsearch.load(self.folder / "ix")

    @invariant()
    def answers_as_a_fresh_build(self):
        fresh, query = wsearch.build(self.frame(self.rows), **OPTIONS), {"x": 1.2, "town": "Lima"}
        ours, theirs = (each.query(query, 99)[["id", "_distance"]] for each in (self.index, fresh))
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True)
        pd.testing.assert_frame_equal(self.index.predict(query), fresh.predict(query))


TestChanges = Changes.TestCase
TestChanges.settings = settings(max_examples=15, stateful_step_count=12)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda index, new: index.add(new.assign(id=[1, 700])), "'1' in column 'id' is already"),
        (lambda index, new: index.add(new.assign(id=700)), "already on row"),
        (lambda index, new: index.add(new.drop(columns="sex")), "lacks 'sex'"),
        (lambda index, new: index.add(new.assign(shoe=1)), "no 'shoe'"),
        (lambda index, new: index.add(new.assign(age=["1", "old"])), "'old'"),
        (lambda index, new: index.remove([1, 9999]), "9999"),
        (lambda index, new: index.remove(range(1, 601)), "every row"),
    ],
)
def test_refused_change_changes_nothing(index, people, change, message):
    with pytest.raises(wsearch.InputError, match=message):
        change(index, people[:2].assign(id=[700, 701]))
    pd.testing.assert_frame_equal(index.records, people)


def test_automatic_ids_are_never_reused(tmp_path):
    index = wsearch.build(pd.DataFrame({"x": [1, 2, 3]}))
    index.remove(2)
    index.save(tmp_path / "ix")
    with wsearch.edit(tmp_path / "ix") as index:
        index.add(pd.DataFrame({"X": [4.5]}))
        index.add(pd.DataFrame({"id": [0], "x": [9]}), replace=True)
    assert wsearch.load(tmp_path / "ix").records.values.tolist() == [[0, 9], [1, 2], [3, 4.5]]


def test_ids_saved_with_a_point_answer_to_their_whole_numbers(tmp_path):
    (tmp_path / "t.csv").write_text("id,x\n1.0,5\n2.0,6\n,9\n")
    index = wsearch.build(tmp_path / "t.csv")
    index.add(pd.DataFrame({"id": [2, 3], "x": [7, 20]}), replace=True)
    assert index.records["x"].tolist() == [5, 7, 9, 20]
    assert index.like(1, 1)["x"].tolist() == index.like("1.0", 1)["x"].tolist() == [7]
    versions = wsearch.build(pd.DataFrame({"id": ["1", "1.0", "2"], "x": [1, 2, 3]}))
    versions.remove("1.0")
    assert versions.records["id"].tolist() == ["1", "2"]


def test_new_ids_and_codes_keep_their_spelling(tmp_path):
    index = wsearch.build(
        pd.DataFrame(
            {"id": [7, 8], "zip": [1, 2], "floor": [1, 2], "ok": [True, False], "x": [1, 2]}
        ),
        features=["x", "zip", "ok"],
        kinds={"zip": "category"},
    )
    (tmp_path / "more.csv").write_text("id,zip,floor,ok,x\n007,02134,attic,TRUE,3\n")
    index.add(tmp_path / "more.csv")
    assert index.records.values.tolist()[::2] == [
        ["7", "1", "1", True, 1],
        ["007", "02134", "attic", True, 3],
    ]


def test_tuned_settings_survive_changes(people):
    index = wsearch.build(people[:500], target="systolic_bp")
    assert index.tune().improved
    before = index.weights, index.settings
    index.add(people[500:])
    index.remove([1, 2])
    assert (index.weights, index.settings) == before


def test_removed_record_leaves_the_files(tmp_path):
    wsearch.build(pd.DataFrame({"name": ["Secret Name", "b", "c"], "x": [1, 2, 3]})).save(tmp_path)
    on_disk = lambda: b"".join(file.read_bytes() for file in tmp_path.iterdir())  # noqa: E731
    assert b"Secret Name" in on_disk()
    with wsearch.edit(tmp_path) as index:
        index.remove(0)
    assert b"Secret Name" not in on_disk()


def test_added_cells_lose_nothing_and_whole_floats_are_whole(tmp_path):
    old = pd.DataFrame({"id": [1, 2], "g": [1, 2], "zip": [10001, 10002], "big": [2**60 + 1, 1]})
    index = wsearch.build(old, features=["g"], kinds={"g": "category"})
    (tmp_path / "more.csv").write_text("id,g,zip,big\n2.0,1.0,02134,1.5\n")
    index.add(tmp_path / "more.csv", replace=True)
    assert index.records.values.tolist() == [
        [1, 1, "10001", str(2**60 + 1)],
        [2, 1, "02134", "1.5"],
    ]


def test_a_frames_labels_are_its_ids(people, tmp_path):
    frame = people.drop(columns="id")
    old, young = frame[frame["age"] > 40], frame[frame["age"] <= 40]
    wsearch.build(old).save(tmp_path)
    index, label = wsearch.load(tmp_path), old.index[50]
    assert index.get(label).iloc[0].tolist() == [label, *old.loc[label]]
    index.add(young)
    index.remove(young.index[:3])
    assert set(index.records["id"]) == set(frame.index) - set(young.index[:3])
    named = wsearch.build(old.set_axis([f"p{n}" for n in old.index]).rename_axis("who"))
    assert (named.id, named.get(f"p{label}")["age"].item()) == ("who", old["age"][label])


def test_labels_that_repeat_are_not_mistaken_for_ids(caplog):
    frame = pd.DataFrame({"x": [10, 20, 30, 40]}, index=[1, 2, 1, 2])
    index = wsearch.build(frame)
    assert "row numbers" in caplog.text
    with pytest.raises(wsearch.InputError, match="row labels"):
        index.remove(frame.index[frame["x"] == 20])
    with pytest.raises(wsearch.InputError, match="not a mask"):
        index.remove(frame["x"] == 20)


def test_unknown_text_id_gets_a_suggestion():
    index = wsearch.build(pd.DataFrame({"id": ["Human", "Horse"], "x": [1, 2]}))
    with pytest.raises(wsearch.InputError, match="Did you mean 'Human'"):
        index.like("human")


def test_replacing_needs_ids():
    frame = pd.DataFrame({"x": [1, 2, 3]})
    index = wsearch.build(frame)
    with pytest.raises(wsearch.InputError, match="no 'id' column"):
        index.add(frame, replace=True)
    assert len(index) == 3
