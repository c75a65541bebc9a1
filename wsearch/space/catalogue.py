"""Every kind, by the word that users write for it."""

from wsearch.common.names import Names, quoted
from wsearch.space.kinds import Category, Cyclic, Date, Geo, Kind, Log, Number, Ordinal
from wsearch.space.tags import Tags
from wsearch.space.wide_kinds import Mahalanobis, Text, Vector

_NARROW = (Number, Date, Category, Log, Ordinal, Cyclic, Geo)
KINDS: dict[str, type[Kind]] = {
    kind.word: kind for kind in (*_NARROW, Tags, Text, Vector, Mahalanobis)
}


def parse_kind(name: str, text: str, columns: Names) -> Kind:
    """A kind from its written form, with its columns spelled as the table spells them."""
    word, _, rest = str(text).partition(":")
    kind = KINDS[Names(KINDS).find(word, f"the kind of {quoted(name)}", noun="kind")]
    return kind.parse(name, rest, columns)
