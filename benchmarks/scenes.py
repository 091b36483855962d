"""One use of each feature, with its answer checked. `scale` is 1 for a usual size, or 10.

A scene prepares what it needs, and does the part that counts inside `take.timed()`.
"""

import asyncio
import html
import re
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

from benchmarks import inputs, schedules
from benchmarks.inputs import markdown, plain, wording
from benchmarks.office import WINDOWS, Office
from benchmarks.stage import CHUNKS, PEOPLE, Stage
from bot.domain import voice
from bot.domain.memory import Memory
from bot.domain.people import Tier, Trust
from bot.domain.schedules import Timing
from bot.store.memory import entries
from bot.web.console.conversations import TURNS_AT_ONCE
from tests.fakes.model import Call, Paced, Say, Stall

QUESTION, ANSWER = 150, 600
"""Usual lengths, in characters."""
PATIENCE = 120


@dataclass
class Take:
    """One playing of a scene. This one measures nothing."""

    office: Office
    stage: Stage
    scale: int = 1
    wait: float | None = None
    """Set by a scene whose latency is not the whole of its timed part."""
    files: dict = field(default_factory=dict)

    @asynccontextmanager
    async def timed(self, process=None):
        yield

    async def pause(self):
        """As a person does before a click."""

    def plan(self, *steps):
        return self.office.director.plan(*steps)

    async def ask(self, plan, spot=None, size=QUESTION):
        spot = spot or self.stage.new_spot()
        return await self.stage.mention(f"{plain(size)} {plan.tag}", spot, self.files)

    async def say(self, spot, text):
        return await self.stage.platform.say(spot.person, spot.place, text, spot.thread)

    def posts(self, spot):
        return self.stage.platform.posts(spot.place, spot.thread)

    async def until(self, condition):
        return await self.stage.platform.until(condition, PATIENCE)

    async def answered(self, spot, answer):
        wanted = wording(answer.text)

        def stands():
            posts = self.posts(spot)[-8:]
            text = "".join(next(iter(post.files.values()), post.text) for post in posts)
            return not any(voice.STOP in post.buttons for post in posts) and wording(text).count(wanted) == 1

        await self.until(stands)

    async def exchange(self, *calls, spot=None, question=QUESTION, answer=ANSWER):
        """Returns where it was answered, and the model's last request."""
        plan = self.plan(*calls, reply := an_answer(answer))
        spot = await self.ask(plan, spot, question)
        await self.answered(spot, reply)
        assert len(plan.seen) == len(calls) + 1
        return spot, plan.seen[-1]


def an_answer(size=ANSWER):
    return Say(markdown(size), chunks=max(1, CHUNKS * size // ANSWER))


def a_search():
    query = inputs.phrase(4)
    return Call("tracker__search", query=query), f"found: {query}"


async def turn(take):
    call, result = a_search()
    async with take.timed():
        _, seen = await take.exchange(call, question=QUESTION * take.scale, answer=ANSWER * take.scale)
    assert result in seen.last


async def approval(take):
    title, tracker = plain(100 * take.scale), take.office.tracker
    plan = take.plan(Call("tracker__create", title=title), answer := an_answer())
    async with take.timed():
        spot = await take.ask(plan)
        (card,) = await take.until(
            lambda: [post for post in take.posts(spot) if voice.APPROVE in post.buttons]
        )
        await take.pause()
        clicked = time.time()
        await take.stage.platform.click(take.stage.owner, card, card.buttons[voice.APPROVE])
        await take.answered(spot, answer)
    (ran,) = [ran for ran in tracker.calls if (ran.tool, ran.argument) == ("create", title)]
    assert len(plan.seen) == 2 and f"created: {title}" in plan.seen[-1].last
    take.wait = ran.at - clicked


async def steer(take):
    go_on, hints = asyncio.Event(), [plain(QUESTION) for _ in range(take.scale)]
    plan = take.plan(Stall(a_search()[0], go_on), answer := an_answer())
    async with take.timed():
        spot = await take.ask(plan)
        await take.office.model.until(lambda: plan.seen, PATIENCE)
        await take.pause()
        began = time.perf_counter()
        said = [await take.say(spot, hint) for hint in hints]
        await take.until(lambda: all(message.reactions for message in said))
        go_on.set()
        await take.answered(spot, answer)
    assert len(plan.seen) == 2 and all(hint in plan.seen[1].text for hint in hints)
    take.wait = plan.seen[1].at - began


async def stop(take):
    answer, model = an_answer(ANSWER * take.scale), take.office.model
    plan = take.plan(Stall(answer, after=answer.chunks))
    async with take.timed():
        spot = await take.ask(plan)
        (seen,) = await model.until(lambda: plan.seen, PATIENCE)
        await take.pause()
        assert not seen.closed
        began = time.perf_counter()
        await take.say(spot, "!stop")
        await model.until(lambda: seen.closed, PATIENCE)
        take.wait = time.perf_counter() - began
        await take.until(lambda: any("Stopped by" in post.text for post in take.posts(spot)))


async def streaming(take):
    plan = take.plan(Paced(answer := an_answer(ANSWER * take.scale), every=0.005))
    async with take.timed():
        await take.answered(await take.ask(plan), answer)
        take.wait = time.monotonic() - plan.seen[0].last_token_at


async def attachment(take):
    rows = 5000 * take.scale
    take.files = {"sales.csv": inputs.csv(rows)}
    async with take.timed():
        _, seen = await take.exchange(Call("read_file", name="sales.csv"))
    assert f"{rows:,} rows" in seen.text and "2031-02-02" in seen.last, seen.last[:500]


async def compaction(take):
    """Each turn is timed, and the last stands: the one that is summarised."""
    spot = replace(take.stage.new_spot(), place=take.office.narrow[take.stage.platform, take.scale])
    for _ in range(40):
        async with take.timed():
            spot, seen = await take.exchange(spot=spot, question=WINDOWS[take.scale] // 4)
        if "In short: " in seen.text:
            assert seen.tokens < WINDOWS[take.scale] / 2
            return
    raise AssertionError("The conversation was never summarised")


async def _memories(take):
    place, facts = take.stage.platform.add_channel(), [plain(100) for _ in range(100 * take.scale)]
    scope, author = f"place {take.stage.platform.key(place)}", take.office.owner
    memories = [Memory(scope, fact, author, "Owner", Trust.OWNER, Tier.GUEST, 0) for fact in facts]
    rows = [entries.values(memory) for memory in memories]
    await take.office.store(lambda conn: conn.execute(entries.table.insert(), rows).close())
    return place, facts


async def once(take, prepare):
    return await take.office.once((prepare, take.stage, take.scale), lambda: prepare(take))


async def recall(take):
    place, facts = await once(take, _memories)
    fact, spot = inputs.chance.choice(facts), replace(take.stage.new_spot(), place=place)
    async with take.timed():
        _, seen = await take.exchange(Call("recall", query=fact[:60]), spot=spot)
    assert fact in seen.last, seen.last


async def remember(take):
    fact, platform = plain(70 * take.scale), take.stage.platform
    async with take.timed():
        spot, _ = await take.exchange(Call("remember", text=fact))
    _, seen = await take.exchange(Call("recall", query=fact[:60]), spot=replace(spot, thread=""))
    assert fact in seen.last and not platform.violations, seen.last


async def schedule(take):
    reports, messages = [an_answer() for _ in range(take.scale)], take.stage.platform.messages
    plan, due, first = take.plan(*reports), time.time() + 2.5, len(messages)  # It looks every two seconds.
    await asyncio.to_thread(schedules.add, take.stage, f"{plan.tag}x", [Timing(at=due)] * take.scale)
    await asyncio.sleep(due - time.time() - 0.1)
    wanted = [wording(report.text) for report in reports]

    def posted():
        text = "".join(wording(post.text) for post in messages[first:] if not post.deleted)
        return all(text.count(report) == 1 for report in wanted)

    async with take.timed():
        await take.until(posted)
        take.wait = time.time() - due


async def shell(take):
    text = plain(1000 * take.scale)
    async with take.timed():
        _, seen = await take.exchange(Call("shell", command=f"echo '{text}' | tr . ! | tee note.txt"))
    assert text.replace(".", "!") in seen.last, seen.last


async def _over_http(take, key=None, scale=1):
    call, result = a_search()
    plan = take.plan(call, answer := an_answer(ANSWER * scale))
    body = {"text": f"{plain(QUESTION * scale)} {plan.tag}", "wait": 60, "key": key}
    progress = await (await take.office.web.post("/v1/conversations", json=body)).json()
    assert progress["text"] == answer.text and result in plan.seen[1].last, progress
    return progress["conversation"], answer.text


async def http_turn(take):
    async with take.timed():
        await _over_http(take, scale=take.scale)


async def _conversation(take):
    key = take.plan().tag
    turns = [await _over_http(take, key) for _ in range(2 * take.scale)]
    return turns[0][0], [answer for _, answer in turns]


async def http_events(take):
    id, answers = await once(take, _conversation)
    async with take.timed():
        page = await (await take.office.web.get(f"/v1/conversations/{id}/events?limit=200")).json()
    assert set(answers) <= {event.get("text") for event in page["events"]}


async def console_page(take):
    id, answers = await once(take, _conversation)
    await take.office.once(Office.visit, take.office.visit)
    async with take.timed():
        page = await (await take.office.web.get(f"/console/conversations/{id}")).text()
    shown = wording(html.unescape(re.sub("<[^>]*>", "", page)))
    assert all(wording(answer) in shown for answer in answers[-TURNS_AT_ONCE:])


async def many(take):
    """One turn from each person, in each channel, so that look-ups are cached as on a usual day."""
    await asyncio.gather(*(turn(Take(take.office, take.stage)) for _ in range(PEOPLE)))
