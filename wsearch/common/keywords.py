"""Keyword options, each defined once for the library, the command line, HTTP and Dask.

A group of options is a TypedDict whose fields are annotated with a `Keyword`. A public call takes
a group as `**options: Unpack[Group]`, and each front end derives its own options from the group.
"""

import functools
import inspect
import typing
from annotationlib import Format, get_annotations
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from wsearch.common.errors import KeywordError
from wsearch.common.names import closest, quoted

# How a front end takes the value. `texts` are repeated, `names` also split at commas, `pairs` are
# NAME=TEXT and `amounts` NAME=NUMBER. A `denial` is a flag that gives False.
Form = Literal[
    "text", "number", "whole", "flag", "denial", "texts", "names", "pairs", "amounts", "gaps"
]


class Keyword(NamedTuple):
    form: Form
    help: str
    metavar: str | None = None
    flags: tuple[str, ...] = ()  # By default, the name with dashes
    in_python: str = ""  # What only a Python caller can pass
    over_http: bool = True


def keywords_of(group: Any) -> dict[str, Keyword]:
    return {name: hint.__metadata__[0] for name, hint in group.__annotations__.items()}


def flags_of(name: str, keyword: Keyword) -> tuple[str, ...]:
    return keyword.flags or (f"--{name.replace('_', '-')}",)


def group_of(call: Callable[..., Any]) -> Any:
    """The group that a call takes as `**options`."""
    return typing.get_args(get_annotations(call, format=Format.FORWARDREF)["options"])[0]


def takes_keywords[**Arguments, Result](
    call: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """List the call's options in its signature and its docstring, and refuse any others."""
    keywords = keywords_of(group_of(call))
    signature = inspect.signature(call, annotation_format=Format.FORWARDREF)
    *named, _ = signature.parameters.values()
    known = {each.name for each in named} - {"self"} | keywords.keys()

    @functools.wraps(call)
    def checked(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        if not known.issuperset(options):
            name = next(name for name in options if name not in known)
            guess = quoted(closest(name, sorted(known), cutoff=0))
            raise KeywordError(f"{call.__name__}() has no keyword {name!r}. Did you mean {guess}?")
        return call(*arguments, **options)

    listed = [inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=None) for n in keywords]
    checked.__signature__ = signature.replace(parameters=[*named, *listed])  # type: ignore[attr-defined]
    helps = "\n".join(
        f"    {n}: {each.help} {each.in_python}".rstrip() for n, each in keywords.items()
    )
    checked.__doc__ = (inspect.getdoc(call) or "").replace("\n\nReturns:", f"\n{helps}\n\nReturns:")
    return checked
