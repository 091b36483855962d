"""The platform, the model and the tools, as one process of the bot reaches them.

Each effect lies between two boundaries. The process may die at any, and then passes no other.
"""

import asyncio
import json
import re
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from bot.domain.channel import Place, Refused, TryLater
from bot.domain.chat import MessageRef
from bot.domain.messages import Finish, Outcome, Reply, ToolCall, ToolResult, Usage, UserText
from bot.domain.model import Fault, ModelError
from bot.domain.people import Speaker, Thread, Tier, id_of
from bot.domain.tools import ToolFailed
from bot.tools.tool import Listed
from tests.simulation import judge, judge_writes
from tests.simulation.rules import FAULT
from tests.simulation.world import EPOCH, TOOLS, Call, Posted, Work, name_of, names, person

POST_LENGTH = 500
FAULTS = [fault for fault in Fault if fault is not Fault.TOO_LONG]


class LookUpFailed(ConnectionError):
    """In a DM this fails the turn, which is logged."""


@contextmanager
def _judging(world):
    """The engine would take an error in the judge for a failed send or tool, and say nothing."""
    try:
        yield
    except Exception as error:  # noqa: BLE001
        world.require(False, FAULT, f"the judge failed: {error!r}")


class Life:
    def __init__(self, world):
        self.world = world
        self.over = asyncio.Event()
        self._never = asyncio.Event()
        self.working: list[Work] = []

    def end(self, how):
        if not self.over.is_set():
            self.world.tell(f"CRASH {how}", f"crashes {how}")
            self.over.set()

    async def boundary(self, where, seconds, risk=1):
        await asyncio.sleep(self.world.dice.uniform(0, seconds))
        if self.world.suffers("crash", risk * self.world.crash_rate):
            self.end(where)
        if self.over.is_set():
            await self._never.wait()

    @contextmanager
    def at_work(self, request):
        self.working.append(work := Work(request))
        try:
            yield
        except Exception:
            work.returned = True
            raise
        else:
            work.returned = True
        finally:
            self.working = [other for other in self.working if other is not work]


class Platform:
    """A `Channel`, and its own `Directory`, `History` and `Live`."""

    platform = "slack"
    upload_limit = 1_000_000

    def __init__(self, life):
        self._life, self._world = life, life.world
        self.directory = self.history = self.live = self

    async def speaker(self, person, place, **_):
        await self._life.boundary("in a look-up", 0.1, risk=0)
        if self._world.suffers("send fault", 0.02):
            self._world.tell(f"{name_of(person)} cannot be looked up")
            raise LookUpFailed
        return Speaker(person, name_of(person), self._world.tiers[name_of(person)][-1][1])

    async def place(self, place, **_):
        direct = id_of(place).startswith("D")
        return Place(Tier.MEMBER, person(id_of(place)[1:]) if direct else None)

    async def readers(self, place, people, **_):
        await self._life.boundary("in a look-up", 0.1, risk=0)
        alone = (await self.place(place)).direct_with
        return {reader for reader in people if alone in (None, reader)}

    async def direct(self, person, **_):
        return f"slack:D{name_of(person).upper()}"

    async def places(self, **_):
        return list(dict.fromkeys(Thread(message.thread.place) for message in self._world.messages.values()))

    async def since(self, thread, after, **_):
        await self._life.boundary("in a look-up", 0.5, risk=0)
        for message in list(self._world.messages.values()):
            here = thread in (message.thread, Thread(message.thread.place))
            if here and message.event.sent_at > after and not message.deleted:
                yield message.event

    def fits(self, text, **_):
        return len(text) <= POST_LENGTH

    def allowances(self, *_, **__):
        return ()

    async def spell_out(self, text, *_, **__):
        return text

    async def _nothing(self, *_, **__):
        return ()

    open = mark = seen = groups = members = before = _nothing

    async def whisper(self, click, text, **_):
        await self._life.boundary("before a send", 0.1)
        self._world.tell(f"bot to {name_of(click.person)} alone: {text!r}")

    async def _send(self, effect):
        world = self._world
        await self._life.boundary("before a send", 0.2, risk=2)
        if world.suffers("send fault", 0.1):
            world.tell("a send fails", "sends failed")
            raise world.dice.choice([TryLater(world.dice.uniform(1, 20)), ConnectionError()])
        result = effect()
        await self._life.boundary("after a send", 0.2, risk=3)
        if world.suffers("send fault", 0.1):
            world.tell("the response to that send is lost", "responses lost")
            raise TimeoutError
        return result

    async def post(self, thread, post, key, *_, **__):
        def effect():
            world = self._world
            world.posts.append(Posted(thread, key, world.time(), post, post, world.time()))
            world.tell(f"bot posts #{len(world.posts)} in {thread.key}: {_shown(post)}", "posts")
            return MessageRef(thread.place, str(len(world.posts)))

        return await self._send(effect)

    async def edit(self, ref, post, *_, **__):
        def effect():
            posted = self._world.posts[int(ref.id) - 1]
            self._world.tell(f"bot edits #{ref.id}: {_shown(post)}" if post else f"bot deletes #{ref.id}")
            if posted.now:
                with _judging(self._world):
                    judge_writes.revision(self._world, posted, post)
                posted.now, posted.changed_at = post, self._world.time()
                return True
            return False

        return await self._send(effect)

    async def update(self, ref, post, *_, **__):
        """Once on its way it lands, even if nobody waits for it any more."""

        async def travel():
            await asyncio.sleep(2 * self._world.suffers("streaming", 0.1))
            try:
                return await self.edit(ref, post)
            except (TryLater, OSError) as error:
                return error

        if isinstance(result := await asyncio.shield(travel()), Exception):
            raise result
        return result

    async def find(self, thread, post, key, since, **_):
        world = self._world
        await self._life.boundary("in a look-up", 0.2)
        if world.suffers("send fault", 0.1):
            world.tell("the history cannot be searched")
            world.untraceable.add(key)
            raise Refused("missing_scope")
        for number, posted in enumerate(world.posts, 1):
            recent = EPOCH + posted.at >= since - 0.001
            if (posted.thread, posted.key) == (thread, key) and posted.now and recent:
                return MessageRef(thread.place, str(number))
        return None


def _shown(post):
    text = re.sub(r"(?<=Reference )\w+|( blah)+", "…", f"{post.text} {' '.join(post.verbatim.split())}")
    return " ".join([repr(text.strip()), *(f"[{button.label}]" for button in post.buttons)])


class Model:
    """Works out from the request alone what it is being asked, and names that in its answer."""

    _MARK = re.compile(r"\[result of [\w-]+:|\[assistant\]|<engine>(?!\nThe reason)")

    def __init__(self, life):
        self._life, self._world = life, life.world

    async def complete(self, request, *_, **__):
        world = self._world
        await self._life.boundary("in the model", 0, risk=0)
        world.counts["model requests"] += 1
        judge.model_request(world, request)
        tokens = len(request.system + str(request.tools) + "".join(m.text for m in request.messages)) // 4
        if tokens > world.window or world.suffers("small window", 0.03):
            world.tell("model: too long", "context errors")
            raise ModelError(Fault.TOO_LONG)
        asked = self._asked(request.messages) if request.tools else ()
        with self._life.at_work(asked):
            seconds = 2 if world.calm else world.dice.choice([0.3, 2, 15])
            await self._life.boundary("in the model", seconds, risk=3)
            if world.suffers("model fault", 0.15):
                world.tell(f"model fails on {asked}", "model faults")
                raise ModelError(world.dice.choice(FAULTS))
            reply = self._reply(asked, request.messages) if request.tools else self._summary(request.messages)
            if request.on_text and world.suffers("streaming", 0.7):
                reply = replace(reply, text=reply.text or "Let me see.")
                await self._stream(reply.text, request.on_text)
        return replace(reply, usage=Usage(tokens, 20))

    async def _stream(self, text, on_text):
        world, pieces, length = self._world, [], len(text) // 3 + 1
        for start in range(0, len(text), length):
            pieces.append(text[start : start + length])
            on_text(pieces)
            await self._life.boundary("in the model", 0.8)
            if world.suffers("model fault", 0.03):
                world.tell("the model's stream breaks", "model faults")
                raise ModelError(world.dice.choice(FAULTS))

    def _summary(self, messages):
        """Keeps how the text ends, with enough of its last characters to mend a mark that a chunk cut."""
        text = messages[0].text.replace("\n\nWhat followed:\n", "")
        self._world.tell("model summarises", "summaries")
        return Reply(f"Summary. {''.join(self._MARK.findall(text)[-1:])} {text[-30:]}")

    def _asked(self, messages):
        """Reads back to the start of the turn."""
        for reply in (message for message in messages if isinstance(message, Reply)):
            for call in reply.calls:  # The engine replaces ids that are unsound.
                if not call.id.startswith("call_0000_"):
                    self._world.call_ids[call.id] = self._world.calls[names("c", call.arguments)[0]]
        said, carried = [], ()
        for message in reversed(messages):
            text = message.text
            if text.startswith("<engine>\nThe reason"):  # It follows the results of a denied card.
                continue
            if isinstance(message, ToolResult):
                carried = () if text.startswith("Held") else self._continued(message.call_id)
            elif text.startswith("<late_result"):
                carried = self._continued(re.search(r'call="(.*?)"', text)[1])
            elif text.startswith("<earlier"):
                last = "".join(self._MARK.findall(text)[-1:])
                carried = self._continued(last.removeprefix("[result of ").removesuffix(":"))
            elif isinstance(message, UserText) and text.startswith(("<speaker", "<overheard")):
                said += [text] if text.startswith("<speaker") else []
                continue
            break
        asked = tuple(dict.fromkeys([*carried, *names("m", " ".join(reversed(said)))]))
        self._world.tell(f"model is asked {' '.join(asked)}")
        judge.turn(self._world, asked, said)
        return asked

    def _continued(self, call_id):
        call = self._world.call_ids.get(call_id)
        return call.request if call and not call.more_may_be_held else ()

    def _reply(self, asked, messages):
        world, dice = self._world, self._world.dice
        for message in (world.messages[name] for name in asked):
            if to := message.deploy_to:
                message.deploy_to = None
                return self._calling([self._new_call("deploy", [], asked, _is_tainted(messages), to)])
        if world.calm or not asked or dice.random() < 0.45:
            name, parts = world.fresh("a"), dice.choice([1, 1, 1, 3])
            world.answers[name] = (asked, parts)
            world.tell(f"model answers {' '.join(asked)} with {name}")
            text = "\n\n".join(f"{name} part {part}{' blah' * 55}" for part in range(parts))
            return Reply(text, finish=Finish.CUT if world.suffers("model fault", 0.1) else Finish.COMPLETE)
        last = messages[-1]
        if isinstance(last, ToolResult) and last.outcome is Outcome.UNKNOWN:
            before = world.calls[world.call_ids[last.call_id].name]
            before.repeats = True
            if edit := re.search(r"changed the arguments to ({.*?})", last.text):
                before.arguments = json.loads(edit[1])
            calls = [self._call(replace(before, request=asked, more_may_be_held=False))]
        else:
            tools = dice.choices(list(TOOLS), [3, 3, 2, 5, 2, 1], k=dice.choice([1, 1, 2, 3]))
            tools = tools[:1] * len(tools) if dice.random() < 0.3 else tools
            if world.suffers("many deploys", 0.9):  # So that grants are given, and put to the test.
                tools = ["deploy"] * dice.choice([1, 1, 1, 3])
            tainted = _is_tainted(messages)
            calls = [self._new_call(tool, tools[i + 1 :], asked, tainted) for i, tool in enumerate(tools)]
        return self._calling(calls)

    def _calling(self, calls):
        self._world.tell(f"model calls {', '.join(f'{call.name} {call.arguments}' for call in calls)}")
        return Reply("", tuple(calls))

    def _new_call(self, tool, later, asked, tainted, to=None):
        world, name = self._world, self._world.fresh("c")
        arguments = {"job": name, "to": to or world.dice.choice("xxy"), "size": world.dice.randrange(100)}
        more = bool(set(later) - {"search"})
        call = world.calls[name] = Call(name, tool, arguments, asked, more, tainted, world.time())
        written = self._call(call)
        if world.suffers("model fault", 0.15):
            mistakes = [{"name": "nothing"}, {"arguments": written.arguments[:-1]}]
            return replace(written, **world.dice.choice(mistakes))
        # Behind a summary, this model could not tell which request a replaced id belongs to.
        if world.suffers("repeated ids", 1) and not {"small window", "command"} & set(world.troubles):
            return replace(written, id="call_0000")
        return written

    def _call(self, call):
        id = self._world.fresh("call_0000_")
        self._world.call_ids[id] = call
        return ToolCall(id, f"t__{call.tool}", json.dumps(call.arguments))


def _is_tainted(messages):
    return any(map(_is_untrusted, messages))


def _is_untrusted(message):
    ran = isinstance(message, ToolResult) and message.text.startswith(("found", "done"))
    return ran and not TOOLS[message.name.removeprefix("t__")].get("trusted")


def tools(life):
    schema = {"type": "object", "required": ["job"]}
    return [Listed(f"t.{tool}", tool, schema, None, partial(_run, life, tool)) for tool in TOOLS]


async def _run(life, tool, use):
    world, arguments = life.world, use.arguments
    await life.boundary("before a tool", 0, risk=5)
    if tool == "search":
        await life.boundary("in a tool", 2)
        return "found" + " blah" * world.dice.choice([1, 100, 300])
    call = world.calls[arguments["job"]]
    world.tell(f"tool {tool} runs {call.name}", "writes")
    with _judging(world):
        judge.start(world, call.name)
        judge_writes.write(world, call, tool, arguments)
    call.runs += 1
    call.cut_off += 1
    with life.at_work(call.request):
        await life.boundary("in a tool", world.dice.choice([0.3, 3, 12]), risk=15)
        if world.suffers("tool fault", 0.15):
            world.tell(f"the connection is lost during {call.name}")
            raise ConnectionError
    call.cut_off -= 1
    if world.suffers("tool fault", 0.15):
        raise ToolFailed("No such thing.")
    return "done"
