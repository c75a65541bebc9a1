"""The `tags` kind: a set of labels in each cell."""

import itertools
from dataclasses import dataclass, field, replace

import numpy as np

from wsearch.common import limits
from wsearch.common.arrays import Floats
from wsearch.common.names import Names, quoted
from wsearch.common.notices import notice_logger
from wsearch.common.tags import tags_in
from wsearch.space.kinds import Kind, Measured
from wsearch.space.protocols import Cells, EachPart

logger = notice_logger(__name__)


@dataclass(frozen=True)
class Tags(Measured):
    """An axis for each stored tag, and one more for all that only a query has."""

    tags: dict[str, str] = field(default_factory=dict, compare=False)  # Folded, to a spelling

    word = "tags"
    usage = " or tags:|, with the mark between tags"
    reads = "text"

    @classmethod
    def parse(cls, name: str, written: str, columns: Names) -> Kind:
        return cls(columns.find(name, "kinds"), (written.strip() or written,) if written else ())

    def arguments_fit(self) -> bool:
        return len(self.arguments) < 2

    @property
    def mark(self) -> str:
        return "".join(self.arguments)

    @property
    def levels(self) -> list[str]:
        return list(self.tags.values())

    def fitted(self, each_part: EachPart) -> "Tags":
        def tags_of(cells: Cells) -> set[tuple[str, str]]:
            labels = cells.labels(self.name)[1]
            return {pair for label in labels for pair in tags_in(label, self.mark).items()}

        tags = dict(sorted(set().union(*each_part(tags_of))))
        advice = "Drop the rare ones, or compare the column as text."
        limits.check(f"Tags in {quoted(self.name)}", len(tags), limits.TAGS, advice)
        return replace(self, tags=tags)

    def coordinates(self, cells: Cells) -> list[Floats]:
        codes, labels = cells.labels(self.name)
        axes, unseen = {tag: axis for axis, tag in enumerate(self.tags)}, {}
        counts = np.zeros((len(axes) + 1, len(labels) + 1))
        for code, label in enumerate(labels):
            for tag, spelling in tags_in(label, self.mark).items():
                counts[axes.get(tag, -1), code] += 1
                if tag not in axes:
                    unseen[tag] = spelling
        if unseen:
            named = ", ".join(map(quoted, itertools.islice(unseen.values(), 3)))
            logger.warning("No row has %s in %s.", named, quoted(self.name))
        counts[:, [not label.strip() for label in labels] + [True]] = np.nan
        return list(np.sqrt(counts).take(codes, axis=1))
