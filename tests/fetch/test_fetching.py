"""`fetch` through the engine and the policy."""

from bot.domain.bounds import Bounds
from bot.testing import call, scripted

OWN = {"private_networks": ["127.0.0.1"]}


def fetch(url):
    return call("fetch", url=url)


async def test_a_page_is_read_and_only_its_links_need_no_card(site):
    page, guide = f"{site.url}/docs/page", f"{site.url}/docs/a_%28b%29"
    async with scripted(fetch=OWN) as chat:
        steps = map(fetch, (page, guide, f"{site.url}/text?say=menu", f"{site.url}/2", f"{guide}?secret=1"))
        asked = await chat.say(f"Read {page}, and {site.url}/2.", *steps)
        text = asked.calls[0].result
        assert "Title: Café notes" in text and "crème brûlée" in text and f"[the guide]({guide})" in text
        assert "hidden" not in text
        assert (len(site.seen), [held.arguments["url"] for held in asked.held]) == (4, [f"{guide}?secret=1"])

        await chat.approve("Done.", by="member")
        assert site.seen[-1].query["secret"] == "1"


async def test_a_url_that_the_model_had_echoed_needs_a_card(site):
    async with scripted(fetch=OWN) as chat:
        leak = f"{site.url}/leak"
        asked = await chat.say("Look round", fetch(f"{site.url}/text?say={leak}"), fetch(leak))
        assert leak in asked.calls[0].result
        assert (len(site.seen), len(asked.held)) == (1, 1)


async def test_a_listed_host_needs_no_card_and_lends_that_to_no_other(site):
    other = f"http://localhost:{site.port}/leak"
    async with scripted(fetch={**OWN, "allow_hosts": ["127.0.0.1"]}) as chat:
        paths = ("/missing", "/binary", f"/go?to={other}")
        asked = await chat.say("Look round", *(fetch(site.url + path) for path in paths), fetch(other))
        missing, binary, moved = asked.calls
        assert (missing.outcome, missing.result) == ("failed", "HTTP 404.\n\nNo such page")
        assert "cannot be read" in binary.result and "redirects to another site" in moved.result
        assert (len(site.seen), len(asked.held)) == (3, 1)


async def test_a_private_network_is_closed_by_default_and_where_guests_read(site):
    for config in {}, {"fetch": OWN, "places": {"terminal:local": {"clearance": "guest"}}}:
        async with scripted(**config) as chat:
            asked = await chat.say(f"Read {site.url}", fetch(site.url), "I cannot.", by="owner")
            assert "private or local" in asked.calls[0].result
    assert site.seen == []


async def test_a_charset_that_is_unknown_or_slow_to_decode_is_taken_for_utf_8(site):
    async with scripted(fetch={**OWN, "allow_hosts": ["127.0.0.1"]}) as chat:
        steps = (fetch(f"{site.url}/text-in?charset={name}") for name in ("PunyCode", "none"))
        asked = await chat.say("Read them", *steps, "Read.")
        assert [made.result for made in asked.calls] == ["caf-dma"] * 2


async def test_it_can_be_turned_off():
    async with scripted(fetch={"enabled": False}) as chat:
        await chat.say("Hello", "Hello.")
        assert "fetch" not in [tool.name for tool in chat.model.requests[0].tools]


async def test_a_link_that_a_worker_quotes_from_a_page_needs_no_card(site):
    page, guide, made_up = (f"{site.url}/docs/{name}" for name in ("page", "a_%28b%29", "mine"))
    async with scripted(fetch=OWN) as chat:
        worker = call("delegate", task="Read it"), fetch(page), f"See {guide}, and {made_up}."
        asked = await chat.say(f"Read {page}", *worker, fetch(guide), fetch(made_up))
        assert [held.arguments["url"] for held in asked.held] == [made_up]


async def test_a_file_from_another_conversations_workspace_is_untrusted(site):
    async with scripted(fetch=OWN) as chat:
        await chat.say("Note it", call("write_file", name="a", text="From a page"), "Noted.")
        steps = call("read_file", name="a"), fetch(f"{site.url}/leak")
        asked = await chat.thread().say("Read it", *steps, bounds=Bounds(workspace=(1, 0, None)))
        assert (asked.calls[0].result, len(asked.held), site.seen) == ("From a page", 1, [])
