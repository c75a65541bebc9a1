"""Command-line options from the library's groups of keywords, and their values back."""

import functools
import inspect
import typing
from collections.abc import Callable
from typing import Annotated, Any

import typer

from wsearch.cli import parsing
from wsearch.cli.stderr import say
from wsearch.common.keywords import Form, Keyword, flags_of, keywords_of

# The type that typer reads, and what turns that into the library's value
_FORMS: dict[Form, tuple[Any, Callable[[Any, str], Any]]] = {
    "text": (str | None, lambda text, flag: text),
    "number": (float | None, lambda number, flag: number),
    "whole": (int | None, lambda number, flag: number),
    "flag": (bool, lambda given, flag: True),
    "denial": (bool, lambda given, flag: False),
    "texts": (list[str] | None, lambda texts, flag: texts),
    "names": (list[str] | None, lambda texts, flag: parsing.split_names(texts)),
    "pairs": (list[str] | None, parsing.parse_pairs),
    "amounts": (list[str] | None, parsing.parse_amounts),
    "gaps": (list[str] | None, parsing.parse_amounts),
}


def with_keywords(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each TypedDict parameter as its keywords, and hand the command those given."""
    groups: dict[str, dict[str, Keyword]] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if typing.is_typeddict(parameter.annotation):
            groups[name] = keywords_of(parameter.annotation)
            parameters += map(_parameter, groups[name], groups[name].values(), strict=True)
        else:
            parameters.append(parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY))

    @functools.wraps(command)
    def run(**given: Any) -> None:
        for group, keywords in groups.items():
            given[group] = {
                name: _FORMS[keyword.form][1](value, flags_of(name, keyword)[0])
                for name, keyword in keywords.items()
                if (value := given.pop(name)) is not None and value is not False and value != []
            }
        try:
            command(**given)
        except KeyboardInterrupt:
            say("Interrupted. No file was left half written.")
            raise typer.Exit(130) from None
        except BrokenPipeError as error:  # As in `| head`. Typer would call it a failure.
            raise BrokenPipeError from error

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def _parameter(name: str, keyword: Keyword) -> inspect.Parameter:
    kind = _FORMS[keyword.form][0]
    option = typer.Option(*flags_of(name, keyword), help=keyword.help, metavar=keyword.metavar)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if kind is bool else None,
        annotation=Annotated[kind, option],
    )
