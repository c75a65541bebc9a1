"""The questions that any index answers, whether its rows are here or on a cluster."""

import importlib
from collections.abc import Sequence
from typing import Any, Unpack

import pandas as pd

from wsearch.answers import neighbours
from wsearch.answers.predictions import Predictor
from wsearch.engines.options import EngineOptions
from wsearch.engines.points import Neighbours
from wsearch.predict.settings import Settings
from wsearch.query.request import Queries, Request, Same, read_request
from wsearch.query.row_filter import RowFilter, Where
from wsearch.rows.local import Rows
from wsearch.schema.summary import summarise
from wsearch.space.features import CategoryFeature
from wsearch.space.kinds import Kind
from wsearch.space.weights import Weights
from wsearch.table.options import Reading, ReadOptions


class Searchable:
    def __init__(self, rows: Rows) -> None:
        # The one attribute that a change replaces, so a call that reads it once sees one state.
        self._predictor = Predictor(rows)

    def __len__(self) -> int:
        return len(self._predictor.rows)

    def __repr__(self) -> str:
        return f"<wsearch.{type(self).__name__}: {len(self):,} rows, features {self.features}>"

    @property
    def features(self) -> list[str]:
        return list(self._predictor.rows.schema.space.names)

    @property
    def kinds(self) -> tuple[Kind, ...]:
        """Each feature's kind, with its `name` and the `columns` that it reads."""
        return self._predictor.rows.schema.definition.kinds

    @property
    def columns(self) -> list[str]:
        """All stored columns, features or not."""
        return list(self._predictor.rows.schema.empty.columns)

    @property
    def weights(self) -> dict[str, float]:
        return dict(zip(self.features, self._predictor.rows.schema.definition.weights, strict=True))

    @property
    def id(self) -> str:
        """The name of the id column."""
        return self._predictor.rows.schema.definition.id

    @property
    def target(self) -> str | None:
        kind = self._predictor.rows.schema.definition.target
        return kind.name if kind else None

    @property
    def settings(self) -> Settings | None:
        """The prediction settings that `tune` stored, if any."""
        return self._predictor.rows.schema.definition.settings

    def levels(self, feature: str) -> list[str]:
        """The levels of a category or ordinal feature, as the table spells them."""
        space = self._predictor.rows.schema.space
        fitted = space.features[space.places[space.lookup.find(feature, "levels")]]
        if isinstance(fitted, CategoryFeature):
            return list(fitted.levels.values())
        return list(fitted.kind.arguments) if fitted.kind.reads == "text" else []

    def search(
        self,
        queries: Queries,
        k: int = 5,
        *,
        weights: Weights = None,
        where: Where = None,
        same: Same = None,
        radius: float | None = None,
        engine: str = "auto",
        threads: int | None = None,
        recall: float = 0.99,
        **reading: Unpack[Reading],
    ) -> Neighbours:
        """The fast array form of `query`: `distances, positions`, each (n_queries, k).

        k is clamped to the row count. Slots that a filter or radius leaves empty hold inf and -1.
        """
        rows, options = self._predictor.rows, EngineOptions.checked(engine, threads, recall)
        return neighbours.find(
            rows,
            request_for(
                rows, queries, weights, where, same, rows.schema.reading(reading, self.search)
            ),
            k,
            radius,
            options,
        )

    def query(
        self,
        queries: Queries,
        k: int = 5,
        *,
        weights: Weights = None,
        where: Where = None,
        same: Same = None,
        radius: float | None = None,
        columns: Sequence[str] | str | None = None,
        explain: bool = False,
        engine: str = "auto",
        threads: int | None = None,
        recall: float = 0.99,
        **reading: Unpack[Reading],
    ) -> pd.DataFrame:
        """The k stored records nearest to each query, with `_query`, `_rank` and `_distance`.

            index.query({"age": 35, "height": 172}, k=5, weights={"height": 3})

        Args:
            queries: A mapping for one query. A DataFrame, array or path for a batch, or a Dask
                frame for a lazy result. A feature that a query leaves blank is ignored for it.
            weights: Override the index's own: a dict by name or position, or an array or frame
                with one row for each query.
            where: Conditions like "age>=40", all of which must hold, or a boolean mask.
            same: Columns in which a neighbour must share the query's value.
            radius: The largest distance to return.
            columns: The stored columns to return. By default, all.
            explain: Add `_share_<feature>`, each feature's share of the squared distance.
            engine: "auto", "faiss", "tree" or "scan", all exact, or the approximate "ivf".
            recall: The share of true neighbours that "ivf" must find.
        """
        if _is_lazy(queries):
            return self._lazily("query", locals())
        rows, options = self._predictor.rows, EngineOptions.checked(engine, threads, recall)
        names = rows.schema.returned(columns)
        request = request_for(
            rows, queries, weights, where, same, rows.schema.reading(reading, self.query)
        )
        found = neighbours.find(rows, request, k, radius, options, cells_each=len(names) + 3)
        return neighbours.as_records(rows, request, found, options, names, explain=explain)

    def predict(
        self,
        queries: Queries,
        *,
        weights: Weights = None,
        where: Where = None,
        same: Same = None,
        k: int | None = None,
        bandwidth: float | None = None,
        kernel: str | None = None,
        degree: int | None = None,
        interval: float | None = None,
        explain: bool = False,
        engine: str = "auto",
        threads: int | None = None,
        recall: float = 0.99,
        **reading: Unpack[Reading],
    ) -> pd.DataFrame:
        """The target as each query's neighbours predict it: `_prediction` and `_far`, a row each.

        A category target adds `_p_<label>`. Settings that are not given come from `tune`, or from
        leave-one-out under the weights and filter in force. Other arguments are as for `query`.

        Args:
            k: How many neighbours vote. Rows tied with the k-th vote too.
            bandwidth: In units of distance. With no k, every row votes.
            kernel: "gaussian", "epanechnikov", "tricube" or "uniform".
            degree: 0 for a weighted mean (Nadaraya-Watson), 1 for a local linear fit.
            interval: A level such as 0.9, to add `_lower` and `_upper`.
            explain: Return a row for each voting neighbour instead, with its `_influence`.
        """
        if _is_lazy(queries):
            return self._lazily("predict", locals())
        predictor, options = self._predictor, EngineOptions.checked(engine, threads, recall)
        asked = Settings.asked(kernel, k, bandwidth, degree)
        request = request_for(
            predictor.rows,
            queries,
            weights,
            where,
            same,
            predictor.rows.schema.reading(reading, self.predict),
        )
        frame = predictor.predict(request, asked, interval, options, explain=explain)
        if isinstance(queries, pd.DataFrame) and not explain:
            frame.index = queries.index  # So that assigning a column back lines up
        return frame

    def info(self) -> pd.DataFrame:
        """Each column's role, kind, scale, blanks and weight, and why any was left out."""
        return summarise(self._predictor.rows.schema)

    def _lazily(self, method: str, arguments: dict[str, Any]) -> Any:
        """Hand a Dask frame to the optional front end that knows Dask."""
        given = {
            name: value for name, value in arguments.items() if name not in ("self", "reading")
        }
        lazy = importlib.import_module("wsearch.distributed.lazy")
        return lazy.answer_lazily(self, method, **given, **arguments["reading"])


def request_for(
    rows: Rows, queries: Queries, weights: Weights, where: Where, same: Same, options: ReadOptions
) -> Request:
    return read_request(
        rows.schema, queries, weights, RowFilter.of(where, rows.row_labels, options), same, options
    )


def _is_lazy(queries: Queries) -> bool:
    return hasattr(type(queries), "__dask_graph__")
