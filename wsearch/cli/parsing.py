"""Arguments such as `name=value` and `a,b` to the values that the library takes."""

from pathlib import Path
from typing import Any
lazy import csv

from wsearch.common.errors import InputError
from wsearch.common.names import quoted
lazy from wsearch.table.readers.json_text import parse_json


def split_names(texts: list[str]) -> list[str]:
    return [name.strip() for row in csv.reader(texts) for name in row if name.strip()]


def parse_k(text: str) -> int | None:
    try:
        return None if text.lower() == "all" else int(text)
    except ValueError:
        raise InputError(f"-k takes a whole number, or all, not {quoted(text)}.") from None


def parse_pairs(texts: list[str] | None, what: str) -> dict[str, Any]:
    """Each text is `name=value`, a JSON dict, or the path of a JSON file."""
    pairs: dict[str, Any] = {}
    for text in texts or []:
        name, equals, value = text.partition("=")
        is_inline = text.lstrip().startswith("{")
        if (
            is_inline
            or (not equals and text.endswith(".json"))
            or (text.endswith(".json") and Path(text).is_file())
        ):
            found = _json_dict(text, what, is_inline=is_inline)
        elif equals and name.strip():
            found = {name.strip(): value}
        else:
            raise InputError(
                f"Cannot read {quoted(text)} in {what}. Write name=value, with no spaces around =."
            )
        if what == "the query" and (twice := pairs.keys() & found.keys()):
            raise InputError(f"The query gives {quoted(twice.pop())} twice.")
        pairs |= found
    return pairs


def parse_amounts(texts: list[str] | None, what: str) -> dict[str, Any] | None:
    """As `parse_pairs`, for numbers: so `a=3,b=2` is two pairs, and `a=0,5` is a half."""
    pieces = []
    for text in texts or []:
        is_several = "{" not in text and all("=" in part for part in text.split(","))
        pieces += text.split(",") if is_several else [text]
    return {
        name: _with_decimal_point(value) for name, value in parse_pairs(pieces, what).items()
    } or None


def _with_decimal_point(value: Any) -> Any:
    whole, comma, fraction = value.partition(",") if isinstance(value, str) else ("", "", "")
    could_be_thousands = len(fraction) == 3 and whole != "0"
    return (
        f"{whole}.{fraction}" if comma and fraction.isdigit() and not could_be_thousands else value
    )


def _json_dict(text: str, what: str, *, is_inline: bool) -> dict[str, Any]:
    try:
        content = text if is_inline else Path(text).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {text} for {what}: {error.strerror}.") from None
    found = parse_json(content, f"{quoted(text)} in {what}")
    if not isinstance(found, dict):
        raise InputError(f'{quoted(text)} in {what} must hold a dict like {{"height": 3}}.')
    return found
