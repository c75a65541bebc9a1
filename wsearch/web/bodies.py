"""The JSON of requests and replies. Fields are the library's own parameters."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from wsearch import limits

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

    def check_size(self, k: int, n_columns: int) -> None:
        n_queries = len(self.queries) if isinstance(self.queries, list) else 1
        limits.check("Queries in one request", n_queries, MOST_QUERIES)
        limits.check("k", k, MOST_NEIGHBOURS)
        limits.check("Cells in the reply", n_queries * k * n_columns, MOST_RESULT_CELLS)


class QueryBody(Question):
    like: int | str | None = Field(None, description="A stored row's id, in place of `queries`.")
    k: int = 5
    radius: float | None = None


class PredictBody(Question):
    k: int | None = None
    bandwidth: float | None = None
    kernel: str | None = None
    degree: int | None = None
    interval: float | None = None


class Reply(BaseModel):
    results: list[dict[str, Any]]
    notices: list[str]
