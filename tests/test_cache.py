from wsearch.common.cache import LruCache


def test_cache_drops_the_least_recent_when_its_bytes_are_spent():
    cache, made = LruCache(10**9), []
    for key in "abacab":
        cache.get(key, lambda key=key: made.append(key), lambda _: 4 * 10**8)
    assert made == list("abcb")
