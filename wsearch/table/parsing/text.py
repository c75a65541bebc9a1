"""Small operations on Arrow string arrays, which the number and date readers share."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from wsearch.common.arrays import Bools

Strings = Any  # An Arrow array of strings

# These mean "missing" among numbers and dates only. As text, NA may well be Namibia.
_MISSING = (
    r"(?i)^(|n\.?/?a\.?|<na>|-?nan|nat|null|none|nil|missing|\\N|[-\x{2013}\x{2014}]+|\?|\.|"
    r"#(n/a|name\?|(null|div/0|value|ref|num|spill|calc|error)!))$"  # A spreadsheet's errors
)


def matches(strings: Strings, pattern: str) -> Bools:
    return np.asarray(pc.match_substring_regex(strings, pattern).fill_null(False))


def is_filled(strings: Strings) -> Bools:
    return np.asarray(strings.is_valid())


def rewrite(strings: Strings, pattern: str, replacement: str) -> Strings:
    return pc.replace_substring_regex(strings, pattern, replacement)


def extract(strings: Strings, pattern: str) -> Strings:
    """What the pattern's group `it` matches in each cell, or null."""
    return pc.struct_field(pc.extract_regex(strings, pattern), "it")


def tidy(strings: Strings) -> Strings:
    """Trimmed, with full-width digits and odd spaces made plain, and null where missing."""
    strings = pc.utf8_trim_whitespace(pc.utf8_normalize(strings, "NFKC"))
    return pc.if_else(matches(strings, _MISSING), pa.scalar(None, strings.type), strings)


def sample(strings: Strings, size: int = 1000) -> Strings:
    """Evenly spread filled cells."""
    strings = strings.drop_null()
    step = len(strings) // size + 1
    chunks = pa.chunked_array(strings).chunks  # Taking from them all at once would join them.
    return pa.chunked_array([chunk[::step] for chunk in chunks], strings.type).combine_chunks()


def first(strings: Strings, chosen: Bools) -> str:
    return str(strings[int(chosen.argmax())].as_py())


def longest(strings: Strings) -> int:
    """In bytes, which is never less than in characters."""
    return int(pc.max(pc.binary_length(strings)).as_py() or 0)
