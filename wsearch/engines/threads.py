"""Run a job in chunks on threads that live for one call.

No thread outlives the call, so an index survives `fork`. Chunks are short, so Ctrl-C is prompt.
"""

import threading
from collections.abc import Callable, Iterator

_LONGEST_CHUNK_SECONDS = 0.1
_SHORTEST_CHUNK_SECONDS = 0.0001
_WORTH_THREADS_SECONDS = 0.0008  # Starting them costs a good part of this.


def run_in_chunks(
    work: Callable[[slice], object],
    n_items: int,
    *,
    seconds_each: float,
    threads: int,
    multiple_of: int = 1,
) -> None:
    """Call `work` on slices that cover `range(n_items)`. `seconds_each` is a rough estimate."""
    threads = threads if n_items * seconds_each > _WORTH_THREADS_SECONDS else 1
    listed = list(_chunks(n_items, seconds_each, threads, multiple_of))
    chunks = iter(listed)
    errors: list[BaseException] = []

    def drain() -> None:
        try:
            while not errors and (chunk := next(chunks, None)):
                work(chunk)
        except BaseException as error:  # Ctrl-C too: the other threads must stop first.
            errors.append(error)

    helpers = [threading.Thread(target=drain) for _ in range(min(threads, len(listed)) - 1)]
    for helper in helpers:
        helper.start()
    drain()
    for helper in helpers:
        helper.join()
    if errors:
        raise errors[0]


def is_one_chunk(most_seconds: float, threads: int) -> bool:
    """Whether a job that takes no longer than this is sure to gain nothing from chunks."""
    return most_seconds < (_LONGEST_CHUNK_SECONDS if threads == 1 else 3 * _WORTH_THREADS_SECONDS)


def _chunks(n_items: int, seconds_each: float, threads: int, multiple_of: int) -> Iterator[slice]:
    """Shorter toward the end, so that no thread idles for long while another finishes."""
    start = 0
    while start < n_items:
        share = (n_items - start) * seconds_each / (2 * threads - 1)
        seconds = min(max(share, _SHORTEST_CHUNK_SECONDS), _LONGEST_CHUNK_SECONDS)
        end = start + (int(seconds / seconds_each / multiple_of) + 1) * multiple_of
        yield slice(start, min(end, n_items))
        start = end
