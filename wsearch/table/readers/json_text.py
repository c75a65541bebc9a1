"""JSON from a user, refused if it is too deep to walk or holds broken text."""

import itertools
import json
from typing import Any

from wsearch.common import limits
from wsearch.common.errors import InputError


def parse_json(content: bytes | str, source: str) -> Any:
    try:
        parsed = json.loads(content)
    except RecursionError:
        raise InputError(f"{source} is nested too deeply.") from None
    except ValueError as error:
        raise InputError(f"{source} is not JSON: {error}") from None
    check_json(parsed, source)
    return parsed


def check_json(parsed: Any, source: str) -> None:
    level = [parsed]
    for _ in range(limits.NESTING):
        try:
            "".join(each for each in level if isinstance(each, str)).encode()
        except UnicodeError:  # Half of a surrogate pair
            raise InputError(f"{source} holds text that is not Unicode.") from None
        dicts = [each for each in level if isinstance(each, dict)]
        lists = [each for each in level if isinstance(each, list)]
        if not (level := [*itertools.chain(*lists, *dicts, *map(dict.values, dicts))]):
            return
    raise InputError(f"{source} is nested too deeply: the limit is {limits.NESTING} levels.")
