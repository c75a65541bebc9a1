"""The routes. Each hands its body to the library and the library's frame back."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

import wsearch
from wsearch.answers.predictions import most_voters
from wsearch.common import limits
from wsearch.common.errors import InputError, WsearchError
from wsearch.common.notices import collecting_notices
from wsearch.index.index import Index
from wsearch.table.write import to_records
from wsearch.web.bodies import MOST_NEIGHBOURS, PredictBody, QueryBody, Question, Refusal, Reply
from wsearch.web.downloads import FileFormat, as_file
from wsearch.web.guard import Guard
from wsearch.web.origin import Origin
from wsearch.web.page.routes import page_routes
from wsearch.web.served import Served

Format = Literal["json", FileFormat]

_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}


class _Static(StaticFiles):
    def file_response(self, full_path: Any, *arguments: Any, **options: Any) -> Response:
        """Not by the system's table of types, which on Windows may call a script plain text."""
        response = super().file_response(full_path, *arguments, **options)
        response.headers["Content-Type"] = f"{_MEDIA_TYPES[Path(full_path).suffix]}; charset=utf-8"
        return response


def create_app(
    index: Index,
    origin: Origin,
    *,
    hosts: Sequence[str] | None = ("127.0.0.1", "localhost"),
    token: str | None = None,
) -> FastAPI:
    # FastAPI's documentation pages load scripts from the network, so only the schema is served.
    app = FastAPI(
        title="wsearch",
        version=wsearch.__version__,
        docs_url=None,
        redoc_url=None,
        responses={status: {"model": Refusal} for status in (400, 401, 413, 422, 503)},
    )
    served = Served(index, origin)

    @app.get("/api/info")
    def info() -> Response:
        """The index's size, columns, features and weights, and one stored record."""
        return JSONResponse(served.current().info)

    @app.get("/api/sample")
    def sample() -> Response:
        """The features of up to 1,000 evenly spread rows."""
        snapshot = served.current()
        return JSONResponse({"results": to_records(snapshot.sample[snapshot.compared])})

    @app.post("/api/query", response_model=Reply)
    def query(body: QueryBody, format: Format = "json") -> Response:
        """`Index.query`, or `Index.like`."""
        index = served.current().index
        return _reply(lambda: _neighbours(index, body), format)

    @app.post("/api/predict", response_model=Reply)
    def predict(body: PredictBody, format: Format = "json") -> Response:
        """`Index.predict`."""
        index = served.current().index
        return _reply(lambda: _predictions(index, body), format)

    @app.post("/api/tune")
    def tune() -> Response:
        """The weights that `Index.tune` would learn. The index does not change."""
        return JSONResponse(served.current().learned().summary)

    app.include_router(page_routes(served))
    app.add_exception_handler(WsearchError, _refuse)
    app.add_exception_handler(RequestValidationError, _refuse)
    app.add_middleware(Guard, hosts=hosts, token=token)
    app.mount("/", _Static(directory=Path(__file__).with_name("static"), html=True))
    return app


def _queries(body: Question) -> Any:
    """None if stored rows take their place."""
    if body.like is None and not body.queries:
        raise InputError('queries must be a record like {"age": 35}, or a list of them.')
    if body.like is not None and body.queries is not None:
        raise InputError("Give queries or like, not both.")
    return body.queries


def _neighbours(index: Index, body: Any) -> pd.DataFrame:
    options, queries = body.options(), _queries(body)
    body.check_size(MOST_NEIGHBOURS if body.k is None else body.k, len(index.columns))
    if body.k is None and body.radius is not None:
        options["k"] = MOST_NEIGHBOURS + 1  # One more shows whether the radius holds too many.
    if queries is None:
        found = index.like(body.like, **options)
    elif options.pop("blend"):
        raise InputError("blend joins several stored rows. Give them as like.")
    else:
        found = index.query(queries, **options)
    limits.check(
        "Rows within the radius", found["_rank"].to_numpy().max(initial=0), MOST_NEIGHBOURS
    )
    return found


def _predictions(index: Index, body: Any) -> pd.DataFrame:
    n_listed = (
        most_voters(len(index), body.options()) if body.explain or body.degree else body.k or 1
    )
    body.check_size(n_listed, len(index.columns) if body.explain else 1)
    return index.predict(_queries(body), like=body.like, **body.options())


def _reply(answer: Callable[[], pd.DataFrame], format: Format) -> Response:
    with collecting_notices() as notices:
        frame = answer()
    if format == "json":
        return JSONResponse({"results": to_records(frame), "notices": notices})
    return as_file(frame, format)


def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        field = next((part for part in first["loc"][1:] if isinstance(part, str)), "body")
        return JSONResponse({"detail": f"{ascii(field)[1:-1]}: {first['msg']}."}, 422)
    return JSONResponse({"detail": str(error)}, 400 if isinstance(error, InputError) else 503)
