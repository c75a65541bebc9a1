"""The JSON of requests and replies. Fields are the library's own parameters."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, model_validator

from wsearch.common import limits
from wsearch.table.readers.json_text import check_json

MOST_QUERIES = 1000
MOST_NEIGHBOURS = 1000
MOST_RESULT_CELLS = 2_000_000

Value = bool | int | float | str | None
Query = dict[str, Value]


class Question(BaseModel):
    model_config = ConfigDict(extra="forbid")

    queries: Query | list[Query] | None = Field(None, description="One query, or a batch.")
    weights: dict[str, float] | list[dict[str, float]] | list[list[float]] | list[float] | None = (
        None
    )
    where: Annotated[list[str], Field(max_length=50)] | str | None = None
    same: list[str] | str | None = None
    explain: bool = False

    @model_validator(mode="before")
    @classmethod
    def _holds_only_unicode(cls, body: Any) -> Any:
        check_json(body, "The body")
        return body

    def check_size(self, k: int, n_columns: int) -> None:
        asked = self.queries or getattr(self, "like", None)
        n_queries = len(asked) if isinstance(asked, list) else 1
        limits.check("Queries in one request", n_queries, MOST_QUERIES)
        limits.check("k", k, MOST_NEIGHBOURS)
        limits.check("Cells in the reply", n_queries * k * n_columns, MOST_RESULT_CELLS)


class QueryBody(Question):
    like: int | str | list[int | str] | None = Field(
        None, description="Ids, in place of `queries`."
    )
    columns: list[str] | str | None = None
    k: int = 5
    radius: float | None = None


class PredictBody(Question):
    k: int | None = None
    bandwidth: float | None = None
    kernel: str | None = None
    degree: int | None = None
    interval: float | None = None


class Refusal(BaseModel):
    detail: str


class Reply(BaseModel):
    results: list[dict[str, Any]]
    notices: list[str]
