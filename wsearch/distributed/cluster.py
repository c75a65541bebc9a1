"""Reaching a Dask cluster, and calling a function on every shard."""

import itertools
import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from distributed import Client, Future, LocalCluster, get_client

from wsearch.common.errors import InputError
from wsearch.common.notices import collecting_notices, notice_logger

logger = notice_logger(__name__)


@contextmanager
def connect(scheduler: str) -> Iterator[Client]:
    """A client for this address, or for a new cluster on this machine if it is "local"."""
    with ExitStack() as stack:
        target: Any = scheduler
        if scheduler == "local":
            local = LocalCluster(
                host="127.0.0.1",
                dashboard_address=None,
                threads_per_worker=1,
                memory_limit=0,  # One shard may well need more than an equal share.
                silence_logs=logging.CRITICAL,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            )
            target = stack.enter_context(local)
        try:
            client = stack.enter_context(Client(target, timeout=10))
        except OSError, ValueError:
            raise InputError(
                f"No Dask scheduler answers at {scheduler}. 'local' starts one here."
            ) from None
        yield client


def default_client(client: Client | None) -> Client:
    try:
        return client or get_client()
    except ValueError:
        raise InputError("Start a dask.distributed.Client first, or pass one as client=.") from None


class Shards:
    """Results that stay on the workers. Each has a recipe, so Dask can remake one that is lost."""

    def __init__(self, client: Client, futures: Sequence[Future]) -> None:
        self.client, self.futures = client, list(futures)

    def __len__(self) -> int:
        return len(self.futures)

    def map(self, function: Callable[..., Any], *each: Sequence[Any]) -> Shards:
        """`function(shard, ...)` with one item of each sequence, left on the workers."""
        return Shards(self.client, self.client.map(function, self.futures, *each, pure=False))

    def ask(self, function: Callable[..., Any], *each: Sequence[Any]) -> list[Any]:
        """As `map`, but fetched. A notice is passed on only if every shard raises it."""

        def quietly(*arguments: Any) -> tuple[Any, list[str]]:
            with collecting_notices() as notices:
                return function(*arguments), notices

        replies = self.client.gather(self.map(quietly, *each).futures)
        if replies and all(notices for _, notices in replies):
            logger.warning("%s", replies[0][1][0])
        return [result for result, _ in replies]


def map_in_order(
    client: Client, function: Callable[[Any, Any], Any], shard: Future, pieces: Iterable[Any]
) -> Iterator[Any]:
    """`function(shard, piece)` for each piece, on all workers, with only a few in flight."""
    client.replicate([shard])

    def call(shard: Any, piece: list[Any]) -> tuple[Any, list[str]]:
        with collecting_notices() as notices:
            return function(shard, piece[0]), notices

    submitted = (client.submit(call, shard, [piece], pure=False) for piece in pieces)
    in_flight = deque(itertools.islice(submitted, 2 * sum(client.nthreads().values()) + 1))
    while in_flight:
        result, notices = in_flight.popleft().result()
        in_flight.extend(itertools.islice(submitted, 1))
        for notice in notices:
            logger.warning("%s", notice)
        yield result
