"""Posting into another place."""

from bot.domain.voice import posting as words
from tests.fakes.model import Call
from tests.fakes.platform import Forbid, Lose
from tests.stories.talk import Talk
from tests.stories.world import one_platform

NEWS = "The release is out, @everyone"


def post(place):
    return Call("post_message", to=f"<#{place}>", text=NEWS)


async def test_a_post_to_readers_who_could_read_it_here_needs_no_card_and_names_who_asked(team):
    talk, there = team.thread(), team.fake.add_channel()
    await talk.exchange(team.ann, "Announce it", post(there), "Posted.")
    await team.settled()
    [message] = team.fake.posts(there)
    assert "Ann" in message.text and "The release is out" in message.text and not message.pings

    replies = Talk(team, there, message.id)
    await replies.say(team.bob, "Well done")
    await replies.exchange(team.bob, "Which release?", "That one.")
    assert len(replies.requests) == 1 and NEWS in replies.requests[0].text


async def test_a_post_from_a_dm_waits_for_its_card_across_a_restart_and_lands_once(team, world):
    talk, there = team.dm(team.ann), team.fake.add_channel()
    await talk.ask(team.ann, "Announce it", post(there), "Posted.")
    card = await talk.card()
    assert words.WIDER in card.post.text and not team.fake.posts(there)
    await world.restart()
    team.fake.fail("post", Lose(), Lose())
    await card.press(team.ann, "Approve")
    await talk.shows("Posted.")
    await team.settled()
    assert len(team.fake.posts(there)) == 1


async def test_nobody_posts_where_they_could_not_themselves(team):
    talk, there = team.thread(), team.fake.add_channel([team.olga.id])
    await talk.exchange(team.ann, "Announce it", post(there), "Could not.")
    await team.settled()
    assert talk.results[0].startswith("Not run") and not team.fake.posts(there)


@one_platform
async def test_members_results_never_go_where_guests_read(team):
    talk, there = team.thread(), team.fake.add_channel(guests=True)
    await talk.exchange(team.olga, "Look it up and announce it", talk.search("x"), post(there), "Could not.")
    await team.settled()
    assert "results that are for a member" in talk.results[1] and not team.fake.posts(there)


@one_platform
async def test_after_untrusted_text_any_post_takes_a_card(team):
    talk, there = team.thread(), team.fake.add_channel()
    await talk.ask(team.ann, "Look it up and announce it", talk.search("x"), post(there), "Dropped.")
    await (await talk.card()).press(team.ann, "Deny")
    await talk.shows("Dropped.")
    assert not team.fake.posts(there)


@one_platform
async def test_a_post_can_go_to_ones_own_dm(team):
    talk = team.thread()
    await talk.exchange(team.ann, "Send it to me", Call("post_message", to="dm", text=NEWS), "Sent.")
    await team.dm(team.ann).shows("The release is out")


@one_platform
async def test_a_channel_goes_by_its_name_and_a_thread_by_its_link(team):
    talk, there = team.thread(), team.fake.add_channel()
    root = await team.fake.say(team.bob.id, there, "Any news?")
    link = f"https://example.slack.com/archives/{there}/p{root.id.replace('.', '')}"
    calls = [Call("post_message", to=to, text=NEWS) for to in (f"#{there.lower()}", link)]
    await talk.exchange(team.ann, "Announce it twice", *calls, "Posted.")
    await team.settled()
    assert len(team.fake.posts(there)) == len(team.fake.posts(there, root.id)) == 1


async def test_a_post_that_the_platform_refuses_is_reported_to_who_asked(team):
    talk, there = team.dm(team.ann), team.fake.add_channel()
    await talk.ask(team.ann, "Announce it", post(there), (gate := talk.gate()).call, "Posted.")
    card = await talk.card()
    await team.settled()
    team.fake.fail("post", Forbid())
    await card.press(team.ann, "Approve")
    await talk.shows(words.UNDELIVERED)
    gate.open()
    await talk.shows("Posted.")
    assert not [message for message in team.fake.posts(there) if "release" in message.text]
