"""`--like` arguments to the ids, or the values, that pick stored rows."""

from wsearch.common.errors import InputError
from wsearch.common.names import Names
lazy from wsearch.index.index import Index


def parse_likes(texts: list[str], index: Index) -> list[str | dict[str, str]]:
    """Ids, and `name=value` pairs that pick a row together. A name given again starts another."""
    rows: list[str | dict[str, str]] = []
    names, pieces = Names(index.columns), []
    for text in texts:
        parts = text.split(",")
        is_several = all("=" in part and names.get(part.partition("=")[0]) for part in parts)
        pieces += parts if is_several else [text]
    for text in pieces:
        name, equals, value = text.partition("=")
        if not equals or (not names.get(name) and _is_id(text, index)):
            rows.append(text)
            continue
        column = names.find(name, "--like")
        if rows and isinstance(rows[-1], dict) and column not in rows[-1]:
            rows[-1][column] = value
        else:
            rows.append({column: value})
    return rows


def _is_id(text: str, index: Index) -> bool:
    """An id may itself hold an equals sign, as base64 and web addresses do."""
    try:
        index.get(text)
    except InputError:
        return False
    return True
