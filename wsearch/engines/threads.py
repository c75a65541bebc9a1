"""Run a job in chunks on threads that live for one call.

No pool outlives the call, so an index survives `fork`. Chunks are short, so Ctrl-C is prompt.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

_LONGEST_CHUNK_SECONDS = 0.1
_SHORTEST_CHUNK_SECONDS = 0.0005
_WORTH_THREADS_SECONDS = 0.0025  # Starting them costs a good part of this.
_CHUNKS_PER_THREAD = 8  # Enough that no thread idles for long while another finishes.


def run_in_chunks(
    work: Callable[[slice], object],
    n_items: int,
    *,
    seconds_each: float,
    threads: int,
    multiple_of: int = 1,
) -> None:
    """Call `work` on slices that cover `range(n_items)`. `seconds_each` is a rough estimate."""
    seconds = _LONGEST_CHUNK_SECONDS
    threads = threads if n_items * seconds_each > _WORTH_THREADS_SECONDS else 1
    if threads > 1:
        share = n_items * seconds_each / (threads * _CHUNKS_PER_THREAD)
        seconds = min(max(share, _SHORTEST_CHUNK_SECONDS), seconds)
    step = (int(seconds / seconds_each / multiple_of) + 1) * multiple_of
    chunks = [slice(start, min(start + step, n_items)) for start in range(0, n_items, step)]
    if threads == 1 or len(chunks) <= 1:
        for chunk in chunks:
            work(chunk)
        return
    pool = ThreadPoolExecutor(min(threads, len(chunks)))
    try:
        list(pool.map(work, chunks))
    finally:
        pool.shutdown(cancel_futures=True)
