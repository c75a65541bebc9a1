"""Fill each feature's blanks from the cells that were known, and report how well that works."""

from typing import Any

import numpy as np
import pandas as pd

from wsearch.common.arrays import Bools, Floats, Ints
from wsearch.common.names import counted, quoted
from wsearch.common.notices import notice_logger
from wsearch.jobs.comparison import Comparison
from wsearch.jobs.fill.cells import Quantity, with_cells
from wsearch.jobs.fill.model import Model
from wsearch.jobs.fill.outcomes import Levels, Sets
from wsearch.jobs.options import JobOptions, Progress
from wsearch.query.read_queries import check_complete, query_cells
from wsearch.rows.local import LocalRows
from wsearch.table.read import Source
from wsearch.table.table import Table

logger = notice_logger(__name__)

_MEASURES = {
    "rmse": "RMSE {}, against {} for the mean",
    "rmse_days": "RMSE {} days, against {} for the mean",
    "rmse_scaled": "RMSE {} standard deviations, against {} for the mean",
    "percent_wrong": "{}% wrong, against {}% for the commonest level",
    "tags_wrong": "{} tags wrong in a cell, against {} for the most typical cell",
}


class _Feature:
    """One feature's model, with what turns its predictions into cells."""

    def __init__(self, comparison: Comparison, place: int) -> None:
        self._rows, self.model = comparison.rows, Model(comparison, place)
        self._fitted = self._rows.schema.space.features[place]
        kind, known, table = self._fitted.kind, self.model.outcome.known, self._rows.table
        self.columns, self._quantity = kind.columns, None
        if (
            known.shape[1] == 1
            and kind.reads != "text"
            and table.type_of(kind.columns[0]) != "text"
        ):
            self._quantity = Quantity(table, kind.columns[0], self.model.positions, known[:, 0])

    def cells(self, values: Floats, blank: Bools) -> dict[str, pd.Series]:
        """A kind that is no single quantity takes the cells of a neighbour."""
        predicted, donors = self.model.predict(values, blank)
        if self._quantity:
            return {self.columns[0]: self._quantity.cells(predicted[:, 0])}
        positions = self.model.positions[donors]
        return {name: self._rows.table.frame[name].iloc[positions] for name in self.columns}

    def errors(self) -> dict[str, Any]:
        outcome, (donors, predicted) = self.model.outcome, self.model.trial
        if quantity := self._quantity:
            guesses = quantity.amounts(predicted[:, 0]), quantity.known.mean()
            unit = self._fitted.kind.unit if quantity.is_date else 1  # type: ignore[attr-defined]
            errors = [np.sqrt(np.square(g - quantity.known[donors]).mean()) / unit for g in guesses]
            measure = "rmse_days" if quantity.is_date else "rmse"
        else:
            errors = [
                outcome.losses(each, donors).mean() for each in (predicted, outcome.typical())
            ]
            if isinstance(outcome, Levels):
                errors, measure = [100 * each for each in errors], "percent_wrong"
            elif isinstance(outcome, Sets):
                measure = "tags_wrong"
            else:
                errors = list(np.sqrt(np.divide(errors, outcome.known.var(axis=0).sum() or 1)))
                measure = "rmse_scaled"
        return {"measure": measure, "error": float(errors[0]), "baseline": float(errors[1])}


class Filler:
    def __init__(self, rows: LocalRows, options: JobOptions, keeps_models: bool = True) -> None:
        """A feature's model speeds up the next table, but holds a copy of the rows."""
        self._rows, self._options, self._keeps_models = rows, options, keeps_models
        self._comparison = Comparison.of(rows, options)
        self._features: dict[int, _Feature] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Filler, (self._rows, self._options)  # Engines do not pickle.

    def fill(self, source: Source | None, progress: Progress | None = None) -> pd.DataFrame:
        space = self._rows.schema.space
        table, values, blank = self._encoded(source)
        frame, report = table.frame.copy(deep=False), {}
        places = np.flatnonzero(blank.any(axis=0)).tolist()
        for done, place in enumerate(places, 1):
            name, lacking = space.names[place], np.flatnonzero(blank[:, place])
            if self._comparison.blank[:, place].all():
                logger.warning("No stored row has %s, so it stays blank.", quoted(name))
                continue
            feature = self._features.get(place) or _Feature(self._comparison, place)
            if self._keeps_models:
                self._features[place] = feature
            for column, cells in feature.cells(values[lacking], blank[lacking]).items():
                own = _blank_among(frame[column], lacking, len(feature.columns))
                frame[column] = with_cells(frame[column], lacking[own], cells[own])
            report[name] = {"filled": len(lacking), **feature.errors()}
            if progress:
                progress(done, len(places))
        frame.attrs = {"filled": report}
        return frame

    def _encoded(self, source: Source | None) -> tuple[Table, Floats, Bools]:
        rows, schema = self._rows, self._rows.schema
        if source is None:
            return rows.table, rows.points.values, self._comparison.blank
        source = [dict(source)] if isinstance(source, dict | pd.Series) else source
        table = query_cells(schema, source, (), schema.reading(self._options))
        assert isinstance(table, Table)
        check_complete(schema, table, self._comparison.weights > 0)
        values, blank = schema.space.encode(table)
        is_given = [kind.columns[0] in table.columns for kind in schema.definition.kinds]
        frame = table.frame.copy(deep=False)
        for name in set(schema.space.columns) & set(table.columns):
            wanted = schema.empty.type_of(name)
            if name in schema.definition.measured_columns and wanted != "text":
                frame[name] = table.typed(name, wanted)
        if table.separator is not None:  # A file's labels are line numbers.
            frame = frame.reset_index(drop=True)
        blank = np.zeros((len(table), len(is_given)), bool) if blank is None else blank & is_given
        return table.with_frame(frame), values, blank


def _blank_among(column: pd.Series, lacking: Ints, n_columns: int) -> Bools:
    """A feature of several columns is blank if one is, but the others keep their cells."""
    is_blank: Bools = column.iloc[lacking].isna().to_numpy() | (n_columns == 1)
    return is_blank


def fill(
    rows: LocalRows, source: Source | None, options: JobOptions, progress: Progress | None
) -> pd.DataFrame:
    frame = Filler(rows, options, keeps_models=False).fill(source, progress)
    for name, each in frame.attrs["filled"].items():
        figures = (
            np.format_float_positional(each[key], 3, fractional=False, trim="-")
            for key in ("error", "baseline")
        )
        logger.warning(
            "Filled %s in %s. On known cells: %s.",
            *(counted(each["filled"], "blank"), quoted(name)),
            _MEASURES[each["measure"]].format(*figures),
        )
    if not frame.attrs["filled"]:
        logger.warning("No blank was filled. Only features are, and not the other columns.")
    return frame
