import asyncio
import weakref

from bot.channels.recent import Recent
from bot.channels.slack.cache import Cache


class Value:
    pass


def test_a_full_mapping_drops_the_entry_that_was_put_longest_ago(clock):
    recent = Recent(clock, capacity=2)
    for key in "abac":
        recent.put(key, key.upper())

    assert recent.items() == [("a", "A"), ("c", "C")]


async def test_a_lapsed_look_up_is_freed_though_nobody_asks_for_it_again(clock):
    async def fetch(key):
        return Value()

    cache = Cache(fetch, 300, clock)
    first = weakref.ref(await cache.get("first"))
    clock.ahead = 200
    second = await cache.get("second")
    assert first() is not None

    clock.ahead = 400
    await cache.get("third")
    await asyncio.sleep(0)
    assert first() is None
    assert await cache.get("second") is second
