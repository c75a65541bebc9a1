"""Sorting inside a vector, by a fixed sequence of comparisons (Batcher's bitonic network)."""

from typing import Any

from llvmlite import ir

from wsearch.engines.compiled import lanes
from wsearch.engines.compiled.lanes import operation


@operation(lambda rising, others: rising)
def least_of_both(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """least_of_both(rising, others) is the lower half of two vectors' lanes, in rising order."""
    rising, others, _ = arguments
    steps = [1 << power for power in range(rising.type.count.bit_length() - 1)]
    for n_done, step in enumerate(steps):
        for flip in (2 * step - 1, *reversed(steps[:n_done])):
            others = _exchange(builder, others, flip, "><")
    # `others` now falls, so the lesser of each lane rises and then falls.
    least = lanes.choice("<")(builder, rising, others)
    for flip in reversed(steps):
        least = _exchange(builder, least, flip, "<>")
    return least


def _exchange(builder: Any, vector: Any, flip: int, order: str) -> Any:
    """Put each lane in order with the one whose number differs by the bits of `flip`."""
    count = vector.type.count
    numbers = ir.VectorType(lanes.INT32, count)
    partners = builder.shuffle_vector(vector, vector, numbers([at ^ flip for at in range(count)]))
    sides = (lanes.choice(symbol)(builder, vector, partners) for symbol in order)
    return builder.shuffle_vector(
        *sides, numbers([at + count * (at > at ^ flip) for at in range(count)])
    )
