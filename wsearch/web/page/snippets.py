"""A question as shell commands and as Python. Every name and value is quoted as data."""

import csv
import io
import json
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wsearch.common.keywords import Keyword, flags_of, keywords_of
from wsearch.query.options import QueryOptions
from wsearch.query.predict_options import PredictOptions
from wsearch.schema.options import BuildOptions
from wsearch.web.origin import Origin
from wsearch.web.page.question import Call, Question

_KEYWORDS = keywords_of(BuildOptions) | keywords_of(PredictOptions) | keywords_of(QueryOptions)
_PLAIN_NAME = re.compile(r"\w([\w .]*\w)?")


def as_command(question: Question) -> str:
    origin, lines = question.view.snapshot.origin, []
    if question.search.learned:
        lines.append(storing_command(origin))
        origin = Origin(_tuned_path(origin))
    elif origin.built_with is not None:  # Or the command would index only the query's columns.
        origin = Origin(origin.path, {"features": question.index.features} | origin.built_with)
    lines.append(_command("query", origin, question.query_call, question.index.id))
    if question.index.target:
        lines.append(_command("predict", origin, question.predict_call, question.index.id))
    return " &&\n".join(lines)


def storing_command(origin: Origin) -> str:
    """Tuning is seeded, so this learns again just what the page learned."""
    if origin.built_with is None:
        return _line(["tune", origin.path])
    flags = _flags(origin.built_with)
    return _line(["build", origin.path, *flags, "--tune", "-o", _tuned_path(origin)])


def _tuned_path(origin: Origin) -> str:
    path = Path(origin.path)
    return origin.path if origin.built_with is None else str(path.with_name(f"{path.stem}-tuned"))


def _like(value: str, id: str) -> str:
    return f"{id}={value}" if "=" in value else value


def _command(name: str, origin: Origin, call: Call, id: str) -> str:
    query = _pairs(call.texts) if call.like is None else ["--like", _like(str(call.like), id)]
    return _line([name, origin.path, *query, *_flags(call.options | (origin.built_with or {}))])


def _flags(options: Mapping[str, Any]) -> list[str]:
    words = []
    for name, value in options.items():
        keyword = _KEYWORDS[name]
        flag = min(flags_of(name, keyword), key=len)
        if isinstance(value, bool):
            words.append(flag)
        else:
            words += [word for each in _arguments(keyword, value) for word in (flag, each)]
    return words


def _arguments(keyword: Keyword, value: Any) -> list[str]:
    if isinstance(value, Mapping):
        return _pairs(value)
    if keyword.form == "names":  # These are split as a line of CSV is.
        csv.writer(line := io.StringIO(), lineterminator="").writerow(value)
        return [line.getvalue()]
    return [str(each) for each in (value if isinstance(value, list) else [value])]


def _pairs(values: Mapping[str, Any]) -> list[str]:
    """name=value where that reads back the same, and JSON otherwise."""
    texts = {name: str(value) for name, value in values.items()}
    if all(_PLAIN_NAME.fullmatch(n) and not text.endswith(".json") for n, text in texts.items()):
        return [f"{name}={text}" for name, text in texts.items()]
    return [json.dumps(values)]


def _line(words: list[str]) -> str:
    return " ".join(["wsearch", *map(_shell_word, words)])


def _shell_word(word: str) -> str:
    """For bash and zsh. What a terminal would act on, or hide, is spelled out in bytes."""
    if word.isprintable():
        return f"'{word}'" if re.fullmatch(r"=[^']*", word) else shlex.quote(word)  # zsh expands =x
    spelled = (
        mark
        if mark.isprintable() and mark not in "\\'"
        else "".join(f"\\x{byte:02x}" for byte in mark.encode())
        for mark in word
    )
    return f"$'{''.join(spelled)}'"


def as_python(question: Question) -> str:
    origin = question.view.snapshot.origin
    opener = "load" if origin.built_with is None else "build"
    lines = ["import wsearch", ""]
    lines.append(f"index = wsearch.{opener}({_python(repr(origin.path), origin.built_with or {})})")
    if question.search.learned:
        lines.append("index.tune()")
    call = question.query_call
    if call.like is None:
        lines.append(f"query = {call.values!r}")
    method, first = ("query", "query") if call.like is None else ("like", repr(call.like))
    lines += [f"neighbours = index.{method}({_python(first, call.options)})", "print(neighbours)"]
    if question.index.target:
        first = first if call.like is None else f"like={first}"
        arguments = _python(first, question.predict_call.options)
        lines += [f"prediction = index.predict({arguments})", "print(prediction)"]
    return "\n".join([*lines, ""])


def _python(first: str, options: Mapping[str, Any]) -> str:
    return ", ".join([first, *(f"{name}={value!r}" for name, value in options.items())])
