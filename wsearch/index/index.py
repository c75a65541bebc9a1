"""`Index`, and the three ways to get one: `build`, `load` and `edit`."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from wsearch.answers import neighbours
from wsearch.answers.predictions import Predictor
from wsearch.common.arrays import Floats
from wsearch.common.locks import ForkSafeLock
from wsearch.common.notices import notice_logger
from wsearch.engines.embedding import Embedding
from wsearch.engines.flat import flat_index
from wsearch.engines.options import EngineOptions
from wsearch.index.searchable import Searchable, request_for
from wsearch.query.request import Queries, Same, check_complete, query_cells
from wsearch.query.row_filter import Where
from wsearch.rows import changes
from wsearch.rows.local import LocalRows, fitted_rows
from wsearch.schema import ids
from wsearch.schema.definition import Definition
from wsearch.schema.roles import Wishes, assign_roles
from wsearch.schema.summary import report_choices, report_strays
from wsearch.space.weights import Weights, resolve_weights
from wsearch.storage.folder import Folder, Saved
from wsearch.storage.manifest import Segment
from wsearch.table.cells import Table
from wsearch.table.options import Reading, ReadOptions
from wsearch.table.read import Source, is_path, read_table
from wsearch.table.readers.frames import detached
from wsearch.table.write import export
from wsearch.validate import evaluation
from wsearch.validate.folds import Progress
from wsearch.validate.tuning import Tuning, retuned

logger = notice_logger(__name__)

_MOST_SEGMENTS = 16


class Index(Searchable):
    """A table that can be searched by weighted distance. Make one with `build` or `load`."""

    def __init__(self, rows: LocalRows) -> None:
        super().__init__(rows)
        self._origin: Saved | None = None
        self._segments: tuple[Segment, ...] = ()  # Files there that hold this index's first rows
        self._changing = ForkSafeLock()  # Changes and saves take turns. Searches never wait.

    @property
    def _rows(self) -> LocalRows:
        rows = self._predictor.rows
        assert isinstance(rows, LocalRows)
        return rows

    @property
    def records(self) -> pd.DataFrame:
        """The stored rows, in table order: the order that `search` and masks refer to."""
        return self._rows.table.frame.copy(deep=False)

    def like(
        self,
        id: Any,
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
        """As `query`, for the stored row with this id, or each of a list, and without itself."""
        rows, options = self._rows, EngineOptions.checked(engine, threads, recall)
        positions, names = rows.positions_of(id), rows.schema.returned(columns)
        read = rows.schema.reading(reading, self.like)
        request = request_for(rows, rows.as_queries(positions), weights, where, same, read)
        found = neighbours.find(
            rows, request, k, radius, options, cells_each=len(names) + 3, excluded=positions
        )
        frame = neighbours.as_records(rows, request, found, options, names, explain=explain)
        if len(positions) > 1:
            own = rows.columns_at(positions[frame["_query"]], [self.id])
            frame.insert(1, "_query_id", own[self.id])
        return frame

    def get(self, id: Any) -> pd.DataFrame:
        """The stored rows with this id, or these ids."""
        rows = self._rows
        return rows.table.frame.iloc[rows.ids.positions(id)]

    def transform(self, table: Queries, *, weights: Weights = None) -> Floats:
        """Z-scored, sqrt(w)-scaled vectors, whose L2 distance is the weighted distance.

        Categories are one-hot and come last. A vector cannot ignore a feature, so a blank is
        placed as a stored blank is.
        """
        rows = self._rows
        cells = query_cells(rows.schema, table, (), rows.schema.reading({}, self.transform))
        embedding, space = _embedding(rows, weights), rows.schema.space
        check_complete(rows.schema, cells, space.by_feature(embedding.weights) > 0)
        return np.ascontiguousarray(embedding.apply(space.encode(cells)[0]))

    def to_faiss(self, *, weights: Weights = None) -> Any:
        """A new `faiss.IndexFlatL2` over the stored rows as `transform` gives them."""
        return flat_index(_embedding(self._rows, weights))[0]

    def tune(
        self, *, keep: Sequence[str] | str = (), seed: int = 0, progress: Progress | None = None
    ) -> Tuning:
        """Learn weights and prediction settings, and adopt them if they do better on unseen rows.

        Features in `keep`, and those with weight 0, keep their weights.
        `progress(done, total)` is called after each step.
        """
        with self._changing:
            rows, report = retuned(self._rows, keep, seed, progress)
            self._predictor = Predictor(rows)
        return report

    def evaluate(
        self,
        test: Source = None,
        *,
        weights: Weights = None,
        interval: float = 0.9,
        seed: int = 0,
        progress: Progress | None = None,
        **reading: Unpack[Reading],
    ) -> evaluation.Evaluation:
        """Score predictions on `test`, or on rows held out from both search and tuning."""
        options = self._rows.schema.reading(reading, self.evaluate)
        table = None if test is None else read_table(test, options)
        return evaluation.evaluate(self._rows, table, weights, interval, seed, progress)

    def add(self, table: Source, *, replace: bool = False, **reading: Unpack[Reading]) -> None:
        """Append rows, and rescale as a fresh build would. `replace` updates ids that exist."""
        new = read_table(table, self._rows.schema.reading(reading, self.add))
        new = new.with_frame(detached(new.frame))
        with self._changing:
            definition, records, appended = changes.with_added(
                self._rows, new, replace_existing=replace
            )
            self._become(definition, records, self._segments if appended else ())
        report_strays(self._rows.schema)

    def remove(self, ids: Any) -> None:
        """Remove the row with this id, or these ids. The next `save` removes them from disk."""
        with self._changing:
            self._become(self._rows.schema.definition, changes.without(self._rows, ids), ())

    def _become(
        self, definition: Definition, records: pd.DataFrame, segments: tuple[Segment, ...]
    ) -> None:
        predictor = Predictor(fitted_rows(definition, Table(records)))
        self._predictor, self._segments = predictor, segments

    def export(self, path: str | Path) -> None:
        """Write all stored records, in the format of the file's extension."""
        rows = self._rows
        export(rows.table.frame, rows.schema.definition.spellings, Path(path).expanduser())

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the index to a folder, atomically. `overwrite` lets it replace another index."""
        folder = Folder(path)

        def write_segments(holds_origin: bool) -> list[Segment]:
            kept = self._segments if holds_origin and len(self._segments) < _MOST_SEGMENTS else ()
            unsaved = self.records.iloc[sum(segment.rows for segment in kept) :]
            return [*kept, folder.write_segment(unsaved)] if len(unsaved) else list(kept)

        with self._changing:
            definition = self._rows.schema.definition.to_json()
            state = folder.write(definition, write_segments, self._origin, overwrite=overwrite)
            self._origin, self._segments = folder.saved(state), state.segments

    @property
    def is_stale(self) -> bool:
        """Whether the folder that this index was loaded from, or saved to, has changed since."""
        origin = self._origin
        return origin is not None and Folder(origin.path).manifest().revision != origin.revision


def _embedding(rows: LocalRows, weights: Weights) -> Embedding:
    space = rows.schema.space
    by_axis = resolve_weights(space, weights, rows.schema.weights)[0, space.owners]
    return Embedding(rows.points, by_axis, space.origin, space.codes)


def build(
    table: Source,
    *,
    features: Sequence[str | int] | str | None = None,
    target: str | int | None = None,
    id: str | int | None = None,
    weights: Weights = None,
    kinds: Mapping[Any, str] | None = None,
    scales: Mapping[Any, float] | None = None,
    **reading: Unpack[Reading],
) -> Index:
    """An index of a table file, a DataFrame or a 2-D array.

        wsearch.build("people.csv", features=["age", "height"], weights={"height": 3})

    Args:
        features: The columns to compare. By default, all usable ones but the target and the id.
        target: The column to predict.
        id: The column that names rows. By default one called `id`, or else the row number.
        weights: Multiply each feature's squared difference. 1 unless named.
        kinds: Such as {"zip": "category", "hour": "cyclic:24", "place": "geo:lat,lon"}.
        scales: Tolerances in a column's own units, in place of its standard deviation.
    """
    source = read_table(table, ReadOptions.given(reading, build))
    wishes = Wishes(features, target, id, kinds, scales)
    id_source = ids.choose_id(source, id, functools.partial(ids.can_serve_as_ids, source))
    definition, records = assign_roles(source, wishes, id_source)
    records = ids.with_ids(source.with_frame(records), id_source)
    typed = source.with_frame(records if is_path(table) else detached(records))
    if id is not None:
        ids.check_unique(typed, definition.id)
    if id_source.origin != "column":
        definition = ids.with_id_source(definition, id_source, records[definition.id].max())
    rows = fitted_rows(definition, typed)
    labels = records.index if source.separator is None else None  # A file's are line numbers.
    rows = LocalRows(rows.schema.weighted(weights), rows.table, labels)
    if definition.numbers_its_rows and ids.has_own_labels(source):
        logger.warning("Ids are row numbers from 0, not the DataFrame's labels.")
    report_choices(rows.schema, wishes)
    return Index(rows)


def load(path: str | Path) -> Index:
    """Open a saved index. Every file is checked against its checksum."""
    folder = Folder(path)
    state, parts = folder.read()
    records = Table(pd.concat(parts) if len(parts) > 1 else parts[0])
    index = Index(fitted_rows(Definition.from_json(state.definition), records))
    index._origin, index._segments = folder.saved(state), state.segments
    return index


@contextmanager
def edit(path: str | Path) -> Iterator[Index]:
    """Load, change and save an index while other writers wait. An error saves nothing.

    with wsearch.edit("indexes/people") as index:
        index.add("more.csv")
    """
    folder = Folder(path)
    folder.manifest()  # So that no lock is left in a folder that is not an index
    with folder.locked():
        index = load(path)
        origin = index._origin
        yield index
        if index._origin is None or origin is None or index._origin.path != origin.path:
            index._origin, index._segments = origin, ()  # It was saved elsewhere in between.
        index.save(path)
