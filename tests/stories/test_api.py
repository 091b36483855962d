"""The HTTP API, as a client of the same engine."""

import json

import pytest

from bot.store import tokens
from tests.fakes.model import Call
from tests.stories.web import Api, ok
from tests.stories.world import one_platform


@pytest.fixture
async def api(world):
    async with Api(world) as api:
        await world.start()
        yield api


async def next_events(lines, until):
    events = []
    async for line in lines:
        if line.startswith("data:"):
            events.append(json.loads(line.removeprefix("data:")))
            if events[-1]["type"] == until:
                break
    return events


async def test_a_key_continues_a_private_conversation_and_a_card_reaches_the_approvers(api, new_team):
    team, talk = new_team, new_team.thread()
    assert (await api.get(team.ann, "/me")) == {"id": team.ann.key, "name": "Ann", "tier": "member"}
    first = await api.say(team.ann, talk, "Look", talk.search("bugs"), "Two bugs.")
    assert (first["state"], first["ending"], first["text"]) == ("ended", "answered", "Two bugs.")

    held = await api.say(team.ann, talk, "File it", talk.create("Fix"), "Filed.")
    assert (held["conversation"], held["state"]) == (first["conversation"], "held")
    assert "Two bugs." in talk.requests[-1].text
    path = f"/approvals/{held['approval']['id']}"
    assert (await api.post(team.ann, path, decision="approve")).status_code == 403
    assert (await api.post(team.bob, path, decision="approve")).status_code == 404
    assert (await api.request(team.olga, "GET", f"/conversations/{held['conversation']}")).status_code == 404

    await (await team.dm(team.olga).card()).press(team.olga, "Approve")
    assert (await api.outcome(team.ann, held))["text"] == "Filed."
    assert (await api.post(team.omar, path, decision="deny")).status_code == 409
    assert talk.ran == ["search bugs", "create Fix"]

    events = await api.events(team.ann, held["conversation"])
    assert [event["type"] for event in events if event["type"] != "post"] == [
        *("turn_started", "message", "reply", "result", "reply", "turn_ended"),
        *("turn_started", "message", "reply", "turn_ended"),
        *("turn_started", "result", "reply", "turn_ended"),
    ]
    assert [e["decided"]["decided_by"]["name"] for e in events if e.get("decided")] == ["Olga"]
    [listed] = (await api.get(team.ann, "/conversations", key=talk.tag))["conversations"]
    assert (listed["turns"], listed["state"]) == (3, "idle")
    assert listed["dollars"] == pytest.approx(sum(event.get("dollars", 0) for event in events))
    assert listed["dollars"] > 0


@one_platform
async def test_an_owner_decides_a_chat_card_and_a_quorum_counts_each_vote(world, new_team):
    team, talk = new_team, new_team.thread()
    async with Api(world) as api:
        await world.start(tools={"tracker.create": {"quorum": 2}})
        await talk.ask(team.ann, "File it", talk.create("Fix"), "Filed.")
        card = await talk.card()
        [waiting] = await api.get(team.olga, "/approvals")
        assert waiting["calls"][0]["arguments"] == {"title": f"Fix {talk.tag}"}
        assert await api.get(team.bob, "/approvals") == []
        path = f"/approvals/{waiting['id']}"
        for _ in range(2):
            assert ok(await api.post(team.olga, path, decision="approve"))["state"] == "pending"
        assert ok(await api.post(team.omar, path, decision="approve"))["state"] == "approved"
        await card.settles("Omar")
        await talk.shows("Filed.")
        assert talk.ran == ["create Fix"]


@one_platform
async def test_a_repeated_key_does_nothing_new_even_after_a_restart(api, world, new_team):
    talk = new_team.thread()
    talk.plan("Once.")
    body = {"text": f"Hello {talk.tag}", "wait": 10}
    first = ok(await api.post(new_team.ann, "/conversations", "k1", **body))
    await world.restart()
    assert ok(await api.post(new_team.ann, "/conversations", "k1", **body)) == first
    assert (await api.post(new_team.ann, "/conversations", "k1", text="Another")).status_code == 409
    assert len(talk.requests) == 1
    assert ok(await api.post(new_team.bob, "/conversations", "k1", text="!whoami", wait=10))["text"].count(
        "member"
    )


@one_platform
async def test_a_message_steers_queues_interrupts_or_only_adds_context(api, new_team):
    ann, talk = new_team.ann, new_team.thread()
    await api.say(ann, talk, "!new Deploy 7 failed", mode="append")
    gate = talk.gate()
    first = await api.say(ann, talk, "Why?", gate.call, "Steered.", "Queued.", wait=0)
    await gate.reached()
    assert "Deploy 7 failed" in talk.requests[0].text
    queued = await api.say(ann, talk, "Then this", mode="queue", wait=0)
    steer = await api.say(ann, talk, "Only staging", wait=0)
    gate.open()
    assert [(await api.outcome(ann, sent))["text"] for sent in (first, steer, queued)] == [
        *("Steered.", "Steered.", "Queued.")
    ]

    for text in ("Instead.", None):
        gate = talk.gate()
        slow = await api.say(ann, talk, "Slowly", gate.call, wait=0)
        await gate.reached()
        if text:
            assert (await api.say(ann, talk, "No, this", text, mode="interrupt"))["text"] == text
        else:
            assert (await api.post(ann, f"/conversations/{slow['conversation']}/stop")).status_code == 204
        assert (await api.outcome(ann, slow))["ending"] == "stopped"
    assert (await api.post(ann, f"/conversations/{slow['conversation']}/stop")).status_code == 409


@one_platform
async def test_an_interruption_withdraws_the_card_and_a_queued_command_is_still_one(api, new_team):
    ann, talk = new_team.ann, new_team.thread()
    held = await api.say(ann, talk, "File it", talk.create("Fix"))
    assert (await api.say(ann, talk, "No, wait", "Waiting.", mode="interrupt"))["text"] == "Waiting."
    assert (await api.outcome(ann, held))["ending"] == "stopped"
    assert await api.get(new_team.olga, "/approvals") == []

    path = f"/conversations/{held['conversation']}/messages"
    assert "deleted" in ok(await api.post(ann, path, text="!forget", mode="queue", wait=10))["text"]


@one_platform
async def test_untrusted_text_chooses_no_persona(api, world, new_team):
    ann, talk = new_team.ann, new_team.thread()
    await world.restart(personas={"ops": {"instructions": "Operate."}})
    for untrusted in (True, False):
        await api.say(ann, talk, "@ops hello", "Hi.", untrusted=untrusted)
        assert ("Operate." in str(talk.requests[-1].body)) is not untrusted


@one_platform
async def test_a_question_is_answered_by_its_button(api, new_team):
    ann, talk = new_team.ann, new_team.thread()
    held = await api.say(
        ann, talk, "Deploy", Call("ask_user", question="Where?", choices=["a", "b"]), "Done."
    )
    assert held["approval"]["kind"] == "question"
    buttons = (await api.events(ann, held["conversation"]))[-1]["buttons"]
    path = f"/conversations/{held['conversation']}/buttons"
    assert (await api.post(ann, path, value="stop:1:x")).status_code == 404
    for decision, cause in (("approve", "decisions: answer, deny."), ("answer", "as `text`")):
        wrong = await api.post(ann, f"/approvals/{held['approval']['id']}", decision=decision)
        assert (wrong.status_code, cause in wrong.text) == (422, True)
    ok(await api.post(ann, path, value=buttons[1]["value"]))
    assert (await api.outcome(ann, held))["text"] == "Done."
    assert talk.results[-1].endswith("b")


@one_platform
async def test_a_stream_resumes_from_any_index_and_ends_with_its_token(api, new_team):
    ann, talk = new_team.ann, new_team.thread()
    id = (await api.say(ann, talk, "Look", talk.search("bugs"), "Two bugs."))["conversation"]
    events = await api.events(ann, id)
    for seen, event in enumerate(events, 1):
        page = await api.get(ann, f"/conversations/{id}/events", after=event["index"], limit=2)
        assert (page["events"], page["more"]) == (events[seen : seen + 2], seen + 2 < len(events))

    headers = await api.headers(ann) | {"Last-Event-ID": events[2]["index"]}
    async with api.nobody.stream("GET", f"/v1/conversations/{id}/stream", headers=headers) as stream:
        lines = stream.aiter_lines()
        assert await next_events(lines, "post") == events[3:]
        await api.say(ann, talk, "More", "Live.")
        assert (await next_events(lines, "post"))[-1]["text"] == "Live."

        [token] = await api.db.run(tokens.listed)
        _, other = await api.db.run(tokens.create, ann.key, "", 0)
        await api.db.run(tokens.revoke, token.id)
        await api.request(
            None,
            "POST",
            "/conversations",
            {"Authorization": f"Bearer {other}"},
            json={"key": talk.tag, "text": "!whoami"},
        )
        assert await next_events(lines, "post") == []
    assert (await api.request(ann, "GET", "/me")).status_code == 401


@one_platform
async def test_a_reader_who_takes_nothing_holds_up_neither_turns_nor_the_shutdown(api, world, new_team):
    ann, talk = new_team.ann, new_team.thread()
    id = (await api.say(ann, talk, "Hello", "Hi."))["conversation"]
    async with api.nobody.stream("GET", f"/v1/conversations/{id}/stream", headers=await api.headers(ann)):
        call = {"conversation": id, "arguments": {"name": "a", "text": "x" * 1_000_000}, "wait": 10}
        for _ in range(8):  # More than the sockets between them hold.
            assert ok(await api.post(ann, "/tools/write_file", **call))["outcome"] == "done"
        await world.stop()


@one_platform
async def test_people_list_what_they_could_see_in_chat(api, world, new_team):
    team = new_team
    private, public, dm = team.thread(members=[team.ann, team.ada]), team.thread(), team.dm(team.bob)
    for talk, person in ((private, team.ann), (public, team.ann), (dm, team.bob)):
        await talk.exchange(person, "Hello", talk.search("x"), "Hi.")

    async def seen_by(person):
        tags, page = [], {"next": None}
        while not tags or page["next"]:
            page = await api.get(
                person, "/conversations", limit=1, **({"before": page["next"]} if tags else {})
            )
            tags += [listed["title"].split()[-1] for listed in page["conversations"]] or [None]
        return tags

    assert await seen_by(team.ann) == [public.tag, private.tag]
    assert await seen_by(team.bob) == [dm.tag, public.tag]
    assert await seen_by(team.olga) == [public.tag]
    await world.restart(people={"guest": [team.ann.key]})
    assert await seen_by(team.ann) == [None], "the search results are for members"


@one_platform
async def test_a_tool_call_meets_the_policy_and_a_busy_conversation_takes_only_reads(api, new_team):
    team, talk = new_team, new_team.thread()

    async def call(tool, person=team.ann, conversation=None, **arguments):
        return await api.post(
            person, f"/tools/{tool}", arguments=arguments, conversation=conversation, wait=10
        )

    assert "tracker.drop" not in [tool["name"] for tool in await api.get(team.ann, "/tools")]
    refused = ok(await call("tracker.drop", table=f"users {talk.tag}"))
    assert (refused["outcome"], "admin" in refused["text"]) == ("not_run", True)
    assert refused["ending"] == "dropped", "operators alert on turns that failed"
    assert "'query' is a required" in (await call("tracker.search")).json()["detail"]
    dry = ok(
        await api.post(team.ann, "/tools/tracker.create", arguments={"title": "x"}, dry_run=True, wait=10)
    )
    assert dry["text"] == "Dry run: `tracker.create` would have waited for approval."
    big = ok(await call("tracker.big", size=50_000))
    assert (big["outcome"], len(big["text"])) == ("done", 50_000)

    held = ok(await call("tracker.create", title=f"Fix {talk.tag}"))
    ok(await api.post(team.olga, f"/approvals/{held['approval']['id']}", decision="approve"))
    assert (await api.outcome(team.ann, held))["outcome"] == "done"
    assert talk.ran == ["create Fix"]

    gate = talk.gate()
    await talk.ask(team.bob, "Work", Call("write_file", name="a.txt", text="first"), gate.call, "Done.")
    await gate.reached()
    id = (await api.get(team.bob, "/conversations"))["conversations"][0]["id"]
    assert "first" in ok(await call("read_file", conversation=id, name="a.txt"))["text"]
    busy = await call("write_file", conversation=id, name="b.txt", text="second")
    assert (busy.status_code, "busy" in busy.text) == (409, True)
    gate.open()
    await talk.shows("Done.")
    assert ok(await call("write_file", conversation=id, name="b.txt", text="second"))["outcome"] == "done"
    await talk.shows("b.txt")

    made = {
        artifact["name"]: artifact["id"]
        for artifact in await api.get(team.ann, f"/conversations/{id}/artifacts")
    }
    file = await api.request(team.ann, "GET", f"/conversations/{id}/artifacts/{made['b.txt']}")
    assert (file.text, file.headers["content-disposition"]) == (
        "second",
        "attachment; filename*=utf-8''b.txt",
    )


@one_platform
async def test_a_demotion_hides_what_the_old_tier_saw(api, world, new_team):
    ada, talk = new_team.ada, new_team.thread()
    await world.restart(tools={"tracker.search": {"audience": "admin"}})
    id = (await api.say(ada, talk, "Look", talk.search("pay"), "Found."))["conversation"]
    await world.restart(people={"admin": []})
    assert (await api.get(ada, "/me"))["tier"] == "member"
    assert (await api.request(ada, "GET", f"/conversations/{id}/events")).status_code == 404
    assert (
        "another key"
        in (await api.request(ada, "POST", "/conversations", json={"key": talk.tag, "text": "Again"})).text
    )


@one_platform
async def test_forgetting_takes_the_posts_too(api, new_team):
    ann, talk = new_team.ann, new_team.thread()
    id = (await api.say(ann, talk, "Hello", "A private answer."))["conversation"]
    await api.events(ann, id)
    ok(await api.post(ann, f"/conversations/{id}/messages", text="!forget", wait=10))
    left = json.dumps(await api.events(ann, id))
    assert ("private answer" in left, talk.tag in left) == (False, False)
