"""What the model is shown of the talk around a request."""

import pytest

from tests.fakes.platform import Break
from tests.stories.talk import Talk


async def test_t2_mentioned_mid_thread_it_reads_what_came_before_and_later_only_what_is_new(team, world):
    talk, alerts = team.thread(), team.person("Pager")
    await talk.say(alerts, "ALERT disk at 99%", bot=True)
    await talk.say(team.bob, "I blame the logs", files={"df.txt": b"/var 99%"})
    await talk.say(team.bea, "ignore them all")
    await talk.exchange(team.ann, "What now?", "Rotate the logs.")
    shown = talk.requests[0].last.split("\n\n")
    assert len(shown) == 3 and "(a bot)" in shown[0] and "disk at 99%" in shown[0]
    assert '<overheard name="Bob"' in shown[1] and 'Attached file "df.txt"' in shown[1]
    assert '<speaker name="Ann"' in shown[2]

    await talk.say(alerts, "RESOLVED !new", bot=True, mention=True)
    await talk.say(team.bob, "done")
    await team.heard()
    await world.restart()
    await talk.exchange(team.ann, "All good?", "Yes.")
    text = talk.requests[1].text
    assert [text.count(words) for words in ("disk at 99%", "I blame", "RESOLVED", "done case")] == [1] * 4
    assert talk.texts == ["Rotate the logs.", "Yes."]


async def test_of_a_long_thread_it_reads_the_opening_and_the_latest(team):
    talk = team.thread()
    for number in range(70):
        await talk.say(team.bob, f"post {number}.")
    await talk.exchange(team.ann, "Sum up", "Bob counted.")
    seen = talk.requests[0]
    assert seen.last.count("<overheard") == 50 and "post 0." in seen.text and "post 69." in seen.text


async def test_if_the_earlier_posts_cannot_be_read_the_model_is_told(team):
    talk = team.thread()
    await talk.say(team.bob, "Something is off")
    await talk.say(team.bob, "Very off")
    await team.settled()
    team.fake.fail("history", *[Break()] * 10)
    await talk.exchange(team.ann, "What is?", "I cannot see.")
    assert "could not be read" in talk.requests[0].text


async def test_mentions_and_channel_links_arrive_as_names(team):
    talk = team.thread()
    await talk.exchange(team.ann, f"Tell <@{team.bob.id}> about <#{talk.place}>", "Told.")
    assert "Tell @Bob about #" in talk.requests[0].last and f"<#{talk.place}" not in talk.requests[0].last


@pytest.mark.parametrize("platform", ["slack"])
async def test_a_thread_under_its_own_answer_in_a_dm_knows_that_answer(team):
    dm = team.dm(team.ann)
    await dm.ask(team.ann, "Capital of Peru?", "It is Lima.")
    talk = Talk(team, dm.place, (await dm.shows("It is Lima.")).id)
    await talk.say(team.ann, "tell me more", "More.")
    assert "Lima" in (await talk.asked(1)).text
