from wsearch.common.cache import LruCache


def test_cache_drops_the_least_recent_when_its_bytes_are_spent():
    cache, made = LruCache(10**9), []
    for key in "abacab":
        cache.get(key, lambda key=key: made.append(key), lambda _: 4 * 10**8)
    assert made == list("abcb")


def test_a_shared_part_is_counted_once_and_outlasts_what_holds_it():
    cache, made = LruCache(10**9), []

    def rows():
        return cache.get("rows", lambda: made.append("rows"), lambda _: 6 * 10**8)

    for model in [1, 2, 3, 1, 4, 5, 6, 7, 5]:
        cache.get(model, lambda model=model: (made.append(model), rows()), lambda _: 10**8)
    assert made == [1, "rows", 2, 3, 4, 5, 6, 7]


def test_a_larger_budget_keeps_the_entries_and_their_order():
    cache, made = LruCache(10**9), []
    for key in "aba cdab":
        if key == " ":
            cache.allow(13 * 10**8)
        else:
            cache.get(key, lambda key=key: made.append(key), lambda _: 4 * 10**8)
    assert made == list("abcdb")
