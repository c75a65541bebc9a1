"""What any index can do, whether its rows are here or on a cluster.

What a plain search does not need is imported where it is used, since a script that runs once
spends much of its time on imports. `scripts/benchmark cold` measures that.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from wsearch.answers import neighbours
from wsearch.common.errors import InputError
from wsearch.common.keywords import takes_keywords
from wsearch.common.locks import ForkSafeLock
from wsearch.common.names import option
from wsearch.engines.points import Neighbours
from wsearch.predict.settings import Settings
from wsearch.query.options import QueryOptions, SearchOptions
from wsearch.query.predict_options import PredictOptions
from wsearch.query.read_queries import Queries, is_lazy
from wsearch.rows.interface import Rows
from wsearch.schema.summary import summarise
from wsearch.space.kinds import Kind
from wsearch.table.read import Source
lazy from wsearch.answers import batches, predictions
lazy from wsearch.answers.dask_queries import answer_lazily
lazy from wsearch.storage.folder import Folder, Saved

if TYPE_CHECKING:
    from wsearch.answers.batches import Progress


class Searchable[SomeRows: Rows]:
    """The base of `Index` and `ShardedIndex`.

    In the examples, `people` is `wsearch.example()`, and `index` is built from it with the
    features age, height and weight, and the target systolic_bp.
    """

    def __init__(self, rows: SomeRows, saved: Saved | None = None) -> None:
        self._rows = rows  # A change replaces this, so a call that reads it once sees one state.
        self._saved = saved
        self._changing = ForkSafeLock()  # Changes and saves take turns. Searches never wait.

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<wsearch.{type(self).__name__}: {len(self):,} rows, features {self.features}>"

    @takes_keywords
    def query(
        self, queries: Queries, k: int | None = 5, **options: Unpack[QueryOptions]
    ) -> pd.DataFrame:
        """Find the stored records that are nearest to each query.

        Args:
            queries: A mapping for one query. For a batch: a frame, a list of dicts, an array or a
                path, or a Dask frame for a lazy result. A query ignores the features that it
                leaves blank. A value may be a range, such as "..2200", or "min" or "max".
            k: How many neighbours to return for each query. None gives all within `radius`.

        Returns:
            The records, nearest first, with `_query` (from 0), `_rank` (from 1) and `_distance`.

        Example:
            >>> me = {"age": 35, "height": 172, "weight": 68}
            >>> index.query(me, k=2, weights={"height": 3}, columns=["id", "height"]).round(3)
               _query  _rank  _distance   id  height
            0       0      1      0.018  880   171.9
            1       0      2      0.149  596   171.9
        """
        if is_lazy(queries):
            return answer_lazily(
                self._rows,
                lambda rows, part, own: neighbours.query(rows, part, k, own),
                queries,
                options,
            )
        return neighbours.query(self._rows, queries, k, options)

    @takes_keywords
    def search(
        self, queries: Queries, k: int | None = 5, **options: Unpack[SearchOptions]
    ) -> Neighbours:
        """Find neighbours as `query` does, but return plain arrays, which is quicker.

        Args:
            queries: As for `query`. An array has a column for each of `features`.
            k: How many neighbours to return. It is lowered to the number of rows.

        Returns:
            `distances, positions`, each of shape (n_queries, k). A position is a place in
            `records`. Slots that no row fills hold inf and -1.

        Example:
            >>> distances, positions = index.search([[35, 172, 68]], k=3)
            >>> positions
            array([[ 879, 4273, 4647]])
        """
        return neighbours.search(self._rows, queries, k, options)

    @takes_keywords
    def predict(
        self, queries: Queries | None = None, *, like: Any = None, **options: Unpack[PredictOptions]
    ) -> pd.DataFrame:
        """Predict the target from each query's neighbours.

        With no `k`, `bandwidth`, `kernel` or `degree`, a tuned index predicts as `tune` chose.
        Giving one turns its adjustments off. Whatever is left open is chosen by leave-one-out.

        Args:
            queries: As for `query`.
            like: In place of queries, stored rows as `like` takes them. None votes on itself.

        Returns:
            A row for each query, with `_prediction` and `_far`, which says that nothing similar is
            stored. An interval adds `_lower` and `_upper`, and a category target `_p_<label>`.
            With `explain`, a row for each neighbour, with its `_influence`, and for a number its
            `_adjust_<feature>` and `_adjusted` target.

        Example:
            >>> index.predict({"age": 35, "height": 172, "weight": 68}, interval=0.9).round()
               _prediction  _lower  _upper   _far
            0        117.0   105.0   129.0  False
        """
        rows = self._predicting(options)
        if (queries is None) == (like is None):
            raise InputError(f"Give either queries or {option('like')}.")
        if queries is None:
            return self._predict_like(rows, like, options)
        if is_lazy(queries):
            return answer_lazily(rows, predictions.predict, queries, options)
        return predictions.predict(rows, queries, options)

    def _predicting(self, options: PredictOptions) -> SomeRows:
        """The rows, with the target that a caller names."""
        rows, named = self._rows, options.get("target")
        if named is None or (name := rows.schema.empty.names.find(named, "target")) == self.target:
            return rows
        n_bytes = 8 * len(rows) * len(rows.schema.axes)
        return rows.cache.get(
            ("target", name), lambda: self._with_target(rows, name), lambda _: n_bytes
        )

    def _with_target(self, rows: SomeRows, name: str) -> SomeRows:
        raise NotImplementedError

    def _predict_like(self, rows: SomeRows, like: Any, options: PredictOptions) -> pd.DataFrame:
        raise InputError(
            f"{option('like')} does not run on a cluster. Give the rows' values instead."
        )

    @takes_keywords
    def query_in_parts(
        self,
        source: Source,
        k: int | None = 5,
        *,
        progress: Progress | None = None,
        **options: Unpack[QueryOptions],
    ) -> Iterator[pd.DataFrame]:
        """Run `query` on a file that may be larger than memory.

        Args:
            source: The queries, usually as a path.
            k: How many neighbours to return for each query.
            progress: Called as `progress(done, total)` after each part. `total` may be None.

        Returns:
            Frames as `query` gives them, with `_query_id` if the file has the id column.

        Example:
            >>> sum(len(part) for part in index.query_in_parts(people, k=2))
            10000
        """
        return batches.answer_in_parts(
            self._rows,
            lambda rows, part: neighbours.query(rows, part, k, options),
            source,
            options,
            k or neighbours.USUAL_WITHIN_RADIUS,
            progress,
        )

    @takes_keywords
    def predict_in_parts(
        self,
        source: Source,
        *,
        progress: Progress | None = None,
        typed: bool = False,
        **options: Unpack[PredictOptions],
    ) -> Iterator[pd.DataFrame]:
        """Run `predict` on a file that may be larger than memory.

        Args:
            source: The queries, usually as a path.
            progress: Called as `progress(done, total)` after each part. `total` may be None.
            typed: Return a text file's numbers and dates as such, in the features and the
                target. By default its cells come back as they were written.

        Returns:
            Frames with the file's own columns, followed by those of `predict`.

        Example:
            >>> list(next(index.predict_in_parts(people[index.features])))
            ['age', 'height', 'weight', '_prediction', '_far']
        """
        rows_each = predictions.most_voters(len(self), options) if options.get("explain") else 1
        return batches.answer_in_parts(
            self._predicting(options),
            partial(predictions.predict, given=options),
            source,
            options,
            rows_each,
            progress,
            typed=typed,
        )

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the index to a folder, whole or not at all.

        Args:
            path: The folder. On a cluster, every machine must see it at this path.
            overwrite: Whether to replace another index that is there.

        Example:
            >>> index.save("indexes/people")
            >>> len(wsearch.load("indexes/people"))
            5000
        """
        with self._changing:
            rows = self._rows
            definition = rows.schema.to_json()
            self._saved = Folder(path).write(
                definition, rows.write_segments, self._saved, overwrite=overwrite
            )

    def info(self) -> pd.DataFrame:
        """Describe what the index makes of each column.

        Returns:
            A row for each column, with its role, kind, scale, blanks and weight, and a note.

        Example:
            >>> index.info().set_index("column").loc["age", ["role", "kind"]].tolist()
            ['feature', 'number']
        """
        return summarise(self._rows.schema)

    def levels(self, feature: str) -> list[str]:
        """List the levels of a category or ordinal feature.

        Args:
            feature: Its name.

        Returns:
            The levels as the table spells them. Other kinds of feature have none.

        Example:
            >>> wsearch.build(people, features="sex").levels("sex")
            ['female', 'male']
        """
        return self._rows.schema.space.levels(feature)

    @property
    def features(self) -> list[str]:
        """The names of the features, in the order in which arrays give them.

        >>> index.features
        ['age', 'height', 'weight']
        """
        return list(self._rows.schema.space.names)

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """Each feature's kind, with its `name` and the `columns` that it reads.

        >>> [str(kind) for kind in index.kinds]
        ['number', 'number', 'number']
        """
        return self._rows.schema.definition.kinds

    @property
    def columns(self) -> list[str]:
        """The names of all stored columns, features or not.

        >>> index.columns
        ['id', 'sex', 'age', 'height', 'weight', 'smoker', 'systolic_bp']
        """
        return list(self._rows.schema.empty.columns)

    @property
    def weights(self) -> dict[str, float]:
        """Each feature's weight, for the queries that do not give their own.

        >>> index.weights
        {'age': 1.0, 'height': 1.0, 'weight': 1.0}
        """
        return self._rows.schema.named_weights

    @property
    def id(self) -> str:
        """The name of the id column.

        >>> index.id
        'id'
        """
        return self._rows.schema.definition.id

    @property
    def target(self) -> str | None:
        """The name of the column that is predicted, if there is one.

        >>> index.target
        'systolic_bp'
        """
        kind = self._rows.schema.definition.target
        return kind.name if kind else None

    @property
    def settings(self) -> Settings | None:
        """The prediction settings that `tune` stored, if any.

        >>> print(index.settings)
        None
        """
        return self._rows.schema.definition.settings

    @property
    def is_stale(self) -> bool:
        """Whether the folder that this index was loaded from, or saved to, has changed since.

        >>> index.save("ix")
        >>> with wsearch.edit("ix") as other:
        ...     other.remove(1)
        >>> index.is_stale
        True
        """
        return self._saved is not None and self._saved.is_stale
