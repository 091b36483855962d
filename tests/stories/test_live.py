"""The answer is shown as it is written, and ends up standing once."""

import asyncio

import pytest

from bot.domain import voice
from tests.fakes.model import Call, Calls, Cut, Paced, Say
from tests.fakes.platform import Break, Forbid, Limit, Lose
from tests.stories.runners import InProcess, Process
from tests.stories.world import opened

ANSWER = " ".join(f"word{number}" for number in range(40))


async def writing(team, talk):
    """Start an answer that pauses halfway. Returns its draft, and the event that lets it go on."""
    go_on = asyncio.Event()
    await talk.ask(team.ann, "Tell me", Paced(Say(ANSWER, chunks=10), until=go_on, after=5))
    draft = await talk.shows("word0")
    await team.heard()  # By now the bot knows that the draft is up.
    return draft, go_on


async def test_a_quick_turn_costs_one_post_and_nothing_else(team):
    talk = team.thread()
    await talk.exchange(team.ann, "Warm up", "Warm.")
    await team.settled()
    before = dict(team.fake.calls)
    await talk.exchange(team.ann, "Hello", "Hello, Ann.")
    await team.world.bot.idle()
    spent = {call: team.fake.calls[call] - before.get(call, 0) for call in ("post", "edit", "delete")}
    assert spent == {"post": 1, "edit": 0, "delete": 0}


@pytest.mark.parametrize("where", ["thread", "dm"])
async def test_the_draft_grows_and_becomes_the_answer(team, where):
    talk = team.thread() if where == "thread" else team.dm(team.ann)
    draft, go_on = await writing(team, talk)
    assert "Stop" in draft.buttons and "word39" not in draft.text
    go_on.set()
    await team.settled()
    assert talk.posts == [draft] and draft.text == ANSWER and not draft.buttons


async def test_a_slow_turn_is_marked_as_seen_and_names_its_step(team):
    talk = team.thread()
    gate = talk.gate()
    asked = await talk.ask(team.ann, "Look into it", Calls(gate.call, text="Let me look. "), "Found it.")
    await team.fake.until(lambda: asked.seen)
    draft = await talk.shows("Running tracker.slow")
    assert "Let me look." in draft.text
    gate.open()
    await team.settled()
    assert [post.text for post in talk.posts] == ["Found it."]


async def test_after_a_steer_the_draft_goes_on_below_the_follow_up(team):
    talk = team.thread()
    gate, go_on = talk.gate(), asyncio.Event()
    await talk.ask(team.ann, "Look into it", gate.call, Paced(Say(ANSWER, chunks=10), until=go_on, after=5))
    first = (await talk.panel("Stop")).post
    follow_up = await talk.say(team.ann, "and be brief")
    await talk.marked(follow_up)
    gate.open()
    second = await talk.shows("word0")
    go_on.set()
    await team.settled()
    assert first.deleted and second.at > follow_up.at
    assert [post.text for post in talk.posts] == [ANSWER]


@pytest.mark.parametrize("fault", [Lose(), Break(), Forbid(), Limit(1)], ids=lambda f: type(f).__name__)
async def test_d3_when_the_last_edit_fails_the_answer_stands_once(team, fault):
    talk = team.thread()
    _, go_on = await writing(team, talk)
    team.fake.fail("edit", fault)
    go_on.set()
    await team.fake.until(
        lambda: [post.text for post in talk.posts] == [ANSWER] and not talk.posts[0].buttons
    )
    await team.settled()
    assert [post.text for post in talk.posts] == [ANSWER] and not team.fake.faults["edit"]


async def test_an_answer_whose_draft_someone_deleted_is_posted(team):
    talk = team.thread()
    draft, go_on = await writing(team, talk)
    await team.fake.change(draft, None)
    go_on.set()
    await team.settled()
    assert [post.text for post in talk.posts] == [ANSWER]


@pytest.mark.parametrize("platform", ["slack"])
async def test_d6_a_stream_that_slack_closes_goes_on_in_a_new_message(team):
    talk, end = team.thread(), asyncio.Event()
    gate = talk.gate()
    steps = Calls(gate.call, text="First this. "), Paced(Say(ANSWER, chunks=10), until=end, after=5)
    await talk.ask(team.ann, "Tell me", *steps)
    first = await talk.shows("First this.")
    team.fake.close_streams()
    gate.open()
    second = await talk.shows("word0")
    await team.fake.until(lambda: talk.posts == [second])
    assert second is not first and second.text.count("First this.") == 1
    end.set()
    await team.settled()
    assert [post.text for post in talk.posts] == [ANSWER]


async def test_text_from_a_stream_that_was_cut_does_not_stay(team):
    talk = team.thread()
    await talk.ask(team.ann, "Tell me", Cut(Say("Never mind " * 20, chunks=10), after=6), ANSWER)
    await team.settled()
    assert [post.text for post in talk.posts] == [ANSWER]


async def test_a_draft_shows_no_part_of_a_secret_and_pings_nobody(team, world):
    talk, secret = team.thread(), world.model.key
    text = f"Hello @everyone <!channel> <@&1> https://example.com/x the key is {secret} and so on"
    await talk.ask(team.ann, "Tell me", Paced(Say(text, chunks=len(text) // 3), every=0.04))
    await team.settled()
    versions = [text for m in team.fake.messages if m.thread == talk.thread for _, text in m.versions]
    assert len(versions) > 1 and not any(secret[:6] in version for version in versions)
    assert not any(post.pings or getattr(post, "unfurls", False) for post in talk.posts)


async def test_stop_takes_the_draft_away(team):
    talk = team.thread()
    await writing(team, talk)
    await (await talk.panel("Stop")).press(team.ann, "Stop")
    await team.settled()
    assert [post.text for post in talk.posts] == [voice.stopped("Ann", [])]


async def test_a_very_long_answer_is_attached_whole(team):
    talk = team.thread()
    text = "\n\n".join(f"Paragraph {number}. " + "word " * 100 + "end." for number in range(150))
    await talk.ask(team.ann, "Tell me everything", text)
    await team.settled()
    assert talk.posts[0].text.startswith("Paragraph 0.") and len(talk.posts) <= 3
    assert [post.files for post in talk.posts if post.files] == [{"answer.md": text}]


async def test_under_the_real_limits_every_thread_gets_its_answer(tmp_path, tracker, platform):
    async with opened(tmp_path, tracker, InProcess, [platform], speed=1) as world:
        await world.start()
        team, go_on = world.teams[platform], asyncio.Event()
        talks = [team.thread() for _ in range(30)]
        for talk in talks:
            await talk.ask(team.ann, "Tell me", Paced(Say(ANSWER, chunks=10), until=go_on, after=5))
        await team.fake.until(lambda: sum(bool(talk.posts) for talk in talks) >= 5)
        go_on.set()
        await team.settled()
        assert all([post.text for post in talk.posts] == [ANSWER] for talk in talks)


async def test_the_answer_stands_below_a_file_that_the_turn_posted(team):
    talk = team.thread()
    gate = talk.gate()
    export = Call("write_file", name="o.csv", text="a"), Call("post_file", name="o.csv")
    await talk.ask(team.ann, "Export", Calls(gate.call, text="One moment. "), *export, "It is above.")
    await talk.shows("One moment.")
    await team.heard()
    gate.open()
    await team.settled()
    assert talk.posts[-1].text == "It is above." and talk.posts[0].files


async def test_a_long_code_block_takes_a_new_draft_only_when_one_is_full(team):
    talk = team.thread()
    code = "".join(f"value_{number} = compute({number}) + other({number})\n" for number in range(400))
    await talk.ask(team.ann, "Tell me", Paced(Say(f"Here:\n\n```python\n{code}```", chunks=40), every=0.06))
    await talk.asked(1)
    await team.settled()
    assert sum(message.deleted for message in team.fake.messages) <= 2
    assert not any(post.buttons for post in talk.posts)


@pytest.mark.parametrize("platform", ["slack"])
async def test_a_draft_that_may_have_failed_does_not_hold_up_the_answer(new_team, world):
    await world.start(limits={"drain_seconds": 0.2})
    team, talk = new_team, new_team.thread()
    gate = talk.gate()
    await talk.ask(team.ann, "Look", gate.call, "Found.")
    await gate.reached()
    team.fake.fail("post", Break())
    team.fake.fail("history", Limit(600))
    await team.fake.until(lambda: not team.fake.faults["history"])
    gate.open()
    await talk.shows("Found.")


@pytest.mark.parametrize(("platform", "lost"), [("slack", True), ("discord", True), ("slack", False)])
async def test_a_kill_leaves_no_draft_behind(tmp_path, tracker, platform, lost):
    async with opened(tmp_path, tracker, Process, [platform]) as world:
        await world.start()
        team = world.teams[platform]
        talk = team.thread()
        team.fake.fail("post", *[Lose()] * lost)
        await talk.ask(
            team.ann, "Tell me", Paced(Say(ANSWER, chunks=10), until=asyncio.Event(), after=5), ANSWER
        )
        await talk.shows("word0")
        await world.bot.kill()
        await world.start()
        await team.fake.until(lambda: [(post.text, post.buttons) for post in talk.posts] == [(ANSWER, {})])
