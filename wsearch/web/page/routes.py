"""The page's routes. They change with the page, so they are not in the schema."""

import functools
from collections.abc import Callable
from typing import Any

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import JSONResponse

from wsearch.common.errors import InputError
from wsearch.web.downloads import FileFormat, as_file
from wsearch.web.page import replies
from wsearch.web.page.question import Question
from wsearch.web.page.search import Search
from wsearch.web.page.snippets import as_command, as_python
from wsearch.web.page.view import View
from wsearch.web.served import Served


def page_routes(served: Served) -> APIRouter:
    router = APIRouter(prefix="/api/page", include_in_schema=False)
    view_of = functools.lru_cache(1)(View)

    def view() -> View:
        return view_of(served.current())

    def answer(search: Search, reply: Callable[[Question], Any]) -> Response:
        if search.version != (current := view()).snapshot.version:
            raise HTTPException(409, "The index has changed.")
        question = Question(current, search)
        try:
            content = reply(question)
        except InputError as error:
            return JSONResponse(replies.refusal(question, error), 400)
        return content if isinstance(content, Response) else JSONResponse(content)

    @router.get("/version")
    def version() -> Response:
        return JSONResponse(served.current().version)

    @router.get("/overview")
    def overview() -> Response:
        return JSONResponse(view().overview)

    @router.get("/record")
    def record(id: str) -> Response:
        if (found := view().records.get(id)) is None:
            raise InputError("That record is no longer in the index.")
        return JSONResponse(found.as_json())

    @router.get("/records")
    def records(text: str) -> Response:
        return JSONResponse([found.as_json() for found in view().records.find(text)])

    @router.post("/neighbours")
    def neighbours(search: Search) -> Response:
        return answer(search, replies.neighbours)

    @router.post("/prediction")
    def prediction(search: Search, interval: bool) -> Response:
        return answer(search, functools.partial(replies.prediction, with_interval=interval))

    @router.post("/learn")
    def learn(search: Search) -> Response:
        return answer(search, replies.learned)

    @router.post("/command")
    def command(search: Search) -> Response:
        return answer(search, as_command)

    @router.post("/python")
    def python(search: Search) -> Response:
        return answer(search, as_python)

    @router.post("/download")
    def download(search: Search, format: FileFormat) -> Response:
        return answer(search, lambda question: as_file(replies.table(question), format))

    return router
