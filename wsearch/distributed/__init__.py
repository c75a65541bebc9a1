"""Tables beyond one machine, on Dask. Needs the `dask` extra.

Each partition becomes a shard: ordinary rows, scaled by the whole table. This package only sends
requests to the shards and merges their replies; Dask schedules, moves and recovers them.
"""

from wsearch.common.errors import require_extra

require_extra("dask", "distributed")

from wsearch.distributed.index import ShardedIndex, build, load  # noqa: E402

__all__ = ["ShardedIndex", "build", "load"]
