"""`Index`, and the three ways to get one: `build`, `load` and `edit`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, Unpack

import pandas as pd

from wsearch.common.arrays import Floats
from wsearch.common.keywords import takes_keywords
from wsearch.common.option_types import Weights
from wsearch.index.jobs import Jobs
from wsearch.query.options import LikeOptions
from wsearch.query.predict_options import EvaluateOptions, PredictOptions
from wsearch.query.read_queries import Queries
from wsearch.rows.building import built_rows, loaded_rows
from wsearch.rows.local import LocalRows
from wsearch.schema.ids import Id
from wsearch.schema.options import BuildOptions, Validating
from wsearch.table.options import Reading
from wsearch.table.read import Source, read_table
lazy from wsearch.answers import vectors
lazy from wsearch.answers.like import like
lazy from wsearch.answers.prediction_target import with_target
lazy from wsearch.answers.predictions import predict_stored
lazy from wsearch.rows import changes
lazy from wsearch.storage.folder import Folder
lazy from wsearch.table.write import export
lazy from wsearch.validate.evaluation import evaluate
lazy from wsearch.validate.tuning import retuned

if TYPE_CHECKING:
    from wsearch.validate.evaluation import Evaluation
    from wsearch.validate.tuning import Progress, Tuning

Picked = Id | Mapping[str, Any]  # A stored row, by its id or by values that only it has


class Index(Jobs):
    """A table that can be searched by weighted distance. Make one with `build` or `load`.

    >>> wsearch.build(people, features=["age", "height"])
    <wsearch.Index: 5,000 rows, features ['age', 'height']>
    """

    @property
    def records(self) -> pd.DataFrame:
        """The stored rows, in table order: the order that `search` and masks refer to.

        >>> index.records.shape
        (5000, 7)
        """
        return self._rows.table.frame.copy(deep=False)

    @takes_keywords
    def like(
        self,
        id: Picked | Sequence[Picked],
        k: int | None = 5,
        **options: Unpack[LikeOptions],
    ) -> pd.DataFrame:
        """Find the records that are nearest to a stored one, leaving out that one.

        Args:
            id: The row's id, or stored values that pick one row. A list gives a result for each.
            k: How many neighbours to return for each row. None gives all within `radius`.

        Returns:
            The records as `query` gives them. Several ids add `_query_id`.

        Example:
            >>> index.like(880, k=2, same="sex")["id"].tolist()
            [596, 551]
        """
        return like(self._rows, id, k, options)

    def get(self, id: Picked | Sequence[Picked]) -> pd.DataFrame:
        """Look up stored records.

        Args:
            id: A row's id, stored values that pick one row, or a list of either.

        Returns:
            The rows, labelled by their positions in `records`.

        Example:
            >>> index.get(880)[["age", "height"]]
                 age  height
            879   35   171.9
        """
        rows = self._rows
        return rows.table.frame.iloc[rows.positions_of(id)]

    def transform(self, table: Queries, *, weights: Weights = None) -> Floats:
        """Turn rows into vectors whose plain L2 distance is the weighted distance.

        Numbers are z-scored and multiplied by sqrt(w). Categories are one-hot and come last. A
        vector cannot ignore a feature, so a blank is placed as a stored blank is.

        Args:
            table: Rows in any form that `query` takes.
            weights: Priorities that override the index's own.

        Returns:
            An array with a vector for each row.

        Example:
            >>> index.transform(people, weights={"height": 4}).std(axis=0).round(6)
            array([1., 2., 1.])
        """
        return vectors.transform(self._rows, table, weights)

    def to_faiss(self, *, weights: Weights = None) -> Any:
        """Make a FAISS index of the stored rows.

        Args:
            weights: Priorities that override the index's own.

        Returns:
            A new `faiss.IndexFlatL2`, over the vectors that `transform` gives.

        Example:
            >>> index.to_faiss().search(index.transform(index.get(880)), 1)[1]
            array([[879]])
        """
        return vectors.to_faiss(self._rows, weights)

    @takes_keywords
    def tune(
        self,
        *,
        keep: Sequence[str] | str = (),
        seed: int = 0,
        progress: Progress | None = None,
        **options: Unpack[Validating],
    ) -> Tuning:
        """Learn weights and adjustments, and adopt them if they do better on unseen rows.

        The index keeps any `groups` and `time` that are given.

        Args:
            keep: Features whose weights stay as they are. Weights of 0 always stay.
            seed: Seeds the random choices.
            progress: Called as `progress(done, total)` after each step.

        Returns:
            The weights and settings now in force, and the error `before` and `after`.

        Example:
            >>> result = index.tune(keep="age")
            >>> result.metric, result.weights["age"]
            ('RMSE', 1.0)
        """
        with self._changing:
            self._rows, report = retuned(self._rows, keep, options, seed, progress)
        return report

    @takes_keywords
    def evaluate(
        self,
        test: Source | None = None,
        *,
        seed: int = 0,
        progress: Progress | None = None,
        **options: Unpack[EvaluateOptions],
    ) -> Evaluation:
        """Score predictions on rows that they were not made from, beside two baselines.

        Args:
            test: A table with the target. By default, rows are held out from search and tuning:
                random ones, and also new groups and later rows if a column suggests those.
            seed: Seeds the choice of those rows.
            progress: Called as `progress(done, total)` while a tuned index is tuned again.

        Returns:
            An object with the `scores` and the `predictions`.

        Example:
            >>> index.evaluate().scores["rmse"].round().to_dict()
            {'wsearch': 9.0, 'plain k-NN': 9.0, 'constant': 13.0}
        """
        return evaluate(self._rows, test, options, seed, progress)

    @takes_keywords
    def add(self, table: Source, *, replace: bool = False, **options: Unpack[Reading]) -> int:
        """Append rows in memory, and rescale as a fresh build would.

        Args:
            table: Rows with the index's columns, in any form that `build` takes.
            replace: Whether a row whose id exists updates that row. Otherwise it is an error.

        Returns:
            How many rows the table held, whether they were added or replaced.

        Example:
            >>> index.add(people.head(2).assign(id=[9001, 9002]))
            2
        """
        new = read_table(table, self._rows.schema.reading(options))
        with self._changing:
            self._become(*changes.with_added(self._rows, new, replace_existing=replace))
        return len(new)

    def remove(self, ids: Id | Sequence[Id]) -> None:
        """Remove rows in memory. The next `save` removes them from the disk.

        Args:
            ids: A row's id, or a list of ids.

        Example:
            >>> index.remove([17, 18])
            >>> len(index)
            4998
        """
        with self._changing:
            self._become(changes.without(self._rows, ids), is_appended=False)

    def _predict_like(self, rows: LocalRows, like: Any, options: PredictOptions) -> pd.DataFrame:
        return predict_stored(rows, rows.positions_of(like), options)

    def _with_target(self, rows: LocalRows, name: str) -> LocalRows:
        schema = with_target(rows.schema, name, lambda function: [function(rows.table)])
        return LocalRows(schema, rows.table, rows.row_labels)

    def _become(self, rows: LocalRows, is_appended: bool) -> None:
        saved = self._saved if is_appended else self._saved and self._saved.without_segments()
        self._rows, self._saved = rows, saved

    def export(self, path: str | Path | IO[bytes]) -> None:
        """Write out all stored records, with the columns that are not compared as they came.

        Args:
            path: A file, whose extension gives the format, or a binary stream, which gets CSV.

        Example:
            >>> index.export("everyone.parquet")
            >>> len(wsearch.build("everyone.parquet", features="age"))
            5000
        """
        rows = self._rows
        export(rows.table.frame, rows.schema.definition.spellings, path)


@takes_keywords
def build(table: Source, **options: Unpack[BuildOptions]) -> Index:
    """Make an index of a table.

    Args:
        table: A path, a pandas frame, an Arrow or Polars table, a list of dicts or a 2-D array.

    Returns:
        The index, which holds its own copy of the rows.

    Example:
        >>> index = wsearch.build(people, features=["age", "sex"], weights={"age": 3})
        >>> index.weights
        {'age': 3.0, 'sex': 1.0}
    """
    return Index(built_rows(table, options))


def load(path: str | Path) -> Index:
    """Open a saved index. Every file is checked against its checksum.

    Args:
        path: The index's folder.

    Returns:
        The index.

    Example:
        >>> index.save("ix")
        >>> wsearch.load("ix").target
        'systolic_bp'
    """
    return Index(*loaded_rows(Folder(path)))


@contextmanager
def edit(path: str | Path) -> Iterator[Index]:
    """Load, change and save an index while other writers wait. An error saves nothing.

    Args:
        path: The index's folder.

    Returns:
        A context manager that gives the index.

    Example:
        >>> index.save("ix")
        >>> with wsearch.edit("ix") as stored:
        ...     stored.remove(17)
        >>> len(wsearch.load("ix"))
        4999
    """
    folder = Folder(path)
    folder.manifest()  # So that no lock is left in a folder that is not an index
    with folder.locked():
        rows, saved = loaded_rows(folder)
        yield (index := Index(rows, saved))
        if index._saved is None or index._saved.path != saved.path:
            index._saved = saved.without_segments()  # It was saved elsewhere in between.
        index.save(path)
