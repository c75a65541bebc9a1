"""Run a job in chunks on threads that live for one call.

No thread outlives the call, so an index survives `fork`. Chunks are short, so Ctrl-C is prompt.
"""

import threading
from collections.abc import Callable

_LONGEST_CHUNK_SECONDS = 0.1
_SHORTEST_CHUNK_SECONDS = 0.0002
_WORTH_THREADS_SECONDS = 0.0008  # Starting them costs a good part of this.
_CHUNKS_PER_THREAD = 16  # Enough that no thread idles for long while another finishes.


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
    chunks = iter([slice(start, min(start + step, n_items)) for start in range(0, n_items, step)])
    errors: list[BaseException] = []

    def drain() -> None:
        try:
            while not errors and (chunk := next(chunks, None)):
                work(chunk)
        except BaseException as error:  # Ctrl-C too: the other threads must stop first.
            errors.append(error)

    helpers = [threading.Thread(target=drain) for _ in range(min(threads, -(-n_items // step)) - 1)]
    for helper in helpers:
        helper.start()
    drain()
    for helper in helpers:
        helper.join()
    if errors:
        raise errors[0]
