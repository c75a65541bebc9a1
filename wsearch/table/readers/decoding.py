"""Bytes to blocks of whole lines."""

import codecs
from collections.abc import Iterator
from typing import IO

import webencodings

from wsearch.common import limits
from wsearch.common.errors import InputError
from wsearch.common.names import option

_BLOCK_BYTES = 2 << 20


def blocks_of_lines(file: IO[bytes], source: str, encoding: str | None) -> Iterator[str]:
    """The text, in the encoding that its byte-order mark names, or else in `encoding` or UTF-8."""
    try:
        codec = codecs.lookup(encoding or "utf-8")
        b"a".decode(codec.name, "ignore")
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Try cp1252 or cp932.") from None
    advice = f"Name its encoding, such as {option('encoding', 'cp1252')} or cp932 (Japanese)."
    rest = ""
    try:
        chunks = iter(lambda: file.read(_BLOCK_BYTES), b"")
        pieces, _ = webencodings.iter_decode(
            chunks, webencodings.Encoding(codec.name, codec), "strict"
        )
        for piece in pieces:
            if "\0" in piece:
                raise InputError(f"{source} is not {codec.name} text: it holds NUL bytes. {advice}")
            rest += piece
            end = max(rest.rfind("\n"), rest.rfind("\r", 0, -1)) + 1
            limits.check(
                f"Characters in a line of {source}", len(rest) - end, limits.LINE_CHARACTERS
            )
            if end:
                yield rest[:end]
                rest = rest[end:]
    except UnicodeError:
        raise InputError(f"{source} is not {codec.name} text. {advice}") from None
    if rest:
        yield rest + "\n"
