"""Options that several commands share, declared once as dataclasses."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

import typer

from wsearch.cli.stderr import say


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer each dataclass parameter as its fields, and hand the command the dataclass."""
    groups: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[name] = parameter.annotation
            parameters += inspect.signature(groups[name]).parameters.values()
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def run(**given: Any) -> None:
        for name, group in groups.items():
            given[name] = group(**{f.name: given.pop(f.name) for f in dataclasses.fields(group)})
        try:
            command(**given)
        except KeyboardInterrupt:
            say("Interrupted. No file was left half written.")
            raise typer.Exit(130) from None
        except BrokenPipeError as error:  # As in `| head`. Typer would call it a failure.
            raise BrokenPipeError from error

    keywords = [each.replace(kind=inspect.Parameter.KEYWORD_ONLY) for each in parameters]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in keywords}
    return run
