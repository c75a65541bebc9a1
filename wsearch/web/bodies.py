"""The JSON of requests and replies. A request's options are the library's own keywords."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, create_model, model_validator

from wsearch.common import limits
from wsearch.common.keywords import Form, keywords_of
from wsearch.query.options import LikeOptions
from wsearch.query.predict_options import PredictOptions
from wsearch.table.readers.json_text import check_json

MOST_QUERIES = 1000
MOST_NEIGHBOURS = 1000
MOST_CONDITIONS = 50
MOST_RESULT_CELLS = 2_000_000

Value = bool | int | float | str | None
Query = dict[str, Value | list[float] | list[str]]
Row = int | str | dict[str, Value]  # An id, or values that pick one row

_TYPES: dict[Form, Any] = {
    "text": str,
    "number": float,
    "whole": int,
    "flag": bool,
    "texts": Annotated[list[str], Field(max_length=MOST_CONDITIONS)] | str,
    "names": list[str] | str,
    "gaps": dict[str, float | str],
    "amounts": dict[str, float] | list[dict[str, float]] | list[list[float]] | list[float],
}


def check_cells(n_cells: int) -> None:
    limits.check("Cells in the reply", n_cells, MOST_RESULT_CELLS)


class UnicodeBody(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _holds_only_unicode(cls, body: Any) -> Any:
        check_json(body, "The body")
        return body


class Question(UnicodeBody):
    model_config = ConfigDict(extra="forbid")

    queries: Query | list[Query] | None = Field(None, description="One query, or a batch.")
    like: Row | list[Row] | None = Field(None, description="Stored rows, in place of queries.")

    def options(self) -> dict[str, Any]:
        return {name: value for name, value in self if name not in ("queries", "like")}

    def check_size(self, k: int, n_columns: int) -> None:
        asked = self.queries or self.like
        n_queries = len(asked) if isinstance(asked, list) else 1
        limits.check("Queries in one request", n_queries, MOST_QUERIES)
        limits.check("k", k, MOST_NEIGHBOURS)
        check_cells(n_queries * k * n_columns)


def _body(name: str, group: Any, **own_fields: Any) -> Any:
    fields: dict[str, Any] = {
        name: (_TYPES[keyword.form] | None, Field(None, description=keyword.help))
        for name, keyword in keywords_of(group).items()
        if keyword.over_http
    }
    return create_model(name, __base__=Question, **own_fields, **fields)


QueryBody = _body(
    "QueryBody",
    LikeOptions,
    k=(int | None, Field(5, description="Null gives every row within the radius.")),
)
PredictBody = _body("PredictBody", PredictOptions)


class Refusal(BaseModel):
    detail: str


class Reply(BaseModel):
    results: list[dict[str, Any]]
    notices: list[str]
