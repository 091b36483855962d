"""Cut streams, huge results and compaction, against the real process."""

import asyncio
import re

import pytest

from tests.fakes.model import Call, Calls, Cut, Say, Stall
from tests.stories.world import one_platform

pytestmark = pytest.mark.asyncio(loop_scope="module")
WINDOW = 16_000
CONFIG = {"model": {"context_window": WINDOW, "stall_seconds": 2}}


@pytest.fixture(autouse=True)
def model(process):
    process.model.window = WINDOW
    return process.model


def big(tokens):
    return Call("tracker__big", size=4 * tokens)


async def test_r7_a_stream_cut_at_any_chunk_repeats_no_call_and_no_text(live, model):
    def batch(talk):
        return Calls(talk.search("one"), talk.search("two"), text="Let me look.")

    async def cut(after):
        talk, answer = live.thread(), Say("Both are open.")
        await talk.ask(live.ann, "Look", Cut(batch(talk), after), batch(talk), Cut(answer, after), answer)
        await talk.shows("Both are open.")
        await talk.exchange(live.ann, "Thanks", "Welcome.")
        assert sorted(talk.ran) == ["search one", "search two"]
        assert talk.texts == ["Both are open.", "Welcome."]

    await asyncio.gather(*map(cut, range(model.length(batch(live.thread())))))


async def test_r8_compaction_at_any_boundary_keeps_pairs_whole_and_the_answer(live):
    async def work(filled):
        talk = live.thread()
        await talk.exchange(live.ann, f"About {talk.tag}: " + "word " * 800 * filled, "Noted.")
        steps = [Calls(big(900), big(900)) for _ in range(9)]
        await talk.exchange(live.ann, "Now read the lot", *steps, "All read.")
        assert talk.summaries
        assert all(request.tokens <= WINDOW for request in talk.requests)
        assert "The gist of" in talk.requests[-1].text
        assert "Now read the lot" in talk.requests[-1].text
        assert talk.texts == ["Noted.", "All read."]
        return next(n for n, request in enumerate(talk.requests) if "The gist of" in request.text)

    boundaries = await asyncio.gather(*map(work, range(0, 14, 2)))
    assert len(set(boundaries)) >= 5


@one_platform
async def test_r8_a_summariser_that_hangs_ends_in_an_answer_or_a_notice(live):
    talk = live.thread()
    await talk.exchange(live.ann, "Hello", "Hello, Ann.")
    working, talk.summariser = talk.summariser, lambda seen: Stall(Say("Never finished."))
    await talk.ask(live.ann, "Read the lot", *[big(1500) for _ in range(12)], "All read.")
    await live.fake.until(lambda: len(talk.texts) > 1, timeout=40)
    assert talk.summaries
    assert re.search(r"All read\.|Reference", talk.texts[1])

    talk.summariser, talk.otherwise = working, "Still here."
    await talk.ask(live.ann, "Still there?")
    await live.fake.until(lambda: len(talk.texts) > 2)
    assert talk.texts[2] in ("All read.", "Still here.")


async def test_r9_five_megabytes_are_cut_with_a_way_to_read_on(live):
    def read_on(seen):
        return Call("read_result", id=re.search(r'read_result\(id="(.+?)"', seen.last)[1], offset=4_800_000)

    talk = live.thread()
    await talk.exchange(live.ann, "Dump it", Call("tracker__big", size=5_000_000), read_on, "Read.")
    assert "line 0000000000" in talk.requests[1].last
    assert "line 0000300000" in talk.requests[2].last
    assert all(request.tokens <= WINDOW for request in talk.requests)


async def test_r9_a_context_error_shrinks_the_request_and_tries_again(live, model):
    talk = live.thread()
    for number in range(4):
        await talk.exchange(live.ann, f"About {talk.tag}: " + "word " * 1000, f"Noted {number}.")
    assert not talk.summaries
    model.window = talk.requests[-1].tokens

    await talk.exchange(live.ann, "What do you make of it?", "It is long.")
    assert "What do you make of it?" in talk.requests[-1].last
    assert talk.texts[4:] == ["It is long."]
