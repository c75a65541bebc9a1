"""What the page shows for a question."""

from typing import Any

import pandas as pd

from wsearch.answers.comparables import adjusted_features, comparables
from wsearch.common.errors import InputError
from wsearch.common.notices import collecting_notices
from wsearch.table.values import jsonable
from wsearch.table.write import to_records
from wsearch.web.bodies import check_cells
from wsearch.web.page.problems import in_own_words, problems_of
from wsearch.web.page.question import Question, filled, weight_of
from wsearch.web.page.snippets import storing_command

_MOST_COMPARABLES, _MOST_ADJUSTMENTS = 8, 4


def neighbours(question: Question) -> dict[str, Any]:
    """`results` is None if there is nothing to compare."""
    for field in question.features:
        weight_of(field)  # Even beside a blank value, a wrong weight is not passed over.
    call, results = question.query_call, None
    with collecting_notices() as notices:
        if any(question.weights.values()):
            check_cells(call.options["k"] * len(question.index.columns))
            results = _rows(
                question, question.neighbours(call, columns=question.index.id, explain=True)
            )
    return {
        "results": results,
        "notices": [in_own_words(notice) for notice in notices],
        "query": _as_read(question),
        "source": _source(question),
        "learned": learned(question) if question.search.learned else None,
        "is_as_scored": question.search.learned and question.is_as_scored,
    }


def refusal(question: Question, error: InputError) -> dict[str, Any]:
    detail = in_own_words(str(error))
    return {"detail": detail, "problems": problems_of(question), "source": _source(question)}


def _source(question: Question) -> dict[str, Any] | None:
    source = question.source
    return source.as_json() | {"is_edited": question.is_edited} if source else None


def _rows(question: Question, frame: pd.DataFrame) -> list[dict[str, Any]]:
    """The stored cells of each row, with the frame's own columns."""
    index = question.index
    idle = {f"_share_{name}" for name in index.features if name not in question.weights}
    names = frame.columns.tolist()
    stored = question.view.records.cells(frame[index.id].tolist())
    return [
        {name: jsonable(cell) for name, cell in zip(names, own, strict=True) if name not in idle}
        | cells
        for own, cells in zip(frame.to_numpy(object).tolist(), stored, strict=True)
    ]


def _as_read(question: Question) -> dict[str, Any]:
    """The query as a row, so that the user sees what was made of each value."""
    if question.source and not question.is_edited:
        return question.source.cells
    notation = question.view.notation
    return {
        column: notation.shown(column, text)
        for field in question.search.fields
        for column, text in filled(field).items()
    }


def learned(question: Question) -> dict[str, Any]:
    snapshot = question.view.snapshot
    return snapshot.learned().summary | {"command": storing_command(snapshot.origin)}


def prediction(question: Question, *, with_interval: bool) -> dict[str, Any]:
    """The value is the same without the interval, which takes most of the time."""
    with collecting_notices() as notices:
        frame = question.prediction() if with_interval else question.prediction(interval=None)
    answers = to_records(frame.loc[:, "_prediction":].head(1))
    is_explained = answers and "_adjusted" in frame
    return {
        "answer": answers[0] if answers else {"_prediction": None},
        "comparables": _comparables(frame, question.index.id) if is_explained else None,
        "notices": [in_own_words(notice) for notice in notices],
    }


def _comparables(voters: pd.DataFrame, id: str) -> dict[str, Any]:
    features = adjusted_features(voters, _MOST_ADJUSTMENTS)
    grid = comparables(voters, id, features, n_lines=_MOST_COMPARABLES, total="all")
    lines = zip(grid.labels, grid.amounts.tolist(), grid.influences.tolist(), strict=True)
    return {
        "features": features,
        "lines": [{"label": a, "amounts": b, "influence": c} for a, b, c in lines],
    }


def table(question: Question) -> pd.DataFrame:
    """The neighbours with their columns in the screen's order, and the prediction on each row."""
    index = question.index
    in_use = [column for field in question.search.fields for column in field.values]
    order = [index.id, *filter(None, [index.target]), *in_use, *index.columns]
    with collecting_notices():
        frame = question.neighbours(question.query_call, columns=order).drop(columns="_query")
        if not index.target:
            return frame
        return frame.merge(question.prediction(explain=False), how="cross")
